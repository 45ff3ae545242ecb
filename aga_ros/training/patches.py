"""Fits what verification needs for DINOv2's features: a synthesizer, a basis and references."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import unit
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import MaskedCrop
from aga_ros.recognition.embedding import embed
from aga_ros.recognition.patches import object_patches, reduced_shape
from aga_ros.training import conditions
from aga_ros.training.data.condition_pairs import Pair
from aga_ros.training.fitting import Weights
from aga_ros.training.metric import LearnedMetric

_DIRECTIONS, _COMMON_PATCHES, _REFERENCES = 64, 256, 400


def train(pairs: Iterable[Pair], networks: Networks) -> Weights:
    known, patches = described(pairs, networks)
    return fit(known, patches, dict(networks.weights))


def described(pairs: Iterable[Pair], networks: Networks) -> tuple[conditions.Described, Array]:
    """Returns the pairs' features, and some (N, D) patches of the taught crops."""
    rng, patches = np.random.default_rng(0), []

    def describe(crops: Sequence[MaskedCrop]) -> Array:
        taught, _, *copies = crops  # the query only serves to fit the guidance
        features, tokens = networks.shape_embedder([taught, *copies])
        patches.extend(tokens[0, rng.choice(object_patches(taught)[0], 3)])
        return reduced_shape(networks.weights, np.vstack([features[:1], features]))

    known = conditions.described(pairs, describe)
    return known, np.array(patches)


def fit(known: conditions.Described, patches: Array, weights: Weights) -> Weights:
    rng, mean = np.random.default_rng(0), patches.mean(axis=0)
    centred = patches - mean
    directions = np.linalg.eigh(centred.T @ centred)[1][:, -_DIRECTIONS:]
    common = unit(rng.choice(centred, _COMMON_PATCHES) @ directions)
    return {
        **conditions.fit_synthesizer(known, LearnedMetric.of(weights, "shape.metric"), "patches"),
        "patches.mean": mean,
        "patches.directions": directions,
        "patches.common": common.T,
        "patches.references": embed(weights, rng.choice(known.taught, _REFERENCES), "shape.metric"),
    }
