"""What is computed from an enrolled view in order to find its object again."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import safetensors.numpy

from aga_ros.arrays import Array
from aga_ros.attention.finder import look_of
from aga_ros.attention.inputs import Picture
from aga_ros.attention.search import search
from aga_ros.camera.depth import ImageDepth
from aga_ros.geometry.solids import diameter_of, surface_points
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.features import describe, described, embed
from aga_ros.recognition.lengths import length_of
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.views import View
from aga_ros.records import Box

# Raise this when the code that makes templates changes, so that cached ones are recomputed.
RECIPE = 4
_RIVALS = 6
_TWIN_SIMILARITY = 0.72  # a neighbour this alike may be a second object of the same kind


class Template(NamedTuple):
    """`look` guides the search. `embeddings` are the view's own, then those of unseen views.

    `length` and `diameter` hold one number each, in metres or NaN, and `crowding` another. `rivals`
    are the embeddings of the most similar other things in the enrolled frame, padded with zeros.
    """

    look: Array
    embeddings: Array
    crowding: Array
    length: Array
    diameter: Array
    rivals: Array
    attributes: Array

    @classmethod
    def of(cls, networks: Networks, metric: Metric, view: View) -> Template:
        region = view.region
        (features,), (attributes,) = described(networks, view.rgb, [region])
        bare = cls.from_features(metric, features)._replace(attributes=attributes)
        look = look_of(networks.proposal_network, view.rgb, region).astype(np.float32)
        rivals = _rivals(networks, view, look, bare.embeddings)
        length, diameter = np.array(_sizes(view))[:, None]
        return bare._replace(look=look, length=length, diameter=diameter, rivals=rivals)

    @classmethod
    def from_features(cls, metric: Metric, features: Array) -> Template:
        """Enough to name a given mask, with nothing known of its size or surroundings."""
        embeddings = metric.enrolled(features)
        rivals = np.zeros((_RIVALS, embeddings.shape[1]), np.float32)
        crowding = metric.crowding(embeddings[:1])
        unknown = np.array([np.nan])
        return cls(np.empty(0), embeddings, crowding, unknown, unknown, rivals, np.empty(0))

    def to_bytes(self) -> bytes:
        return bytes(safetensors.numpy.save(self._asdict()))

    @classmethod
    def from_bytes(cls, data: bytes) -> Template:
        return cls(**safetensors.numpy.load(data))


def _sizes(view: View) -> tuple[float, float]:
    """Returns the apparent length and the diameter, which is NaN if the edge cuts it."""
    if view.depth is None or view.intrinsics is None:
        return np.nan, np.nan
    region, depth = view.region, ImageDepth(view.depth, 0, np.inf)
    whole = depth.around(region, Box(0, 0, *view.depth.shape[::-1]))
    length, surface = length_of(region, whole, view.intrinsics.fx), depth.measure(region)
    if surface is None or region.reaches_edge:
        return length, np.nan
    return length, diameter_of(surface_points(surface, region.box, view.intrinsics))


def _rivals(networks: Networks, view: View, look: Array, embeddings: Array) -> Array:
    own = view.region_in_frame
    others = [
        one.region
        for one in search(networks, Picture(view.frame), look[None])
        if one.region.overlap(own) < 0.1 * one.region.area and not one.region.touches(own)
    ]
    described = embed(networks.weights, describe(networks, view.frame, others))
    similarity = described @ embeddings[0]
    unlike = [row for row in np.argsort(-similarity) if similarity[row] < _TWIN_SIMILARITY]
    nearest = described[unlike[:_RIVALS]]
    return np.pad(nearest, ((0, _RIVALS - len(nearest)), (0, 0))).astype(np.float32)
