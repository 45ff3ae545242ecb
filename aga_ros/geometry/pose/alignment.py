"""Gauss-Newton alignment of surface points to a patch's colours, outline and depth.

A pose here is 4x4. It turns the surfels about their centre, and places that centre.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.patches import COLOURS, Patch, Surfels
from aga_ros.geometry.pose.visibility import Points, visibility
from aga_ros.records import Intrinsics, Region

_MAX_TURN = 0.3  # radians in one step


class Alignment(NamedTuple):
    """K poses, and how well each of them explains a patch.

    `agreement`, from 0 to 1, is that of the points that should be visible. `depth_conflict` is the
    share of the measured points whose depth rules the pose out. `correlation` is that of the taught
    and the seen pattern, where two plain surfaces count as alike. `fits` combine these, and are at
    most 1. `explained` is the share of the mask that the points cover, `visibility` is the share of
    them that nothing hides, and `contrasts` are the (K, 2) variances of the two patterns.
    `hessians` are (K, 6, 6), for a turn and then a move, if they were asked for.
    """

    poses: Array
    fits: Array
    agreement: Array
    depth_conflict: Array
    correlation: Array
    explained: Array
    visibility: Array
    contrasts: Array
    hessians: Array


def aligned(
    surfels: Surfels,
    poses: Array,
    patch: Patch,
    level: int,
    count: int,
    steps: int = 0,
    with_hessians: bool = False,
) -> Alignment:
    """Refines and rates (K, 4, 4) poses on the first `count` surfels, at one level of blur."""
    from aga_ros.geometry.kernels import pose_search

    areas = np.linalg.norm(surfels.normals[:count], axis=1) + np.float32(1e-12)
    surface = (
        surfels.points[:count],
        surfels.normals[:count] / areas[:, None],
        areas / len(areas),
        surfels.colours[level, :count],
        # Blur and small shifts leave more of a bold pattern than of a faint one.
        (1 + CONFIG.pattern_noise * surfels.contrasts[level]) ** -0.5,
    )
    fx, fy, cx, cy = map(float, patch.intrinsics)
    left, top, right, bottom = patch.ends.tolist()
    target = pose_search.Target(
        patch.fields(level),
        patch.depth,
        (fx, fy, cx, cy),
        (left, top, right, bottom),
        CONFIG.blurs[level],
        float(patch.depth_noise * (1 + 0.7 * level)),
        float(CONFIG.occluder_lead + 2 * patch.depth_noise),
    )
    damping = CONFIG.damping, CONFIG.damping / surfels.radius**2
    poses = np.array(poses, float, order="C")
    sums, systems = np.empty((len(poses), 7)), np.zeros((len(poses) * with_hessians, 6, 7))
    pose_search.align(
        pose_search.Surface(*(np.ascontiguousarray(part, np.float32) for part in surface)),
        target,
        poses,
        steps,
        (damping, CONFIG.overshoot, _MAX_TURN),
        sums,
        systems,
    )
    agreement, conflict, explained, visible = sums.T[:4]
    cross, taught, seen = sums.T[4:] + CONFIG.plain
    correlation = cross / np.sqrt(taught * seen)
    # A pose gains nothing by hiding its points or by turning them away.
    explained, contrasts = explained / patch.area, np.column_stack([taught, seen])
    fits = agreement * np.minimum(explained, 1) ** 0.5 * visible**0.25
    fits *= 1 - CONFIG.pattern_share + CONFIG.pattern_share * correlation
    return Alignment(
        poses,
        fits,
        agreement,
        conflict,
        correlation,
        explained,
        visible,
        contrasts,
        systems[..., :6],
    )


def load_kernels() -> None:
    """Compiles the alignment or loads it from the cache, so that no frame has to wait for that."""
    region = Region.from_mask(np.ones((2, 2), bool))
    assert region
    patch = Patch(np.zeros((2, 2, 3), np.uint8), region, Intrinsics(1, 1, 0, 0), None)
    point, colours = np.ones((1, 3)), np.zeros((1, 1, COLOURS))
    surfels, poses = Surfels(point[0], point, point, colours, colours[0]), np.eye(4)[None]
    aligned(surfels, poses, patch, 0, 1)
    visibility(Points.of(surfels), poses, patch)
