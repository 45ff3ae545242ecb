"""Decodes the mask of the object in each of a frame's boxes, all in one batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.config import CONFIG
from aga_ros.attention.inputs import decoder_inputs, decoder_window
from aga_ros.camera.picture import Picture
from aga_ros.imaging import sampled, sigmoid
from aga_ros.networks.tasks import DENSE_FEATURES, MaskDecoder
from aga_ros.records import Evidence, Region

NO_FILTER = np.zeros(DENSE_FEATURES, np.float32)


class Prompt(NamedTuple):
    """A box's corners, a point on its object, the filter of the view that it may show, and its
    proposal's score."""

    corners: Array
    point: Array | None = None
    filter: Array = NO_FILTER
    score: float = 1.0

    @classmethod
    def on(cls, region: Region, filter: Array = NO_FILTER, score: float = 1.0) -> Prompt:
        small = sampled(region.pixels, (16, 16)).view(np.uint8)
        deepest = cv2.minMaxLoc(cv2.distanceTransform(np.pad(small, 1), cv2.DIST_L2, 3))[3]
        point = (np.array(deepest) - 0.5) / 16 * region.box[2:] + region.box[:2]
        return cls(region.box.corners, point, filter, score)


class DecodedMask(NamedTuple):
    """`features` are the crop's dense ones, (D, rows, columns), and `logits` are of its mask."""

    region: Region
    evidence: Evidence
    features: Array
    logits: Array


def decode_masks(
    mask_decoder: MaskDecoder, picture: Picture, prompts: Sequence[Prompt]
) -> list[DecodedMask | None]:
    """Returns each prompt's mask, or None if it is empty or mostly ignored."""
    if not prompts:
        return []
    crops = [decoder_window(prompt.corners) for prompt in prompts]
    images, hints = zip(
        *(decoder_inputs(picture, crop, prompt.point) for crop, prompt in zip(crops, prompts))
    )
    filters = np.array([prompt.filter for prompt in prompts], np.float32)
    masks: list[DecodedMask | None] = []
    for crop, logits, quality, features in zip(
        crops, *mask_decoder(np.stack(images), np.stack(hints), filters)
    ):
        region = region_from_logits(logits, crop, picture.rgb.shape)
        visible = region and without_ignored(region, picture)
        if region and visible and visible.area > region.area / 2:
            evidence = _evidence(logits, quality, features)
            masks.append(DecodedMask(visible, evidence, features, logits))
        else:
            masks.append(None)
    return masks


def _evidence(logits: Array, quality: Array, features: Array) -> Evidence:
    cover = cv2.resize(
        (logits > 0).astype(np.float32), features.shape[:0:-1], interpolation=cv2.INTER_AREA
    )
    around = cv2.dilate(cover, np.ones((5, 5), np.uint8)) * (
        cv2.dilate(cover, np.ones((2, 2), np.uint8)) < 0.5
    )
    weights = np.array([cover**2, around]).reshape(2, -1)
    means = (
        weights
        @ features.reshape(len(features), -1).T
        / (weights.sum(axis=1, keepdims=True) + 1e-3)
    )
    return Evidence(float(sigmoid(quality)), *means)


def without_ignored(region: Region, picture: Picture) -> Region | None:
    if picture.ignore is None:
        return region
    pixels = region.pixels & ~picture.ignore[region.box.slices]
    return Region.from_mask(pixels, region.box[:2], region.image_shape)


def without_specks(logits: Array) -> Array:
    count, pieces, stats, _ = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))
    if count <= 2:
        return logits
    areas = stats[:, cv2.CC_STAT_AREA]
    is_speck = areas < CONFIG.min_piece * areas[1:].max()
    is_speck[0] = False
    return np.where(is_speck[pieces], -logits, logits)


def region_from_logits(logits: Array, crop: Array, shape: tuple[int, ...]) -> Region | None:
    """Returns the mask, less its specks, in the image of which the logits show a crop."""
    logits = without_specks(logits)
    left, top, right, bottom = np.round(crop).clip(0, [shape[1], shape[0]] * 2).astype(int).tolist()
    if right <= left or bottom <= top:
        return None
    step_x, step_y = len(logits) / (crop[2:] - crop[:2])
    warp = np.array(
        [
            [step_x, 0, (left + 0.5 - crop[0]) * step_x - 0.5],
            [0, step_y, (top + 0.5 - crop[1]) * step_y - 0.5],
        ]
    )
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    size = right - left, bottom - top
    full_size = cv2.warpAffine(logits, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return Region.from_mask(full_size > 0, (left, top), shape)
