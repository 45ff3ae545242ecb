"""Seeded stereo scenes of objects that no network has seen, with their true boxes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.evaluation.trial import Trial
from aga_ros.records import Region
from aga_ros.training.simulation import layouts, shapes, textures
from aga_ros.training.simulation.shapes import Shape
from aga_ros.training.simulation.simulator import Pose, Simulator, look_at, standing

_TABLES = 12
_SECONDS, _RATE = 5, 10
_SCREEN_SIZE = np.array([0.04, 0.16, 0.34])
_TURN_FRAMES = 48
# A turn leaves these looking nearly the same, by their shape and their colours.
_SYMMETRIC = re.compile(r"marbles|ball|^bowl|^plate$|dice|lemon|^orange$|screwdriver|foam_brick")


class Truth(NamedTuple):
    """The smallest upright box around the object, and its mesh's `pose`, in the optical frame."""

    name: str
    region: Region
    visibility: float
    centre: Array
    axes: Array
    size: Array
    pose: Array


class SimulatedFrame(NamedTuple):
    frame: Frame
    objects: list[Truth]


class Surroundings(NamedTuple):
    """All of a scene but its objects."""

    room: dict[str, Pose]
    azimuth: float
    focal: float
    baseline: float


class SimulatedScenes:
    """Use it in a `with` block. Scenes with an even number have a plain table."""

    def __init__(self, trial: Trial) -> None:
        trial.folder("meshes")
        rng = np.random.default_rng(7)
        self._objects = shapes.load_scans(trial.data, trial.split)
        patterns = (textures.grain, textures.tiles, textures.grain)
        self._tables = [
            layouts.slab(f"table{n}", rng, patterns[n % 3](rng) if n % 2 else textures.uniform(rng))
            for n in range(_TABLES)
        ]
        self._screen = shapes.from_patches(
            "screen", shapes.box_patches(_SCREEN_SIZE), textures.printed(rng)
        )
        everything = [*self._objects, *map(shapes.twin, self._objects), *self._tables, self._screen]
        self._simulator = Simulator(everything, layouts.WIDTH, layouts.HEIGHT)

    def __enter__(self) -> SimulatedScenes:
        return self

    def __exit__(self, *_: object) -> None:
        self._simulator.close()

    def table_scene(self, number: int) -> SimulatedFrame:
        rng = np.random.default_rng([1, number])
        setting, poses = (
            self._set(rng, number),
            self._arranged(rng, self._some(rng, rng.integers(5, 11))),
        )
        return self._take(
            rng, setting, poses, _camera(rng, setting.azimuth, rng.uniform(0.55, 1.35))
        )

    def twin_scenes(self, number: int) -> tuple[SimulatedFrame, SimulatedFrame]:
        """An object alone; and it and its twin, each turned anew and 70% visible, among others."""
        rng = np.random.default_rng([2, number])
        shape = self._objects[number % len(self._objects)]
        setting, alone = self._set(rng, number + 1), {shape.name: standing(shape, _yaw(rng), 0, 0)}
        portrait = self._take(
            rng, setting, alone, _camera(rng, setting.azimuth, rng.uniform(0.5, 0.8))
        )
        while True:
            others = [other for other in self._some(rng, rng.integers(4, 9)) if other is not shape]
            setting, poses = (
                self._set(rng, number),
                self._arranged(rng, [shape, shapes.twin(shape), *others], upright=2),
            )
            take = self._take(
                rng, setting, poses, _camera(rng, setting.azimuth, rng.uniform(0.6, 1.0))
            )
            if [
                shapes.kind_of(entry.name) for entry in take.objects if entry.visibility >= 0.7
            ].count(shape.name) == 2:
                return portrait, take

    def sequence(self, number: int) -> list[SimulatedFrame]:
        """The camera circles and shakes, two objects cross, and a screen hides each in turn."""
        rng = np.random.default_rng([3, number])
        setting, (first, second, *rest) = (
            self._set(rng, number),
            self._some(rng, rng.integers(5, 9)),
        )
        still, turn = self._arranged(rng, rest), Rotation.from_euler("z", setting.azimuth)
        distance, elevation = rng.uniform(0.9, 1.1), rng.uniform(0.5, 0.7)
        movers = [
            (first, _yaw(rng), -0.36, 0.1),
            (second, _yaw(rng), -0.52, -0.1),
            (self._screen, turn, 0.4, 0.13),
        ]
        takes = []
        for step in range(_SECONDS * _RATE):
            time = step / _RATE - _SECONDS / 2
            poses = dict(still)
            for shape, rotation, towards_camera, speed in movers:
                x, y, _ = turn.apply([towards_camera, speed * time, 0])
                poses[shape.name] = standing(shape, rotation, x, y)
            target = turn.apply([-0.1, 0.06 * np.sin(2.5 * time), 0.05 + 0.02 * np.sin(4 * time)])
            camera = look_at(
                target, distance, setting.azimuth + 0.08 * time, elevation, 0.04 * np.sin(3 * time)
            )
            take = self._take(rng, setting, poses, camera)
            takes.append(take._replace(frame=replace(take.frame, stamp=100 + time)))
        return takes

    def moved_object(
        self, number: int, moves: int, is_turned: bool = False
    ) -> tuple[list[SimulatedFrame], list[SimulatedFrame]]:
        """Frames that teach an asymmetric object, and frames of it among others on other tables.

        It is seen at any roll, and from up to 45 degrees off the taught side. One that `is_turned`
        is taught through a whole turn about the vertical, and then seen from any side of it.
        """
        rng = np.random.default_rng([5, number])
        options = [shape for shape in self._objects if not _SYMMETRIC.search(shape.name)]
        shape, setting, yaw = options[number % len(options)], self._set(rng, number), _yaw(rng)
        camera = _camera(rng, setting.azimuth, rng.uniform(0.45, 0.65))
        lesson = []
        for step in range(_TURN_FRAMES if is_turned else 1):
            turned = Rotation.from_euler("z", 2 * np.pi * step / _TURN_FRAMES) * yaw
            take = self._take(rng, setting, {shape.name: standing(shape, turned, 0, 0)}, camera)
            lesson.append(take._replace(frame=replace(take.frame, stamp=100 + step / _RATE)))
        moved: list[SimulatedFrame] = []
        while len(moved) < moves:
            setting = self._set(rng, int(rng.integers(_TABLES)))
            side = camera.rotation.inv() * (_yaw(rng) if is_turned else yaw)
            tilt = rng.uniform(0, np.radians(20 if is_turned else 45))
            axis, roll = rng.uniform(0, 2 * np.pi, 2)
            turn = Rotation.from_euler("zxz", [axis, tilt, roll])
            later = _camera(rng, setting.azimuth, rng.uniform(0.5, 0.8))
            others = [other for other in self._some(rng, 3) if other is not shape]
            poses = {shape.name: standing(shape, later.rotation * turn * side, 0, 0)}
            for other, bearing in zip(others, rng.uniform(0, 7) + np.arange(3) * 2.1):
                reach = 0.5 * (shape.sides[0] + other.sides[0])
                x, y = reach * np.cos(bearing), reach * np.sin(bearing)
                poses[other.name] = standing(other, _yaw(rng), x, y)
            take = self._take(rng, setting, poses, later)
            if any(seen.name == shape.name and seen.visibility >= 0.7 for seen in take.objects):
                moved.append(take)
        return lesson, moved

    def _some(self, rng: np.random.Generator, count: int) -> list[Shape]:
        return [self._objects[i] for i in rng.permutation(len(self._objects))[:count]]

    def _arranged(
        self, rng: np.random.Generator, objects: Sequence[Shape], upright: int = 0
    ) -> dict[str, Pose]:
        return layouts.pile(rng, objects, 0.045 * np.sqrt(len(objects)), tries=40, upright=upright)

    def _set(self, rng: np.random.Generator, number: int) -> Surroundings:
        azimuth, wall = rng.uniform(0, 2 * np.pi), self._tables[(number + 3) % _TABLES]
        layouts.random_light(rng, self._simulator)
        room = layouts.room(rng, self._tables[number % _TABLES], [wall], azimuth)
        return Surroundings(room, azimuth, rng.uniform(480, 640), rng.uniform(0.06, 0.12))

    def _take(
        self, rng: np.random.Generator, setting: Surroundings, poses: dict[str, Pose], camera: Pose
    ) -> SimulatedFrame:
        self._simulator.arrange({**poses, **setting.room})
        backdrop = np.full((layouts.HEIGHT, layouts.WIDTH, 3), 110, np.uint8)
        shot = layouts.shoot(
            rng, self._simulator, camera, setting.focal, setting.baseline, backdrop
        )
        objects = []
        for label, (name, pose) in enumerate(poses.items(), 1):
            if region := Region.from_mask(shot.drawn == label):
                shape = self._simulator.shapes[name]
                world = pose.rotation.apply(shape.vertices) + pose.position
                visibility = region.area / _whole_area(shape, world, camera, setting.focal)
                seen = np.linalg.solve(camera.matrix, pose.matrix)
                objects.append(Truth(name, region, visibility, *_upright_box(world, camera), seen))
        return SimulatedFrame(shot.frame, objects)


