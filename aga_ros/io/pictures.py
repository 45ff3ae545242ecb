"""Picture files."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.io.images import BitDepth, decoded_picture, depth_in_metres

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def read_picture(path: Path, bit_depth: BitDepth | None = None) -> Array:
    """(H, W, 3) uint8 RGB, turned upright as its EXIF data says."""
    bgr = _read(path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    return cv2.cvtColor((bit_depth or BitDepth()).eight_bit(bgr), cv2.COLOR_BGR2RGB)


def read_mask(path: Path) -> Array:
    """(H, W) bool: a cut-out's opaque pixels, or else the brighter ones."""
    channels = np.atleast_3d(_read(path, cv2.IMREAD_UNCHANGED))
    alpha = channels[..., 3:]
    values = (alpha if alpha.size and np.ptp(alpha) else channels[..., :3]).max(axis=2)
    return np.asarray(values > values.max() / 2)


def read_depth(path: Path, depth_scale: float = 0.001) -> Array:
    """Metres, from a picture of 16-bit units of `depth_scale` metres, or of float metres."""
    return depth_in_metres(_read(path, cv2.IMREAD_UNCHANGED), depth_scale)


def encode_picture(image: Array, suffix: str, quality: int = 95) -> bytes:
    """RGB or grey pixels as the bytes of a ".png" or ".jpg" file."""
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else []
    return cv2.imencode(suffix, pixels, options)[1].tobytes()


def _read(path: Path, flags: int) -> Array:
    try:
        data = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    pixels = decoded_picture(data, str(path), flags)
    if pixels is None:
        raise InputError(f"{path} is not a picture, or is damaged")
    return pixels
