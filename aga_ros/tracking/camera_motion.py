"""The camera's motion, from aligning the whole scene as one body, and what has changed in it."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.geometry.rigid import inverse, matrix_of
from aga_ros.imaging import sampled, scaled_size
from aga_ros.records import Box
from aga_ros.tracking.body import Alignment, Body, kernels
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.pyramid import Pyramid

GRID_SIDE = 40  # surfels along the picture's longer side
_SCENE_PIXELS = 160  # along that side, at the finest level that the scene is aligned on
_EDGE, _TEXTURED_SHARE = 12, 0.08  # grey levels of the Laplacian, and the share of pixels with them


class CameraMotion:
    """Compares each frame with the last keyframe.

    `step` is the 4x4 motion of the scene's points since the last frame, and `path` is their motion
    since the stream began. `warp` is that step as a (2, 3) affine map of the picture, and `speed`
    is its length in pixels. `light_step` holds the factors by which the scene's colours changed.
    After a cut to another scene, `is_cut` is set for one frame. Unless it `sees_texture`, the
    motion is little more than a guess.
    """

    def __init__(self, scene: Scene, pyramid: Pyramid) -> None:
        self.step: Array = np.eye(4)
        self.path: Array = np.eye(4)
        self.light_step: Array = np.ones(4)
        self.warp, self.speed, self.is_cut = np.eye(2, 3), 0.0, False
        self._last_pyramid = pyramid
        self._since_depths = np.eye(3)  # the picture's motion since `_depths` were measured
        self._scale = min(GRID_SIDE / max(pyramid.shape), 1)
        self._depths: Array = np.full(scaled_size(pyramid.shape, self._scale)[::-1], np.nan, "f4")
        self.set_keyframe(scene, pyramid, may_match=True)

    @property
    def needs_keyframe(self) -> bool:
        """Whether too little of the keyframe is left to align the next frame by."""
        fit = self._alignment.fit
        return fit.matched * fit.visible < CONFIG.min_quality

    @property
    def measured_step(self) -> Array | None:
        """The `step`, if the pictures and their depth leave no doubt about it."""
        fit = self._alignment.fit
        is_clear = self.sees_texture and self._body.has_depth and not self.is_cut
        is_good = fit.quality > CONFIG.good_quality and fit.visible > CONFIG.min_quality
        return self.step if is_clear and is_good else None

    @property
    def changed_pixels(self) -> Array:
        """The (N, 2) places at which the scene no longer looks as it did in the keyframe."""
        states = self._alignment.states
        return self._alignment.pixels[
            (states == kernels().CHANGED) | (states == kernels().OCCLUDED)
        ]

    @property
    def depth(self) -> float:
        """The depth of the scene's centre, which is the best guess for an unmeasured object."""
        return max(float(self._alignment.pose[2, 3]), 0.1)

    def set_keyframe(self, scene: Scene, pyramid: Pyramid, may_match: bool = False) -> None:
        """Compares the next frames with this one.

        Matching a stereo pair takes longer than a frame may. So unless it `may_match`, the surfels
        get the depths that the back end last measured, moved with the picture since.
        """
        height, width = pyramid.shape
        if scene.depth and (may_match or not pyramid.is_stereo):
            self.take_depths(scene.depth.coarse)
        warp, size = self._since_depths[:2] * [1, 1, self._scale], self._depths.shape[::-1]
        depths = cv2.warpAffine(
            self._depths, warp, size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE
        )
        depths = depths if scene.depth else np.full_like(depths, np.nan)
        level = pyramid.level_for(max(height, width), _SCENE_PIXELS)
        edges = np.abs(cv2.Laplacian(pyramid.left[level][..., 1], cv2.CV_16S)) > _EDGE
        self.sees_texture = bool(edges.mean() > _TEXTURED_SHARE)
        cells = np.ones(depths.shape, bool)
        self._body = Body(pyramid, Box(0, 0, width, height), depths, cells, cells.size, level)
        self._alignment = self._body.start

    def take_depths(self, depths: Array) -> None:
        """Takes a recent depth map of the whole picture, for the next keyframe."""
        self._depths = sampled(depths, (self._depths.shape[1], self._depths.shape[0]))
        self._since_depths = np.eye(3)

    def advance(self, pyramid: Pyramid, known_step: Array | None = None) -> None:
        """Aligns the next frame.

        The first guess is the step that the robot's localisation knows of, if it knows of one, and
        the next guess is that the camera keeps its speed.
        """
        last = self._alignment
        # A still camera shows fainter changes than one whose motion blurs the picture.
        self._body.tolerance = 16 + min(24 * self.speed, 12.0)
        guesses = self._guesses(pyramid, known_step)
        best = self._aligned(pyramid, next(guesses) @ last.pose)
        while best.fit.matched < last.fit.matched - CONFIG.sudden_drop / 2:
            if (guess := next(guesses, None)) is None:
                break
            again = self._aligned(pyramid, guess @ last.pose)
            best = max(best, again, key=lambda one: one.fit.matched * one.fit.correlation)
        self.is_cut = best.fit.quality < CONFIG.min_quality * last.fit.quality
        if self.is_cut:
            best = self._body.compared(pyramid, last.pose, last.light, 0.0)
        self.step, self.light_step = best.pose @ inverse(last.pose), best.light / last.light
        self.path = self.step @ self.path
        before, after = last.pixels[:32], best.pixels[:32]  # a sample of the surfels
        self.speed = float(np.abs(after - before).mean())
        # The warp is the affine map that fits those surfels' shifts best, by least squares.
        homogeneous = np.column_stack([before, np.ones(len(before), before.dtype)])
        self.warp = np.eye(2, 3) + np.linalg.lstsq(homogeneous, after - before, rcond=None)[0].T
        self._alignment, self._last_pyramid = best, pyramid
        self._since_depths = np.vstack([self.warp, [0, 0, 1]]) @ self._since_depths

    def _guesses(self, pyramid: Pyramid, known_step: Array | None) -> Iterator[Array]:
        if known_step is not None:
            yield known_step
        yield self.step
        yield self._shift(pyramid)

    def _aligned(self, pyramid: Pyramid, guess: Array) -> Alignment:
        light = self._alignment.light
        return self._body.aligned(pyramid, guess, light, self.speed, levels=3)

    def _shift(self, pyramid: Pyramid) -> Array:
        """Returns the sideways motion that phase correlation finds, even after a large jerk."""
        level = self._body.level
        before, after = (
            one.left[level][..., 1].astype(np.float32) for one in (self._last_pyramid, pyramid)
        )
        window = cv2.createHanningWindow(before.shape[::-1], cv2.CV_32F)
        shift = np.nan_to_num(cv2.phaseCorrelate(before, after, window)[0])
        return matrix_of(
            np.eye(3), np.append(shift * 2**level / pyramid.camera[:2] * self.depth, 0)
        )
