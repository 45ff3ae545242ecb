"""What is computed from an enrolled view in order to find its object again."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import safetensors.numpy

from aga_ros.arrays import Array
from aga_ros.attention.finder import look_of
from aga_ros.attention.inputs import Picture
from aga_ros.attention.search import search
from aga_ros.network.runtime import Networks
from aga_ros.recognition.features import describe, embed, masked_crop, raw_features
from aga_ros.recognition.lengths import length_of
from aga_ros.recognition.synthesis import synthesize
from aga_ros.recognition.views import View

# Raise this when the code that makes templates changes, so that cached ones are recomputed.
RECIPE = 1
_RIVALS = 6
_TWIN_SIMILARITY = 0.72  # a neighbour this alike may be a second object of the same kind


class Template(NamedTuple):
    """`look` guides the search. `features` are the view's own, then those of unseen views.

    `length` holds one number, in metres or NaN. `rivals` are the features of the most similar
    other things in the enrolled frame, padded with zeros.
    """

    look: Array
    features: Array
    length: Array
    rivals: Array

    @classmethod
    def of(cls, networks: Networks, view: View) -> Template:
        region = view.region
        crops = turned_copies(*masked_crop(view.rgb, region))
        seen = embed(networks.tables, raw_features(networks.describer, crops))
        features = np.vstack([seen, synthesize(networks.tables, seen[0])])
        look = look_of(networks.finder, view.rgb, region)
        length = length_of(region, view.depth, view.intrinsics.fx if view.intrinsics else None)
        return cls(
            look.astype(np.float32),
            features.astype(np.float32),
            np.array([length]),
            _rivals(networks, view, look, features),
        )

    def to_bytes(self) -> bytes:
        return bytes(safetensors.numpy.save(self._asdict()))

    @classmethod
    def from_bytes(cls, data: bytes) -> Template:
        return cls(**safetensors.numpy.load(data))


def turned_copies(rgb: Array, mask: Array) -> list[tuple[Array, Array]]:
    """The crop itself, then its quarter turns, and its mirror image: most objects are symmetric."""
    turned = [(np.rot90(rgb, turns), np.rot90(mask, turns)) for turns in range(4)]
    copies = [*turned, (rgb[:, ::-1], mask[:, ::-1])]
    return [(np.ascontiguousarray(rgb), np.ascontiguousarray(mask)) for rgb, mask in copies]


def _rivals(networks: Networks, view: View, look: Array, features: Array) -> Array:
    own = view.region_in_frame
    others = [
        one.region
        for one in search(networks, Picture(view.frame), look[None])
        if one.region.overlap(own) < 0.1 * one.region.area and not one.region.touches(own)
    ]
    described = describe(networks, view.frame, others)
    similarity = (described @ features.T).max(axis=1)
    nearest = [row for row in np.argsort(-similarity) if similarity[row] < _TWIN_SIMILARITY][
        :_RIVALS
    ]
    return np.pad(described[nearest], ((0, _RIVALS - len(nearest)), (0, 0))).astype(np.float32)
