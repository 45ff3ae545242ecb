"""A surface that poses are fitted to, and where it lies in the object's frame."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.patches import Surfels
from aga_ros.geometry.pose.visibility import Points
from aga_ros.geometry.rigid import inverse, matrix_of
from aga_ros.imaging import unit


@dataclass(frozen=True, eq=False)
class Reference:
    """A surface that was seen with the object's frame at `pose`, give or take `drift` radians."""

    surfels: Surfels
    pose: Array
    drift: float = 0.0

    @property
    def points(self) -> Points:
        """The surfels in the object's frame."""
        return Points.of(self.surfels).moved(inverse(self.pose))

    @cached_property
    def pattern(self) -> Array:
        """The variance of each colour that the surface's direction does not explain.

        Shading and gloss follow the normals, and so they fit any other corner just as well.
        """
        normals, colours = unit(self.surfels.normals), self.surfels.colours[0]
        terms = np.hstack([normals, *(normals * column[:, None] for column in normals.T)])
        weights = np.linalg.solve(
            terms.T @ terms + 0.1 * np.eye(12), terms.T @ (colours - colours.mean(0))
        )
        return np.asarray(np.var(colours - terms @ weights, axis=0))

    @property
    def is_patterned(self) -> bool:
        return bool(self.pattern.sum() > CONFIG.patterned)

    def object_poses(self, placed: Array) -> Array:
        """Returns the object's poses for these (K, 4, 4) of the surfels."""
        return placed @ self._from_centre

    def placed(self, object_poses: Array) -> Array:
        """Returns the surfels' poses for these (K, 4, 4) of the object."""
        return object_poses @ inverse(self._from_centre)

    @property
    def _from_centre(self) -> Array:
        return matrix_of(self.pose[:3, :3], self.pose[:3, 3] - self.surfels.centre)

    def turns_to(self, object_poses: Array) -> Array:
        """Returns the radians between its line of sight to the object and each pose's."""
        own, others = (
            unit((poses[..., None, :3, 3] @ poses[..., :3, :3])[..., 0, :])
            for poses in (self.pose, object_poses)
        )
        return np.arccos(np.clip(others @ own, -1, 1))

    def turn_to(self, object_pose: Array) -> float:
        return float(self.turns_to(object_pose))


class Hypotheses(NamedTuple):
    """(K, 4, 4) poses of the object, which were fitted to one reference."""

    reference: Reference
    poses: Array
