"""Resampling and box arithmetic that several stages share."""

from __future__ import annotations

import io
from contextlib import suppress

import cv2
import numpy as np

from aga_ros.arrays import Array

_NEAREST = getattr(cv2, "INTER_NEAREST_EXACT", cv2.INTER_NEAREST)  # Noetic's OpenCV 4.2 lacks it
_ALIASING_STEP = 1.6  # source pixels for each pixel of the result


def encoded_size(data: bytes | Array) -> tuple[int, int] | None:
    """The (width, height) that a picture file's header claims. None if it is no picture."""
    from PIL import Image  # late, since commands that read no picture should start at once

    # Image.open would warn of a large picture, or refuse it without telling its size.
    data = bytes(data)
    for load_plugins in (Image.preinit, Image.init):
        load_plugins()
        for read_header, accepts in list(Image.OPEN.values()):
            with suppress(Exception):  # each format's parser fails in its own way
                if accepts and accepts(data[:16]) is True:
                    return read_header(io.BytesIO(data), "").size
    return None


def resized(image: Array, size: tuple[int, int]) -> Array:
    """`image` at (width, height), without aliasing."""
    # Halving is several times faster than area averaging by an arbitrary factor.
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = cv2.resize(image, half, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def sampled(values: Array, size: tuple[int, int]) -> Array:
    """Depths, labels or a mask at (width, height): values are picked, never mixed."""
    if values.dtype == bool:
        return sampled(values.view(np.uint8), size).view(bool)
    return cv2.resize(values, size, interpolation=_NEAREST)


def scaled_size(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    """The (width, height) of an array of this shape, scaled."""
    return max(round(shape[1] * scale), 1), max(round(shape[0] * scale), 1)


def window(
    image: Array, corners: Array, side: int, outside: float = 0, smooth: bool = True
) -> Array:
    """The part of `image` within (left, top, right, bottom), stretched to side x side."""
    first, step = corners[:2].astype(float), (corners[2:] - corners[:2]) / side
    if smooth and np.abs(step).max() >= _ALIASING_STEP:
        image, origin, factor = _shrunk_part(image, corners, np.abs(step))
        first, step = (first - origin) / factor, step / factor
    shift = first + (step - 1) / 2
    warp = np.array([[step[0], 0, shift[0]], [0, step[1], shift[1]]])
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST)
    return cv2.warpAffine(image, warp, (side, side), flags=flags, borderValue=(outside,) * 4)


def _shrunk_part(image: Array, corners: Array, step: Array) -> tuple[Array, Array, Array]:
    """What a window needs of `image`, halved until it will not alias; its origin and scale."""
    ends, size = np.sort(corners.reshape(2, 2), axis=0), np.array(image.shape[1::-1])
    low = np.clip(ends[0] - 2 * step, 0, size - 1).astype(int)
    high = np.clip(ends[1] + 2 * step, low + 1, size).astype(int)
    part, factor = image[low[1] : high[1], low[0] : high[0]], np.ones(2)
    while True:
        halves = (step / factor >= _ALIASING_STEP) & (np.array(part.shape[1::-1]) > 1)
        if not halves.any():
            return part, low, factor
        across, down = 1 + halves
        width, height = part.shape[1] // across, part.shape[0] // down
        part, factor = (
            cv2.resize(part[: height * down, : width * across], (width, height)),
            factor * (1 + halves),
        )


def network_input(images: Array) -> Array:
    """(N, H, W, C) pixels as the (N, C, H, W) float32 that the networks take."""
    return np.ascontiguousarray(images.transpose(0, 3, 1, 2)).astype(np.float32)


def box_ious(first: Array, second: Array) -> Array:
    """(N, M) intersection over union of (N, 4) and (M, 4) corners."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    sides = np.maximum(high - low, 0)
    shared = sides[..., 0] * sides[..., 1]
    union = box_areas(first)[:, None] + box_areas(second)[None] - shared
    return shared / np.maximum(union, 1e-9)


def box_areas(corners: Array) -> Array:
    return (corners[:, 2] - corners[:, 0]) * (corners[:, 3] - corners[:, 1])


def unit(vectors: Array) -> Array:
    """Each row at length 1."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def median(values: Array) -> float:
    """Of a flat array. np.median takes several times as long on a small one."""
    ordered = np.partition(values, (middle := len(values) // 2))
    return float(
        ordered[middle] if len(values) % 2 else (ordered[middle] + ordered[:middle].max()) / 2
    )


def is_grey(rgb: Array) -> bool:
    sample = rgb[:: len(rgb) // 32 + 1, :: rgb.shape[1] // 32 + 1]
    return bool((sample == sample[..., :1]).all())


def sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def logit(shares: Array) -> Array:
    return np.log(shares / (1 - shares))
