"""From hypotheses to one checked pose of the object's frame, with its uncertainty, or to none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.geometry.pose.alignment import Alignment, aligned
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.patches import Patch, Surfels
from aga_ros.geometry.rigid import angle_between, matrix_of, transformed
from aga_ros.imaging import unit


@dataclass(frozen=True, eq=False)
class Reference:
    """A surface that was seen with the object's frame at `pose`, give or take `drift` radians."""

    surfels: Surfels
    pose: Array
    drift: float = 0.0

    def object_poses(self, placed: Array) -> Array:
        """Returns the object's poses for these (K, 4, 4) of the surfels."""
        return placed @ self._from_centre

    def placed(self, object_poses: Array) -> Array:
        """Returns the surfels' poses for these (K, 4, 4) of the object."""
        return object_poses @ np.linalg.inv(self._from_centre)

    @property
    def _from_centre(self) -> Array:
        return matrix_of(self.pose[:3, :3], self.pose[:3, 3] - self.surfels.centre)

    def turn_to(self, object_pose: Array) -> float:
        """Returns the radians between its line of sight to the object and that of this pose."""
        first, second = (unit(pose[:3, 3] @ pose[:3, :3]) for pose in (self.pose, object_pose))
        return float(np.arccos(np.clip(first @ second, -1, 1)))


class Hypothesis(NamedTuple):
    reference: Reference
    pose: Array
    fit: float


class PoseEstimate(NamedTuple):
    """`covariance` is 6x6, of a move and then a turn about the object's origin, in camera axes.

    `ties` are the (N, 3, 3) turns, in the object's frame, to other poses that fit as well.
    """

    pose: Array
    covariance: Array
    fit: float
    confidence: float
    drift: float
    ties: Array

    @property
    def is_ambiguous(self) -> bool:
        return len(self.ties) > 0

    def covariance_at(self, point: Array) -> Array:
        """Returns the 3x3 covariance of a point that moves with the object, in camera axes."""
        jacobian = np.hstack([np.eye(3), np.cross(point - self.pose[:3, 3], np.eye(3))])
        return np.asarray(jacobian @ self.covariance @ jacobian.T)


def hypotheses_of(reference: Reference, found: Alignment) -> list[Hypothesis]:
    poses = reference.object_poses(found.poses)
    return [Hypothesis(reference, pose, fit) for pose, fit in zip(poses, found.fits.tolist())]


def chosen(
    hypotheses: Sequence[Hypothesis], patch: Patch, up: Array | None, expected: Array | None
) -> PoseEstimate | None:
    """Of poses that tie, it takes the nearest to `expected`, or else to how it was taught."""
    best = max(hypotheses, key=lambda hypothesis: hypothesis.fit)

    def are_rivals(first: Hypothesis, second: Hypothesis) -> bool:
        return np.degrees(angle_between(first.pose, second.pose)) > CONFIG.rival_angle

    rivals = [other for other in hypotheses if are_rivals(best, other)]
    tied = [best, *(rival for rival in rivals if rival.fit > CONFIG.tie * best.fit)]
    rating = _rated(best, patch)
    lead = _lead(best, rivals, up)
    confidence = float(rating.correlation[0] + 0.7 * (rating.agreement[0] + lead))
    # Without a pattern, only the shape speaks, and half of a shape fits in too many ways.
    is_plain = best.reference.surfels.is_plain
    if is_plain and patch.is_cut_off:
        return None
    lacks_depth = np.isnan(patch.distance) and confidence < CONFIG.sure_confidence
    is_doubtful = len(tied) > 1 or is_plain or lacks_depth
    if not (confidence >= CONFIG.min_confidence and best.fit >= CONFIG.min_fits[int(is_doubtful)]):
        return None
    if rating.depth_conflict[0] > CONFIG.max_depth_conflict:
        return None
    best = min(
        tied,
        key=lambda one: angle_between(
            one.pose, one.reference.pose if expected is None else expected
        ),
    )
    ties = [best.pose[:3, :3].T @ other.pose[:3, :3] for other in tied if other is not best]
    rating = rating if best is tied[0] else _rated(best, patch)
    rated = best._replace(fit=float(rating.fits[0]))
    return _measured(rated, rating.hessians[0], patch, confidence, np.reshape(ties, (-1, 3, 3)))


