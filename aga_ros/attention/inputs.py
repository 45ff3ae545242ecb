"""What the proposal network and the mask decoder are shown besides colour, in training too."""

from __future__ import annotations

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.picture import Picture
from aga_ros.imaging import median, window
from aga_ros.networks.tasks import CROP_SIDE, DEPTH_CHANNELS, HINT_CHANNELS, MASK_SIDE

# The side of the mask decoder's crop, in sides of the box that it is asked about.
DECODER_CONTEXT = 1.4


def depth_features(depth: Array, focal_x: float, focal_y: float) -> Array:
    """(4, H, W): where depth is known, the surface's tilt in x and y, and jumps in depth.

    None of it changes with the scene's distance or the camera's resolution.
    """
    log_depth = np.log(depth)
    slope_x = cv2.Sobel(
        log_depth, cv2.CV_32F, 1, 0, scale=focal_x / 8, borderType=cv2.BORDER_REPLICATE
    )
    slope_y = cv2.Sobel(
        log_depth, cv2.CV_32F, 0, 1, scale=focal_y / 8, borderType=cv2.BORDER_REPLICATE
    )
    length = np.sqrt(slope_x * slope_x + slope_y * slope_y + 1)
    channels = np.empty((DEPTH_CHANNELS, *depth.shape), np.float32)
    channels[:] = np.isfinite(depth), slope_x / length, slope_y / length, np.log(length) / 2
    return cv2.patchNaNs(channels, 0)


def decoder_window(corners: Array) -> Array:
    """The (left, top, right, bottom) of the crop that is taken around a box."""
    centre, half = (corners[:2] + corners[2:]) / 2, (corners[2:] - corners[:2]) / 2
    half = np.maximum(half * DECODER_CONTEXT, 6)
    return np.concatenate([centre - half, centre + half])


def decoder_inputs(picture: Picture, crop: Array, point: Array | None) -> tuple[Array, Array]:
    """Returns the crop's pixels, and its hints: depth features, relative depth and the point."""
    hints = np.zeros((HINT_CHANNELS, MASK_SIDE, MASK_SIDE), np.float32)
    extent = crop[2:] - crop[:2]
    spot = np.full(2, MASK_SIDE / 2) if point is None else (point - crop[:2]) / extent * MASK_SIDE
    if point is not None:
        along_x, along_y = np.exp(-(((np.arange(MASK_SIDE) + 0.5 - spot[:, None]) / 4) ** 2))
        hints[-1] = 2 * np.outer(along_y, along_x)
    depth = picture.depth_within(crop, MASK_SIDE)
    if depth is not None:
        focal_x, focal_y = picture.focal * MASK_SIDE / extent
        hints[:DEPTH_CHANNELS] = depth_features(depth, focal_x, focal_y)
        column, row = np.clip(spot.astype(int), 4, MASK_SIDE - 4)
        nearby = depth[row - 4 : row + 4, column - 4 : column + 4]
        nearby = nearby[np.isfinite(nearby)]
        if nearby.size:
            reference = median(nearby)
            crop_metres = reference * float(extent.mean()) / picture.focal
            hints[-2] = cv2.patchNaNs(np.tanh(2 * (depth - reference) / crop_metres), 0)
    return window(picture.rgb, crop, CROP_SIDE, outside=120), hints
