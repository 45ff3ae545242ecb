"""The costly description of an object, which only verification needs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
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


class Portrait(NamedTuple):
    """From DINOv2, `shape` is learned to tell objects apart, and `kind` is the class token.

    `spread` holds one number: that of the object's 3D points along their longest axis, or NaN.
    """

    shape: Array
    kind: Array
    spread: Array
    close_up: CloseUp

    def packed(self) -> Portrait:
        return self._replace(close_up=self.close_up.packed())


def portraits(
    networks: Networks,
    picture: Picture,
    regions: Sequence[Region],
    close_ups: Iterable[CloseUp] = (),
) -> list[Portrait]:
    """`close_ups` are read last, so they may still be in the making while the network runs."""
    if not regions:
        return []
    crops = [masked_crop(picture.rgb, region) for region in regions]
    weights, features = networks.weights, networks.shape_embedder(crops)
    reduced = (features - weights["shape.mean"]) @ weights["shape.directions"]
    shapes, kinds = embed(weights, reduced, "shape.metric"), unit(features[:, :_CLASS_TOKEN])
    spreads = np.array([[spread_of(picture, region)] for region in regions])
    close_ups = close_ups or [CloseUp.of(picture.rgb, region) for region in regions]
    return list(map(Portrait, shapes, kinds, spreads, close_ups))