def followed(
    reference: Reference, patch: Patch, last: PoseEstimate, guesses: Array
) -> PoseEstimate | None:
    """Refines (K, 4, 4) guesses of where the object has gone since its `last` pose."""
    surfels, poses = reference.surfels, reference.placed(guesses)

    def finished(starts: Array, may_turn: bool = True) -> PoseEstimate:
        """Takes two steps from the start that agrees best."""
        count = CONFIG.followed_points
        if len(starts) > 1:
            starts = starts[[aligned(surfels, starts, patch, 0, count).agreement.argmax()]]
        moved = aligned(surfels, starts, patch, 0, count, 2, may_turn, with_hessians=True)
        (final,) = hypotheses_of(reference, moved)
        return _measured(final, moved.hessians[0], patch, last.confidence, last.ties)

    estimate = finished(poses)
    if estimate.fit < CONFIG.kept_fit * last.fit:
        estimate = finished(aligned(surfels, poses, patch, *CONFIG.recovery).poses)
    if last.is_ambiguous:  # noise would turn it about its axis of symmetry
        held = matrix_of(last.pose[:3, :3], estimate.pose[:3, 3])
        steady = finished(reference.placed(held[None]), may_turn=False)
        estimate = steady if steady.fit * CONFIG.steady_gain > estimate.fit else estimate
    return estimate if estimate.fit >= CONFIG.min_followed_fit else None


def _lead(best: Hypothesis, rivals: Sequence[Hypothesis], up: Array | None) -> float:
    """Objects mostly stand as they were taught. That confirms a best fit, but chooses none."""

    def stands(one: Hypothesis) -> bool:
        return up is not None and one.pose[:3, 2] @ up > np.cos(np.radians(CONFIG.upright_angle))

    tipped_share = CONFIG.tipped_share if stands(best) else 1
    fits = (rival.fit * (1 if stands(rival) else tipped_share) for rival in rivals)
    return 1 - max([0, *fits]) / max(best.fit, 1e-6)


def _rated(hypothesis: Hypothesis, patch: Patch) -> Alignment:
    reference, pose, _ = hypothesis
    placed = reference.placed(pose[None])
    return aligned(reference.surfels, placed, patch, 0, CONFIG.followed_points, with_hessians=True)


def _measured(
    hypothesis: Hypothesis, hessian: Array, patch: Patch, confidence: float, ties: Array
) -> PoseEstimate:
    reference, pose, fit = hypothesis
    surfels, placed = reference.surfels, reference.placed(pose[None])
    # The residuals of one object are far from independent, so their number says little.
    own = np.linalg.inv(hessian + 1e-3 * np.eye(6)) * (CONFIG.spread / max(fit, 0.1)) ** 2
    own[:3, :3] += reference.drift**2 * np.eye(3)
    if len(ties):
        turns = Rotation.from_matrix(ties).as_rotvec() @ pose[:3, :3].T
        own[:3, :3] += turns.T @ turns / len(turns)
    lever = np.cross(pose[:3, 3] - placed[0, :3, 3], np.eye(3))
    to_origin = np.block([[lever, np.eye(3)], [np.eye(3), np.zeros((3, 3))]])
    covariance, sight = to_origin @ own @ to_origin.T, unit(pose[:3, 3])
    along = patch.depth_noise / 2 if np.isfinite(patch.depth_noise) else 0.02 * pose[2, 3]
    across = 0.001 + reference.drift * surfels.radius
    covariance[:3, :3] += along**2 * np.outer(sight, sight) + across**2 * np.eye(3)
    return PoseEstimate(pose, covariance, fit, confidence, reference.drift, ties)


def object_points(reference: Reference) -> Array:
    """Returns its surfels' positions in the object's frame."""
    surfels = reference.surfels
    return transformed(np.linalg.inv(reference.pose), surfels.points + surfels.centre)
