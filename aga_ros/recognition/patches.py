"""DINOv2's features of a mask, and how their patches match those of an object's taught views."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.picture import Picture
from aga_ros.geometry.lengths import spread_of
from aga_ros.imaging import resized, unit
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import DINO_PATCH, SHAPE_SIDE, MaskedCrop
from aga_ros.recognition.colours import log_colours
from aga_ros.recognition.config import CONFIG as MATCHING
from aga_ros.recognition.config import VERIFICATION as CONFIG
from aga_ros.recognition.embedding import embed, masked_crop
from aga_ros.recognition.synthesis import in_conditions
from aga_ros.records import Region

CLASS_TOKEN = 384  # features, which is also the width of a patch
_GRID = SHAPE_SIDE // DINO_PATCH
_LEAST_COVER = 0.3  # of the best covered patch, for a patch to belong to the object
_WORST_SHARPNESS = 10.0


class PatchDescriptor(NamedTuple):
    """`shapes` are embeddings that tell objects apart: the mask's own, and for a taught view also
    those of the other conditions. `category` is DINOv2's class token.

    The patches on the object have `patches` (N, D), `shares` of its area, `places` in the
    crop and `colours`. `crowding` says how alike reference objects are. `spread` is that of the
    object's 3D points along their longest axis, or NaN. Both hold one number.
    """

    shapes: Array
    category: Array
    patches: Array
    shares: Array
    places: Array
    colours: Array
    crowding: Array
    spread: Array

    @classmethod
    def of(
        cls, networks: Networks, picture: Picture, region: Region, is_taught: bool = False
    ) -> PatchDescriptor:
        weights, crop = networks.weights, masked_crop(picture.rgb, region)
        (features,), (patches,) = networks.shape_embedder([crop])
        shape = reduced_shape(weights, features)
        views = in_conditions(weights, shape, "patches") if is_taught else shape[None]
        shapes = embed(weights, views, "shape.metric")
        rows, cover, colours = object_patches(crop)
        reduced = unit((patches[rows] - weights["patches.mean"]) @ weights["patches.directions"])
        nearest = np.sort(weights["patches.references"] @ shapes[0])[-MATCHING.neighbours :]
        return cls(
            shapes,
            unit(features[:CLASS_TOKEN]),
            reduced.astype(np.float16 if is_taught else np.float32),
            cover / cover.sum(),
            np.column_stack(np.divmod(rows, _GRID)).astype(np.float32),
            colours,
            nearest.mean(keepdims=True),
            np.array([spread_of(picture, region)]),
        )


def reduced_shape(weights: Mapping[str, Array], features: Array) -> Array:
    return (features - weights["shape.mean"]) @ weights["shape.directions"]


def object_patches(crop: MaskedCrop) -> tuple[Array, Array, Array]:
    """Returns the rows of the patches on the object, how far it covers each, and its colours."""
    rgb, mask = (image[1 : 1 + SHAPE_SIDE, 1 : 1 + SHAPE_SIDE] for image in crop)
    is_object = (mask >= min(128, mask.max())).view(np.uint8)
    masked = cv2.merge([cv2.copyTo(rgb, is_object), is_object * np.uint8(255)])
    means = resized(masked.astype(np.float32), (_GRID, _GRID)).reshape(-1, 4)
    rows = np.flatnonzero(means[:, 3] >= _LEAST_COVER * means[:, 3].max())
    cover = means[rows, 3] / 255
    return rows, cover, log_colours(means[rows, :3] / cover[:, None])


def patch_cues(
    weights: Mapping[str, Array],
    seen: PatchDescriptor,
    views: Sequence[PatchDescriptor],
    fits: Array,
) -> tuple[dict[str, float], Array]:
    """Returns `score.PATCH_CUES`, and the shape of the most similar view in the mask's condition.

    `fits` are (views, conditions) probabilities. Patches are matched in both directions: a mask
    that takes in a neighbour has patches that nothing taught explains, and a mask of a part leaves
    taught patches unexplained.
    """
    shapes = np.einsum("vc,vcd->vd", fits, np.array([view.shapes for view in views]))
    nearest = int(np.argmax(shapes @ seen.shapes[0]))
    taught, table = max(
        ((view, seen.patches @ view.patches.astype(np.float32).T) for view in views),
        key=lambda pair: pair[1].max(axis=1) @ seen.shares + pair[1].max(axis=0) @ pair[0].shares,
    )
    forward, backward = table.max(axis=1), table.max(axis=0)
    to_taught, to_seen = table.argmax(axis=1), table.argmax(axis=0)
    (growth,) = np.log((seen.spread + CONFIG.noise) / (views[nearest].spread + CONFIG.noise))
    cues = {
        "has_patches": 1.0,
        "shape": shapes[nearest] @ seen.shapes[0],
        "plain_shape": max(view.shapes[0] @ seen.shapes[0] for view in views),
        "category": max(view.category @ seen.category for view in views),
        "query_shape_crowding": seen.crowding[0],
        "view_shape_crowding": views[nearest].crowding[0],
        "seen_matched": forward @ seen.shares,
        "taught_matched": backward @ taught.shares,
        "seen_worst": _soft_minimum(forward, seen.shares),
        "taught_worst": _soft_minimum(backward, taught.shares),
        "common": (seen.patches @ weights["patches.common"]).max(axis=1) @ seen.shares,
        "mutual": (to_seen[to_taught] == np.arange(len(to_taught))) @ seen.shares,
        "taught_reach": _reach(taught, to_taught, seen.shares),
        "seen_reach": _reach(seen, to_seen, taught.shares),
        "seen_colour": _colour_difference(seen, taught.colours[to_taught]),
        "taught_colour": _colour_difference(taught, seen.colours[to_seen]),
        "other_size": min(abs(growth), 1.0) if np.isfinite(growth) else np.nan,
    }
    return cues, unit(shapes[nearest])


def _soft_minimum(cosines: Array, shares: Array) -> float:
    return -float(np.log(np.exp(-_WORST_SHARPNESS * cosines) @ shares)) / _WORST_SHARPNESS


def _reach(whole: PatchDescriptor, matched: Array, shares: Array) -> float:
    """Returns how widely the matched patches are spread, as a share of the whole mask's spread."""

    def spread(places: Array, weights: Array) -> float:
        return float(np.sqrt(weights @ np.sum((places - weights @ places) ** 2, axis=1) + 0.1))

    return min(spread(whole.places[matched], shares) / spread(whole.places, whole.shares), 1.0)


def _colour_difference(ours: PatchDescriptor, theirs: Array) -> float:
    """Returns the mean difference of matched patches' colours, less a change of the light."""
    differences = ours.colours - theirs
    return float(ours.shares @ np.linalg.norm(differences - ours.shares @ differences, axis=1))
