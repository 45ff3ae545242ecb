"""Simulated tours past several tables, in two laps between which some objects change."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.evaluation.trial import Trial
from aga_ros.geometry.rigid import matrix_of, yaw_rotation
from aga_ros.training.data import photos
from aga_ros.training.simulation import layouts, shapes, textures
from aga_ros.training.simulation.depth_camera import shoot_with_depth
from aga_ros.training.simulation.shapes import Shape
from aga_ros.training.simulation.simulator import Pose, Simulator, look_at, standing

TABLES, RATE = 5, 5
CLOSURE_VISIT = TABLES + 2  # the loop is closed on the way to this visit
_KINDS, _TWINS, _LOOK_ALIKES, _OTHERS = 20, 4, 3, 3  # which make 30 objects
_VISIT_FRAMES, _DRIVE_FRAMES = 14, 7
_ROOM_RADIUS, _TABLE_HEIGHT, _FOCAL, _ROUGHNESS = 1.7, 0.7, 525.0, 0.7
_SLOTS = np.array([(x, y) for x in (-0.17, 0.17) for y in (-0.33, -0.11, 0.11, 0.33)])
_SCREEN_SIZE = np.array([0.01, 0.3, 0.36])
_DRIFT = 0.1  # metres after one lap


class Placed(NamedTuple):
    """An object on a table. `label` is its enrolled name, and `centre` that of its box."""

    label: str | None
    table: int
    slot: int
    pose: Pose
    centre: Array


class Change(NamedTuple):
    """`kind` is moved, removed, replaced or hidden. `name` is the shape's, in both arrangements."""

    kind: str
    name: str


class TourFrame(NamedTuple):
    """The frame's `camera_pose` has drifted, and `true_pose` has not.

    `visit` counts the tables of both laps, and is that of the next table unless `is_at_table`.
    `drawn` numbers each pixel's object by its place in that lap's arrangement, from 1.
    """

    frame: Frame
    true_pose: Array
    visit: int
    is_at_table: bool
    drawn: Array


