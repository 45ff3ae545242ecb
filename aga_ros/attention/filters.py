"""A taught view as a linear filter on dense features, whose response is its heat map."""

from __future__ import annotations

import numpy as np

from aga_ros.arrays import Array

# The dense features are trained for these.
RIDGE = 0.004
PRIOR_CELLS = 200  # of a background that no filter answers, for a view that shows little of one
_HARD, _TWIN = 0.25, 0.95  # cells between these responses count more in the next round
_HARD_WEIGHT, _OWN_FRAME = 4, 4
_FALSE_PEAKS = 99.8  # the percentile of the reference cells


def fit_filter(cells: Array, weights: Array, background: Array, reference: Array) -> Array:
    """Returns the (D,) filter that answers the object's cells, and not the others.

    `cells` are (N, D) with (N,) `weights`. `background` holds the rest of the view's frame, and
    `reference` the cells of many other things. A filter answers its own view with about 1, and
    less if it also answers those, so that the peaks of different filters can be compared.
    """
    weights = weights / weights.sum()
    mean = weights @ cells
    spread = (cells - mean).T * weights @ (cells - mean)
    clutter = background.T @ background / (len(background) + PRIOR_CELLS)
    clutter = (clutter + reference.T @ reference / len(reference)) / 2
    moments, others = (
        clutter + spread + RIDGE * np.eye(len(mean)),
        np.vstack([background, reference]),
    )
    shares = (
        np.repeat([_OWN_FRAME, 1], [len(background), len(reference)]) * _HARD_WEIGHT / len(others)
    )
    for is_last in (False, False, False, True):
        direction = np.linalg.solve(moments, mean)
        direction /= direction @ mean
        heat = others @ direction
        # What answers nearly as well as the view itself may be a second instance.
        hard = (heat > _HARD) & (heat < _TWIN)
        if not is_last:
            moments = moments + others[hard].T * (shares * (heat - _HARD))[hard] @ others[hard]
    return (direction / (0.5 + np.percentile(reference @ direction, _FALSE_PEAKS))).astype(
        np.float32
    )
