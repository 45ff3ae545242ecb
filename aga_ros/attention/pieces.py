"""Joins two masks, and tells from depth when they are one object's ends behind an occluder."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.picture import Picture
from aga_ros.imaging import window
from aga_ros.records import Candidate, Evidence, Region, Sighting

_SIDE = 48
_LEAST_PIXELS = 10
_NEARER = 0.015  # metres


def union(first: Sighting, second: Sighting) -> Candidate:
    """All goes by area, or a clear small neighbour would flatter any mask that it joins."""
    share = second.region.area / (first.region.area + second.region.area)

    def mixed(ours: Any, theirs: Any) -> Any:
        return ours + share * (theirs - ours)

    evidence = (
        first.evidence
        and second.evidence
        and Evidence(*map(mixed, first.evidence, second.evidence))
    )
    return Candidate(
        first.region.union(second.region), mixed(first.objectness, second.objectness), evidence
    )


def _are_close(first: Region, second: Region) -> bool:
    """The gap between their boxes is under half of what they span together."""
    a, b = first.box.corners, second.box.corners
    gap = np.maximum(a[:2], b[:2]) - np.minimum(a[2:], b[2:])
    span = np.maximum(a[2:], b[2:]) - np.minimum(a[:2], b[:2])
    return bool(gap.max() < 0.5 * span.max())


def continue_behind(picture: Picture, first: Region, second: Region) -> bool:
    """They line up, at about one depth, on the two sides of something nearer."""
    if picture.depth is None or not _are_close(first, second):
        return False
    whole = first.union(second)
    depth = picture.depth_within(whole.box.corners, _SIDE)
    assert depth is not None
    a, b = (
        window(
            piece.within(whole.box).view(np.uint8),
            np.array([0, 0, *whole.box[2:]]),
            _SIDE,
            smooth=False,
        )
        > 0
        for piece in (first, second)
    )
    known = np.isfinite(depth)
    if min((a & known).sum(), (b & known).sum()) < _LEAST_PIXELS:
        return False
    bridge, covered = _hull(a | b) & ~_hull(a) & ~_hull(b), (a | b) & known
    if (bridge & known).sum() < _LEAST_PIXELS or bridge.sum() > 1.5 * (a | b).sum():
        return False
    terms = np.dstack([*np.indices(depth.shape), np.ones(depth.shape)])
    surface = terms @ np.linalg.lstsq(terms[covered], depth[covered], rcond=None)[0]
    hidden = np.mean((depth < surface - _NEARER)[bridge & known])
    metres = np.median(depth[covered]) / picture.focal * np.sqrt(whole.area)
    step = abs(np.median(depth[a & known]) - np.median(depth[b & known]))
    return bool(hidden > 0.85 and step < 0.8 * metres and _alignment(a, b) > 0.5)


def _alignment(a: Array, b: Array) -> float:
    """The share of their widths, across the line that joins them, that they have in common."""
    first, second = np.argwhere(a), np.argwhere(b)
    across = (first.mean(axis=0) - second.mean(axis=0))[::-1] * [1, -1]
    lows, highs = np.transpose(
        [np.percentile(pixels @ across, [2, 98]) for pixels in (first, second)]
    )
    return float((highs.min() - lows.max()) / (highs.max() - lows.min() + 1e-6))


def _hull(mask: Array) -> Array:
    outline = cv2.convexHull(cv2.findNonZero(mask.view(np.uint8)))
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), outline, (1,)) > 0
