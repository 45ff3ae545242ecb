"""The three small networks that judge symmetries and poses from their measured cues."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from aga_ros.arrays import Array


class PoseNetworks:
    """Each is an ensemble of perceptrons with one hidden layer, written as one wide perceptron."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights = weights

    def __call__(self, name: str, cues: Array) -> Array:
        """Returns a row of outputs for each row of cues."""
        low, high, first, first_bias, second, second_bias = (
            self._weights[f"pose.{name}.{part}"]
            for part in ("low", "high", "first", "first_bias", "second", "second_bias")
        )
        # Beyond the range that it was fitted on, a cue could outweigh all the others.
        hidden = np.maximum(cues.clip(low, high) @ first + first_bias, 0)
        return np.asarray(hidden @ second + second_bias, float)
