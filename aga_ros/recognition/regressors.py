"""How an object is seen, read from its features: its pose, and how far away it looks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from aga_ros.arrays import Array
from aga_ros.networks.tasks import ANGLE_BINS
from aga_ros.recognition.embedding import layer

POSE_FEATURES = 128  # the last of the features, which are the regressors' hidden layer
# Angles are classified, since a symmetric object has two right answers and not their mean.
ANGLES = np.radians(np.arange(0, 360, 360 // ANGLE_BINS))
_ESTIMATES = np.radians(np.arange(-180, 180))


class Regressed(NamedTuple):
    """`range` is the log of how much smaller than a crop the object was. `roll` holds logits."""

    elevation: Array
    range: Array
    roll: Array


def wrapped(angles: Array) -> Array:
    return (angles + np.pi) % (2 * np.pi) - np.pi


_ERRORS = np.sqrt(wrapped(ANGLES[:, None] - _ESTIMATES) ** 2 + 0.01)


def regress(weights: Mapping[str, Array], features: Array) -> Regressed:
    outputs = layer(weights, "regressors.view", np.maximum(features[..., -POSE_FEATURES:], 0))
    return Regressed(outputs[..., 0], outputs[..., 1], outputs[..., 2:])


def safest_angle(logits: Array) -> tuple[Array, Array]:
    """The angle with the least expected error, and that error, from logits for ANGLES."""
    expected = softmax(logits, axis=-1) @ _ERRORS
    return _ESTIMATES[expected.argmin(axis=-1)], expected.min(axis=-1)
