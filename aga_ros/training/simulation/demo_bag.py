"""Renders the demo's stereo bags from YCB meshes that no network has seen.

Run `python -m aga_ros.training.simulation.demo_bag DATA demo`.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from scipy.spatial.transform import Rotation

from aga_ros.camera.frame import Frame
from aga_ros.io.pictures import encode_picture
from aga_ros.records import Region
from aga_ros.training.simulation import layouts, shapes, textures
from aga_ros.training.simulation.layouts import HEIGHT, WIDTH, Shot
from aga_ros.training.simulation.simulator import Pose, Simulator, look_at, standing

# x and y on the table in metres, and yaw in degrees.
_PLACES = {
    "mustard_bottle": (-0.1, -0.2, 110),
    "power_drill": (-0.02, 0.0, 80),
    "mug": (0.12, 0.19, 60),
    "banana": (0.17, -0.1, 30),
    "sugar_box": (-0.17, 0.17, 10),
    "tomato_soup_can": (0.06, -0.28, 0),
}
_ENROLLED = list(_PLACES)[:4]
_FRAMES, _PERIOD_NS, _START_NS = 48, 10**8, 1_700_000_000 * 10**9
# In the tour the camera turns away, this object is moved to this place, and the camera returns.
_MOVED, _NEW_PLACE = "mug", (0.19, 0.07, 60)
_TURNS = np.array([0] * 8 + [0.15, 0.5, 0.9, 1.25, 1.4, 1.4, 1.4, 1.25, 0.9, 0.5, 0.15] + [0] * 11)
_TOUR_PERIOD_NS, _TOUR_START_NS, _TABLE_HEIGHT = 2 * 10**8, _START_NS + 6 * 10**9, 0.7
_FOCAL, _BASELINE = 600.0, 0.08


def render(data: Path, folder: Path) -> None:
    """Writes both bags, a loose box around each object to enroll, and the first bag's truth."""
    simulator = _simulator(data)
    shots = list(_shots(simulator))
    truth = [{name: _truth(shot, label) for label, name in enumerate(_PLACES, 1)} for shot in shots]
    loose = {name: np.add(truth[0][name]["box"], [-8, -8, 16, 16]).tolist() for name in _ENROLLED}
    (folder / "prompts.json").write_text(json.dumps(loose) + "\n")
    (folder / "truth.jsonl").write_text("".join(json.dumps(frame) + "\n" for frame in truth))
    records = (
        record
        for number, shot in enumerate(shots)
        for record in _messages(shot.frame, number, _START_NS + number * _PERIOD_NS, quality=80)
    )
    _write(folder / "demo.bag", records)
    _write(folder / "tour.bag", _tour(simulator))
    simulator.close()


@lru_cache(maxsize=None)
def _types() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    definition = "geometry_msgs/TransformStamped[] transforms"
    store.register(get_types_from_msg(definition, "tf2_msgs/msg/TFMessage"))
    return store


def _write(path: Path, records: Iterable[tuple[str, int, Any]]) -> None:
    path.unlink(missing_ok=True)
    with Writer(path) as bag:
        connections = {}
        for topic, stamp, message in records:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=_types())
            bag.write(connections[topic], stamp, _types().serialize_ros1(message, kind))


def _simulator(data: Path) -> Simulator:
    rng = np.random.default_rng(0)
    objects = [shapes.load_scan(data / "meshes/ycb" / name) for name in _PLACES]
    wood = textures.grain(rng, np.array([190.0, 160, 125]), side=1024)
    table = shapes.from_patches("table", shapes.box_patches(np.array([1.6, 2.2, 0.04])), wood)
    simulator = Simulator([*objects, table], WIDTH, HEIGHT)
    simulator.light(np.array([0.8, -0.5, 1.5]), strength=0.4, ambient=0.6, shine=0.1)
    return simulator


def _arrange(simulator: Simulator, places: dict[str, tuple[float, float, int]]) -> None:
    poses = {
        name: standing(simulator.shapes[name], Rotation.from_euler("z", yaw, degrees=True), x, y)
        for name, (x, y, yaw) in places.items()
    }
    simulator.arrange({**poses, "table": Pose(np.array([0, 0, -0.02]), Rotation.identity())})


