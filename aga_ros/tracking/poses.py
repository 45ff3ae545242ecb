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
from aga_ros.recognition.object_model import ObjectModel
from aga_ros.recognition.posing import Poser
from aga_ros.records import Region


class TrackedPose(NamedTuple):
    """`estimate` is the last one of `chain`, moved as the track has moved since.

    Until it `is_sure`, it is searched for again whenever the whole object is in view.
    """

    estimate: PoseEstimate
    model: ObjectModel
    chain: PoseChain
    is_sure: bool

    def moved(self, motion: Array) -> TrackedPose:
        """Returns the pose after a 4x4 motion in the camera's frame."""
        turn, last = np.zeros((6, 6)), self.estimate
        turn[:3, :3] = turn[3:, 3:] = motion[:3, :3]
        estimate = last._replace(
            pose=motion @ last.pose, covariance=turn @ last.covariance @ turn.T
        )
        return TrackedPose(estimate, self.model, self.chain, self.is_sure)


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
    # A search often fails on a part of an object, which says nothing against the earlier pose.
    is_kept = carried and (carried.is_sure or region.reaches_edge)
    refined = (
        fitted(scene, region, carried._replace(model=poser.model)) if carried and is_kept else None
    )
    if refined and (refined.is_sure or refined.estimate.fit >= CONFIG.good_fit):
        return refined, False
    patch = Patch(scene.picture.rgb, region, scene.intrinsics, scene.depth)
    found = poser.search(patch, carried.estimate.pose if carried else None)
    if found is None:
        return refined, True
    is_clear = found.confidence >= CONFIG.sure_confidence and found.fit >= CONFIG.good_fit
    is_sure = (is_clear or found.is_ambiguous) and not region.reaches_edge
    return TrackedPose(found, poser.model, PoseChain(found, patch), is_sure), True
