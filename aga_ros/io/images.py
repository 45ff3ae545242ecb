"""Decodes sensor_msgs/Image and CompressedImage, whether they come from rospy or from a bag."""

from __future__ import annotations

import re
import struct
from typing import Any

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.imaging import encoded_size
from aga_ros.io.planar_yuv import PLANAR_YUV, decode_planar_yuv
from aga_ros.io.rvl import decode_rvl
from aga_ros.records import check_limits

# For each encoding without its bit depth: its channels, and its conversion to RGB or grey.
_LAYOUTS = {
    "mono": (1, None),
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    # OpenCV names a Bayer pattern by its second row.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
}
_ALIASES = {
    "8UC1": "mono8",
    "16UC1": "mono16",
    "8UC3": "bgr8",
    "8UC4": "bgra8",
    "16UC3": "bgr16",
    "16UC4": "bgra16",
    "yuv422": "uyvy8",
    "uyvy": "uyvy8",
    "yuv422_yuy2": "yuyv8",
    "yuyv": "yuyv8",
}
_SINGLE_CHANNEL = {
    "mono8": "u1",
    "8UC1": "u1",
    "8SC1": "i1",
    "mono16": "u2",
    "16UC1": "u2",
    "16SC1": "i2",
    "32SC1": "i4",
    "32FC1": "f4",
    "64FC1": "f8",
}
_DEPTH_HEADER = struct.Struct("<iff")
_IMPLAUSIBLE_METRES = 100
RTABMAP_DEPTH = "rtabmap"  # the format that stands for RTAB-Map's own ways to compress depth
_RTABMAP_RVL = b"DEPTHRVL"


class BitDepth:
    """Scales the 16-bit images of one stream to 8 bits. Keep one for each stream.

    Cameras put 10 or 12 bits into 16 without saying so, and the first image suggests how many. If
    it was merely dark, white rises with later images, by no more than they need. It never falls.
    """

    def __init__(self) -> None:
        self._white = 0.0

    def eight_bit(self, pixels: Array) -> Array:
        if pixels.dtype == np.uint8:
            return pixels
        if pixels.dtype != np.uint16:
            raise InputError(f"a picture must have 8 or 16 bits a channel, not {pixels.dtype}")
        brightest = int(pixels.max())
        if not self._white:
            self._white = next(2**bits for bits in (8, 10, 12, 16) if brightest < 2**bits)
        elif brightest > self._white:
            # A glint may burn out. The odd stride meets every colour of a Bayer pattern.
            self._white = max(self._white, float(np.percentile(pixels[::7, ::7], 99)))
        return cv2.convertScaleAbs(pixels, alpha=256 / self._white, beta=-0.499)  # rounds down


def decode_colour(message: Any, bit_depth: BitDepth | None = None) -> Array:
    """uint8 RGB or grey. Without its stream's `bit_depth`, a 16-bit image is scaled by itself."""
    if _is_compressed(message):
        pixels = _decompressed(message.data)
        name = re.sub(r"\d*;.*", "", message.format)
        if pixels.ndim == 3:
            name = "rgb" if "compressed rgb" in message.format else "bgr"
            pixels = pixels[..., :3]
        elif not (name.startswith("bayer") and name in _LAYOUTS):
            name = "mono"
    elif message.encoding.lower() in PLANAR_YUV:
        return decode_planar_yuv(message)
    else:
        parts = re.fullmatch(r"(\D+)(8|16)", _ALIASES.get(message.encoding, message.encoding))
        if not parts or parts[1] not in _LAYOUTS:
            raise InputError(f"the image encoding {message.encoding!r} is not supported")
        name = parts[1]
        pixels = _unpacked(message, "u1" if parts[2] == "8" else "u2", _LAYOUTS[name][0])
    pixels = (bit_depth or BitDepth()).eight_bit(pixels)
    conversion = _LAYOUTS[name][1]
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error as error:
        raise InputError(f"a {name} image cannot have the shape {pixels.shape}") from error


def decoded_picture(
    data: bytes | Array, name: str, flags: int = cv2.IMREAD_UNCHANGED
) -> Array | None:
    """None if it is damaged. Its size is checked before it is decoded."""
    size = encoded_size(data)
    if size is None:
        return None
    check_limits(name, *size)
    try:
        return cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        return None