def _shot(simulator: Simulator, camera: Pose, seed: int) -> Shot:
    rng, wall = np.random.default_rng([0, seed]), np.full((HEIGHT, WIDTH, 3), 200, np.uint8)
    return layouts.shoot(rng, simulator, camera, _FOCAL, _BASELINE, wall)


def _shots(simulator: Simulator) -> Iterator[Shot]:
    _arrange(simulator, _PLACES)
    for progress in np.linspace(0, 1, _FRAMES) ** 1.5:
        distance, azimuth, elevation = (
            0.85 - 0.12 * progress,
            0.9 * progress - 0.25,
            0.6 + 0.2 * progress,
        )
        camera = look_at(np.array([0, -0.02, 0.04]), distance, azimuth, elevation, 0.05 * progress)
        yield _shot(simulator, camera, int(progress * 1e6))


def _tour(simulator: Simulator) -> Iterator[tuple[str, int, Any]]:
    """The camera stands near where the first bag ends, and TF gives its pose in `map`."""
    ahead = look_at(np.array([0, -0.02, 0.04]), 0.85, 0.3, 0.7, 0)
    for number, turn in enumerate(_TURNS):
        is_moved = number > _TURNS.argmax()
        _arrange(simulator, {**_PLACES, _MOVED: _NEW_PLACE} if is_moved else _PLACES)
        camera = Pose(ahead.position, Rotation.from_euler("z", turn) * ahead.rotation)
        stamp = _TOUR_START_NS + number * _TOUR_PERIOD_NS
        yield "/tf", stamp, _transform(camera, number, stamp)
        yield from _messages(_shot(simulator, camera, number).frame, number, stamp, quality=65)


def _transform(camera: Pose, number: int, stamp: int) -> Any:
    types: Any = _types().types
    transform = types["geometry_msgs/msg/Transform"](
        types["geometry_msgs/msg/Vector3"](*np.add(camera.position, [0, 0, _TABLE_HEIGHT])),
        types["geometry_msgs/msg/Quaternion"](*camera.rotation.as_quat()),
    )
    header = _header(number, stamp, "map")
    stamped = types["geometry_msgs/msg/TransformStamped"](header, "left_optical", transform)
    return types["tf2_msgs/msg/TFMessage"]([stamped])


def _header(number: int, stamp: int, frame_id: str) -> Any:
    types: Any = _types().types
    time = types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
    return types["std_msgs/msg/Header"](number, time, frame_id)


def _truth(shot: Shot, label: int) -> dict[str, Any]:
    region = Region.from_mask(shot.drawn == label)
    assert region
    return {"box": region.box, "depth": round(float(np.median(shot.depth[region.full()])), 3)}


def _messages(
    frame: Frame, number: int, stamp: int, quality: int
) -> Iterator[tuple[str, int, Any]]:
    assert frame.camera and frame.right is not None
    types: Any = _types().types
    header = _header(number, stamp, "left_optical")
    fx, fy, cx, cy = frame.camera.intrinsics
    k = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    whole = types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    for side, rgb, tx in (("left", frame.rgb, 0), ("right", frame.right, -fx * _BASELINE)):
        matrices = (
            np.zeros(5),
            k.ravel(),
            np.eye(3).ravel(),
            np.column_stack([k, [tx, 0, 0]]).ravel(),
        )
        info = types["sensor_msgs/msg/CameraInfo"](
            header, HEIGHT, WIDTH, "plumb_bob", *matrices, 0, 0, whole
        )
        jpeg = np.frombuffer(encode_picture(rgb, ".jpg", quality), np.uint8)
        image = types["sensor_msgs/msg/CompressedImage"](header, "rgb8; jpeg compressed bgr8", jpeg)
        yield f"/stereo/{side}/camera_info", stamp, info
        yield f"/stereo/{side}/image_rect_color/compressed", stamp, image


if __name__ == "__main__":
    render(*map(Path, sys.argv[1:]))
