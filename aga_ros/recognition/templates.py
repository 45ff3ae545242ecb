"""What is computed from an enrolled view in order to find its object again."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from aga_ros.arrays import Array
from aga_ros.attention.mask_decoding import NO_FILTER
from aga_ros.attention.search import search
from aga_ros.camera.depth import ImageDepth
from aga_ros.camera.picture import Picture
from aga_ros.gallery.views import View
from aga_ros.geometry.boxes import diameter_of, surface_points
from aga_ros.geometry.lengths import length_of
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.config import CONFIG
from aga_ros.recognition.correspondences import CloseUp
from aga_ros.recognition.embedding import describe, described, embed
from aga_ros.recognition.portraits import Portrait
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.view_filters import filter_of
from aga_ros.records import Box, Sighting

# Raise this when the code that makes templates changes, so that cached ones are recomputed.
RECIPE = 7


class Template(NamedTuple):
    """`filter` guides the search. `embeddings` are the view's own, then those of unseen views.

    `length` and `diameter` hold one number each, in metres or NaN, and `crowding` another. `rivals`
    are the embeddings of the most similar other things in the enrolled frame, padded with zeros.
    """

    filter: Array
    embeddings: Array
    crowding: Array
    length: Array
    diameter: Array
    rivals: Array
    attributes: Array
    portrait: Portrait | None = None

    @classmethod
    def of(cls, networks: Networks, metric: Metric, view: View) -> Template:
        region = view.region
        (features,), (attributes,) = described(networks, view.rgb, [region])
        bare = cls.from_features(metric, features)._replace(attributes=attributes)
        filter = filter_of(networks, view)
        rivals = _rivals(networks, view, filter, bare.embeddings)
        length, diameter = np.array(_sizes(view))[:, None]
        picture = Picture(view.rgb, view.depth, view.intrinsics.fx if view.intrinsics else 0)
        return bare._replace(
            filter=filter,
            length=length,
            diameter=diameter,
            rivals=rivals,
            portrait=Portrait.of(networks, picture, region),
        )

    @classmethod
    def from_features(cls, metric: Metric, features: Array) -> Template:
        """Enough to name a given mask, with nothing known of its size or surroundings."""
        embeddings = metric.enrolled(features)
        rivals = np.zeros((CONFIG.rivals, embeddings.shape[1]), np.float32)
        crowding = metric.crowding(embeddings[:1])
        unknown = np.array([np.nan])
        return cls(NO_FILTER, embeddings, crowding, unknown, unknown, rivals, np.empty(0))

    def to_bytes(self) -> bytes:
        *columns, portrait = self
        assert portrait
        *looks, close_up = portrait
        arrays = {str(n): array for n, array in enumerate([*columns, *looks, *close_up])}
        return bytes(safetensors.numpy.save(arrays))

    @classmethod
    def from_bytes(cls, data: bytes) -> Template:
        stored = safetensors.numpy.load(data)
        arrays = (stored[str(number)] for number in range(len(stored)))
        columns, looks = (list(islice(arrays, len(kind._fields) - 1)) for kind in (cls, Portrait))
        return cls._make([*columns, Portrait._make([*looks, CloseUp._make(arrays)])])


def most_similar(views: Sequence[Template], sighting: Sighting) -> Template:
    return max(views, key=lambda view: view.embeddings[0] @ sighting.embedding)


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


def _rivals(networks: Networks, view: View, filter: Array, embeddings: Array) -> Array:
    taught = view.region_in_frame
    others = [
        candidate.region
        for candidate in search(networks, Picture(view.frame), filter[None])
        if candidate.region.overlap(taught) < 0.1 * candidate.region.area
        and not candidate.region.touches(taught)
    ]
    described = embed(networks.weights, describe(networks, view.frame, others))
    similarity = described @ embeddings[0]
    unlike = [row for row in np.argsort(-similarity) if similarity[row] < CONFIG.twin_similarity]
    nearest = described[unlike[: CONFIG.rivals]]
    return np.pad(nearest, ((0, CONFIG.rivals - len(nearest)), (0, 0))).astype(np.float32)
