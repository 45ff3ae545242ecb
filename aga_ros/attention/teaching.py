"""The one mask that a user means by a box, a click or no prompt. It may take a second."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.guesses import Guesses, Segmentation
from aga_ros.attention.mask_decoding import without_specks
from aga_ros.attention.whole_objects import whole_object_at
from aga_ros.camera.depth import values_under
from aga_ros.camera.picture import Picture
from aga_ros.imaging import sigmoid
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import EXCLUDED, INCLUDED
from aga_ros.records import Box, Region

_BOX_MARGIN = 0.08  # of its longer side, by which a mask may overhang a box
_SAME_OBJECT = 0.85  # the IoU of two masks that differ only in a detail


def in_box(networks: Networks, picture: Picture, box: Box) -> Region | None:
    """A mask that fills the box is preferred to an equally good one of a detail."""
    guesses = Guesses.in_box(networks, picture, box)
    window = box.grown(round(_BOX_MARGIN * max(box[2:])), picture.rgb.shape)
    confined = [
        Region.from_mask(region.within(window), window[:2], region.image_shape)
        for region in guesses.regions
    ]
    fits = [box.iou(region.box) if whole else 0 for region, whole in zip(guesses.regions, confined)]
    merits = _ratings(networks, guesses, "click") * np.power(fits, 0.7)
    return confined[int(merits.argmax())] if confined else None


def at_point(networks: Networks, picture: Picture, point: Array) -> Region | None:
    """The adapted segmenter knows best what the whole object is, and the guesses its outline."""
    guesses = Guesses.at_point(networks, picture, point)
    merits = _ratings(networks, guesses, "click")
    if not (whole := whole_object_at(networks, picture, point)):
        return _best(guesses, merits)
    best = _best(guesses, merits + np.array([whole.iou(region) for region in guesses.regions]))
    if best and best.iou(whole) > _SAME_OBJECT:
        # What only the guess takes in is most often a finger that lies across the object.
        return Region.from_mask(best.full() & whole.grown(1).full())
    return best


def main_object(networks: Networks, picture: Picture) -> Region | None:
    """Returns the object that a photo is of, or the one that is held up nearest to the camera."""
    guesses = Guesses.of_main_object(networks, picture)
    merits = _ratings(networks, guesses, "main")
    if picture.depth is not None and np.isfinite(picture.depth).any():
        depths = [_depth_of(picture.depth, region) for region in guesses.regions]
        merits = merits * _ratings(networks, guesses, "click") / np.power(depths, 3)
    return _best(guesses, merits)


def corrected(
    networks: Networks,
    picture: Picture,
    region: Region,
    included: Sequence[Array],
    excluded: Sequence[Array],
) -> Region | None:
    """Returns the mask with the part at each included point added, and at each excluded one cut."""
    segmentation, mask = Segmentation(networks, picture), region.full()
    for point in included:
        if not region.holds(point) and (part := at_point(networks, picture, point)):
            mask |= part.full()
    for point in excluded:
        rows, columns = np.nonzero(mask)
        if not mask[int(point[1]), int(point[0])]:
            continue
        pixels = np.column_stack([columns, rows]) + 0.5
        farther = np.linalg.norm(pixels - point, axis=1)
        rest = pixels[farther >= np.percentile(farther, 70)]
        kept = [rest[np.linalg.norm(rest - rest.mean(axis=0), axis=1).argmin()], *included]
        prompt = [[*point, INCLUDED], *([*other, EXCLUDED] for other in kept)]
        parts = [
            segment
            for segment in segmentation.segments([np.array(prompt), np.array(prompt[:1])])
            if segment.region.holds(point) and not any(map(segment.region.holds, kept))
        ]
        if not parts:
            return None
        mask &= ~max(parts, key=lambda segment: segment.quality).region.grown(2).full()
    return Region.from_mask(without_specks(mask.astype(np.float32) - 0.5) > 0 if excluded else mask)


def _ratings(networks: Networks, guesses: Guesses, purpose: str) -> Array:
    """Returns each guess's expected IoU with the object that was clicked, or with the main one."""
    weights = networks.weights
    hidden = np.tanh(guesses.cues @ weights["chooser.hidden"] + weights["chooser.bias"])
    return sigmoid(hidden @ weights[f"chooser.{purpose}"][1:] + weights[f"chooser.{purpose}"][0])


def _best(guesses: Guesses, merits: Array) -> Region | None:
    return guesses.regions[int(merits.argmax())] if guesses.regions else None


def _depth_of(depth: Array, region: Region) -> float:
    under = values_under(depth, region)
    return float(np.nanmedian(under if np.isfinite(under).any() else depth))