class Tour:
    """`laps` holds each lap's objects by their shapes' names, and `lessons` the taught views.

    Each kind is taught on another table, from about the side that the first lap shows. The second
    lap sees each table from 50 to 100 degrees farther round.
    """

    def __init__(self, trial: Trial, number: int) -> None:
        trial.folder("meshes")
        rng = self._rng = np.random.default_rng([8, int(trial.split == "test"), number])
        kinds, unknown = _shapes(trial, rng)
        twins = [shapes.twin(shape) for shape in kinds[:_TWINS]]
        objects = [*kinds, *twins, *unknown[: _LOOK_ALIKES + _OTHERS]]
        self._spares = unknown[_LOOK_ALIKES + _OTHERS :]
        self._labels = {shape.name: shapes.kind_of(shape.name) for shape in (*kinds, *twins)}
        self._headings = 2 * np.pi * np.arange(TABLES) / TABLES
        self._turns = rng.choice([-1, 1], TABLES) * rng.uniform(0.9, 1.75, TABLES)
        furniture = _furniture(rng)
        self._simulator = Simulator([*kinds, *twins, *unknown, *furniture], 640, 480)
        self._room = {
            f"table{n}": Pose(self._centre(n) - [0, 0, 0.02], Rotation.from_euler("z", heading))
            for n, heading in enumerate(self._headings)
        }
        self._room["floor"] = Pose(np.array([0, 0, -0.01]), Rotation.identity())
        first = {}
        slots = [rng.permutation(len(_SLOTS)) for _ in range(TABLES)]
        for place, row in enumerate(rng.permutation(len(objects))):
            table, name = place % TABLES, objects[row].name
            first[name] = self._placed(name, table, int(slots[table][place // TABLES]))
        self.lessons = {shape.name: self._lesson(shape) for shape in kinds}
        self.changes: list[Change] = []
        self._screens: dict[str, Pose] = {}
        self.laps = first, self._changed(first)

    def close(self) -> None:
        self._simulator.close()

    def frames(self) -> Iterator[TourFrame]:
        rng, views = self._rng, list(self._views())
        direction, yaw = yaw_rotation(rng.uniform(0, 7))[0], rng.normal(0, 0.012)
        for number, (visit, is_at_table, camera) in enumerate(views):
            lap = visit // TABLES
            if number in (0, len(views) // 2):
                layouts.random_light(rng, self._simulator)
            poses = {name: placed.pose for name, placed in self.laps[lap].items()}
            self._simulator.arrange({**poses, **self._room, **(self._screens if lap else {})})
            shot = shoot_with_depth(rng, self._simulator, camera, _FOCAL, _ROUGHNESS)
            progress = 2 * number / len(views) * (visit < CLOSURE_VISIT)
            drift = matrix_of(yaw_rotation(yaw * progress), direction * _DRIFT * progress)
            jitter = matrix_of(
                Rotation.from_rotvec(rng.normal(0, 0.002, 3)).as_matrix(), rng.normal(0, 0.002, 3)
            )
            pose, stamp = drift @ camera.matrix @ jitter, 100 + number / RATE
            frame = replace(shot.frame, stamp=stamp, camera_pose=pose)
            drawn = shot.drawn * (shot.drawn <= len(poses))
            yield TourFrame(frame, camera.matrix, visit, is_at_table, drawn)

    def _views(self) -> Iterator[tuple[int, bool, Pose]]:
        """The camera sweeps past each table, and drives to the next with its eyes ahead of it."""
        last = None
        for visit in range(2 * TABLES):
            table, (distance, elevation) = (
                visit % TABLES,
                self._rng.uniform([0.95, 0.5], [1.15, 0.7]),
            )
            azimuth = self._azimuth(table, visit // TABLES)
            first = np.array([*self._centre(table), distance, azimuth - 0.2, elevation])
            if last is not None:
                last[4] = first[4] + (last[4] - first[4] + np.pi) % (2 * np.pi) - np.pi
                for share in np.linspace(0, 1, _DRIVE_FRAMES + 2)[1:-1].tolist():
                    yield visit, False, _aimed(last + (first - last) * (3 - 2 * share) * share**2)
            for sweep in np.linspace(0, 0.4, _VISIT_FRAMES):
                last = np.add(first, [0, 0, 0, 0, sweep, 0])
                yield visit, True, _aimed(last)

    def _azimuth(self, table: int, lap: int) -> float:
        return float(self._headings[table] + np.pi + lap * self._turns[table])

    def _centre(self, table: int) -> Array:
        return yaw_rotation(self._headings[table]) @ [_ROOM_RADIUS, 0, _TABLE_HEIGHT]

    def _placed(self, name: str, table: int, slot: int, lap: int = 0) -> Placed:
        """Its taught side faces the camera of this lap, to within 30 degrees."""
        offset = [*(_SLOTS[slot] + self._rng.uniform(-0.02, 0.02, 2)), 0]
        x, y, _ = self._centre(table) + yaw_rotation(self._headings[table]) @ offset
        turn = Rotation.from_euler("z", self._azimuth(table, lap) + self._rng.uniform(-0.5, 0.5))
        shape = self._simulator.shapes[name]
        centre = np.array([x, y, _TABLE_HEIGHT + np.ptp(shape.vertices[:, 2]) / 2])
        pose = standing(shape, turn, x, y, _TABLE_HEIGHT)
        return Placed(self._labels.get(name), table, slot, pose, centre)

    def _lesson(self, shape: Shape) -> tuple[Frame, Array]:
        rng, centre = self._rng, self._centre(int(self._rng.integers(TABLES)))
        pose = standing(shape, Rotation.identity(), *centre)
        self._simulator.arrange({shape.name: pose, **self._room})
        layouts.random_light(rng, self._simulator)
        camera = look_at(
            np.add(centre, [0, 0, 0.05]), rng.uniform(0.55, 0.75), 0, rng.uniform(0.45, 0.75), 0
        )
        shot = shoot_with_depth(rng, self._simulator, camera, _FOCAL, _ROUGHNESS)
        return replace(shot.frame, up=camera.matrix[2, :3]), shot.drawn == 1

    def _changed(self, first: dict[str, Placed]) -> dict[str, Placed]:
        """On each table, two enrolled objects change and a screen hides a third."""
        rng, second = self._rng, dict(first)
        free = [(n, slot) for n in range(TABLES) for slot in range(len(_SLOTS))]
        free = [x for x in free if x not in {(one.table, one.slot) for one in first.values()}]
        kinds = iter(rng.permutation(["moved"] * 4 + ["removed"] * 3 + ["replaced"] * 3))
        for table in range(TABLES):
            towards = yaw_rotation(self._azimuth(table, 1))[:, 0]
            names = [name for name, x in first.items() if x.table == table and x.label]
            # The hidden one is the farthest, so that its screen hides little else.
            hidden, *others = sorted(names, key=lambda name: first[name].centre @ towards)
            self.changes.append(Change("hidden", hidden))
            reach = np.ptp(self._simulator.shapes[hidden].vertices[:, :2], axis=0).max() / 2 + 0.04
            x, y, _ = first[hidden].centre + towards * reach
            screen, turn = f"screen{table}", Rotation.from_euler("z", self._azimuth(table, 1))
            self._screens[screen] = standing(
                self._simulator.shapes[screen], turn, x, y, _TABLE_HEIGHT
            )
            for name, kind in zip(rng.permutation(others)[:2].tolist(), kinds):
                old = second.pop(name)
                self.changes.append(Change(str(kind), name))
                if kind == "moved":
                    second[name] = self._placed(name, *free.pop(rng.integers(len(free))), lap=1)
                elif kind == "replaced":
                    spare = self._spares.pop().name
                    second[spare] = self._placed(spare, old.table, old.slot)
        return second


def _aimed(view: Array) -> Pose:
    return look_at(view[:3], view[3], view[4], view[5], 0)


def _shapes(trial: Trial, rng: np.random.Generator) -> tuple[list[Shape], list[Shape]]:
    """Returns the kinds to enroll, and the unknown objects, of which the first are look-alikes.

    A look-alike is an enrolled shape in other colours. Packages make up for too few scans.
    """
    scans = {
        shapes.family_of(shape.name): shape
        for shape in shapes.load_scans(trial.data, trial.split)
        if 0.06 < shape.sides[0] < 0.22 and np.ptp(shape.vertices[:, 2]) > 0.025
    }
    pictures = photos.surface_photos(trial.data, True)
    count, pool = _KINDS + _OTHERS + 3, list(scans.values())
    while len(pool) < count:
        package = shapes.package(f"package{len(pool)}", rng, pictures)
        pool += [package] * (package.sides[0] < 0.2)
    pool = [pool[row] for row in rng.permutation(len(pool))[:count]]
    kinds, look_alikes = pool[:_KINDS], []
    for shape in sorted(kinds[_TWINS:], key=_colourfulness)[-_LOOK_ALIKES:]:
        hsv: Array = cv2.cvtColor(shape.texture, cv2.COLOR_RGB2HSV_FULL)
        hsv[..., 0] += np.uint8(rng.integers(35, 220))
        texture = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)
        look_alikes.append(replace(shape, name=f"like-{shape.name}", texture=texture))
    return kinds, [*look_alikes, *pool[_KINDS:]]


def _colourfulness(shape: Shape) -> float:
    return float(np.ptp(shape.texture, axis=2).mean())


def _furniture(rng: np.random.Generator) -> list[Shape]:
    def slab(name: str, size: Array, texture: Array, repeat: int = 1) -> Shape:
        return shapes.from_patches(name, shapes.box_patches(np.array(size)), texture, repeat)

    surfaces = (textures.grain, textures.uniform)
    return [
        slab("floor", np.array([12, 12, 0.02]), textures.tiles(rng), 6),
        *(
            slab(f"table{n}", np.array([0.8, 1.1, 0.04]), surfaces[n % 2](rng))
            for n in range(TABLES)
        ),
        *(slab(f"screen{n}", _SCREEN_SIZE, textures.plain(rng)) for n in range(TABLES)),
    ]
