"""Random table-top arrangements, and stereo pictures of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.camera.model import Camera
from aga_ros.training.simulation.shapes import Shape, box_patches, from_patches
from aga_ros.training.simulation.simulator import Pose, Simulator, standing

WIDTH, HEIGHT = 640, 480


@dataclass(frozen=True)
class Shot:
    """A stereo frame with its truth. `drawn` numbers the shapes as they were arranged, from 1."""

    frame: Frame
    drawn: Array
    depth: Array


def slab(name: str, rng: np.random.Generator, texture: Array) -> Shape:
    """A table top, wall or shelf."""
    size = np.array([rng.uniform(0.9, 2.2), rng.uniform(0.9, 2.2), rng.uniform(0.02, 0.08)])
    return from_patches(name, box_patches(size), texture, repeat=int(rng.integers(1, 6)))


def random_light(rng: np.random.Generator, simulator: Simulator, most_shine: float = 0.4) -> None:
    direction = np.array([rng.normal(), rng.normal(), rng.uniform(0.6, 2)])
    strength = rng.uniform(0.1, 0.6)
    simulator.light(
        direction, strength, rng.uniform(0.45, 0.75) - strength / 3, rng.uniform(0, most_shine)
    )


def pile(
    rng: np.random.Generator, objects: Sequence[Shape], spread: float, tries: int, upright: int = 0
) -> dict[str, Pose]:
    """Drops the objects one by one; one that finds no free place rests on those under it.

    Some are tipped over, though never the first `upright` ones.
    """
    poses = {}
    taken: list[tuple[Array, float, float]] = []  # centre, radius and top of each
    for number, shape in enumerate(objects):
        axis, is_tipped = str(rng.choice(["x", "y"])), rng.random() < 0.3 and number >= upright
        tipped = Rotation.from_euler(axis, np.pi / 2 * is_tipped)
        rotation = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)) * tipped
        extent = np.ptp(rotation.apply(shape.vertices), axis=0)
        radius = float(extent[:2].mean()) * 0.45
        for _ in range(tries):
            centre = rng.normal(0, spread, 2)
            under = [top for at, r, top in taken if np.linalg.norm(at - centre) < r + radius]
            if not under:
                break
        floor = max(under, default=0.0)
        poses[shape.name] = standing(shape, rotation, centre[0], centre[1], floor)
        taken.append((centre, radius, floor + extent[2]))
    return poses


def room(
    rng: np.random.Generator, table: Shape, walls: Sequence[Shape], azimuth: float
) -> dict[str, Pose]:
    """A table whose top is at z = 0, and walls behind it for a camera at `azimuth`."""
    turn = Rotation.from_euler("z", rng.uniform(0, np.pi))
    poses = {table.name: standing(table, turn, 0, 0, -float(np.ptp(table.vertices[:, 2])))}
    for wall in walls:
        behind = azimuth + np.pi + rng.uniform(-1.2, 1.2)
        x, y = rng.uniform(0.7, 1.2) * np.array([np.cos(behind), np.sin(behind)])
        upright = Rotation.from_euler("yz", [np.pi / 2, behind])
        poses[wall.name] = standing(wall, upright, x, y, -0.4)
    return poses


def shoot(
    rng: np.random.Generator,
    simulator: Simulator,
    pose: Pose,
    focal: float,
    baseline: float,
    backdrop: Array,
) -> Shot:
    """Both pictures of a stereo rig with its left camera at `pose`, with blur and sensor noise."""
    fovy = float(np.degrees(2 * np.arctan(HEIGHT / 2 / focal)))
    blur, noise = rng.uniform(0.5, 0.9), rng.uniform(0.5, 2.5)
    pictures = []
    for offset in (baseline, 0.0):
        position = pose.position + pose.rotation.apply([offset, 0, 0])
        simulator.aim(Pose(position, pose.rotation), fovy)
        depth = simulator.depth()
        picture = np.where(np.isnan(depth)[..., None], backdrop, simulator.colour())
        picture = cv2.GaussianBlur(picture, (0, 0), blur)
        grain = rng.standard_normal(picture.shape, np.float32) * noise + 0.5
        pictures.append(np.clip(picture + grain, 0, 255).astype(np.uint8))
    camera = Camera.pinhole(focal, focal, (WIDTH - 1) / 2, (HEIGHT - 1) / 2, baseline)
    return Shot(Frame(pictures[1], pictures[0], camera=camera), simulator.labels(), depth)
