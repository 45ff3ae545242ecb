"""Finds a surface's pose from nothing: every roll and tilt is tried, and the best are refined."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.geometry.pose.alignment import Alignment, aligned
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.patches import Patch, Surfels
from aga_ros.imaging import unit

_TURNS = Rotation.from_euler(
    "zxz",
    [
        (axis, tilt, roll - axis)
        for tilt, count in CONFIG.tilts
        for axis in np.arange(count) * 360 / count
        for roll in np.arange(CONFIG.rolls) * 360 / CONFIG.rolls
    ],
    degrees=True,
).as_matrix()


def searched(surfels: Surfels, patch: Patch) -> Alignment:
    """Returns distinct poses with their fits."""
    poses = _centred(surfels, patch, _facing(patch.sight) @ _TURNS @ _facing(surfels.centre).T)
    kept, level, points, steps = CONFIG.rounds[0]
    best = np.argsort(-aligned(surfels, poses, patch, level, points).fits)[:kept]
    return refined(surfels, patch, poses[best], steps)


def refined(surfels: Surfels, patch: Patch, poses: Array, first_steps: int = 0) -> Alignment:
    """Takes rough (K, 4, 4) poses through the rounds, with this many steps in the first."""
    first = CONFIG.rounds[0]
    found = aligned(surfels, poses, patch, first.level, first.points, first_steps)
    for kept, level, points, steps in CONFIG.rounds[1:]:
        found = aligned(surfels, _distinct(surfels, found, kept), patch, level, points, steps)
    return found


def _facing(sight: Array) -> Array:
    """Returns the rotation whose z is this ray."""
    z = unit(sight)
    x = unit(np.cross([0, 1, 0], z))
    return np.column_stack([x, np.cross(z, x), z])


def _centred(surfels: Surfels, patch: Patch, rotations: Array) -> Array:
    """Places each rotation so that what it shows lies on the mask."""
    points, normals = surfels.points[:100], surfels.normals[:100]
    areas = np.maximum(-(unit(patch.sight) @ rotations) @ normals.T, 1e-9)
    middles = (areas @ points) / areas.sum(axis=1, keepdims=True)
    distances = np.full(len(rotations), patch.distance)
    if np.isnan(patch.distance):
        distances = np.sqrt(areas.mean(axis=1) * np.prod(patch.intrinsics[:2]) / patch.area)
    poses = np.tile(np.eye(4), (len(rotations), 1, 1))
    poses[:, :3, :3] = rotations
    poses[:, :3, 3] = distances[:, None] * patch.sight - (rotations @ middles[..., None])[..., 0]
    return poses


def _distinct(surfels: Surfels, found: Alignment, most: int) -> Array:
    """Returns the best distinct poses. Half are far from all better ones, as rivals."""
    poses = found.poses[np.argsort(-found.fits, kind="stable")]
    places = (poses[:, :3] / [*[np.sqrt(2)] * 3, surfels.radius]).reshape(len(poses), -1)
    distances, gaps, rows = cdist(places, places), np.full(len(poses), np.inf), []
    for number in range(most):
        is_left = gaps > CONFIG.distinct[2 * number >= most]
        row = is_left.argmax()
        if is_left[row]:
            rows.append(row)
            gaps = np.minimum(gaps, distances[row])
    return poses[rows]
