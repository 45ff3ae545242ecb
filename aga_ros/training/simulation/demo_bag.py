"""Renders the demo's stereo bag from YCB meshes that no network has seen.

Run `python -m aga_ros.training.simulation.demo_bag DATA demo`.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag1 import Writer
from scipy.spatial.transform import Rotation

from aga_ros.camera.frame import Frame
from aga_ros.io.message_types import ros1_types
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
_FOCAL, _BASELINE = 600.0, 0.08


def render(data: Path, folder: Path) -> None:
    """Writes demo.bag, a loose box around each object to enroll, and every frame's truth."""
    shots = list(_shots(data))
    truth = [{name: _truth(shot, label) for label, name in enumerate(_PLACES, 1)} for shot in shots]
    loose = {name: np.add(truth[0][name]["box"], [-8, -8, 16, 16]).tolist() for name in _ENROLLED}
    (folder / "prompts.json").write_text(json.dumps(loose) + "\n")
    (folder / "truth.jsonl").write_text("".join(json.dumps(frame) + "\n" for frame in truth))
    (folder / "demo.bag").unlink(missing_ok=True)
    with Writer(folder / "demo.bag") as bag:
        connections = {}
        for number, shot in enumerate(shots):
            stamp = _START_NS + number * _PERIOD_NS
            for topic, message in _messages(shot.frame, number, stamp):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = bag.add_connection(topic, kind, typestore=ros1_types())
                bag.write(connections[topic], stamp, ros1_types().serialize_ros1(message, kind))


def _shots(data: Path) -> Iterator[Shot]:
    rng = np.random.default_rng(0)
    objects = [shapes.load_scan(data / "meshes/ycb" / name) for name in _PLACES]
    wood = textures.grain(rng, np.array([190.0, 160, 125]), side=1024)
    table = shapes.from_patches("table", shapes.box_patches(np.array([1.6, 2.2, 0.04])), wood)
    simulator = Simulator([*objects, table], WIDTH, HEIGHT)
    poses = {
        shape.name: standing(shape, Rotation.from_euler("z", yaw, degrees=True), x, y)
        for shape, (x, y, yaw) in zip(objects, _PLACES.values())
    }
    simulator.arrange({**poses, "table": Pose(np.array([0, 0, -0.02]), Rotation.identity())})
    simulator.light(np.array([0.8, -0.5, 1.5]), strength=0.4, ambient=0.6, shine=0.1)
    wall = np.full((HEIGHT, WIDTH, 3), 200, np.uint8)
    for progress in np.linspace(0, 1, _FRAMES) ** 1.5:
        distance, azimuth, elevation = (
            0.85 - 0.12 * progress,
            0.9 * progress - 0.25,
            0.6 + 0.2 * progress,
        )
        camera = look_at(np.array([0, -0.02, 0.04]), distance, azimuth, elevation, 0.05 * progress)
        yield layouts.shoot(
            np.random.default_rng([0, int(progress * 1e6)]),
            simulator,
            camera,
            _FOCAL,
            _BASELINE,
            wall,
        )
    simulator.close()


def _truth(shot: Shot, label: int) -> dict[str, Any]:
    region = Region.from_mask(shot.drawn == label)
    assert region
    return {"box": region.box, "depth": round(float(np.median(shot.depth[region.full()])), 3)}


def _messages(frame: Frame, number: int, stamp: int) -> Iterator[tuple[str, Any]]:
    assert frame.camera and frame.right is not None
    types: Any = ros1_types().types
    time = types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
    header = types["std_msgs/msg/Header"](number, time, "left_optical")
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
        jpeg = np.frombuffer(encode_picture(rgb, ".jpg", quality=80), np.uint8)
        image = types["sensor_msgs/msg/CompressedImage"](header, "rgb8; jpeg compressed bgr8", jpeg)
        yield f"/stereo/{side}/camera_info", info
        yield f"/stereo/{side}/image_rect_color/compressed", image


if __name__ == "__main__":
    render(*map(Path, sys.argv[1:]))
