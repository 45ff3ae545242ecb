"""Disparity from a rectified grey pair: coarse for the whole scene, fine for one object."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aga_ros.arrays import Array
from aga_ros.imaging import median, resized, sampled, scaled_size
from aga_ros.records import Box, Region

_BLOCKS = 4
# Disparity at the box's lower and right edge, less that at its centre; and at each block's centre.
_TILTS = np.array(list(product(range(-4, 5), range(-3, 4))))
_TILT_SHIFTS = np.round(
    _TILTS @ ((np.indices((_BLOCKS, _BLOCKS)).reshape(2, -1) + 0.5) / _BLOCKS * 2 - 1)
).astype(int)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class StereoConfig:
    scene_width: int = 320  # pixels of the coarse map
    object_rows: int = 64  # at most, at which an object is matched
    margin: int = 6  # pixels of context around it, at that scale
    plane_side: int = 48  # pixels, at which a plain object is matched as one plane
    block: int = 5  # SGBM's block size
    uniqueness: int = 10  # percent by which SGBM's best match must lead
    scene_speckle: int = 40  # pixels; smaller patches of disparity are dropped
    object_speckle: int = 20


CONFIG = StereoConfig()


class ObjectMatch(NamedTuple):
    """`disparity` spans the object's box at a reduced size, in full-size pixels, NaN where unknown.

    `coverage` is the matched share of what both cameras can see. `agreement` is the correlation of
    the two pictures' edges once they are aligned. `step` is the size of a matched pixel.
    """

    disparity: Array
    coverage: float
    agreement: float
    step: float


def scene_disparity(
    left: Array, right: Array, low: float, high: float, is_rough: bool = False
) -> Array:
    """A map at most `scene_width` wide of disparities in full-size pixels, NaN where unknown.

    One that `is_rough` is matched on half as many rows.
    """
    whole = scaled_size(left.shape, min(1.0, CONFIG.scene_width / left.shape[1]))
    size = (whole[0], whole[1] // 2) if is_rough and whole[1] > 100 else whole
    scale = size[0] / left.shape[1]
    first = int(np.floor(low * scale)) - 1
    count = _multiple_of_16(min((high - low) * scale + 3, size[0] / 2))
    # SGBM answers nothing for the leftmost `count` columns, so give it some to waste.
    before, after = max(first + count, 0), max(-first, 0)
    padded = [
        cv2.copyMakeBorder(_levelled(image, size), 0, 0, before, after, cv2.BORDER_REPLICATE)
        for image in (left, right)
    ]
    speckle = CONFIG.scene_speckle * size[1] // whole[1]
    disparity = _match(padded[0], padded[1], first, count, speckle)[:, before : before + size[0]]
    disparity[disparity > np.arange(size[0])] = np.nan  # matched to the padding
    return sampled(disparity / np.float32(scale), whole)


def match_plane(left: Array, right: Array, region: Region, low: float) -> tuple[ObjectMatch, float]:
    """Matches the object as one tilted plane, at any disparity from `low` up.

    All its pixels vote together, so an outline or the faintest texture will do. Also returns by
    how many standard errors the match beats the best other one.
    """
    step = max(1, round(max(region.box[2:]) / CONFIG.plane_side))
    box = region.box.grown(step, left.shape)
    rows, columns = max(box.h // step, 1), max(box.w // step, 1)
    mask = cv2.dilate(sampled(region.within(box), (columns, rows)).astype(np.float32), _NEIGHBOURS)
    # Up to two thirds of the object may lie beyond the right picture's left edge.
    most = (box.x + box.w * 2 // 3) // step
    count = max(most - int(low // step), 0) + 1
    template = _detail(left, box, box.x, columns, rows, step) * mask
    line = _detail(right, box, box.x - most * step, count + columns - 1, rows, step)

    # Each block's correlation at every shift; a tilt is a sum of those, each shifted a little.
    shifted = sliding_window_view(line, count, axis=1)
    blocks = [
        (
            slice(rows * y // _BLOCKS, rows * (y + 1) // _BLOCKS),
            slice(columns * x // _BLOCKS, columns * (x + 1) // _BLOCKS),
        )
        for y, x in np.ndindex(_BLOCKS, _BLOCKS)
    ]
    curves = np.array([np.einsum("yx,yxd->d", template[block], shifted[block]) for block in blocks])
    reach = int(np.abs(_TILT_SHIFTS).max())
    nudged = sliding_window_view(np.pad(curves, ((0, 0), (reach, reach))), count, axis=1)
    sums = nudged[np.arange(len(blocks)), reach - _TILT_SHIFTS].sum(axis=1)
    energy = np.maximum(cv2.matchTemplate(line**2, mask, cv2.TM_CCORR)[0], 0.1 * mask.sum())
    likeness = sums / np.sqrt(energy * np.sum(template**2) + 1)
    tilt, shift = np.unravel_index(np.argmax(likeness), likeness.shape)

    best = likeness.max(axis=0)
    rival = best[np.abs(np.arange(count) - shift) > 3].max(initial=0)
    lead = float((best[shift] - rival) * np.sqrt(mask.sum()))
    y, x = np.linspace(-1, 1, 8)[:, None], np.linspace(-1, 1, 8)
    disparity = step * (most - shift + _TILTS[tilt, 0] * y + _TILTS[tilt, 1] * x)
    return ObjectMatch(disparity.astype(np.float32), 1.0, float(best[shift]), step), lead


def _detail(image: Array, box: Box, x: int, columns: int, rows: int, step: int) -> Array:
    """The box's rows from `x` on, reduced, as edges of even strength; 0 beyond the picture."""
    strip = _strip(image, x, columns * step, box.slices[0]).astype(np.float32)
    small = cv2.resize(strip, (columns, rows), interpolation=cv2.INTER_AREA)
    edges = cv2.Sobel(cv2.GaussianBlur(small, (0, 0), 1), cv2.CV_32F, 1, 0)
    return edges / np.sqrt(cv2.blur(edges**2, (9, 9)) + 0.5)


