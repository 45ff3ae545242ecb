"""Follows a pose from frame to frame, and carries it by keyframes to sides that were not taught."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.geometry.pose.estimates import PoseEstimate, Reference, followed
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.rigid import matrix_of
from aga_ros.recognition.object_model import ObjectModel
from aga_ros.records import Region


@dataclass(frozen=True)
class PoseTrackConfig:
    taught_reach: float = np.radians(35)  # from a taught side, within which that side is used
    keyframe_step: float = np.radians(12)
    keyframe_fit: float = 0.4  # below this, a keyframe is renewed too
    keyframe_drift: float = np.radians(2.5)  # that each one adds, in quadrature
    max_drift: float = np.radians(16)
    first_wait: float = 0.2  # seconds after a search that failed; it doubles up to:
    last_wait: float = 3.2


CONFIG = PoseTrackConfig()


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
        self, patch: Patch, nearest: Callable[[Array], Reference], is_whole: bool
    ) -> PoseEstimate | None:
        last, guesses = self.estimate, self._guesses(patch)
        taught, found = nearest(last.pose), None
        if taught.turn_to(last.pose) < CONFIG.taught_reach:
            found = followed(taught, patch, last, guesses)
        # Only a turn away from what was taught excuses a poor fit to it.
        is_turned = taught.turn_to(last.pose) > CONFIG.keyframe_step
        is_poor = found is None or found.fit < CONFIG.keyframe_fit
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
            or (last.fit < CONFIG.keyframe_fit and keyframe.pose is not last.pose)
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


class PoseTrack:
    """One track's pose. A search is costly, so one that fails is repeated less and less often."""

    def __init__(self) -> None:
        self._model: ObjectModel | None = None
        self._chain: PoseChain | None = None
        self._seen: tuple[Region, object] | None = None
        self._found: PoseEstimate | None = None
        self._search_at, self._wait = -np.inf, CONFIG.first_wait

    def hurry(self) -> None:
        """The next step may search."""
        self._search_at = -np.inf

    def step(
        self,
        scene: Scene,
        region: Region,
        model: ObjectModel,
        search: Callable[[Patch, Array | None], PoseEstimate | None],
        is_whole: bool,
        now: float,
    ) -> PoseEstimate | None:
        assert scene.intrinsics
        if model is not self._model:
            if not (self._model and np.array_equal(self._model.frame.pose, model.frame.pose)):
                self._chain = None
            self._model, self._seen, self._search_at = model, None, -np.inf
        # A mask is the same object for as long as its pixels have not changed.
        if self._seen == (region, scene.camera) and (self._found or now < self._search_at):
            return self._found
        self._seen, self._found = (region, scene.camera), None
        if self._chain is None and now < self._search_at:
            return None
        patch = Patch(scene.picture.rgb, region, scene.intrinsics, scene.depth)
        if self._chain:
            self._found = self._chain.step(patch, model.nearest, is_whole)
        if self._found is None and now >= self._search_at:
            self._found = search(patch, self._chain.estimate.pose if self._chain else None)
            self._chain = PoseChain(self._found, patch) if self._found else self._chain
            self._search_at, self._wait = now + self._wait, min(2 * self._wait, CONFIG.last_wait)
        if self._found:
            self._wait = CONFIG.first_wait
        return self._found
