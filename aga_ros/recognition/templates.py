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
from aga_ros.recognition import conditions
from aga_ros.recognition.config import CONFIG
from aga_ros.recognition.correspondences import CloseUp
from aga_ros.recognition.embedding import describe, described, embed, masked_crop
from aga_ros.recognition.patches import PatchDescriptor
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.view_filters import filter_of
from aga_ros.records import Box, Region, Sighting

# Raise this when the code that makes templates changes, so that cached ones are recomputed.
RECIPE = 10
_ONE_PIXEL = Region(Box(0, 0, 1, 1), np.ones((1, 1), bool), (1, 1))


class Template(NamedTuple):
    """`embeddings` are the view's own, and then those synthesized for other poses and ranges.

    For each of `conditions.CONDITIONS`, `conditions` has a synthesized embedding, `expected` the
    attributes of a query in it, and `crowding` how alike reference objects are to it.

    `filter` guides the search. `length` and `diameter` hold one number each, in metres or NaN.
    `rivals` are the embeddings of the most similar other things in the enrolled frame, padded with
    zeros. `patches` and `close_up` are for verification.
    """

    embeddings: Array
    conditions: Array
    expected: Array
    crowding: Array
    attributes: Array
    filter: Array
    length: Array
    diameter: Array
    rivals: Array
    patches: PatchDescriptor
    close_up: CloseUp

    @classmethod
    def of(cls, networks: Networks, metric: Metric, view: View) -> Template:
        picture = Picture(view.rgb, view.depth, view.intrinsics.fx if view.intrinsics else 0)
        bare = cls.bare(networks, metric, picture, view.region, view.frame)
        filter = filter_of(networks, view)
        rivals = _rivals(networks, view, filter, bare.embeddings)
        length, diameter = np.array(_sizes(view))[:, None]
        return bare._replace(filter=filter, length=length, diameter=diameter, rivals=rivals)

    @classmethod
    def bare(
        cls, networks: Networks, metric: Metric, picture: Picture, region: Region, frame: Array
    ) -> Template:
        """Returns one that can name a given mask, with no filter, size or surroundings.

        `frame` is the whole picture, of which `picture` may be a crop.
        """
        (features,), (attributes,) = described(networks, picture.rgb, [region])
        embeddings, synthesized = metric.enrolled(features), metric.in_conditions(features)
        unknown = np.array([np.nan])
        return cls(
            embeddings,
            synthesized,
            conditions.expected(masked_crop(picture.rgb, region), frame),
            metric.crowding(synthesized),
            attributes,
            NO_FILTER,
            unknown,
            unknown,
            np.zeros((CONFIG.rivals, embeddings.shape[1]), np.float32),
            PatchDescriptor.of(networks, picture, region, is_taught=True),
            CloseUp.of_taught(picture.rgb, region),
        )

    def as_sighting(self) -> Sighting:
        """Returns the view as if it were seen, with its close-up's mask for a region."""
        region = Region.from_mask(self.close_up.unpacked_mask()) or _ONE_PIXEL
        embedding, no_features = self.embeddings[0], np.empty(0)
        return Sighting(
            region, 1.0, None, no_features, embedding, self.attributes, {}, self.expected[0]
        )

    def to_bytes(self) -> bytes:
        *columns, patches, close_up = self
        arrays = map(np.ascontiguousarray, [*columns, *patches, *close_up])
        return bytes(safetensors.numpy.save({str(n): array for n, array in enumerate(arrays)}))

    @classmethod
    def from_bytes(cls, data: bytes) -> Template:
        stored = safetensors.numpy.load(data)
        arrays = (stored[str(number)] for number in range(len(stored)))
        columns = list(islice(arrays, len(cls._fields) - 2))
        patches = PatchDescriptor._make(islice(arrays, len(PatchDescriptor._fields)))
        return cls._make([*columns, patches, CloseUp._make(arrays)])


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
