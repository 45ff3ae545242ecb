"""Propagates a mask from the frame that it was decoded in to later ones, by matching its pixels."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.records import Box, Region

_MOST_SIDE = 36  # of an object, at the level of the pyramid that it is matched on
_MARGIN, _REACHES = 2, (4, 14)  # there: the context that is watched, and how far it is looked for
_NOISE, _CHANGE = 10, 26  # grey levels
_FOUND = 0.2  # a match with more change is tried again from farther


class Pyramid:
    def __init__(self, rgb: Array) -> None:
        self._levels = [rgb]

    def part(self, level: int, box: Box) -> Array:
        """Beyond the picture, its edge repeats."""
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        centre = (box.x + (box.w - 1) / 2, box.y + (box.h - 1) / 2)
        return cv2.getRectSubPix(self._levels[level], box[2:], centre)


class Propagation(NamedTuple):
    """`change` is the share of the object's pixels that no longer match."""

    region: Region | None
    change: float
    is_still: bool


class MaskPropagator:
    def __init__(self, pyramid: Pyramid, region: Region) -> None:
        self.region = region
        self._level = max(int(np.ceil(np.log2(max(region.box[2:]) / _MOST_SIDE))), 1)
        step = 2**self._level
        left, top, right, bottom = (region.box.corners // step).astype(int).tolist()
        width, height = right - left + 2 * _MARGIN + 1, bottom - top + 2 * _MARGIN + 1
        self._box = Box(left - _MARGIN, top - _MARGIN, width, height)
        self._pixels = pyramid.part(self._level, self._box)
        coarse_mask = region.within(Box(*(step * value for value in self._box)))[::step, ::step]
        # With its outline, which is all that places a plain object.
        self._mask: Array = cv2.dilate(coarse_mask.astype(np.uint8), np.ones((3, 3), np.uint8))
        self._weights = cv2.merge([self._mask] * 3)
        self._area = cv2.countNonZero(self._mask)
        self._shift = np.zeros(2)

    def find(self, pyramid: Pyramid, expected: Array) -> Propagation:
        """`expected` is where the middle of its box should be."""
        if not self._shift.any():
            difference = cv2.absdiff(pyramid.part(self._level, self._box), self._pixels)
            if np.count_nonzero(difference > _NOISE) < 0.01 * difference.size:
                return Propagation(self.region, 0.0, is_still=True)
        self._shift, change = expected - self.region.box.centre, 1.0
        for reach in _REACHES if self._area >= 9 else ():
            shift, change = self._matched(pyramid, reach)
            if change < _FOUND:
                break
        if change < 2 * _FOUND:
            self._shift = shift
        return Propagation(self._moved(), change, is_still=False)

    def _matched(self, pyramid: Pyramid, reach: int) -> tuple[Array, float]:
        step, box = 2**self._level, self._box
        x, y = (np.round(self._shift / step).astype(int) + box[:2] - reach).tolist()
        around = pyramid.part(self._level, Box(x, y, box.w + 2 * reach, box.h + 2 * reach))
        costs = cv2.matchTemplate(around, self._pixels, cv2.TM_SQDIFF, mask=self._weights)
        column, row = cv2.minMaxLoc(costs)[2]
        best = column + _vertex(costs[row], column), row + _vertex(costs[:, column], row)
        centre = best[0] + (box.w - 1) / 2, best[1] + (box.h - 1) / 2
        difference = cv2.absdiff(cv2.getRectSubPix(around, box[2:], centre), self._pixels)
        red, green, blue = cv2.split(difference)
        changed = (np.maximum(np.maximum(red, green), blue) > _CHANGE) & self._mask
        change = np.count_nonzero(changed) / self._area
        is_cut_short = max(abs(column - reach), abs(row - reach)) == reach
        return step * (np.array([x - box.x, y - box.y]) + best), max(change, _FOUND * is_cut_short)

    def _moved(self) -> Region | None:
        region = self.region
        x, y = (np.round(self._shift).astype(int) + region.box[:2]).tolist()
        moved = Region(region.box._replace(x=x, y=y), region.pixels, region.image_shape)
        inside = moved.box.grown(0, region.image_shape)
        if inside == moved.box:
            return moved
        if min(inside[2:]) <= 0:
            return None
        return Region.from_mask(moved.within(inside), inside[:2], region.image_shape)


def _vertex(costs: Array, at: int) -> float:
    """Of the parabola through a minimum and its neighbours."""
    if not 0 < at < len(costs) - 1:
        return 0.0
    before, least, after = costs[at - 1 : at + 2].tolist()
    return float((before - after) / (2 * (before + after - 2 * least) + 1e-6))
