"""The large flat surfaces of a scene: tables, floors, shelves and walls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.depth import reduced_window
from aga_ros.imaging import sampled, unit
from aga_ros.records import Intrinsics, Region

_SAMPLES, _TRIALS, _MOST_PLANES = 1500, 150, 3
_LEAST_SHARE = 0.08


class Plane(NamedTuple):
    """The unit `normal` faces the camera. `points` are samples of what was seen of the plane."""

    normal: Array
    offset: float
    points: Array

    def heights(self, points: Array) -> Array:
        return points @ self.normal + self.offset


def find_planes(
    depth: Array, intrinsics: Intrinsics, objects: Sequence[Region] = ()
) -> list[Plane]:
    """Largest first, by RANSAC on the pixels of `depth` that belong to none of the objects."""
    taken = np.zeros(depth.shape, bool)
    for region in objects:
        window = reduced_window(depth.shape, region)
        taken[window.slices] |= sampled(region.pixels, window[2:])
    free = cv2.dilate(taken.view(np.uint8), np.ones((5, 5), np.uint8)) == 0
    rows, columns = np.nonzero(free & np.isfinite(depth))
    if len(rows) < max(0.02 * depth.size, 50):
        return []
    rng = np.random.default_rng(0)
    chosen = rng.integers(len(rows), size=_SAMPLES)
    rows, columns = rows[chosen], columns[chosen]
    points = intrinsics.points(columns, rows, depth[rows, columns])
    planes: list[Plane] = []
    while len(planes) < _MOST_PLANES and len(points) >= _LEAST_SHARE * _SAMPLES:
        plane, members = _best_plane(points, rng)
        if members.sum() < _LEAST_SHARE * _SAMPLES:
            break
        planes.append(plane)
        points = points[np.abs(plane.heights(points)) > 2 * tolerance(points)]
    return planes


def tolerance(points: Array) -> Array:
    """How far from a plane its own points are measured, in metres."""
    return 0.003 + 0.005 * points[:, 2]


def _best_plane(points: Array, rng: np.random.Generator) -> tuple[Plane, Array]:
    a, b, c = points[rng.integers(len(points), size=(3, _TRIALS))]
    normals = unit(np.cross(b - a, c - a))
    distances = np.abs(normals @ points.T - np.sum(normals * a, axis=1, keepdims=True))
    near = (distances < tolerance(points)) & normals.any(axis=1, keepdims=True)
    members = near[np.argmax(near.sum(axis=1))]
    plane = Plane(normals[0], 0.0, points[:0])
    for _ in range(3):
        if members.sum() < 3:
            break
        centre = points[members].mean(axis=0)
        normal = np.linalg.eigh(np.cov(points[members].T))[1][:, 0]
        normal = -normal if normal @ centre > 0 else normal
        plane = Plane(normal, float(-normal @ centre), points[members])
        members = np.abs(plane.heights(points)) < tolerance(points)
    return plane, members
