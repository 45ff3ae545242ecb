"""An accepted pose of the object's frame with its uncertainty, and how it is followed."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.geometry.pose.alignment import Alignment, aligned
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.pose.references import Reference
from aga_ros.geometry.pose.symmetries import ANY_ANGLE, nearest_equivalent, turns_of
from aga_ros.imaging import unit
from aga_ros.records import Symmetry


class PoseEstimate(NamedTuple):
    """`covariance` is 6x6, of a move and then a turn about the object's origin, in camera axes.

    `chance` is that of being right, up to the object's own symmetries. `symmetries` may add a yaw
    that this picture leaves open. `spreads` are the fitted sizes of the `error_terms`.
    It `is_matched` if a taught pattern chose it among its symmetric equivalents.
    """

    pose: Array
    covariance: Array
    fit: float
    chance: float
    drift: float
    symmetries: tuple[Symmetry, ...]
    spreads: Array
    is_matched: bool

    @property
    def is_ambiguous(self) -> bool:
        return len(self.symmetries) > 0 or self.chance < CONFIG.clear_chance

    @property
    def free_axes(self) -> list[Symmetry]:
        """The symmetries that allow a turn by any angle, about which noise would spin the pose."""
        return [x for x in self.symmetries if x.order == ANY_ANGLE]

    @property
    def shows_its_side(self) -> bool:
        """Whether the picture tells which of the taught sides faces the camera."""
        return not self.is_ambiguous or (self.is_matched and not self.free_axes)

    def covariance_at(self, point: Array) -> Array:
        """Returns the 3x3 covariance of a point that moves with the object, in camera axes."""
        jacobian = np.hstack([np.eye(3), np.cross(point - self.pose[:3, 3], np.eye(3))])
        return np.asarray(jacobian @ self.covariance @ jacobian.T)


def followed(
    reference: Reference, patch: Patch, last: PoseEstimate, guesses: Array
) -> PoseEstimate | None:
    """Refines (K, 4, 4) guesses of where the object has gone since its `last` pose."""
    surfels, starts, count = reference.surfels, reference.placed(guesses), CONFIG.followed_points

    def finished(poses: Array) -> Alignment:
        """Takes two steps from the pose that agrees best."""
        if len(poses) > 1:
            poses = poses[[aligned(surfels, poses, patch, 0, count).agreement.argmax()]]
        return aligned(surfels, poses, patch, 0, count, 2, with_hessians=True)

    found = finished(starts)
    if found.fits[0] < CONFIG.kept_fit * last.fit:
        found = finished(aligned(surfels, starts, patch, *CONFIG.recovery).poses)
    if found.fits[0] < CONFIG.min_followed_fit:
        return None
    (fitted,) = reference.object_poses(found.poses)
    pose = nearest_equivalent(fitted, guesses[0], last.free_axes)
    estimate = last._replace(pose=pose, fit=float(found.fits[0]), drift=reference.drift)
    return estimate._replace(
        covariance=covariance_of(estimate, reference, fitted, found.hessians[0])
    )


def error_terms(reference: Reference, pose: Array, hessian: Array) -> Array:
    """Returns four (6, 6) covariances, of a turn about the surfels' centre and then a move.

    They are the alignment's own, a turn about any axis, a move along the line of sight, and a move
    across it. An object's residuals are far from independent, so the first alone is too small.
    """
    centre, terms = reference.placed(pose)[:3, 3], np.zeros((4, 6, 6))
    along = np.outer(unit(centre), unit(centre))
    terms[0], terms[1, :3, :3] = np.linalg.inv(hessian + 0.1 * np.eye(6)), np.eye(3)
    terms[2, 3:, 3:], terms[3, 3:, 3:] = (
        along * (centre @ centre),
        (np.eye(3) - along) * (centre @ centre),
    )
    return terms


def covariance_of(
    estimate: PoseEstimate, reference: Reference, fitted: Array, hessian: Array
) -> Array:
    """`fitted` is the equivalent of the estimate's pose at which the reference was aligned."""
    own = np.tensordot(estimate.spreads**2, error_terms(reference, fitted, hessian), 1)
    own[:3, :3] += reference.drift**2 * np.eye(3)
    own[3:, 3:] += (reference.drift * reference.surfels.radius) ** 2 * np.eye(3)
    rotation, origin = estimate.pose[:3, :3], estimate.pose[:3, 3]
    lever = np.cross(origin - reference.placed(fitted)[:3, 3], np.eye(3))
    to_origin = np.block([[lever, np.eye(3)], [np.eye(3), np.zeros((3, 3))]])
    covariance = to_origin @ own @ to_origin.T
    for motions in (turns_of(symmetry, steps=8) for symmetry in estimate.symmetries):
        turns = Rotation.from_matrix(motions[:, :3, :3]).as_rotvec()
        offsets = np.hstack([motions[:, :3, 3] @ rotation.T, turns @ rotation.T])
        # The two blocks stay apart, since a move is far from linear in so large a turn.
        covariance += np.kron(np.eye(2), np.ones((3, 3))) * (offsets.T @ offsets) / len(offsets)
    return np.asarray(covariance)
