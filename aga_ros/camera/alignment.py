"""Checks a rectified pair by its pictures: matched points share a row, in the right order."""

from __future__ import annotations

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
    """Checks a stream's pairs now and then, and at once when they suddenly look different.

    A check takes several milliseconds. Other frames are only compared by their profiles, which are
    the sums of each row and of each column.
    """

    def __init__(self) -> None:
        self.problem: Problem | None = None
        self._wait, self._shift, self._columns = 0, 0, np.empty(0)

    def check(self, pair: tuple[Array, Array], disparity_offset: float) -> Problem | None:
        """Returns what is wrong with the stream's pairs, as of this one."""
        shift, last, self._wait = _row_shift(*pair), self._columns, self._wait - 1
        self._columns = now = np.array([_profile(image, 0) for image in pair])
        is_swapped = last.shape != now.shape or abs(now - last[::-1]).sum() < abs(now - last).sum()
        if self._wait <= 0 or is_swapped or abs(shift - self._shift) > 1:
            alignment = alignment_of(*pair, disparity_offset)
            self.problem = alignment.problem if alignment else self.problem
            self._wait = CONFIG.check_faulty_every if self.problem else CONFIG.check_every
            self._shift = shift
        return self.problem


def _profile(image: Array, axis: int) -> Array:
    """Returns the slope of the image's sums along an axis. Every fourth pixel is enough."""
    sparse = cv2.resize(image, None, None, *[(1, 0.25), (0.25, 1)][axis], cv2.INTER_NEAREST)
    return np.diff(cv2.reduce(sparse, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32F).ravel())


def _row_shift(left: Array, right: Array) -> int:
    """Between the pictures' mean rows. Parallax blurs it, so it only says when to look closer."""
    ours, theirs = _profile(left, 1), _profile(right, 1)
    reach = len(ours) // 30 + 1
    return int(np.correlate(ours, theirs[reach:-reach]).argmax())
