"""From an object's pixels and mask to its features, and to the unit vector it is matched by."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes import semantic
from aga_ros.imaging import is_grey, unit, window
from aga_ros.network.graphs import CROP_SIDE
from aga_ros.network.runtime import Networks, Runner, crop_inputs, run_in_batches
from aga_ros.recognition.colours import colour_features
from aga_ros.records import Region

CONTEXT = 1.15  # the crop's side, in lengths of the object's longer side


def described(networks: Networks, rgb: Array, regions: Sequence[Region]) -> tuple[Array, Array]:
    """Features, which say what an object is and how it is seen, and attributes; in one batch."""
    tables, crops = networks.tables, [masked_crop(rgb, region) for region in regions]
    raw = raw_features(networks.describer, crops) if crops else tables["basis.mean"][None][:0]
    return reduced(tables, raw), semantic.probabilities(tables, raw, is_grey(rgb))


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


def raw_features(describer: Runner, crops: Sequence[tuple[Array, Array]]) -> Array:
    """For each crop, the masked network's responses and then its colours."""
    colours = np.array([colour_features(*crop) for crop in crops], np.float32)
    return np.hstack([responses(describer, crops), colours])


def responses(describer: Runner, crops: Sequence[tuple[Array, Array]]) -> Array:
    return run_in_batches(describer, crop_inputs(crops))["features"]


def reduced(tables: Mapping[str, Array], raw: Array) -> Array:
    return (raw - tables["basis.mean"]) / tables["basis.spread"] @ tables["basis.directions"]


def embed(tables: Mapping[str, Array], features: Array) -> Array:
    """The learned metric: the dot product of two results says how alike the objects are."""
    hidden = np.maximum(layer(tables, "metric.hidden", features), 0)
    straight = np.tensordot(features, tables["metric.linear"], 1)
    return unit(straight + layer(tables, "metric.output", hidden))


def layer(tables: Mapping[str, Array], name: str, x: Array) -> Array:
    """A torch Linear."""
    return np.tensordot(x, tables[f"{name}.weight"], (-1, 1)) + tables[f"{name}.bias"]
