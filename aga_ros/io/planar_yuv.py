"""Decodes the YUV images whose colour follows their brightness as planes: NV12 and its kin."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.records import check_limits

# For each encoding: its bytes for two pixels, and its conversion.
PLANAR_YUV = {
    "nv12": (3, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (3, cv2.COLOR_YUV2RGB_NV21),
    "i420": (3, cv2.COLOR_YUV2RGB_I420),
    "yuv420": (3, cv2.COLOR_YUV2RGB_I420),
    "yuv420p": (3, cv2.COLOR_YUV2RGB_I420),
    "yv12": (3, cv2.COLOR_YUV2RGB_YV12),
    "nv16": (4, cv2.COLOR_YUV2RGB_YUY2),
    "nv24": (6, cv2.COLOR_YUV2RGB_YUY2),
}


def decode_planar_yuv(message: Any) -> Array:
    """Returns uint8 RGB."""
    pair_bytes, conversion = PLANAR_YUV[message.encoding.lower()]
    width, height, step = message.width, message.height, message.step
    check_limits("an image", width, height)
    # So that step times height is the data's length, some drivers count the colour into either.
    if len(message.data) == step * height:
        if 2 * step >= pair_bytes * width:
            step = 2 * step // pair_bytes
        elif 2 * height % pair_bytes == 0:
            height = 2 * height // pair_bytes
    length = step * height * pair_bytes // 2
    is_even = width % 2 == 0 and height * pair_bytes % 2 == 0
    if not (is_even and width * height and step >= width and len(message.data) >= length):
        raise InputError(
            f"a {width}x{message.height} {message.encoding} image must have even sides, and fit "
            f"its {len(message.data)} bytes of data with step {message.step}"
        )
    data = np.frombuffer(message.data, np.uint8, length)
    luma, chroma = data[: step * height].reshape(height, step)[:, :width], data[step * height :]
    if conversion == cv2.COLOR_YUV2RGB_YUY2:
        stride = pair_bytes // 2 - 1  # NV24 has a U and a V for every pixel, and NV16 for two
        pairs = chroma.reshape(height, -1)[:, : width * stride].reshape(height, -1, 2)
        packed = np.dstack([luma, pairs[:, ::stride].reshape(height, width)])
    elif conversion in (cv2.COLOR_YUV2RGB_NV12, cv2.COLOR_YUV2RGB_NV21):
        packed = data.reshape(-1, step)[:, :width]
    else:  # the rows of the U and V planes are half as long
        halves = chroma[: height * (step // 2)].reshape(height, -1)[:, : width // 2]
        packed = np.vstack([luma, halves.reshape(-1, width)])
    return cv2.cvtColor(packed, conversion)
