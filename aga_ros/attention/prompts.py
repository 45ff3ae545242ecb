"""Turns what a user points at (a mask, a box, a point, or nothing) into one object's mask."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.mask_decoding import Candidate, DecodedMask, decode_masks, without_ignored
from aga_ros.attention.proposals import Proposals, propose
from aga_ros.attention.search import search
from aga_ros.camera.depth import values_under
from aga_ros.camera.picture import Picture
from aga_ros.errors import InputError
from aga_ros.imaging import box_ious
from aga_ros.networks.runtime import Networks
from aga_ros.records import Box, Region, check_size

_LEAST_BOX_SIDE = 4
_LEAST_TRUST = 0.35
_LEAST_MAIN_OBJECTNESS = 0.3
_MOST_PARTS = 5


def prompted(
    networks: Networks,
    picture: Picture,
    box: Sequence[float] | None,
    point: Sequence[float] | None,
    mask: Array | None,
) -> Region:
    if sum(prompt is not None for prompt in (box, point, mask)) > 1:
        raise InputError("give only one of box, point and mask")
    if mask is not None:
        return from_mask(picture, mask)
    if box is not None:
        return from_box(networks, picture, box)
    if point is not None:
        return from_point(networks, picture, point)
    return main_object(networks, picture)


def from_mask(picture: Picture, mask: Array) -> Region:
    mask = np.asarray(mask)
    check_size("the mask", mask.shape, picture.rgb)
    if mask.dtype.kind == "f" and not np.all((mask == 0) | (mask == mask.max())):
        raise InputError("the mask holds fractions or NaN; threshold it first, as in `mask > 0.5`")
    region = Region.from_mask(mask != 0)
    if region is None:
        raise InputError("the mask is empty")
    return region


def from_box(networks: Networks, picture: Picture, box: Sequence[float]) -> Region:
    """The box is (x, y, w, h), and may be loose."""
    (found,) = _decode_within(networks, picture, [_checked_box(box, picture.rgb.shape)])
    if found is None:
        raise InputError(f"no object was found in the box {_text(box)}")
    return found.region


def from_point(networks: Networks, picture: Picture, point: Sequence[float]) -> Region:
    height, width = picture.rgb.shape[:2]
    x, y = _numbers("point", point, "x, y")
    if not (0 <= x < width and 0 <= y < height):
        raise InputError(f"the point {_text(point)} is outside the {width}x{height} image")
    spot, proposals = np.array([x, y]) + 0.5, propose(networks.proposal_network, picture)

    def masks_in(boxes: list[Array]) -> list[DecodedMask]:
        masks_found = decode_masks(networks.mask_decoder, picture, boxes, [spot] * len(boxes))
        return sorted(
            (decoded for decoded in masks_found if decoded), key=lambda decoded: -decoded.quality
        )

    corners = proposals.corners
    around = corners[np.all((corners[:, :2] <= spot) & (spot <= corners[:, 2:]), axis=1)][:8]
    halves = max(width, height) / np.array([32, 12, 5])
    rough = masks_in([*around, *(np.concatenate([spot - half, spot + half]) for half in halves)])
    guesses = rough + masks_in([decoded.region.box.corners for decoded in rough[:5]])
    trust = np.array([_trust(guess, proposals, Box(int(x), int(y), 1, 1)) for guess in guesses])
    if trust.max(initial=0) < _LEAST_TRUST:
        raise InputError(f"no object was found at the point {_text(point)}; try a box")
    # One guess may be a part and another a pile; the object is what most of them agree on.
    agreement = np.array([[a.region.iou(b.region) for b in guesses] for a in guesses])
    return guesses[int(np.argmax(trust * (agreement @ trust**3)))].region


def main_object(networks: Networks, picture: Picture) -> Region:
    """The object that a photo is of, or the one that is held up nearest to the camera."""
    found = search(networks, picture, descriptors=np.empty(0))
    found = [candidate for candidate in found if candidate.objectness >= _LEAST_MAIN_OBJECTNESS]
    if not found:
        raise InputError("no object stands out in the image; give a box or a point")
    main = max(found, key=lambda candidate: _prominence(candidate, picture)).region
    return _whole(
        networks,
        picture,
        main,
        [candidate.region for candidate in found if candidate.region is not main],
    )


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
        regions = [
            decoded and decoded.region for decoded in _decode_within(networks, picture, usable)
        ]
    return [Candidate(region, 1.0) for region in regions if region]


def _whole(networks: Networks, picture: Picture, part: Region, others: Sequence[Region]) -> Region:
    """An object that fills the picture is often found in parts, so larger boxes are cut too."""
    own = part.box.corners
    outwards = np.tile(part.box[2:], 2) * [-1, -1, 1, 1]
    joined = [part.union(other) for other in others if part.touches(other)][:_MOST_PARTS]
    joined += [reduce(Region.union, joined)] if len(joined) > 1 else []
    boxes = [own + 0.2 * outwards, own + 0.5 * outwards, *(union.box.corners for union in joined)]
    rough = [
        decoded
        for decoded in decode_masks(networks.mask_decoder, picture, boxes, [None] * len(boxes))
        if decoded
    ]
    boxes = [own, *(decoded.region.box.corners for decoded in rough)]
    masks_found = [
        *rough,
        *decode_masks(networks.mask_decoder, picture, boxes, [None] * len(boxes)),
    ]
    holding = [
        decoded
        for decoded in masks_found
        if decoded and decoded.region.overlap(part) > 0.75 * part.area
    ]
    best = max(
        holding, key=lambda decoded: decoded.quality**5 * np.sqrt(decoded.region.area), default=None
    )
    return best.region if best else part


def _decode_within(
    networks: Networks, picture: Picture, boxes: Sequence[Box]
) -> list[DecodedMask | None]:
    corners = [box.corners for box in boxes]
    rough = decode_masks(networks.mask_decoder, picture, corners, [None] * len(boxes))
    # A tight box gives a better mask, so the rough mask's own box is tried as well.
    tighter = [
        decoded.region.box.corners if decoded else box for decoded, box in zip(rough, corners)
    ]
    fine = decode_masks(networks.mask_decoder, picture, tighter, [None] * len(boxes))
    return [
        _best([_confined(decoded, box) for decoded in pair if decoded], box)
        for box, *pair in zip(boxes, rough, fine)
    ]


def _trust(guess: DecodedMask, proposals: Proposals, pixel: Box) -> float:
    """The mask's quality, the proposal network's, and whether the mask holds the point."""
    region = guess.region
    backing = proposals.scores * box_ious(region.box.corners[None], proposals.corners)[0]
    holds = sum(region.within(pixel.grown(reach, region.image_shape)).any() for reach in (0, 2))
    return float(guess.quality * backing.max(initial=0.05) ** 0.25 * (0.3 + 0.35 * holds))


def _prominence(candidate: Candidate, picture: Picture) -> float:
    region, size = candidate.region, np.array(picture.rgb.shape[1::-1])
    corners = region.box.corners
    off_centre = np.linalg.norm((corners[:2] + corners[2:]) / 2 / size - 0.5)
    prominence = candidate.objectness**2 * np.sqrt(region.area) * np.exp(-6 * off_centre**2)
    if picture.depth is None or np.isnan(picture.depth).all():
        return float(prominence)
    depths = values_under(picture.depth, region)
    known = depths[np.isfinite(depths)]
    return float(prominence / np.median(known if known.size else np.nanmedian(picture.depth)) ** 3)


def _best(masks_found: Sequence[DecodedMask | None], box: Box) -> DecodedMask | None:
    """A mask that fills the box is preferred to an equally good one of a detail."""

    def merit(decoded: DecodedMask) -> float:
        return float(
            decoded.quality * (decoded.region.box.w * decoded.region.box.h / (box.w * box.h)) ** 0.3
        )

    return max((decoded for decoded in masks_found if decoded), key=merit, default=None)


def _confined(decoded: DecodedMask, box: Box) -> DecodedMask | None:
    shape = decoded.region.image_shape
    window = box.grown(round(0.08 * max(box[2:])), shape)
    region = Region.from_mask(decoded.region.within(window), window[:2], shape)
    return DecodedMask(region, decoded.quality) if region else None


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
