"""Disparity from a rectified grey pair: coarse for the whole scene, fine for one object."""

from __future__ import annotations

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import resized, scaled_size

SCENE_WIDTH = 320
_BLOCK = 5


def scene_disparity(left: Array, right: Array, low: float, high: float) -> Array:
    """A map at most SCENE_WIDTH wide of disparities in full-size pixels, NaN where unknown."""
    size = scaled_size(left.shape, min(1.0, SCENE_WIDTH / left.shape[1]))
    scale = size[0] / left.shape[1]
    first = int(np.floor(low * scale)) - 1
    count = _multiple_of_16(min((high - low) * scale + 3, size[0] / 2))
    # SGBM answers nothing for the leftmost `count` columns, so give it some to waste.
    before, after = max(first + count, 0), max(-first, 0)
    padded = [
        cv2.copyMakeBorder(resized(image, size), 0, 0, before, after, cv2.BORDER_REPLICATE)
        for image in (left, right)
    ]
    disparity = _match(padded[0], padded[1], first, count, speckle=40)[:, before : before + size[0]]
    disparity[disparity > np.arange(size[0])] = np.nan  # matched to the padding
    return np.asarray(disparity / np.float32(scale))


def _match(left: Array, right: Array, first: int, count: int, speckle: int) -> Array:
    matcher = cv2.StereoSGBM.create(
        minDisparity=first,
        numDisparities=count,
        blockSize=_BLOCK,
        P1=8 * _BLOCK**2,
        P2=32 * _BLOCK**2,
        disp12MaxDiff=1,
        preFilterCap=31,
        uniquenessRatio=10,
        speckleWindowSize=speckle,
        speckleRange=1,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    disparity = matcher.compute(left, right).astype(np.float32) / 16
    # A match at either end of the range is the range's limit, not a measurement.
    disparity[(disparity <= first) | (disparity >= first + count - 1)] = np.nan
    return disparity


def _multiple_of_16(value: float) -> int:
    return max(int(np.ceil(value / 16)), 1) * 16
