"""Boosts several binary metrics together with the grouping of categories that share each."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.special import expit, softmax

from aga_ros.arrays import Array, rows_by_object
from aga_ros.imaging import unit
from aga_ros.recognition import musl
from aga_ros.recognition.similarity import Metric

if TYPE_CHECKING:  # evaluation boosts too, without torch
    from aga_ros.training.data.examples import Examples
    from aga_ros.training.fitting import Weights

METRICS, BITS = 4, 256
_STUMPS = 1536
_SHARPNESS = 60  # of the softened maximum over the metrics, for a mean log-likelihood


class Pairs(NamedTuple):
    """(categories, pairs) rows. The first is always the category's; half are `is_same`."""

    first: Array
    second: Array
    is_same: Array

    @classmethod
    def among(cls, names: Array, count: int, rng: np.random.Generator) -> Pairs:
        firsts, seconds, half = [], [], count // 2
        for rows in rows_by_object(names):
            places = rng.integers(len(rows), size=count)
            partners = (places[:half] + rng.integers(1, max(len(rows), 2), half)) % len(rows)
            others = rng.choice(np.flatnonzero(names != names[rows[0]]), count - half)
            firsts.append(rows[places])
            seconds.append(np.concatenate([rows[partners], others]))
        return cls(np.array(firsts), np.array(seconds), np.arange(count) < half)

    def grouping(self, weights: Weights, vectors: Array) -> Array:
        """Each category's best metric."""
        codes = musl.codes_of(weights, vectors)
        apart = musl.distances(codes[self.first], codes[self.second])
        return musl.best_metric(weights, apart[:, self.is_same], apart[:, ~self.is_same])


def boost(
    vectors: Array, pairs: Pairs, metrics: int, bits: int, groups: Array | None = None
) -> Weights:
    """Each round gives every metric one more bit. `groups` fixes the metric of each category."""
    rng, slope = np.random.default_rng(0), 2.5 / bits**0.5
    features = rng.integers(vectors.shape[1], size=_STUMPS)
    levels = rng.integers(len(vectors) // 7, len(vectors) * 6 // 7, _STUMPS)
    thresholds = np.sort(vectors, axis=0)[levels, features].astype(np.float16)
    sides = vectors[:, features] > thresholds
    differs = (sides[pairs.first] != sides[pairs.second]).astype(np.float32)
    start = _first_groups(differs, pairs.is_same, metrics) if groups is None else groups
    shares, same = np.eye(metrics)[start], pairs.is_same[:, None]
    apart, offsets = np.zeros((*differs.shape[:2], metrics), np.float32), np.zeros(metrics)
    chosen = np.empty((0, metrics), int)
    for _ in range(bits):
        errors = shares[:, None] * (expit(slope * (offsets - apart)) - same)
        errors -= shares[:, None] * errors.sum(axis=(0, 1)) / (len(same) * shares.sum(0) + 1e-9)
        gains = np.tensordot(differs, errors.astype(np.float32), ((0, 1), (0, 1)))
        gains[chosen, np.arange(metrics)] = -np.inf
        chosen = np.vstack([chosen, gains.argmax(axis=0)])
        apart += differs[..., chosen[-1]]
        offsets = np.average(apart.mean(axis=1), axis=0, weights=shares + 1e-6)
        if groups is None:
            losses = np.logaddexp(0, np.where(same, -1, 1) * slope * (offsets - apart))
            shares = softmax(-_SHARPNESS * losses.mean(axis=1), axis=1)
    return {
        "musl.features": features[chosen.T],
        "musl.thresholds": thresholds[chosen.T],
        "musl.offsets": offsets,
        "musl.slope": np.array([slope]),
    }


def _first_groups(differs: Array, is_same: Array, metrics: int) -> Array:
    """Groups the categories that the same weak learners serve.

    A bit is never taken back, so metrics that start from random groups stay mixtures of them.
    """
    if metrics == 1:
        return np.zeros(len(differs), int)
    gains = differs[:, ~is_same].mean(axis=1) - differs[:, is_same].mean(axis=1)
    tree = linkage(unit(gains - gains.mean(axis=0)), "ward")
    return cut_tree(tree, min(metrics, len(gains))).ravel()


def train(held_out: Examples, metric: Metric) -> Weights:
    """On objects that the embedding has not seen, as a user's will be."""
    rng, crops = np.random.default_rng(0), held_out.take(held_out.names != "")
    seen = metric.seen(crops.values)
    weights = boost(seen, Pairs.among(crops.names, 32, rng), METRICS, BITS)

    # A distance stands for the default similarity that as many pairs exceed.
    enrolled = metric.enrolled(rng.choice(crops.values[crops.is_shown], 200))
    asked = rng.choice(seen, 600)
    default = metric.similarities(asked, enrolled)
    codes = musl.codes_of(weights, enrolled)
    nearest = np.array(
        [musl.distances(code, codes).min(axis=1) for code in musl.codes_of(weights, asked)]
    )
    rows = []
    for apart in np.sort(nearest.reshape(-1, METRICS), axis=0).T:
        steps, firsts = np.unique(apart, return_index=True)
        values = np.sort(default, axis=None)[::-1][firsts]
        rows.append(np.interp(np.arange(BITS + 1), [-1, *steps], [1, *values]))
    return {**weights, "musl.similarities": np.array(rows)}
