"""One frame in the form that every alignment reads. It is built once, and shared by all tracks."""

from __future__ import annotations

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.rectification import rotated
from aga_ros.camera.scene import Scene
from aga_ros.records import Intrinsics

LEVELS = 7  # enough to reduce a 4K image to 60 pixels
_NO_IMAGE, _NO_DEPTH = np.zeros((1, 1, 1), np.uint8), np.zeros((1, 1), np.float32)


class Pyramid:
    """Each level of `left` and `right` has half the size of the one before.

    `camera` and `view` are the arguments of `geometry.kernels.surfels`. An uncalibrated camera gets
    usual `intrinsics`, which are good enough to follow an object in the picture.
    """

    def __init__(self, scene: Scene) -> None:
        rgb, focal, images = scene.picture.rgb, scene.picture.focal, scene.depth and scene.images
        self.shape = rgb.shape[0], rgb.shape[1]
        self.intrinsics = scene.intrinsics or Intrinsics(
            focal, focal, rgb.shape[1] / 2, rgb.shape[0] / 2
        )
        self.left = _levels(rgb)
        self.right: tuple[Array, ...] = (_NO_IMAGE,) * LEVELS
        self.depth: Array = _NO_DEPTH
        self.camera = np.array([*self.intrinsics, 0.0, 0.0, 0.0, 0.0])
        if images and images.grey_pair and (rig := scene.camera):
            self.right = _levels(rotated(images.grey_pair[1], -rig.quarter_turns))
            direction = (0, rig.quarter_turns) if rig.quarter_turns else (1, 0)
            self.camera[4:6] = np.multiply(direction, rig.baseline or 0)
            self.camera[6:] = np.multiply(direction, rig.disparity_offset)
        elif images and images.depth is not None:
            self.depth = np.require(images.depth, requirements=["C", "W"])
        self.is_stereo = bool(images and images.grey_pair)
        self.view = self.left, self.right, self.depth

    def level_for(self, length: float, pixels: float) -> int:
        """Returns the level at which a length of the full image has about this many pixels."""
        return int(np.clip(round(np.log2(length / pixels)), 0, LEVELS - 1))


def _levels(image: Array) -> tuple[Array, ...]:
    # Numba would compile the kernel a second time for an array that is read-only.
    levels = [np.require(image, requirements=["C", "W"])]
    for _ in range(LEVELS - 1):
        levels.append(cv2.pyrDown(levels[-1]) if min(levels[-1].shape[:2]) > 2 else levels[-1])
    return tuple(level.reshape(*level.shape[:2], -1) for level in levels)