def _yaw(rng: np.random.Generator) -> Rotation:
    return Rotation.from_euler("z", rng.uniform(0, 2 * np.pi))


def _camera(rng: np.random.Generator, azimuth: float, distance: float) -> Pose:
    return look_at(
        np.array([0, 0, 0.05]), distance, azimuth, rng.uniform(0.35, 1.0), rng.normal(0, 0.05)
    )


def _whole_area(shape: Shape, world: Array, camera: Pose, focal: float) -> float:
    """The pixels that the object would cover if nothing hid it and the picture had no edge."""
    seen = camera.rotation.inv().apply(world - camera.position)
    pixels = (focal * seen[:, :2] / np.maximum(seen[:, 2:], 0.05)).clip(-1500, 1500)
    # Drawn at twice the size, since a filled outline is half a pixel too wide.
    pixels = np.round(2 * (pixels - pixels.min(axis=0))).astype(np.int32)
    canvas: Array = np.zeros(pixels.max(axis=0)[::-1] + 1, np.uint8)
    triangles = pixels[shape.triangles]
    is_small = np.ptp(triangles, axis=1).max(axis=1) < 6
    canvas[tuple(triangles[is_small].T[::-1])] = 1
    canvas = cv2.morphologyEx(canvas, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    for triangle in triangles[~is_small]:
        cv2.fillConvexPoly(canvas, triangle, (1,))
    return np.count_nonzero(canvas) / 4


def _upright_box(world: Array, camera: Pose) -> tuple[Array, Array, Array]:
    _, _, degrees = cv2.minAreaRect(world[:, :2].astype(np.float32))
    axes = Rotation.from_euler("z", degrees, degrees=True)
    local = axes.inv().apply(world)
    centre = axes.apply((local.min(axis=0) + local.max(axis=0)) / 2)
    to_camera = camera.rotation.inv()
    return (
        to_camera.apply(centre - camera.position),
        (to_camera * axes).as_matrix(),
        np.ptp(local, axis=0),
    )
