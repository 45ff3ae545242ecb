"""How the picture moved between two frames, so that a turning camera does not break tracks."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import resized, scaled_size

_SIDE = 240
_LEAST_POINTS, _CORNERS_KEPT = 8, 3
_NOISE, _CHANGE = 8, 24  # grey levels
_NEAR = np.array([-4, -4, 5, 5])  # pixels at that side
_STILL = 0.02  # a camera that moves changes more of its picture


class CameraMotion:
    """`unexplained` is the share of the last frame that changed in another way, and `exposed` the
    share that came into view."""

    def __init__(self) -> None:
        self._last: Array | None = None
        self._corners: Array | None = None
        self._age, self.unexplained, self.exposed = 0, 0.0, 0.0
        self._changes, self._scale = np.zeros((1, 1), bool), 1.0

    def step(self, rgb: Array) -> Array:
        """The (2, 3) similarity that takes the last frame's pixels to this one's."""
        scale = min(1, _SIDE / max(rgb.shape))
        grey = cv2.cvtColor(resized(rgb, scaled_size(rgb.shape, scale)), cv2.COLOR_RGB2GRAY)
        last, self._last = self._last, grey
        if last is None or last.shape != grey.shape:
            self._corners = None
            return np.eye(2, 3)
        warp = (
            self._estimate(last, grey)
            if np.mean(cv2.absdiff(last, grey) > _NOISE) > _STILL
            else None
        )
        if warp is not None:
            last = cv2.warpAffine(last, warp, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        self._changes, self._scale = cv2.absdiff(last, grey) > _CHANGE, scale
        self.unexplained, self.exposed = float(self._changes.mean()), _exposed(warp, grey.shape)
        return np.eye(2, 3) if warp is None else warp / [1, 1, scale]

    def unexplained_beside(self, boxes: Iterable[Array]) -> float:
        """The same share, less what lies in or near these boxes' corners."""
        changes = self._changes.copy()
        for corners in boxes:
            left, top, right, bottom = (corners * self._scale + _NEAR).clip(0).astype(int)
            changes[top:bottom, left:right] = False
        return float(changes.mean())

    def _estimate(self, before: Array, after: Array) -> Array | None:
        """Corners are followed for a few frames, since finding them costs as much again."""
        corners, self._corners, self._age = self._corners, None, self._age + 1
        if corners is None or self._age > _CORNERS_KEPT:
            corners, self._age = cv2.goodFeaturesToTrack(before, 70, 0.01, 11), 0
        if corners is None:
            return None
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            before, after, corners, corners.copy(), winSize=(13, 13), criteria=(3, 12, 0.03)
        )
        followed = found.ravel() > 0
        if followed.sum() < _LEAST_POINTS:
            return None
        warp, inliers = cv2.estimateAffinePartial2D(
            corners[followed], moved[followed], ransacReprojThreshold=1.5
        )
        if warp is None or inliers.sum() < _LEAST_POINTS:
            return None
        self._corners = moved[followed]
        return warp


def _exposed(warp: Array | None, shape: tuple[int, ...]) -> float:
    if warp is None:
        return 0.0
    size = np.array(shape[::-1])
    shift = np.abs(warp @ [*size / 2, 1] - size / 2) / size
    return float(shift.sum() + max(1 - np.linalg.det(warp[:, :2]), 0))
