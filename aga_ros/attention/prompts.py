"""Turns what a user points at (a mask, a box, a point, or nothing) into one object's mask."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention import teaching
from aga_ros.attention.mask_decoding import Prompt, decode_masks, without_ignored
from aga_ros.camera.picture import Picture
from aga_ros.errors import InputError
from aga_ros.networks.runtime import Networks
from aga_ros.records import Box, Candidate, Region, check_size

_LEAST_BOX_SIDE = 4


def prompted(
    networks: Networks,
    picture: Picture,
    box: Sequence[float] | None = None,
    point: Sequence[float] | None = None,
    mask: Array | None = None,
    include: Sequence[Sequence[float]] = (),
    exclude: Sequence[Sequence[float]] = (),
) -> Region:
    """Returns the object of a box (x, y, w, h), a point or a mask, or else the main object.

    The parts at the points of `include` are added to it, and those at `exclude` are cut from it.
    """
    if sum(prompt is not None for prompt in (box, point, mask)) > 1:
        raise InputError("give only one of box, point and mask")
    included, excluded = (
        [_checked_point(spot, picture) for spot in spots] for spots in (include, exclude)
    )
    region: Region | None
    if mask is not None:
        region, failure = from_mask(picture, mask), ""
    elif box is not None:
        region = teaching.in_box(networks, picture, _checked_box(box, picture.rgb.shape))
        failure = f"no object was found in the box {_text(box)}"
    elif point is not None:
        included.append(_checked_point(point, picture))
        region = teaching.at_point(networks, picture, included[-1])
        failure = f"no object was found at the point {_text(point)}; try a box"
    else:
        region = teaching.main_object(networks, picture)
        failure = "no object stands out in the image; give a box or a point"
    if region and (len(include) or len(exclude)):
        region = teaching.corrected(networks, picture, region, included, excluded)
        failure = "an excluded point lies on the same part as the rest; move it, or give a mask"
    if region is None:
        raise InputError(failure)
    return region


def from_mask(picture: Picture, mask: Array) -> Region:
    mask = np.asarray(mask)
    check_size("the mask", mask.shape, picture.rgb)
    if mask.dtype.kind == "f" and not np.all((mask == 0) | (mask == mask.max())):
        raise InputError("the mask holds fractions or NaN; threshold it first, as in `mask > 0.5`")
    region = Region.from_mask(mask != 0)
    if region is None:
        raise InputError("the mask is empty")
    return region


def given(
    networks: Networks,
    picture: Picture,
    masks: Sequence[Array] | None,
    boxes: Sequence[Sequence[float]] | None,
) -> list[Candidate] | None:
    """Another program's attention, less what is ignored. An empty mask or box is left out."""
    if masks is None and boxes is None:
        return None
    if masks is not None and boxes is not None:
        raise InputError("give only one of masks and boxes")
    if masks is not None:
        regions = [
            without_ignored(from_mask(picture, mask), picture) for mask in masks if np.any(mask)
        ]
    else:
        clipped = [
            _whole_pixels(box).grown(0, picture.rgb.shape)
            for box in (() if boxes is None else boxes)
        ]
        usable = [box for box in clipped if min(box[2:]) >= _LEAST_BOX_SIDE]
        regions = _in_boxes(networks, picture, usable)
    return [Candidate(region) for region in regions if region]


def _in_boxes(networks: Networks, picture: Picture, boxes: Sequence[Box]) -> list[Region | None]:
    """Returns each box's mask. It may be loose, so the first mask's own box is decoded too."""
    decoder, shape = networks.mask_decoder, picture.rgb.shape
    rough = decode_masks(decoder, picture, [Prompt(box.corners) for box in boxes])
    tighter = [
        Prompt((mask.region.box if mask else box).corners) for mask, box in zip(rough, boxes)
    ]
    regions = []
    for box, *masks in zip(boxes, rough, decode_masks(decoder, picture, tighter)):
        merits = {
            mask.region: mask.evidence.quality * box.iou(mask.region.box) ** 0.3
            for mask in masks
            if mask
        }
        best, window = (
            max(merits, key=merits.__getitem__, default=None),
            box.grown(round(0.08 * max(box[2:])), shape),
        )
        regions.append(best and Region.from_mask(best.within(window), window[:2], shape))
    return regions


def _checked_point(point: Sequence[float], picture: Picture) -> Array:
    """Returns the pixel's centre."""
    height, width = picture.rgb.shape[:2]
    x, y = _numbers("point", point, "x, y")
    if not (0 <= x < width and 0 <= y < height):
        raise InputError(f"the point {_text(point)} is outside the {width}x{height} image")
    return np.floor([x, y]) + 0.5


def _checked_box(box: Sequence[float], shape: tuple[int, ...]) -> Box:
    """A box may overhang the image a little, as one drawn around an object at its edge does."""
    x, y, w, h = _whole_pixels(box)
    if min(w, h) < _LEAST_BOX_SIDE:
        raise InputError(
            f"the box {_text(box)} needs a width and height of at least {_LEAST_BOX_SIDE} px"
        )
    inside = Box(x, y, w, h).grown(0, shape)
    if min(inside[2:]) < 0.75 * min(w, h) or inside.w * inside.h < 0.75 * w * h:
        raise InputError(
            f"the box {_text(box)} (x, y, w, h) is outside the {shape[1]}x{shape[0]} image"
        )
    return inside


def _whole_pixels(box: Sequence[float]) -> Box:
    return Box(*(round(value) for value in _numbers("box", box, "x, y, w, h")))


def _numbers(name: str, values: Sequence[float], parts: str) -> list[float]:
    try:
        numbers = np.asarray(values, float)
        if numbers.shape == (parts.count(",") + 1,) and np.isfinite(numbers).all():
            return [float(number) for number in numbers]
    except (TypeError, ValueError):
        pass
    raise InputError(f"a {name} is the numbers ({parts}), not {values!r}")


def _text(values: Sequence[float]) -> str:
    return f"({', '.join(f'{float(value):g}' for value in values)})"