def decode_depth(message: Any, depth_scale: float = 0.001) -> Array:
    """float32 metres, with 0 or NaN for holes. `depth_scale` is as in `depth_in_metres`."""
    if is_disparity(message):
        return _depth_of_disparity(message)
    if _is_compressed(message) and message.format == RTABMAP_DEPTH:
        values = _rtabmap_depth(message.data)
    elif _is_compressed(message) and "compressedDepth" in message.format:
        decompress = decode_rvl if "rvl" in message.format else _decompressed
        values = decompress(message.data[_DEPTH_HEADER.size :])
        if message.format.startswith("32FC1"):
            _, scale, offset = _DEPTH_HEADER.unpack(bytes(message.data[: _DEPTH_HEADER.size]))
            values = (scale / (np.where(values > max(offset, 0), values, np.nan) - offset)).astype(
                np.float32
            )
    else:
        values = decode_values(message)
    return depth_in_metres(values, depth_scale)


def depth_in_metres(values: Array, depth_scale: float = 0.001) -> Array:
    """Converts 16-bit units of `depth_scale` metres each. Floats are metres already."""
    if not 0 < depth_scale < np.inf:
        raise InputError(f"depth_scale must be the metres of one unit, above 0, not {depth_scale}")
    if values.ndim == 2 and values.dtype == np.uint16:
        return values / np.float32(1 / depth_scale)
    if values.ndim != 2 or values.dtype.kind != "f":
        raise InputError("depth must be one channel of unsigned 16-bit integers or float metres")
    check_metres(values)
    return values.astype(np.float32, copy=False)


def check_metres(depth: Array) -> None:
    """Raises an InputError if nearly all of a depth image is too far away to be in metres."""
    sample = depth[::8, ::8]
    sample = sample[np.isfinite(sample) & (sample > 0)]
    if sample.size and np.percentile(sample, 5) > _IMPLAUSIBLE_METRES:
        raise InputError(
            "the depth image's floats are implausible as metres; are they millimetres?"
        )


def decode_values(message: Any) -> Array:
    """One channel of exact values: depths, labels or a mask."""
    if _is_compressed(message):
        if is_jpeg(message.data):
            raise InputError(
                "JPEG destroys depths and masks; use PNG, compressedDepth or raw images"
            )
        values = _decompressed(message.data)
        if values.ndim != 2:
            raise InputError("a depth or mask image must have one channel")
        return values
    if message.encoding not in _SINGLE_CHANNEL:
        known = ", ".join(_SINGLE_CHANNEL)
        raise InputError(f"a depth or mask image must be one of {known}, not {message.encoding!r}")
    return _unpacked(message, _SINGLE_CHANNEL[message.encoding], 1)


def is_disparity(message: Any) -> bool:
    return hasattr(message, "min_disparity")


def is_jpeg(data: bytes | Array) -> bool:
    return bytes(data[:2]) == b"\xff\xd8"


def _depth_of_disparity(message: Any) -> Array:
    """Converts a stereo_msgs/DisparityImage. A value below its `min_disparity` is a hole."""
    baseline = message.T if hasattr(message, "T") else message.t
    if not 0 < abs(message.f * baseline) < np.inf:
        raise InputError("a disparity image has no focal length or no baseline")
    disparity = decode_values(message.image)
    if disparity.dtype.kind != "f":
        raise InputError(f"a disparity image must be 32FC1, not {message.image.encoding!r}")
    # ZED's driver negates both the baseline and the disparities.
    with np.errstate(all="ignore"):
        depth = np.float32(message.f * baseline) / disparity
        is_known = (disparity >= message.min_disparity) & (depth > 0) & np.isfinite(depth)
    return depth_in_metres(np.where(is_known, depth, np.float32(0)))


def _rtabmap_depth(data: bytes) -> Array:
    """RTAB-Map stores 16-bit depth as PNG or RVL, and a float as the four channels of a PNG."""
    if bytes(data[: len(_RTABMAP_RVL)]) == _RTABMAP_RVL:
        return decode_rvl(data[len(_RTABMAP_RVL) :])
    values = _decompressed(data)
    return values.view("<f4")[..., 0] if values.shape[2:] == (4,) else values


def _is_compressed(message: Any) -> bool:
    return hasattr(message, "format")


def _decompressed(data: bytes) -> Array:
    pixels = decoded_picture(data, "a compressed image")
    if pixels is None:
        raise InputError("a compressed image is damaged, or is neither JPEG nor PNG")
    return pixels


def _unpacked(message: Any, kind: str, channels: int) -> Array:
    check_limits("an image", message.width, message.height)
    stored = np.dtype((">" if message.is_bigendian else "<") + kind)
    height, row = message.height, message.width * channels * stored.itemsize
    if not row * height or message.step < row or len(message.data) < message.step * height:
        raise InputError(
            f"a {message.width}x{height} {message.encoding} image does not fit its "
            f"{len(message.data)} bytes of data with step {message.step}"
        )
    rows = np.frombuffer(message.data, np.uint8, message.step * height).reshape(height, -1)
    values = np.ascontiguousarray(rows[:, :row]).view(stored).astype(kind, copy=False)
    return values.reshape(height, message.width, channels) if channels > 1 else values
