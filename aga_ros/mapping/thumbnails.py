"""The small picture that an entry keeps of its object."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import resized, sampled, scaled_size
from aga_ros.records import MIN_IMAGE_SIDE, Region

_SIDE = 192


class Thumbnail(NamedTuple):
    """A JPEG of an object with a margin, and a PNG of its mask."""

    jpeg: bytes
    png: bytes

    @classmethod
    def of(cls, rgb: Array, region: Region) -> Thumbnail:
        window = region.box.grown(max(max(region.box[2:]) // 6, MIN_IMAGE_SIDE), rgb.shape)
        size = scaled_size((window.h, window.w), min(1, _SIDE / max(window[2:])))
        bgr = cv2.cvtColor(resized(rgb[window.slices], size), cv2.COLOR_RGB2BGR)
        mask = sampled(region.within(window), size).view(np.uint8) * np.uint8(255)
        jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
        return cls(jpeg.tobytes(), cv2.imencode(".png", mask)[1].tobytes())

    @property
    def rgb(self) -> Array:
        return cv2.cvtColor(_decoded(self.jpeg), cv2.COLOR_BGR2RGB)

    @property
    def mask(self) -> Array:
        return _decoded(self.png) > 0


def _decoded(data: bytes) -> Array:
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED))
