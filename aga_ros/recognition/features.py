"""From an object's pixels and mask to the unit vector that it is matched by."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import network_input, unit, window
from aga_ros.network.graphs import CROP_SIDE
from aga_ros.network.runtime import Networks, Runner, run_in_batches
from aga_ros.records import Region

CONTEXT = 1.15  # the crop's side, in lengths of the object's longer side
_HUE_BINS, _SATURATION_BINS, _VALUE_BINS = 18, 4, 4
COLOUR_BINS = _HUE_BINS * _SATURATION_BINS * _VALUE_BINS


def describe(networks: Networks, rgb: Array, regions: Sequence[Region]) -> Array:
    """(regions, D), in one batch."""
    if not regions:
        return np.empty((0, networks.tables["metric.output"].shape[1]), np.float32)
    crops = [masked_crop(rgb, region) for region in regions]
    return embed(networks.tables, raw_features(networks.describer, crops))


def masked_crop(rgb: Array, region: Region) -> tuple[Array, Array]:
    """A square crop around the object, and its mask from 0 to 255."""
    corners = region.box.corners
    centre, half = (corners[:2] + corners[2:]) / 2, CONTEXT * max(region.box[2:]) / 2
    square = np.concatenate([centre - half, centre + half])
    mask = window(region.pixels.astype(np.uint8) * 255, square - np.tile(corners[:2], 2), CROP_SIDE)
    return window(rgb, square, CROP_SIDE, outside=120), mask


def raw_features(describer: Runner, crops: Sequence[tuple[Array, Array]]) -> Array:
    """For each crop, the masked network's responses and a colour histogram."""
    images, masks = (np.stack(column) for column in zip(*crops))
    inputs = {"image": network_input(images), "mask": network_input(masks[..., None]) / 255}
    responses = run_in_batches(describer, inputs)["features"]
    return np.hstack([responses, [_colours(*crop) for crop in crops]]).astype(np.float32)


def embed(tables: Mapping[str, Array], raw: Array) -> Array:
    """The learned metric: the dot product of two results says how alike the objects are."""
    standard = (raw - tables["metric.mean"]) / tables["metric.spread"]
    hidden = np.maximum(standard @ tables["metric.hidden"] + tables["metric.bias"], 0)
    return unit(standard @ tables["metric.projection"] + hidden @ tables["metric.output"])


def _colours(rgb: Array, mask: Array) -> Array:
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
    bins = [_HUE_BINS, _SATURATION_BINS, _VALUE_BINS]
    counts = cv2.calcHist(
        [hsv], [0, 1, 2], (mask > 200).astype(np.uint8), bins, [0, 180, 0, 256, 0, 256]
    )
    counts = 2 * counts + np.roll(counts, 1, axis=0) + np.roll(counts, -1, axis=0)
    return np.sqrt(counts.ravel() / max(counts.sum(), 1))
