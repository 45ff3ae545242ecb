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

_SAMPLES, _VOTERS, _TRIALS, _MOST_PLANES = 1500, 400, 150, 3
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
    places = np.flatnonzero(free & np.isfinite(depth))
    if len(places) < max(0.02 * depth.size, 50):
        return []
    rng = np.random.default_rng(0)
    rows, columns = np.divmod(places[rng.integers(len(places), size=_SAMPLES)], depth.shape[1])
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


def thinnest_direction(points: Array) -> Array:
    """Towards the camera."""
    centre = points.mean(axis=0)
    direction = np.linalg.eigh((points - centre).T @ (points - centre))[1][:, 0]
    return -direction if direction @ centre > 0 else direction


def _best_plane(points: Array, rng: np.random.Generator) -> tuple[Plane, Array]:
    a, b, c = points[rng.integers(len(points), size=(3, _TRIALS))]
    normals = unit(np.cross(b - a, c - a))
    offsets, some = np.sum(normals * a, axis=1, keepdims=True), points[:_VOTERS]
    votes = np.count_nonzero(np.abs(normals @ some.T - offsets) < tolerance(some), axis=1)
    best = np.argmax(votes * normals.any(axis=1))
    members = (np.abs(points @ normals[best] - offsets[best]) < tolerance(points)) & normals[
        best
    ].any()
    plane = Plane(normals[0], 0.0, points[:0])
    for _ in range(3):
        if members.sum() < 3:
            break
        own = points[members]
        centre = own.mean(axis=0)
        normal = thinnest_direction(own)
        plane = Plane(normal, float(-normal @ centre), own)
        members = np.abs(plane.heights(points)) < tolerance(points)
    return plane, members
