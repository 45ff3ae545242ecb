"""Finds the poses at which an object may lie on a patch: many are tried, and the best are refined.

A taught side is tried at every roll and tilt, and aligned by its colours too. The whole shape is
tried upright, in the seen box, and with other sides of its own box forward than the best pose has.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.geometry.pose.alignment import aligned
from aga_ros.geometry.pose.config import CONFIG, Round
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.pose.references import Reference
from aga_ros.geometry.pose.shape import WholeShape
from aga_ros.geometry.pose.visibility import visibility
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
_YAWS = Rotation.from_rotvec(np.outer(np.arange(16) * np.pi / 8, [0, 0, 1])).as_matrix()
_BOX_TURNS = Rotation.create_group("O").as_matrix()


class Setting(NamedTuple):
    """What else is known of a seen object: the `up` direction, and the axes of its box."""

    up: Array | None = None
    box_axes: Array | None = None


class Search:
    """Aligns one `surface` of a shape: a taught side, or the shape's own reference."""

    def __init__(self, shape: WholeShape, surface: Reference, patch: Patch) -> None:
        self._shape, self._surface, self._patch = shape, surface, patch

    def around_its_view(self) -> Array:
        """Returns the object's (K, 4, 4) best poses that show this side, the very best first."""
        surfels, first = self._surface.surfels, CONFIG.rounds[0]
        poses = self._centred(_facing(self._patch.sight) @ _TURNS @ _facing(surfels.centre).T)
        fits = aligned(surfels, poses, self._patch, first.level, first.points).fits
        return self._refined(poses[np.argsort(-fits)[: first.kept]], CONFIG.rounds)

    def by_shape(self, setting: Setting, best: Array) -> Array:
        """Returns the best poses of the whole shape. They are rivals of the `best` pose so far."""
        rotations = [best[:3, :3] @ _BOX_TURNS]
        up = setting.up
        if setting.box_axes is not None:
            rotations.append(setting.box_axes @ _BOX_TURNS)
            up = setting.box_axes[:, 2] if up is None else up
        if up is not None:
            rotations.append(_facing(up) @ _YAWS)
        return self._refined(self._centred(np.concatenate(rotations)), CONFIG.shape_rounds)

    def near(self, object_poses: Array) -> Array:
        """Refines (K, 4, 4) rough poses of the object."""
        return self._refined(self._surface.placed(object_poses), CONFIG.rounds[1:])

    def _refined(self, poses: Array, rounds: Sequence[Round]) -> Array:
        """Takes poses of the surface through the rounds, and returns those of the object."""
        surface, patch, sample = self._surface, self._patch, self._shape.known.take(slice(64))
        for stage, following in zip(rounds, [*rounds[1:], rounds[-1]]):
            found = aligned(surface.surfels, poses, patch, stage.level, stage.points, stage.steps)
            # A fit counts for less if the rest of the object would fill space that is empty.
            ruled_out = visibility(sample, surface.object_poses(found.poses), patch).ruled_out
            poses = self._distinct(found.poses, found.fits * (1 - ruled_out) ** 2, following.kept)
        return surface.object_poses(poses)

    def _centred(self, rotations: Array) -> Array:
        """Places each rotation of the surface so that what it shows lies on the mask."""
        patch, (_, points, normals, *_) = self._patch, self._surface.surfels
        areas = np.maximum(-(unit(patch.sight) @ rotations) @ normals[:100].T, 1e-9)
        middles = (areas @ points[:100]) / areas.sum(axis=1, keepdims=True)
        distances = np.full(len(rotations), patch.distance)
        if np.isnan(patch.distance):
            distances = np.sqrt(areas.mean(axis=1) * np.prod(patch.intrinsics[:2]) / patch.area)
        poses = np.tile(np.eye(4), (len(rotations), 1, 1))
        poses[:, :3, :3] = rotations
        poses[:, :3, 3] = (
            distances[:, None] * patch.sight - (rotations @ middles[..., None])[..., 0]
        )
        return poses

    def _distinct(self, poses: Array, fits: Array, most: int) -> Array:
        """Returns the best poses that differ by more than a symmetry of the object.

        The later half of them are far from all better ones, as rivals.
        """
        surface, poses = self._surface, poses[np.argsort(-fits, kind="stable")]
        scale = [*[np.sqrt(2)] * 3, surface.surfels.radius]
        is_whole = surface is self._shape.reference  # a side fits each equivalent differently
        group = self._shape.group if is_whole else np.eye(4)[None]
        equivalents = surface.placed(surface.object_poses(poses)[:, None] @ group)[:, :, :3] / scale
        gaps, rows = np.full(len(poses), np.inf), []
        for number in range(most):
            is_left = gaps > CONFIG.distinct[2 * number >= most]
            if is_left.any():
                rows.append(row := is_left.argmax())
                distances = cdist(
                    equivalents[:, 0].reshape(-1, 12), equivalents[row].reshape(-1, 12)
                )
                gaps = np.minimum(gaps, distances.min(axis=1))
        return poses[rows]


def _facing(direction: Array) -> Array:
    """Returns a rotation whose z is this direction."""
    z = unit(direction)
    y = unit(np.cross(z, [1, 1e-3, 0]))
    return np.column_stack([np.cross(y, z), y, z])
