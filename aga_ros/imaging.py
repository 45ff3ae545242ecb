"""Resampling and box arithmetic that several stages share."""

from __future__ import annotations

import cv2
import numpy as np

from aga_ros.arrays import Array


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
    return cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT)


def scaled_size(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    """The (width, height) of an array of this shape, scaled."""
    return max(round(shape[1] * scale), 1), max(round(shape[0] * scale), 1)


def window(
    image: Array, corners: Array, side: int, outside: float = 0, smooth: bool = True
) -> Array:
    """The part of `image` within (left, top, right, bottom), stretched to side x side."""
    left, top, right, bottom = corners
    step_x, step_y = (right - left) / side, (bottom - top) / side
    oversampling = int(np.clip(round(max(abs(step_x), step_y)), 1, 4)) if smooth else 1
    step_x, step_y = step_x / oversampling, step_y / oversampling
    warp = np.array([[step_x, 0, left + (step_x - 1) / 2], [0, step_y, top + (step_y - 1) / 2]])
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST)
    size = (side * oversampling,) * 2
    part = cv2.warpAffine(image, warp, size, flags=flags, borderValue=(outside,) * 4)
    return (
        cv2.resize(part, (side, side), interpolation=cv2.INTER_AREA) if oversampling > 1 else part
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
    return np.asarray(shared / np.maximum(union, 1e-9))


def box_areas(corners: Array) -> Array:
    return np.asarray((corners[:, 2] - corners[:, 0]) * (corners[:, 3] - corners[:, 1]))


def unit(vectors: Array) -> Array:
    """Each row at length 1."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))
