"""Follows a pose from frame to frame, and carries it by keyframes to sides that were not taught."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.estimates import PoseEstimate, followed
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.pose.references import Reference
from aga_ros.geometry.rigid import matrix_of


class PoseChain:
    """`estimate` is the last pose that was found. `nearest` gives the taught side for a pose."""

    def __init__(self, estimate: PoseEstimate, patch: Patch) -> None:
        self.estimate, self._before = estimate, estimate.pose
        self._patch, self._was_whole = patch, True
        self._keyframe: Reference | None = None

    @property
    def onward(self) -> Array:
        """The next pose, if the object goes on as it was going."""
        return self.estimate.pose @ np.linalg.solve(self._before, self.estimate.pose)

    def step(
        self,
        patch: Patch,
        nearest: Callable[[Array], Reference],
        is_whole: bool,
        guess: Array | None = None,
    ) -> PoseEstimate | None:
        """Returns the pose in the next patch, or None if it cannot be followed there.

        Only a patch that `is_whole` becomes a keyframe. Without a `guess` of the pose, the object
        is assumed to have moved little.
        """
        last, guesses = self.estimate, self._guesses(patch) if guess is None else guess[None]
        taught, found = nearest(guesses[0]), None
        if taught.turn_to(guesses[0]) < CONFIG.taught_reach:
            found = followed(taught, patch, last, guesses)
        # Only a turn away from what was taught excuses a poor fit to it.
        is_turned = taught.turn_to(guesses[0]) > CONFIG.keyframe_step
        is_poor = found is None or found.fit < CONFIG.good_fit
        if is_turned and is_poor and (keyframe := self._renewed()):
            found = followed(keyframe, patch, last, guesses)
        if found is None or found.drift > CONFIG.max_drift:
            return None
        self._before, self.estimate, self._patch, self._was_whole = (
            last.pose,
            found,
            patch,
            is_whole,
        )
        return found

    def _renewed(self) -> Reference | None:
        """Returns the keyframe, which becomes the last frame once it no longer serves."""
        last, keyframe = self.estimate, self._keyframe
        is_stale = (
            keyframe is None
            or keyframe.turn_to(last.pose) > CONFIG.keyframe_step
            or (last.fit < CONFIG.good_fit and keyframe.pose is not last.pose)
        )
        surfels = self._patch.surfels() if is_stale and self._was_whole else None
        if surfels and not surfels.is_plain:  # which would slide, with nothing to show it
            drift = float(np.hypot(last.drift, CONFIG.keyframe_drift))
            self._keyframe = Reference(surfels, last.pose, drift)
        return self._keyframe

    def _guesses(self, patch: Patch) -> Array:
        """It stayed, it moved as its mask did, or it went on as it was going."""
        pose = self.estimate.pose
        z, nearer = pose[2, 3], np.nan_to_num(patch.distance - self._patch.distance)
        moved = (pose[:3, 3] / z + patch.sight - self._patch.sight) * (z + nearer)
        return np.array([pose, matrix_of(pose[:3, :3], moved), self.onward])
