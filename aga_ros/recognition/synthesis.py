"""Attribute-guided augmentation: an object's features at other poses and ranges."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product

import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import unit

# Rows of (azimuth, elevation, roll) in radians and the log of the ratio of ranges.
TARGETS = np.array(
    [
        (*np.radians([azimuth, elevation, 0]), np.log(farther))
        for azimuth, elevation, farther in product((0, 90, 180), (-25, 25), (0.6, 2.0))
    ]
)


def encode_changes(changes: Array) -> Array:
    """(N, 6) from rows like those of TARGETS. No change is all zeros."""
    azimuth, elevation, roll, farther = changes.T
    parts = (
        np.sin(azimuth),
        np.cos(azimuth) - 1,
        2 * elevation,
        np.sin(roll),
        np.cos(roll) - 1,
        farther,
    )
    return np.stack(parts, axis=1).astype(np.float32)


def synthesize(tables: Mapping[str, Array], features: Array, changes: Array = TARGETS) -> Array:
    """(changes, D) from one object's (D,) features."""

    def layer(name: str, x: Array) -> Array:
        return np.asarray(
            x @ tables[f"synthesizer.{name}.weight"].T + tables[f"synthesizer.{name}.bias"]
        )

    gate = np.tanh(layer("gate", np.maximum(layer("change", encode_changes(changes)), 0)))
    hidden = np.maximum(layer("encode", features), 0)
    return unit(features + layer("decode", hidden * gate))
