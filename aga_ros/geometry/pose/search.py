"""Finds a surface's pose from nothing: every roll and tilt is tried, and the best are refined."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.geometry.pose.alignment import Poses, Residuals, aligned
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


def searched(surfels: Surfels, patch: Patch) -> tuple[Poses, Array]:
    """Returns distinct poses with their fits."""
    poses = _centred(surfels, patch, _facing(patch.sight) @ _TURNS @ _facing(surfels.centre).T)
    kept, level, points, steps = CONFIG.rounds[0]
    poses = poses.take(np.argsort(-Residuals(surfels, poses, patch, level, points).fits)[:kept])
    return refined(surfels, patch, aligned(surfels, poses, patch, level, points, steps))


def refined(surfels: Surfels, patch: Patch, poses: Poses) -> tuple[Poses, Array]:
    """Takes rough poses through the later rounds."""
    first = CONFIG.rounds[0]
    fits = Residuals(surfels, poses, patch, first.level, first.points).fits
    for kept, level, points, steps in CONFIG.rounds[1:]:
        poses = poses.take(_distinct(surfels, poses, fits, kept))
        poses = aligned(surfels, poses, patch, level, points, steps)
        fits = Residuals(surfels, poses, patch, level, points).fits
    return poses, fits


def _facing(sight: Array) -> Array:
    """Returns the rotation whose z is this ray."""
    z = unit(sight)
    x = unit(np.cross([0, 1, 0], z))
    return np.column_stack([x, np.cross(z, x), z])


def _centred(surfels: Surfels, patch: Patch, rotations: Array) -> Poses:
    """Places each rotation so that what it shows lies on the mask."""
    points, normals = surfels.points[:100], surfels.normals[:100]
    areas = np.maximum(-(unit(patch.sight) @ rotations) @ normals.T, 1e-9)
    middles = (areas @ points) / areas.sum(axis=1, keepdims=True)
    distances = np.full(len(rotations), patch.distance)
    if np.isnan(patch.distance):
        distances = np.sqrt(areas.mean(axis=1) * np.prod(patch.intrinsics[:2]) / patch.area)
    return Poses(
        rotations, distances[:, None] * patch.sight - (rotations @ middles[..., None])[..., 0]
    )


def _distinct(surfels: Surfels, poses: Poses, fits: Array, most: int) -> list[int]:
    """Returns the rows of the best distinct poses. Half are far from all better ones, as rivals."""
    turns = poses.rotations.reshape(-1, 9) / np.sqrt(2)
    places = np.hstack([turns, poses.positions / surfels.radius])
    gaps, rows = np.full(len(fits), np.inf), []
    for number in range(most):
        is_left = gaps > CONFIG.distinct[2 * number >= most]
        if is_left.any():
            rows.append(int(np.where(is_left, fits, -np.inf).argmax()))
            gaps = np.minimum(gaps, np.linalg.norm(places - places[rows[-1]], axis=1))
    return rows
