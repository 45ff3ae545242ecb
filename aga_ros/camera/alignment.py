"""Checks a rectified pair by its pictures: matched points share a row, in the right order."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import resized, scaled_size

_WIDTH = 640
_LEAST_MATCHES = 20
_MOST_ROW_ERROR = 1.5  # in pixels of a picture at most _WIDTH wide
_CHECK_EVERY, _CHECK_FAULTY_EVERY = 60, 8  # frames


class Alignment(NamedTuple):
    """`row_error` is a median, in pixels. `behind` is the share of points past infinity."""

    row_error: float
    behind: float
    width: int

    @property
    def problem(self) -> str:
        if self.behind > 0.7:
            return "the left and right images are swapped"
        if self.row_error > _MOST_ROW_ERROR * max(self.width / _WIDTH, 1):
            return (
                f"the rows of the two images are {self.row_error:.1f} px apart; "
                "calibrate again, or correct `rectified`"
            )
        return ""


def alignment_of(left: Array, right: Array, disparity_offset: float = 0) -> Alignment | None:
    """Of grey pictures. None if they have too little in common to tell."""
    scale = min(1, _WIDTH / left.shape[1])
    pair = [resized(image, scaled_size(left.shape, scale)) for image in (left, right)]
    orb = cv2.ORB.create(
        300, nlevels=1, edgeThreshold=16, scoreType=cv2.ORB_FAST_SCORE, fastThreshold=12
    )
    (ours, our_codes), (theirs, their_codes) = (
        orb.detectAndCompute(image, np.full_like(image, 255)) for image in pair
    )
    if min(len(ours), len(theirs)) < _LEAST_MATCHES:
        return None
    matches = [
        (ours[best.queryIdx].pt, theirs[best.trainIdx].pt)
        for best, second in cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(our_codes, their_codes, k=2)
        if best.distance < min(0.7 * second.distance, 50)
    ]
    if len(matches) < _LEAST_MATCHES:
        return None
    first, rough = np.array(matches, np.float32).transpose(1, 0, 2).copy()
    fine, _, _ = cv2.calcOpticalFlowPyrLK(
        pair[0],
        pair[1],
        first,
        rough.copy(),
        winSize=(9, 9),
        maxLevel=0,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    disparity, rows = (first - np.where(np.abs(fine - rough) < 1.5, fine, rough)).T / scale
    behind = np.mean(disparity + disparity_offset < -2 / scale)
    return Alignment(float(np.median(np.abs(rows))), float(behind), left.shape[1])


class StereoWatch:
    """Checks a stream now and then, and at once when its rows or its matches suddenly change.

    Most frames need not be matched nearer than `nearest`, which is a little before the last one's.
    """

    def __init__(self) -> None:
        self.problem, self.nearest = "", 0.0
        self._wait, self._matched, self._shift = 0, 0.0, 0

    def expect(self, depths: Iterable[float | None], in_full: bool) -> None:
        """The next frame must reach these objects, or else be matched `in_full`."""
        self.nearest = 0 if in_full else min([self.nearest, *(0.8 * one for one in depths if one)])

    def check(self, pair: tuple[Array, Array], disparity_offset: float, coarse: Array) -> str:
        sample = coarse[::3, ::3]
        known = sample[np.isfinite(sample)]
        matched, self._wait = known.size / sample.size, self._wait - 1
        is_changed = abs(matched - self._matched) > 0.2 * self._matched
        if known.size < 100 or (is_changed and self.nearest):
            self.nearest = 0.0
        else:
            self.nearest = 0.8 * float(np.partition(known, known.size // 50)[known.size // 50])
        shift = _row_shift(*pair)
        if self._wait <= 0 or is_changed or abs(shift - self._shift) > 1:
            alignment = alignment_of(*pair, disparity_offset)
            self.problem = alignment.problem if alignment else self.problem
            self._wait = _CHECK_FAULTY_EVERY if self.problem else _CHECK_EVERY
            self._matched, self._shift = matched, shift
        return self.problem


def _row_shift(left: Array, right: Array) -> int:
    """Between the pictures' mean rows. Parallax blurs it, so it only says when to look closer."""
    ours, theirs = (
        np.diff(cv2.reduce(x, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32F)[:, 0]) for x in (left, right)
    )
    reach = len(ours) // 30 + 1
    return int(np.correlate(ours, theirs[reach:-reach]).argmax())
