"""Matching by XOR and count, in one of several binary metrics (MuSL: Babenko et al. 2009)."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from aga_ros.arrays import Array
from aga_ros.recognition.similarity import Metric

_ONES = np.unpackbits(np.arange(2**16, dtype="u2").view("u1")).reshape(-1, 16).sum(1, dtype="u1")
_NEGATIVES = 64


def codes_of(weights: Mapping[str, Array], vectors: Array) -> Array:
    """(..., metrics, words) from (..., D). Each bit says on which side of a threshold one lies."""
    bits = vectors[..., weights["musl.features"]] > weights["musl.thresholds"]
    return np.ascontiguousarray(np.packbits(bits, axis=-1)).view(np.uint16)


def distances(first: Array, second: Array) -> Array:
    return _ONES[first ^ second].sum(axis=-1, dtype=np.int32)


def logits_of(weights: Mapping[str, Array], apart: Array) -> Array:
    """That a pair at these (..., metrics) distances shows one object."""
    return weights["musl.slope"] * (weights["musl.offsets"] - apart)


def best_metric(weights: Mapping[str, Array], same: Array, different: Array) -> Array:
    """The one that makes an object's (..., pairs, metrics) distances likeliest."""
    losses = (
        np.logaddexp(0, sign * logits_of(weights, apart)).mean(axis=-2)
        for sign, apart in ((-1, same), (1, different))
    )
    return np.argmin(sum(losses), axis=-1)


def metric_for(matcher: str, weights: Mapping[str, Array]) -> Metric:
    return BinaryMetrics(weights) if matcher == "musl" else Metric(weights)


class BinaryMetrics(Metric):
    """One view has no pairs to choose its metric by, so its synthetic views supply them."""

    def packed(self, enrolled: Array) -> Array:
        """(views, 1 + targets, 1 + words): the chosen metric, and the code in it."""
        codes, strangers = (
            codes_of(self._weights, vectors) for vectors in (enrolled, self._strangers)
        )
        view_codes = codes[:, :1]
        chosen = best_metric(
            self._weights,
            distances(view_codes, codes[:, 1:]),
            distances(view_codes, strangers[:_NEGATIVES]),
        )
        metrics = np.broadcast_to(chosen[:, None, None], (*codes.shape[:2], 1)).astype(np.uint16)
        return np.concatenate([metrics, codes[np.arange(len(codes)), :, chosen]], axis=2)

    def similarities(self, seen: Array, packed: Array) -> Array:
        """On the default metric's scale, so that one calibration serves both."""
        chosen, codes = packed[:, 0, 0], packed[..., 1:]
        nearest = [
            distances(code[chosen, None], codes).min(axis=1)
            for code in codes_of(self._weights, seen)
        ]
        return self._weights["musl.similarities"][chosen, np.array(nearest)]
