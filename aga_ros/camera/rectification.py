"""Turns a Frame into the undistorted, row-aligned RGB images that every later stage works on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.calibration import Calibration
from aga_ros.camera.frame import Frame
from aga_ros.camera.model import Camera
from aga_ros.errors import InputError


@dataclass(frozen=True, eq=False)
class RectifiedFrame:
    """`rgb` is (H, W, 3). `grey_pair` is the left and right image, for a calibrated stereo rig.

    The images of a vertical pair are rotated in `grey_pair`, so that their rows correspond.
    """

    rgb: Array
    grey_pair: tuple[Array, Array] | None
    depth: Array | None
    camera: Camera | None
    ignore: Array | None

    @property
    def is_vertical_pair(self) -> bool:
        return bool(self.grey_pair and self.camera and self.camera.quarter_turns)


def rectify(frame: Frame) -> RectifiedFrame:
    camera = frame.camera
    rgb = rectified_left(frame)
    grey_pair = None
    if camera and camera.baseline and frame.right is not None and frame.depth is None:
        right = _grey(frame.right)
        right = _remap(right, camera.calibrations[1]) if camera.calibrations else right
        grey_pair = rotated(_grey(rgb), camera.quarter_turns), rotated(right, camera.quarter_turns)
    ignore = None if frame.ignore is None else np.asarray(frame.ignore) != 0
    depth: Array | None = None if frame.depth is None else np.asarray(frame.depth, np.float32)
    if depth is not None and camera and not frame.is_depth_rectified:
        depth = rectified_depth(depth, camera)
    return RectifiedFrame(rgb, grey_pair, depth, camera, ignore)


def rotated(image: Array, quarter_turns: int) -> Array:
    """Returns the image after so many anticlockwise quarter turns."""
    return np.ascontiguousarray(np.rot90(image, quarter_turns))


def rectified_depth(depth: Array, camera: Camera) -> Array:
    """Undistorts a depth image without mixing the depths of neighbouring pixels."""
    if not camera.calibrations:
        return depth
    whole, _ = _maps(camera.calibrations[0], (depth.shape[1], depth.shape[0]))
    return cv2.remap(depth, whole, np.empty(0), cv2.INTER_NEAREST)


def rectified_left(frame: Frame) -> Array:
    """The RGB image that the boxes and masks of detections refer to."""
    camera, (height, width) = frame.camera, frame.rgb.shape[:2]
    if camera and camera.size not in (None, (width, height)):
        calibrated = "x".join(map(str, camera.size or ()))
        raise InputError(f"the image is {width}x{height}, but its calibration is for {calibrated}")
    image = np.ascontiguousarray(frame.rgb)
    if camera and camera.calibrations:
        image = _remap(image, camera.calibrations[0])
    return image if image.shape[2:] == (3,) else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def _grey(image: Array) -> Array:
    if image.shape[2:] == (3,):
        return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return np.ascontiguousarray(image.reshape(image.shape[:2]))


def _remap(image: Array, calibration: Calibration) -> Array:
    whole, fraction = _maps(calibration, (image.shape[1], image.shape[0]))
    return cv2.remap(image, whole, fraction, cv2.INTER_LINEAR)


@lru_cache(maxsize=4)
def _maps(calibration: Calibration, size: tuple[int, int]) -> tuple[Array, Array]:
    k, p = (
        np.array(calibration.k, float).reshape(3, 3),
        np.array(calibration.p, float).reshape(3, 4)[:, :3],
    )
    r = np.array(calibration.r, float).reshape(3, 3) if any(calibration.r) else np.eye(3)
    d = np.array([*calibration.d, *[0.0] * 14][:14], float)
    if calibration.model == "equidistant":
        return cv2.fisheye.initUndistortRectifyMap(k, d[:4], r, p, size, cv2.CV_16SC2)
    return cv2.initUndistortRectifyMap(k, d, r, p, size, cv2.CV_16SC2)