def match_object(left: Array, right: Array, region: Region, low: float, high: float) -> ObjectMatch:
    """Matches the object's own pixels, within a narrow range of disparities."""
    first = int(np.floor(low))
    step_x = max(1.0, (high - first) / 30, region.box.w / 128)
    step_y = max(1.0, region.box.h / CONFIG.object_rows)
    count = _multiple_of_16((high - first) / step_x)
    box = region.box.grown(round(CONFIG.margin * max(step_x, step_y)), left.shape)
    columns, rows = (
        max(round(box.w / step_x), CONFIG.block),
        max(round(box.h / step_y), CONFIG.block),
    )
    lead = round(count * box.w / columns)
    step_x = (box.w + lead) / (columns + count)
    near, far = (
        _levelled(
            _strip(image, box.x - lead - shift, box.w + lead, box.slices[0]),
            (columns + count, rows),
        )
        for image, shift in ((left, 0), (right, first))
    )
    found = _match(near, far, 0, count, speckle=CONFIG.object_speckle)[:, count:]
    x, y = np.meshgrid(np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32))
    room = (box.x - first) / step_x + x - 1  # the most shift that stays inside the right picture
    inside = sampled(region.within(box), (columns, rows))
    known = inside & (found <= room)
    if not known.any():
        return ObjectMatch(np.full((1, 1), np.nan, np.float32), 0.0, 0.0, step_x)

    # Smoothed, or chance matches of single pixels would seem to agree.
    weight = cv2.blur(known.astype(np.float32), (9, 9)) + 1e-3
    typical = median(found[known])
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
    if 0 <= x <= image.shape[1] - width:
        return image[rows, x : x + width]
    return image[rows].take(np.arange(x, x + width), axis=1, mode="clip")


def _levelled(image: Array, size: tuple[int, int]) -> Array:
    """Brightness relative to its surroundings, since two cameras rarely agree on exposure."""
    values = resized(image, size).astype(np.float32) + 16
    return cv2.convertScaleAbs(values / cv2.blur(values, (31, 15)), alpha=128)


def _edges(image: Array) -> Array:
    """Horizontal contrast, compressed so that one strong edge cannot outvote the rest."""
    return 32 * np.tanh(cv2.Sobel(image, cv2.CV_32F, 1, 0, scale=1 / 32))


def _match(left: Array, right: Array, first: int, count: int, speckle: int) -> Array:
    matcher = cv2.StereoSGBM.create(
        minDisparity=first,
        numDisparities=count,
        blockSize=CONFIG.block,
        P1=8 * CONFIG.block**2,
        P2=32 * CONFIG.block**2,
        disp12MaxDiff=1,
        preFilterCap=31,
        uniquenessRatio=CONFIG.uniqueness,
        speckleWindowSize=speckle,
        speckleRange=1,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    disparity = bare_match(matcher, left, right).astype(np.float32) / 16
    # A match at either end of the range is the range's limit, not a measurement.
    disparity[(disparity <= first) | (disparity >= first + count - 1)] = np.nan
    return disparity


def bare_match(matcher: cv2.StereoSGBM, left: Array, right: Array) -> Array:
    """On its own, so that the benchmark can time it."""
    return matcher.compute(left, right)


def _multiple_of_16(value: float) -> int:
    return max(int(np.ceil(value / 16)), 1) * 16
