"""From an object's pixels and mask to its features, and to the unit vector it is matched by."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes import semantic
from aga_ros.imaging import is_grey, unit, window
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import CROP_SIDE, Embedder, MaskedCrop
from aga_ros.recognition.colours import colour_features
from aga_ros.records import Region

CONTEXT = 1.15  # the crop's side, in lengths of the object's longer side


def described(networks: Networks, rgb: Array, regions: Sequence[Region]) -> tuple[Array, Array]:
    """Returns features, which say what an object is and how it is seen, and attributes."""
    return described_crops(networks, rgb, [masked_crop(rgb, region) for region in regions])


def described_crops(
    networks: Networks, rgb: Array, crops: Sequence[MaskedCrop]
) -> tuple[Array, Array]:
    """Returns the features and the attributes of objects that are already cut from a picture."""
    weights = networks.weights
    rows = networks.workers.map_batches(partial(raw_features, networks.embedder), crops)
    raw = np.array(rows, np.float32).reshape(len(crops), len(weights["basis.mean"]))
    return reduced(weights, raw), semantic.probabilities(weights, raw, is_grey(rgb))


def describe(networks: Networks, rgb: Array, regions: Sequence[Region]) -> Array:
    """(regions, F)."""
    return described(networks, rgb, regions)[0]


def crop_square(region: Region) -> Array:
    corners = region.box.corners
    centre, half = (corners[:2] + corners[2:]) / 2, CONTEXT * max(region.box[2:]) / 2
    return np.concatenate([centre - half, centre + half])


def masked_crop(rgb: Array, region: Region, side: int = CROP_SIDE) -> tuple[Array, Array]:
    """A square crop around the object, and its mask from 0 to 255."""
    corners, square = region.box.corners, crop_square(region)
    mask = window(region.pixels.astype(np.uint8) * 255, square - np.tile(corners[:2], 2), side)
    return window(rgb, square, side, outside=120), mask


def raw_features(embedder: Embedder, crops: Sequence[MaskedCrop]) -> Array:
    """For each crop, the masked network's responses and then its colours."""
    colours = np.array([colour_features(*crop) for crop in crops], np.float32)
    return np.hstack([embedder(crops), colours])


def reduced(weights: Mapping[str, Array], raw: Array) -> Array:
    return (raw - weights["basis.mean"]) / weights["basis.spread"] @ weights["basis.directions"]


def embed(weights: Mapping[str, Array], features: Array, name: str = "metric") -> Array:
    """The learned metric: the dot product of two results says how alike the objects are."""
    hidden = np.maximum(layer(weights, f"{name}.hidden", features), 0)
    straight = np.tensordot(features, weights[f"{name}.linear"], 1)
    return unit(straight + layer(weights, f"{name}.output", hidden))


def layer(weights: Mapping[str, Array], name: str, inputs: Array) -> Array:
    """Applies the torch Linear layer of this name."""
    return np.tensordot(inputs, weights[f"{name}.weight"], (-1, 1)) + weights[f"{name}.bias"]
