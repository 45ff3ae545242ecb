"""Checks a rectified pair by its pictures: matched points share a row, in the right order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import resized, scaled_size
from aga_ros.problems import Effect, Problem


@dataclass(frozen=True)
class AlignmentConfig:
    width: int = 640  # pixels, at which a pair is compared
    min_matches: int = 20
    max_row_error: float = 1.5  # pixels at that width
    swapped_share: float = 0.7  # of the matches, past infinity
    check_every: int = 60  # frames
    check_faulty_every: int = 8
    sudden_change: float = 0.2  # of the matched share of the frame, which starts a check
    near_margin: float = 0.8  # times the nearest depth, from which the next frame is matched


CONFIG = AlignmentConfig()


class Alignment(NamedTuple):
    """`row_error` is a median, in pixels. `behind` is the share of points past infinity."""

    row_error: float
    behind: float
    width: int

    @property
    def problem(self) -> Problem | None:
        if self.behind > CONFIG.swapped_share:
            cause = "the left and right images are swapped"
            return Problem(Effect.NO_DEPTH, cause, "exchange the two topics")
        if self.row_error > CONFIG.max_row_error * max(self.width / CONFIG.width, 1):
            cause = f"the rows of the two images are {self.row_error:.1f} px apart"
            return Problem(Effect.NO_DEPTH, cause, "calibrate again, or correct `rectified`")
        return None


def alignment_of(left: Array, right: Array, disparity_offset: float = 0) -> Alignment | None:
    """Of grey pictures. None if they have too little in common to tell."""
    scale = min(1, CONFIG.width / left.shape[1])
    pair = [resized(image, scaled_size(left.shape, scale)) for image in (left, right)]
    orb = cv2.ORB.create(
        300, nlevels=1, edgeThreshold=16, scoreType=cv2.ORB_FAST_SCORE, fastThreshold=12
    )
    (ours, our_codes), (theirs, their_codes) = (
        orb.detectAndCompute(image, np.full_like(image, 255)) for image in pair
    )
    if min(len(ours), len(theirs)) < CONFIG.min_matches:
        return None
    matches = [
        (ours[best.queryIdx].pt, theirs[best.trainIdx].pt)
        for best, second in cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(our_codes, their_codes, k=2)
        if best.distance < min(0.7 * second.distance, 50)
    ]
    if len(matches) < CONFIG.min_matches:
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


class StereoMonitor:
    """Checks a stream now and then, and at once when its rows or its matches suddenly change.

    Most frames need not be matched nearer than `nearest`, which is a little before the last one's.
    """

    def __init__(self) -> None:
        self.problem: Problem | None = None
        self.nearest = 0.0
        self._wait, self._matched, self._shift = 0, 0.0, 0

    def expect(self, depths: Iterable[float | None], in_full: bool) -> None:
        """The next frame must reach these objects, or else be matched `in_full`."""
        self.nearest = (
            0
            if in_full
            else min([self.nearest, *(CONFIG.near_margin * depth for depth in depths if depth)])
        )

    def check(
        self, pair: tuple[Array, Array], disparity_offset: float, coarse: Array
    ) -> Problem | None:
        sample = coarse[::3, ::3]
        known = sample[np.isfinite(sample)]
        matched, self._wait = known.size / sample.size, self._wait - 1
        is_changed = abs(matched - self._matched) > CONFIG.sudden_change * self._matched
        if known.size < 100 or (is_changed and self.nearest):
            self.nearest = 0.0
        else:
            self.nearest = CONFIG.near_margin * float(
                np.partition(known, known.size // 50)[known.size // 50]
            )
        shift = _row_shift(*pair)
        if self._wait <= 0 or is_changed or abs(shift - self._shift) > 1:
            alignment = alignment_of(*pair, disparity_offset)
            self.problem = alignment.problem if alignment else self.problem
            self._wait = CONFIG.check_faulty_every if self.problem else CONFIG.check_every
            self._matched, self._shift = matched, shift
        return self.problem


def _row_shift(left: Array, right: Array) -> int:
    """Between the pictures' mean rows. Parallax blurs it, so it only says when to look closer."""
    ours, theirs = (
        np.diff(cv2.reduce(image, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32F)[:, 0])
        for image in (left, right)
    )
    reach = len(ours) // 30 + 1
    return int(np.correlate(ours, theirs[reach:-reach]).argmax())
