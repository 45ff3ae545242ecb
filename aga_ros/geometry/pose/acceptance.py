"""From measured hypotheses to one pose that a robot can act on, or to none.

One fitted network ranks the hypotheses. A second sees the best one beside its strongest rivals,
and gives its chance of being right and the size of its error.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.cues import Measured
from aga_ros.geometry.pose.estimates import PoseEstimate, covariance_of
from aga_ros.geometry.pose.networks import PoseNetworks
from aga_ros.geometry.pose.shape import WholeShape
from aga_ros.geometry.pose.symmetries import angles_apart, group_of, nearest_equivalent
from aga_ros.geometry.rigid import matrix_of
from aga_ros.imaging import sigmoid, unit

_NO_RIVAL = -8.0  # a score


class Finalist(NamedTuple):
    """The best hypothesis's row, and the cues that it is accepted by."""

    row: int
    cues: Array


def finalist(found: Measured, scores: Array, group: Array, round_group: Array | None) -> Finalist:
    """A rival is a pose that differs by more than a symmetry of `group`, or of `round_group`."""
    row = int(scores.argmax())
    rivals = []
    for motions in (group, group if round_group is None else round_group):
        degrees = np.degrees(angles_apart(found.poses, found.poses[row], motions))
        for least in CONFIG.rival_angles:
            is_rival = degrees > least
            score = scores[is_rival].max(initial=_NO_RIVAL)
            fit = found.fits[is_rival].max(initial=0) / max(found.fits[row], 1e-3)
            rivals += [score, min(scores[row] - score, 6), min(fit, 1.5)]
    cues = [*found.cues[row], scores[row], round_group is not None, *rivals]
    return Finalist(row, np.array(cues, np.float32))


def accepted(
    networks: PoseNetworks,
    shape: WholeShape,
    found: Measured,
    up: Array | None,
    expected: Array | None,
) -> PoseEstimate | None:
    """Of equivalent poses it returns the one that a pattern chose, or else the nearest to
    `expected` or to how the object was taught."""
    symmetries, round_axis = shape.symmetries, shape.round_axis
    round_group = group_of([round_axis]) if round_axis else None
    row, cues = finalist(found, networks("ranking", found.cues)[:, 0], shape.group, round_group)
    outputs = networks("acceptance", cues)
    chance, chance_but_for_yaw = sigmoid(outputs[:2]).tolist()
    side, fitted = found.references[row], found.poses[row]
    is_matched = side.is_patterned and bool(found.correlations[row] > CONFIG.matched_pattern)
    least = CONFIG.min_chance if found.has_depth else CONFIG.min_chance_without_depth
    if chance < least and not (round_axis and chance_but_for_yaw >= least):
        return None

    # A matched pattern has chosen among the equivalents, but a track holds a round object's yaw.
    free = [x for x in symmetries if not is_matched or (expected is not None and not x.order)]
    if round_axis and chance < (CONFIG.sure_chance if is_matched else CONFIG.sure_yaw):
        flips = [x for x in symmetries if abs(np.dot(x.axis, round_axis.axis)) < 0.25]
        symmetries = (round_axis, *flips[:1])
        # A robot must not rely on the fitted yaw, but while it is likely, it is the best guess.
        free = free if chance >= least else [round_axis]
    wanted = _as_taught(side.pose, up) if expected is None else expected
    pose = nearest_equivalent(fitted, wanted, free)
    fit, spreads = float(found.fits[row]), np.exp(outputs[2:])
    # How it stood says nothing once it has been tipped over. And a model that fits poorly may be
    # wrong about its half turns too, since one view can fail to rule them out.
    is_tipped = pose[:3, 2] @ wanted[:3, 2] < CONFIG.still_standing
    is_doubtful = fit < CONFIG.good_fit and all(symmetry.order for symmetry in free)
    if expected is None and (is_tipped or is_doubtful):
        pose = fitted

    estimate = PoseEstimate(
        pose, np.eye(6), fit, chance, side.drift, symmetries, spreads, is_matched
    )
    return estimate._replace(covariance=covariance_of(estimate, side, fitted, found.hessians[row]))


def _as_taught(pose: Array, up: Array | None) -> Array:
    """Returns a taught pose, stood upright in this camera's frame if `up` is known."""
    if up is None:
        return pose
    y = unit(np.cross(up, pose[:3, 0]))
    return matrix_of(np.column_stack([np.cross(y, up), y, up]), pose[:3, 3])
