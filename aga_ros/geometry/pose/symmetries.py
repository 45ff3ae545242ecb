"""What follows from an object's symmetries: the poses that are the same as a given one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from aga_ros.arrays import Array
from aga_ros.records import Symmetry

ANY_ANGLE = 0  # the order of an axis of revolution
_STEPS = 36  # that stand for a turn by any angle


def symmetry_of(axis: Array, point: Array, order: int) -> Symmetry:
    """Its axis points along its largest coordinate, and its point is the nearest to the origin."""
    axis = axis * np.sign(axis[np.abs(axis).argmax()])
    return Symmetry(tuple(axis.tolist()), tuple((point - point @ axis * axis).tolist()), int(order))


def turns(axes: Array, points: Array, angles: Array) -> Array:
    """Returns the (..., 4, 4) turns about (..., 3) unit axes through points, by Rodrigues' rule."""
    across = np.cross(np.eye(3), axes[..., None, :])
    sine, cosine = np.sin(angles)[..., None, None], np.cos(angles)[..., None, None]
    rotations = np.eye(3) + sine * across + (1 - cosine) * (across @ across)
    motions = np.zeros((*rotations.shape[:-2], 4, 4))
    motions[..., :3, :3], motions[..., 3, 3] = rotations, 1
    motions[..., :3, 3] = points - (rotations @ points[..., None])[..., 0]
    return motions


def turns_of(symmetry: Symmetry, steps: int = _STEPS) -> Array:
    """Returns the (N, 4, 4) motions of one symmetry, starting with none."""
    count = symmetry.order or steps
    angles = 2 * np.pi * np.arange(count) / count
    return turns(np.array(symmetry.axis), np.array(symmetry.point), angles)


def group_of(symmetries: Sequence[Symmetry]) -> Array:
    """Returns (N, 4, 4) motions in the object's frame that leave it the same, starting with none.

    Turns about two axes give the third, unless they make a ball or a cube, which need it too.
    """
    orders = [symmetry.order for symmetry in symmetries]
    is_ball = orders.count(ANY_ANGLE) > 1
    motions = np.eye(4)[None]
    for symmetry in symmetries[: 3 if is_ball or orders.count(4) > 1 else 2]:
        own = turns_of(symmetry, _STEPS // 4 if is_ball else _STEPS)
        motions = (motions[:, None] @ own).reshape(-1, 4, 4)
    return motions


def angles_apart(poses: Array, pose: Array, group: Array) -> Array:
    """Returns the radians from each of (K, 4, 4) poses to the nearest equivalent of another."""
    traces = poses[:, :3, :3].reshape(-1, 9) @ (pose @ group)[:, :3, :3].reshape(-1, 9).T
    return np.arccos(np.clip((traces.max(axis=1) - 1) / 2, -1, 1))


def nearest_equivalent(pose: Array, wanted: Array, symmetries: Sequence[Symmetry]) -> Array:
    """Returns the equivalent of a pose whose rotation is nearest to that of `wanted`."""
    options = pose @ group_of(symmetries)
    pose = options[np.argmax(np.sum(options[:, :3, :3] * wanted[:3, :3], axis=(1, 2)))]
    free = [symmetry for symmetry in symmetries if symmetry.order == ANY_ANGLE]
    # The group has only steps of a free turn, so the rest is solved for, one axis after another.
    for symmetry in free * len(free):
        axis, rest = np.array(symmetry.axis), pose[:3, :3].T @ wanted[:3, :3]
        sine = axis @ (rest - rest.T)[[2, 0, 1], [1, 2, 0]]
        angle = np.arctan2(sine, np.trace(rest) - axis @ rest @ axis)
        pose = pose @ turns(axis, np.array(symmetry.point), np.array(angle))
    return pose
