"""Describes masks in the form that matching needs."""

from __future__ import annotations

from collections.abc import Sequence

from aga_ros.arrays import Array
from aga_ros.networks.runtime import Networks
from aga_ros.recognition import conditions
from aga_ros.recognition.embedding import described_crops, embed, masked_crop
from aga_ros.records import Candidate, Sighting


def sightings_of(networks: Networks, rgb: Array, candidates: Sequence[Candidate]) -> list[Sighting]:
    """Returns each candidate with its features and its measured conditions, not yet matched."""
    crops = [masked_crop(rgb, candidate.region) for candidate in candidates]
    features, attributes = described_crops(networks, rgb, crops)
    embeddings, light = embed(networks.weights, features), conditions.light_of(rgb)
    return [
        Sighting(*candidate, row, embedding, words, {}, conditions.measured(crop, light))
        for candidate, crop, row, embedding, words in zip(
            candidates, crops, features, embeddings, attributes
        )
    ]
