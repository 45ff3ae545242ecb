"""Keeps a track's 6-DoF pose right: alignment carries it, and the taught views correct it."""

from __future__ import annotations

import copy
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.geometry.pose.chain import PoseChain
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.estimates import PoseEstimate
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.pose.symmetries import angles_apart, group_of, nearest_equivalent
from aga_ros.geometry.rigid import angle_between, inverse
from aga_ros.recognition.object_model import ObjectModel
from aga_ros.recognition.posing import Poser
from aga_ros.records import Region


class TrackedPose(NamedTuple):
    """`estimate` is the last one of `chain`, moved as the track has moved since.

    `found` is the search's result that it began with, and `checked` is the object's pose at the
    last search, which may have found nothing better.
    """

    estimate: PoseEstimate
    model: ObjectModel
    chain: PoseChain
    found: PoseEstimate
    checked: Array

    @property
    def is_sure(self) -> bool:
        return self.found.chance >= CONFIG.sure_chance

    def moved(self, motion: Array) -> TrackedPose:
        """Returns the pose after a 4x4 motion in the camera's frame."""
        turn, last = np.zeros((6, 6)), self.estimate
        turn[:3, :3] = turn[3:, 3:] = motion[:3, :3]
        estimate = last._replace(
            pose=motion @ last.pose, covariance=turn @ last.covariance @ turn.T
        )
        return TrackedPose(estimate, *self[1:])

    def steadied(self, motion: Array, wanted: Array) -> TrackedPose:
        """Spins a round object, so that after `motion` it lies nearest to the pose `wanted`."""
        last = self.estimate
        pose = nearest_equivalent(last.pose, inverse(motion) @ wanted, last.free_axes)
        return self._replace(estimate=last._replace(pose=pose))


def fitted(scene: Scene, region: Region, carried: TrackedPose) -> TrackedPose | None:
    """Refines a pose that was carried to this frame. Returns None if the object does not fit it."""
    assert scene.intrinsics
    patch = Patch(scene.picture.rgb, region, scene.intrinsics, scene.depth)
    chain = copy.copy(carried.chain)  # the front end and the back end may both continue it
    estimate = chain.step(
        patch, carried.model.nearest, not region.reaches_edge, carried.estimate.pose
    )
    return carried._replace(estimate=estimate, chain=chain) if estimate else None


def renewed(
    scene: Scene, region: Region, poser: Poser, carried: TrackedPose | None
) -> tuple[TrackedPose | None, bool]:
    """Returns the pose under a track's new mask, and whether that took a search."""
    if not (poser.model and scene.intrinsics):
        return None, False
    kept = carried and fitted(scene, region, carried._replace(model=poser.model))
    if kept and not _needs_search(kept, region):
        return kept, False
    patch = Patch(scene.picture.rgb, region, scene.intrinsics, scene.depth)
    found = poser.search(patch, carried.estimate.pose if carried else None)
    if kept and not (found and _is_better(found, kept)):
        return kept._replace(checked=kept.estimate.pose), True
    if found is None:
        return None, True
    return TrackedPose(found, poser.model, PoseChain(found, patch), found, found.pose), True


def _needs_search(kept: TrackedPose, region: Region) -> bool:
    """A pose that shows no taught side, or fits one poorly, may have been wrong from its start."""
    estimate = kept.estimate
    is_untaught = kept.model.nearest(estimate.pose).turn_to(estimate.pose) > CONFIG.taught_reach
    has_turned = angle_between(estimate.pose, kept.checked) > CONFIG.keyframe_step
    is_poor = estimate.fit < min(CONFIG.good_fit, CONFIG.kept_fit * kept.found.fit)
    # A search often fails on a part of an object, which says nothing against the earlier pose.
    return not region.reaches_edge and (not kept.is_sure or is_poor or (is_untaught and has_turned))


def _is_better(found: PoseEstimate, kept: TrackedPose) -> bool:
    """Returns whether a search's pose should replace the one that a track has carried.

    Between two symmetric equivalents the track keeps its own, unless the new one fits clearly
    better than its own did at first, and either matches a pattern or replaces a doubtful one.
    """
    pose, group = kept.estimate.pose, group_of(found.symmetries)
    near, far = np.radians(CONFIG.rival_angles)
    is_same = angle_between(found.pose, pose) < near
    is_equivalent = angles_apart(found.pose[None], pose, group)[0] < far
    if is_equivalent and not is_same:
        fits_better = CONFIG.kept_fit * found.fit > kept.found.fit
        return fits_better and (found.is_matched or not kept.is_sure)
    return is_same or found.chance >= min(kept.found.chance, CONFIG.sure_chance)
