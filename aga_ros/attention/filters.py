"""A taught view as a linear filter on dense features, whose response is its heat map."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array

# The dense features are trained for these.
RIDGE = 0.004
PRIOR_CELLS = 200  # of a background that no filter answers, for a view that shows little of one
_HARD, _TWIN = 0.25, 0.95  # cells between these responses count more in the next round
_HARD_WEIGHT, _OWN_FRAME, _ROUNDS = 4, 4, 3
_FALSE_PEAKS = 99.8  # the percentile of the reference cells


class Moments(NamedTuple):
    """The mean and second moment of an object's cells, and the second moment of those around."""

    mean: Array
    own: Array
    clutter: Array

    @classmethod
    def of(cls, cells: Array, weights: Array, background: Array) -> Moments:
        weights = weights / weights.sum()
        clutter = background.T @ background / (len(background) + PRIOR_CELLS)
        return cls(weights @ cells, cells.T * weights @ cells, clutter)

    def mixed(self, other: Moments, share: float) -> Moments:
        return Moments(*(ours + share * (theirs - ours) for ours, theirs in zip(self, other)))

    def filter(self, reference: Array, hard: Array | float = 0) -> Array:
        """Returns the filter that answers the mean with 1, given the second moments to ignore."""
        spread = self.own - np.outer(self.mean, self.mean) + RIDGE * np.eye(len(self.mean))
        direction = np.linalg.solve(spread + (self.clutter + reference) / 2 + hard, self.mean)
        return (direction / (direction @ self.mean)).astype(np.float32)


def second_moment(cells: Array) -> Array:
    return cells.T @ cells / len(cells)


def fit_filter(cells: Array, weights: Array, background: Array, reference: Array) -> Array:
    """Returns the (D,) filter that answers the object's cells, and not the others.

    `cells` are (N, D) with (N,) `weights`. `background` holds the rest of the view's frame, and
    `reference` the cells of many other things. A filter answers its own view with about 1, and
    less if it also answers those, so that the peaks of different filters can be compared.
    """
    moments, usual = Moments.of(cells, weights, background), second_moment(reference)
    others, mined = np.vstack([background, reference]), np.zeros_like(usual)
    shares = np.repeat([_OWN_FRAME, 1], [len(background), len(reference)]) / len(others)
    for _ in range(_ROUNDS):
        heat = others @ moments.filter(usual, mined)
        # What answers nearly as well as the view itself may be a second instance.
        hard = (heat > _HARD) & (heat < _TWIN)
        mined += _HARD_WEIGHT * others[hard].T * (shares * (heat - _HARD))[hard] @ others[hard]
    direction = moments.filter(usual, mined)
    return direction / np.float32(0.5 + np.percentile(reference @ direction, _FALSE_PEAKS))
