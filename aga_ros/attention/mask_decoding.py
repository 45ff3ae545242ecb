"""Decodes the mask of the object in each of a frame's boxes, all in one batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.inputs import decoder_inputs, decoder_window
from aga_ros.camera.picture import Picture
from aga_ros.imaging import sigmoid
from aga_ros.networks.tasks import MASK_SIDE, MaskDecoder
from aga_ros.records import Region

_LEAST_PIECE = 0.15  # of the largest piece: an occluder can split an object, but specks are noise


class DecodedMask(NamedTuple):
    """`quality` is the mask's expected IoU with a real object."""

    region: Region
    quality: float


class Candidate(NamedTuple):
    """`objectness`, from 0 to 1, is the belief that the mask is one whole object."""

    region: Region
    objectness: float


def decode_masks(
    mask_decoder: MaskDecoder,
    picture: Picture,
    boxes: Sequence[Array],
    points: Sequence[Array | None],
) -> list[DecodedMask | None]:
    """For each box's corners, and a point on its object if one is known. None for an empty mask."""
    if not boxes:
        return []
    crops = [decoder_window(box) for box in boxes]
    images, hints = zip(*(decoder_inputs(picture, *prompt) for prompt in zip(crops, points)))
    masks = mask_decoder(np.stack(images), np.stack(hints))
    masks_found: list[DecodedMask | None] = []
    for crop, logits, quality in zip(crops, masks.logits, sigmoid(masks.quality)):
        region = _pasted(_without_specks(logits), crop, picture.rgb.shape)
        visible = region and without_ignored(region, picture)
        if region and visible and visible.area > region.area / 2:
            masks_found.append(DecodedMask(visible, float(quality)))
        else:
            masks_found.append(None)
    return masks_found


def without_ignored(region: Region, picture: Picture) -> Region | None:
    if picture.ignore is None:
        return region
    pixels = region.pixels & ~picture.ignore[region.box.slices]
    return Region.from_mask(pixels, region.box[:2], region.image_shape)


def _without_specks(logits: Array) -> Array:
    count, pieces, stats, _ = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))
    if count <= 2:
        return logits
    areas = stats[:, cv2.CC_STAT_AREA]
    is_speck = areas < _LEAST_PIECE * areas[1:].max()
    is_speck[0] = False
    return np.where(is_speck[pieces], -logits, logits)


def _pasted(logits: Array, crop: Array, shape: tuple[int, ...]) -> Region | None:
    left, top, right, bottom = np.round(crop).clip(0, [shape[1], shape[0]] * 2).astype(int).tolist()
    if right <= left or bottom <= top:
        return None
    step_x, step_y = MASK_SIDE / (crop[2:] - crop[:2])
    warp = np.array(
        [
            [step_x, 0, (left + 0.5 - crop[0]) * step_x - 0.5],
            [0, step_y, (top + 0.5 - crop[1]) * step_y - 0.5],
        ]
    )
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    full_size = cv2.warpAffine(logits, warp, (right - left, bottom - top), flags=flags)
    return Region.from_mask(full_size > 0, (left, top), shape)
