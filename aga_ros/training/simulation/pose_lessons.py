"""Simulated lessons for the pose: views that teach one object, and later views of it in clutter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.training.simulation import layouts, textures
from aga_ros.training.simulation.depth_camera import shoot_with_depth
from aga_ros.training.simulation.shapes import Shape
from aga_ros.training.simulation.simulator import Pose, Simulator, look_at, standing

_TABLES = 10
_STEREO_SHARE, _UP_SHARE = 0.3, 0.6
# How a later view differs from the taught one. The camera has moved a little or a lot around the
# object, or the object has been rolled and tilted, or it lies in any way.
_CHANGES = ("near", "around", "tilted", "around", "tilted", "near", "around", "tilted", "any")


class Take(NamedTuple):
    """`labels` are 1 on the object and 2 or 3 on its neighbours. `pose` is its mesh's, 4x4."""

    frame: Frame
    labels: Array
    pose: Array


class Lesson(NamedTuple):
    name: str
    taught: list[Take]
    later: list[Take]


def lessons(objects: Sequence[Shape], seed: int, turned_share: float = 0.0) -> Iterator[Lesson]:
    """Yields a lesson for each object. `turned_share` of them are taught from five sides."""
    rng = np.random.default_rng(seed)
    patterns = (textures.grain, textures.tiles, textures.uniform)
    tables = [layouts.slab(f"table{n}", rng, patterns[n % 3](rng)) for n in range(_TABLES)]
    with closing(Simulator([*objects, *tables], layouts.WIDTH, layouts.HEIGHT)) as simulator:
        for number, shape in enumerate(objects):
            rng = np.random.default_rng([seed, number])
            others = [other for other in objects if other is not shape]
            stage = _Stage(rng, simulator, shape, others, tables)
            yield stage.lesson(sides=5 if rng.random() < turned_share else 1)


class _Stage:
    """One object, and the camera that sees it throughout its lesson."""

    def __init__(
        self,
        rng: np.random.Generator,
        simulator: Simulator,
        shape: Shape,
        others: Sequence[Shape],
        tables: Sequence[Shape],
    ) -> None:
        self._rng, self._simulator, self._shape = rng, simulator, shape
        self._others, self._tables = others, tables
        self._focal, self._roughness = rng.uniform(480, 640), rng.uniform(0.3, 1.6)
        self._is_stereo, self._has_up = rng.random(2) < (_STEREO_SHARE, _UP_SHARE)

    def lesson(self, sides: int) -> Lesson:
        rng = self._rng
        # Most objects stand, some lie on their side, and some lean as a book on a shelf does.
        tip = rng.choice([0, np.pi / 2, rng.uniform(0.1, 1.4)], p=[0.7, 0.18, 0.12])
        rest = Rotation.from_euler(rng.choice(["xz", "yz"]), [tip, rng.uniform(0, 2 * np.pi)])
        camera = self._camera(rng.uniform(100, 260))
        taught = [
            self._take(_yawed(rest, 2 * np.pi * side / sides), camera, int(rng.random() < 0.3))
            for side in range(sides)
        ]
        later = []
        for change in _CHANGES:
            moved = self._camera(rng.uniform(60, 240))
            if change == "tilted":
                axis, roll = rng.uniform(0, 2 * np.pi, 2)
                turn = Rotation.from_euler("zxz", [axis, rng.uniform(0, 0.8), roll])
                rotation = moved.rotation * turn * camera.rotation.inv() * rest
            elif change == "any":
                rotation = Rotation.random(random_state=rng)
            else:
                rotation = _yawed(rest, rng.uniform(-1, 1) * (0.6 if change == "near" else np.pi))
            later.append(self._take(rotation, moved, int(rng.integers(3))))
        return Lesson(self._shape.name, taught, later)

    def _camera(self, pixels: float) -> Pose:
        """Returns a camera in which the object is about so many pixels long."""
        rng, length = self._rng, self._shape.sides[0]
        distance = np.clip(self._focal * length / pixels, 0.35, 1.3)
        target = np.array([0, 0, length / 3]) + rng.normal(0, 0.11 * distance, 3) * [1, 1, 0.5]
        return look_at(target, distance, 0, rng.uniform(0.15, 1.05), rng.normal(0, 0.1))

    def _take(self, rotation: Rotation, camera: Pose, neighbours: int) -> Take:
        rng, simulator, shape = self._rng, self._simulator, self._shape
        poses = {shape.name: standing(shape, rotation, 0, 0)}
        for row in rng.permutation(len(self._others))[:neighbours]:
            other, bearing = self._others[row], rng.uniform(0, 2 * np.pi)
            x, y = np.array([np.cos(bearing), np.sin(bearing)]) * (shape.sides + other.sides)[0] / 2
            poses[other.name] = standing(other, _yawed(Rotation.identity(), 7 * bearing), x, y)
        table, wall = (self._tables[row] for row in rng.permutation(_TABLES)[:2])
        layouts.random_light(rng, simulator, most_shine=0.6)
        simulator.arrange({**poses, **layouts.room(rng, table, [wall], 0)})
        if self._is_stereo:
            backdrop = np.full((layouts.HEIGHT, layouts.WIDTH, 3), 110, np.uint8)
            shot = layouts.shoot(rng, simulator, camera, self._focal, 0.09, backdrop)
        else:
            shot = shoot_with_depth(rng, simulator, camera, self._focal, self._roughness)
        up = Rotation.from_rotvec(rng.normal(0, 0.015, 3)).apply(camera.matrix[2, :3])
        return Take(
            replace(shot.frame, up=up if self._has_up else None),
            np.where(shot.drawn <= len(poses), shot.drawn, 0),
            np.linalg.solve(camera.matrix, poses[shape.name].matrix),
        )


def _yawed(rotation: Rotation, angle: float) -> Rotation:
    return Rotation.from_euler("z", angle) * rotation
