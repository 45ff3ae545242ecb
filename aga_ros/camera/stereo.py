"""Disparity from a rectified grey pair: coarse for the whole scene, fine for one object."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import resized, sampled, scaled_size
from aga_ros.records import Region

SCENE_WIDTH = 320
_BLOCK = 5
_OBJECT_ROWS = 64
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_MARGIN = 6  # pixels of context around an object, at the scale that it is matched at


class ObjectMatch(NamedTuple):
    """`disparity` spans the object's box at a reduced size, in full-size pixels, NaN where unknown.

    `coverage` is the matched share of what both cameras can see. `agreement` is the correlation of
    the two pictures' edges once they are aligned. `step` is the size of a matched pixel.
    """

    disparity: Array
    coverage: float
    agreement: float
    step: float


def scene_disparity(left: Array, right: Array, low: float, high: float) -> Array:
    """A map at most SCENE_WIDTH wide of disparities in full-size pixels, NaN where unknown."""
    size = scaled_size(left.shape, min(1.0, SCENE_WIDTH / left.shape[1]))
    scale = size[0] / left.shape[1]
    first = int(np.floor(low * scale)) - 1
    count = _multiple_of_16(min((high - low) * scale + 3, size[0] / 2))
    # SGBM answers nothing for the leftmost `count` columns, so give it some to waste.
    before, after = max(first + count, 0), max(-first, 0)
    padded = [
        cv2.copyMakeBorder(resized(image, size), 0, 0, before, after, cv2.BORDER_REPLICATE)
        for image in (left, right)
    ]
    disparity = _match(padded[0], padded[1], first, count, speckle=40)[:, before : before + size[0]]
    disparity[disparity > np.arange(size[0])] = np.nan  # matched to the padding
    return np.asarray(disparity / np.float32(scale))


def silhouette_disparity(left: Array, right: Array, region: Region, low: float) -> float:
    """The shift, of `low` or more, that best lays the object's edges onto the right picture.

    It has no upper limit and needs no texture, but takes the object to be flat.
    """
    step = max(1, min(region.box.w // 32, left.shape[1] // SCENE_WIDTH))
    box = region.box.grown(2 * step, left.shape)
    rows, columns = min(box.h, 40), max(box.w // step, 1)
    template = _edges(resized(_strip(left, box.x, columns * step, box.slices[0]), (columns, rows)))
    mask = cv2.dilate(sampled(region.within(box), (columns, rows)).astype(np.float32), _NEIGHBOURS)

    # Up to two thirds of the object may lie beyond the right picture's left edge.
    most = (box.x + box.w * 2 // 3) // step
    count = max(most - int(low // step), 1) + columns
    start = box.x - most * step
    line = _edges(resized(_strip(right, start, count * step, box.slices[0]), (count, rows)))
    shared, energy = (
        cv2.matchTemplate(values, weights, cv2.TM_CCORR)[0]
        for values, weights in ((line, template * mask), (line * line, mask))
    )
    likeness = shared / np.sqrt(np.maximum(energy, 0) + 0.2 * np.sum(template**2 * mask) + 1)
    return float((most - np.argmax(likeness)) * step)


def match_object(
    left: Array, right: Array, region: Region, low: float, high: float, pooling: float = 1
) -> ObjectMatch:
    """Matches the object's own pixels, within a narrow range of disparities.

    `pooling` pixels are averaged each way, which lifts faint shading out of the sensor's noise.
    """
    first = int(np.floor(low - 2 * (pooling - 1)))
    step_x = max(pooling, (high - first) / 30, region.box.w / 160)
    step_y = max(pooling, region.box.h / _OBJECT_ROWS)
    count = _multiple_of_16((high - first) / step_x)
    box = region.box.grown(round(_MARGIN * max(step_x, step_y)), left.shape)
    columns, rows = max(round(box.w / step_x), _BLOCK), max(round(box.h / step_y), _BLOCK)
    lead = round(count * box.w / columns)
    step_x = (box.w + lead) / (columns + count)
    near, far = (
        _levelled(
            _strip(image, box.x - lead - shift, box.w + lead, box.slices[0]),
            (columns + count, rows),
            pooling,
        )
        for image, shift in ((left, 0), (right, first))
    )
    found = _match(near, far, 0, count, speckle=20)[:, count:]
    x, y = np.meshgrid(np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32))
    room = (box.x - first) / step_x + x - 1  # the most shift that stays inside the right picture
    inside = sampled(region.within(box), (columns, rows))
    known = inside & (found <= room)
    if not known.any():
        return ObjectMatch(np.full((1, 1), np.nan, np.float32), 0.0, 0.0, step_x)

    # Smoothed, or chance matches of single pixels would seem to agree.
    weight = cv2.blur(known.astype(np.float32), (9, 9)) + 1e-3
    typical = float(np.median(found[known]))
    smooth = (cv2.blur(np.where(known, found, 0), (9, 9)) + 1e-3 * typical) / weight
    seen = inside & (smooth <= room)
    ours = _edges(near)[:, count:][seen]
    theirs = cv2.remap(_edges(far), x + count - smooth, y, cv2.INTER_LINEAR)[seen]
    agreement = (
        ours @ theirs / np.sqrt((ours @ ours + len(ours)) * (theirs @ theirs + len(ours)) + 1)
    )

    disparity = np.where(known, found * np.float32(step_x) + first, np.float32(np.nan))
    scale = np.tile([columns / box.w, rows / box.h], 2)
    x0, y0, x1, y1 = np.round((region.box.corners - np.tile(box[:2], 2)) * scale).astype(int)
    coverage = known.sum() / max(seen.sum(), inside.sum() / 4)
    tight = disparity[min(y0, y1 - 1) : y1, min(x0, x1 - 1) : x1]
    return ObjectMatch(tight, float(coverage), float(agreement), step_x)


def _strip(image: Array, x: int, width: int, rows: slice) -> Array:
    """Columns beyond the picture repeat its edge."""
    return image[rows].take(np.arange(x, x + width), axis=1, mode="clip")


def _levelled(image: Array, size: tuple[int, int], gain: float) -> Array:
    """Brightness relative to its surroundings, since two cameras rarely agree on exposure."""
    values = cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA) + 16
    contrast = values / cv2.blur(values, (31, 15)) - 1
    return np.asarray(128.5 + 128 * gain * contrast).clip(0, 255).astype(np.uint8)


def _edges(image: Array) -> Array:
    """Horizontal contrast, compressed so that one strong edge cannot outvote the rest."""
    return np.asarray(32 * np.tanh(cv2.Sobel(image, cv2.CV_32F, 1, 0, scale=1 / 32)))


def _match(left: Array, right: Array, first: int, count: int, speckle: int) -> Array:
    matcher = cv2.StereoSGBM.create(
        minDisparity=first,
        numDisparities=count,
        blockSize=_BLOCK,
        P1=8 * _BLOCK**2,
        P2=32 * _BLOCK**2,
        disp12MaxDiff=1,
        preFilterCap=31,
        uniquenessRatio=10,
        speckleWindowSize=speckle,
        speckleRange=1,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    disparity = matcher.compute(left, right).astype(np.float32) / 16
    # A match at either end of the range is the range's limit, not a measurement.
    disparity[(disparity <= first) | (disparity >= first + count - 1)] = np.nan
    return disparity


def _multiple_of_16(value: float) -> int:
    return max(int(np.ceil(value / 16)), 1) * 16
