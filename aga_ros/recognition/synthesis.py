"""Attribute-guided augmentation: an object's features at other poses, ranges and lights."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from aga_ros.arrays import Array
from aga_ros.recognition.embedding import layer

# Angles in radians; the logs of range and of the light's gains; and 1 for a grey camera.
ATTRIBUTES = ("azimuth", "elevation", "roll", "range", "exposure", "warmth", "tint", "grey")


def change(**values: float) -> Array:
    """A row of ATTRIBUTES, with the angles given in degrees."""
    row = np.zeros(len(ATTRIBUTES))
    for name, value in values.items():
        row[ATTRIBUTES.index(name)] = value
    return np.concatenate([np.radians(row[:3]), row[3:]])


# An object is seldom seen again from the same side, so most targets turn it as well.
TARGETS = np.array(
    [
        *(change(azimuth=angle) for angle in (-90, 90, 180)),
        *(change(azimuth=45 * sign, elevation=25 * sign) for sign in (-1, 1)),
        *(change(azimuth=45, roll=angle) for angle in range(45, 360, 45)),
        *(change(azimuth=angle, range=1) for angle in (0, -120)),
        *(change(azimuth=-60, exposure=0.3 * sign) for sign in (-1, 1)),
        *(change(azimuth=60, warmth=0.15 * sign) for sign in (-1, 1)),
        change(azimuth=30, grey=1),
    ]
)


def encode_changes(changes: Array) -> Array:
    """Rows of ATTRIBUTES as the synthesizer reads them. No change is all zeros."""
    turns = np.concatenate([changes[..., [0, 2]] * times for times in (1, 2)], axis=-1)
    others = changes[..., [1, 3, 4, 5, 6, 7]] * [2, 1, 3, 6, 6, 2]
    return np.concatenate([np.sin(turns), np.cos(turns) - 1, others], axis=-1).astype(np.float32)


def synthesize(weights: Mapping[str, Array], features: Array, changes: Array) -> Array:
    """Returns (..., changes, F) features from (..., F), after each row of ATTRIBUTES."""
    return _changed(weights, "synthesizer", features, encode_changes(changes))


def in_conditions(weights: Mapping[str, Array], features: Array, name: str) -> Array:
    """Returns (..., conditions, F) features from (..., F), in each of `conditions.CONDITIONS`.

    `name` is that of the synthesizer, as each network's features have their own.
    """
    others = np.eye(weights[f"{name}.change.weight"].shape[1], dtype=np.float32)
    made = _changed(weights, name, features, others)
    return np.concatenate([features[..., None, :], made], axis=-2)


def _changed(weights: Mapping[str, Array], name: str, features: Array, encoded: Array) -> Array:
    """Each encoded change scales, shifts and mixes the features."""
    wish = np.maximum(layer(weights, f"{name}.change", encoded), 0)
    gain, shift, gate = (
        layer(weights, f"{name}.{part}", wish) for part in ("gain", "shift", "gate")
    )
    source = features[..., None, :]
    hidden = np.maximum(layer(weights, f"{name}.encode", source), 0) * np.tanh(gate)
    return source * (1 + gain) + shift + layer(weights, f"{name}.decode", hidden)


def with_unseen_views(weights: Mapping[str, Array], features: Array) -> Array:
    """(..., 1 + targets, F): each row itself, and then at the targets it was trained for."""
    made = synthesize(weights, features, weights["synthesizer.targets"])
    return np.concatenate([features[..., None, :], made], axis=-2)
