"""The large flat surfaces of a scene: tables, floors, shelves and walls."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.depth import reduced_window
from aga_ros.imaging import sampled, unit
from aga_ros.records import Intrinsics, Region


@dataclass(frozen=True)
class PlaneConfig:
    samples: int = 1500  # pixels of the depth map
    voters: int = 400  # of those, which rate each hypothesis
    hypotheses: int = 150
    max_planes: int = 3
    min_share: float = 0.08  # of the samples, on one plane
    min_level_share: float = 0.02  # a shelf is seen at a grazing angle, so it fills little
    max_tilt: float = 10.0  # degrees from level, which allows for a rough mount in TF


CONFIG = PlaneConfig()


class Plane(NamedTuple):
    """The unit `normal` faces the camera. `points` are samples of what was seen of the plane."""

    normal: Array
    offset: float
    points: Array

    def heights(self, points: Array) -> Array:
        return points @ self.normal + self.offset

    @property
    def is_large(self) -> bool:
        """Noise in the depth can make a small plane, but not a large one."""
        return len(self.points) >= CONFIG.min_share * CONFIG.samples

    def is_level(self, up: Array) -> bool:
        return bool(self.normal @ up > np.cos(np.radians(CONFIG.max_tilt)))


def find_planes(
    depth: Array, intrinsics: Intrinsics, objects: Sequence[Region] = (), up: Array | None = None
) -> list[Plane]:
    """Returns the planes of the pixels that belong to no object, largest first, by RANSAC.

    With `up`, a smaller plane that is level follows, if none of them is.
    """
    taken = np.zeros(depth.shape, bool)
    for region in objects:
        window = reduced_window(depth.shape, region)
        taken[window.slices] |= sampled(region.pixels, window[2:])
    free = cv2.dilate(taken.view(np.uint8), np.ones((5, 5), np.uint8)) == 0
    places = np.flatnonzero(free & np.isfinite(depth))
    if len(places) < max(0.02 * depth.size, 50):
        return []
    rng = np.random.default_rng(0)
    chosen = places[rng.integers(len(places), size=CONFIG.samples)]
    rows, columns = np.divmod(chosen, depth.shape[1])
    points = intrinsics.points(columns, rows, depth[rows, columns])
    planes, points = _peel(points, rng, CONFIG.min_share)
    if up is not None and not any(plane.is_level(up) for plane in planes):
        smaller, _ = _peel(points, rng, CONFIG.min_level_share, up)
        planes += [plane for plane in smaller if plane.is_level(up)][:1]
    return planes


def tolerance(points: Array) -> Array:
    """How far from a plane its own points are measured, in metres."""
    return 0.003 + 0.005 * points[:, 2]


def thinnest_direction(points: Array) -> Array:
    """Returns the direction in which the points spread least, towards the camera."""
    centre = points.mean(axis=0)
    direction = np.linalg.eigh((points - centre).T @ (points - centre))[1][:, 0]
    return -direction if direction @ centre > 0 else direction


def _peel(
    points: Array, rng: np.random.Generator, min_share: float, normal: Array | None = None
) -> tuple[list[Plane], Array]:
    """Takes the best plane out of the points, again and again. Returns the points left, too."""
    planes: list[Plane] = []
    while len(planes) < CONFIG.max_planes and len(points) >= min_share * CONFIG.samples:
        plane, members = _best_plane(points, rng, normal)
        if members.sum() < min_share * CONFIG.samples:
            break
        planes.append(plane)
        points = points[np.abs(plane.heights(points)) > 2 * tolerance(points)]
    return planes, points


def _best_plane(
    points: Array, rng: np.random.Generator, normal: Array | None
) -> tuple[Plane, Array]:
    """A given `normal` is that of every hypothesis. The refined plane may turn away from it."""
    a, b, c = points[rng.integers(len(points), size=(3, CONFIG.hypotheses))]
    normals = unit(np.cross(b - a, c - a)) if normal is None else np.tile(normal, (len(a), 1))
    offsets, voters = np.sum(normals * a, axis=1, keepdims=True), points[: CONFIG.voters]
    votes = np.count_nonzero(np.abs(normals @ voters.T - offsets) < tolerance(voters), axis=1)
    best = np.argmax(votes * normals.any(axis=1))
    is_near = np.abs(points @ normals[best] - offsets[best]) < tolerance(points)
    members = is_near & normals[best].any()
    plane = Plane(normals[0], 0.0, points[:0])
    for _ in range(3):
        if members.sum() < 3:
            break
        inliers = points[members]
        fitted = thinnest_direction(inliers)
        plane = Plane(fitted, float(-fitted @ inliers.mean(axis=0)), inliers)
        members = np.abs(plane.heights(points)) < tolerance(points)
    return plane, members
