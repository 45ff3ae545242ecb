"""The costly description of an object, which only verification needs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.picture import Picture
from aga_ros.geometry.lengths import spread_of
from aga_ros.imaging import unit
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.correspondences import CloseUp
from aga_ros.recognition.embedding import embed, masked_crop
from aga_ros.records import Region

_CLASS_TOKEN = 384  # features


class Appearance(NamedTuple):
    """From DINOv2, `shape` is learned to tell objects apart, and `kind` is the class token.

    `spread` holds one number: that of the object's 3D points along their longest axis, or NaN.
    """

    shape: Array
    kind: Array
    spread: Array

    @classmethod
    def of(cls, networks: Networks, picture: Picture, region: Region) -> Appearance:
        weights = networks.weights
        (features,) = networks.shape_embedder([masked_crop(picture.rgb, region)])
        reduced = (features - weights["shape.mean"]) @ weights["shape.directions"]
        shape, kind = embed(weights, reduced, "shape.metric"), unit(features[:_CLASS_TOKEN])
        return cls(shape, kind, np.array([spread_of(picture, region)]))

    @classmethod
    def without_network(
        cls, weights: Mapping[str, Array], picture: Picture, region: Region
    ) -> Appearance:
        """Returns one that has the object's size, and otherwise resembles no taught view."""
        shape, kind = np.zeros_like(weights["shape.metric.output.bias"]), np.zeros(_CLASS_TOKEN)
        return cls(shape, kind, np.array([spread_of(picture, region)]))


class Portrait(NamedTuple):
    """A taught view's `Appearance`, and its packed close-up."""

    shape: Array
    kind: Array
    spread: Array
    close_up: CloseUp

    @classmethod
    def of(cls, networks: Networks, picture: Picture, region: Region) -> Portrait:
        return cls(
            *Appearance.of(networks, picture, region), CloseUp.of(picture.rgb, region).packed()
        )
