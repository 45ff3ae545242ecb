"""How alike a mask is to an enrolled view, its synthetic views included."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from aga_ros.arrays import Array
from aga_ros.recognition.config import CONFIG
from aga_ros.recognition.embedding import embed
from aga_ros.recognition.synthesis import in_conditions, with_unseen_views


class Metric:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights
        self._strangers = self.seen(weights["metric.strangers"])

    def seen(self, features: Array) -> Array:
        """(..., D) from (..., F)."""
        return embed(self._weights, features)

    def enrolled(self, features: Array) -> Array:
        """(..., 1 + targets, D) from (..., F)."""
        return self.seen(with_unseen_views(self._weights, features))

    def in_conditions(self, features: Array) -> Array:
        """(..., conditions, D) from (..., F)."""
        return self.seen(in_conditions(self._weights, features, "conditions"))

    def packed(self, enrolled: Array) -> Array:
        """What `similarities` needs of (views, 1 + targets, D)."""
        return enrolled

    def similarities(self, seen: Array, enrolled: Array) -> Array:
        """(masks, views): a soft maximum of the cosines, in which likelier targets count more."""
        sharpness, priors = (
            self._weights[f"synthesizer.{name}"] for name in ("sharpness", "priors")
        )
        cosines = seen @ enrolled.reshape(-1, seen.shape[1]).T
        odds = np.exp(sharpness * cosines).reshape(len(seen), -1, len(priors))
        return np.log(odds @ priors) / sharpness

    def crowding(self, seen: Array) -> Array:
        """How alike the nearest of the reference strangers are. Plain objects have many."""
        cosines = np.partition(seen @ self._strangers.T, -CONFIG.neighbours, axis=-1)
        return cosines[..., -CONFIG.neighbours :].mean(axis=-1)
