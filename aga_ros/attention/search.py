"""Chooses the few proposals that are worth a mask: the most object-like, and the most familiar."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.mask_decoding import Candidate, DecodedMask, decode_masks
from aga_ros.attention.proposals import CLEAR_SCORE, Proposals, propose
from aga_ros.camera.picture import Picture
from aga_ros.imaging import box_ious, sampled
from aga_ros.networks.runtime import Networks
from aga_ros.records import Region

# These limits and the clear objects in view, not the size of the gallery, set what a frame costs.
_MOST_EXPECTED = 16
_MOST_FAMILIAR = 20
_SCORE_WEIGHT, _PLACE_COST = 0.5, 0.08
_LEAST_LIKENESS, _LEAST_MERIT = 0.45, 0.65
_LEAST_QUALITY = 0.2
_WORTH_REGROWING = 0.4
_LEAST_AREA = 40
_DUPLICATE_IOU = 0.7


class Prompt(NamedTuple):
    """A box's corners, a point on its object, and the proposal network's score for it."""

    corners: Array
    point: Array
    score: float

    @classmethod
    def on(cls, region: Region, score: float) -> Prompt:
        small = sampled(region.pixels, (16, 16)).view(np.uint8)
        deepest = cv2.minMaxLoc(cv2.distanceTransform(np.pad(small, 1), cv2.DIST_L2, 3))[3]
        point = (np.array(deepest) - 0.5) / 16 * region.box[2:] + region.box[:2]
        return cls(region.box.corners, point, score)


def search(networks: Networks, picture: Picture, descriptors: Array) -> list[Candidate]:
    """Masks that may overlap, likeliest first. `descriptors` are those of the enrolled views."""
    prompts = prompts_of(shortlist(visible_proposals(networks, picture), descriptors))
    found = [candidate for candidate in candidates_at(networks, picture, prompts) if candidate]
    kept: list[Candidate] = []
    for candidate in sorted(found, key=lambda candidate: -candidate.objectness):
        if not is_duplicate(candidate.region, [other.region for other in kept]):
            kept.append(candidate)
    return kept


def prompts_of(proposals: Proposals) -> list[Prompt]:
    return list(map(Prompt, proposals.corners, proposals.points, proposals.scores.tolist()))


def candidates_at(
    networks: Networks, picture: Picture, prompts: Sequence[Prompt]
) -> list[Candidate | None]:
    """A good mask that runs into the edge of its crop is cut again, with room to grow."""
    points = [prompt.point for prompt in prompts]
    masks_found = decode_masks(
        networks.mask_decoder, picture, [prompt.corners for prompt in prompts], points
    )
    roomier = {}
    for index, (found, (corners, _, score)) in enumerate(zip(masks_found, prompts)):
        if found and score > _WORTH_REGROWING:
            own, step = (
                found.region.box.corners,
                np.tile(corners[2:] - corners[:2], 2) * [-1, -1, 1, 1],
            )
            is_cramped = (own - corners) / np.where(step == 0, 1, step) > 0.15
            if is_cramped.any():
                roomier[index] = own + 0.15 * step * is_cramped
    again = decode_masks(
        networks.mask_decoder, picture, list(roomier.values()), [points[i] for i in roomier]
    )
    for index, found in zip(roomier, again):
        first = masks_found[index]
        if found and first and found.quality > first.quality - 0.05:
            masks_found[index] = found
    return [_candidate(found, prompt.score) for found, prompt in zip(masks_found, prompts)]


def is_duplicate(region: Region, others: Sequence[Region]) -> bool:
    return any(region.iou(other) >= _DUPLICATE_IOU for other in others)


def _candidate(found: DecodedMask | None, score: float) -> Candidate | None:
    if found and found.quality >= _LEAST_QUALITY and found.region.area >= _LEAST_AREA:
        return Candidate(found.region, found.quality**0.35 * score**0.65)
    return None


def without_overlaps(regions: Sequence[Region], merits: Sequence[float]) -> list[int]:
    """The indices, best first, of the regions that share little with any better one."""
    kept: list[int] = []
    for index in sorted(range(len(regions)), key=lambda index: -merits[index]):
        region = regions[index]
        if all(region.overlap(regions[i]) < 0.4 * min(region.area, regions[i].area) for i in kept):
            kept.append(index)
    return kept


def visible_proposals(networks: Networks, picture: Picture) -> Proposals:
    proposals = propose(networks.proposal_network, picture)
    if picture.ignore is None:
        return proposals
    columns, rows = (
        np.minimum(proposals.points, np.subtract(picture.ignore.shape[::-1], 1)).astype(int).T
    )
    return proposals.take(~picture.ignore[rows, columns])


def shortlist(
    proposals: Proposals, descriptors: Array, expected: Sequence[Array] = ()
) -> Proposals:
    """In a stream, `expected` are the boxes where tracked objects should be."""
    if not len(proposals.scores):
        return proposals
    chosen: list[int] = []
    if len(expected):
        overlaps = box_ious(np.array(expected), proposals.corners)
        best = np.argmax(overlaps * proposals.scores, axis=1)
        chosen += best[overlaps[np.arange(len(best)), best] > 0.4].tolist()[:_MOST_EXPECTED]
    if len(descriptors):
        chosen += _familiar(proposals, descriptors)
    chosen += np.flatnonzero(proposals.scores > CLEAR_SCORE).tolist()
    return proposals.take(np.array(list(dict.fromkeys(chosen)), int))


def _familiar(proposals: Proposals, descriptors: Array) -> list[int]:
    """Best first. One view with many look-alikes in the frame must not crowd out the others."""
    likeness = proposals.descriptors @ descriptors.T
    merits = np.where(
        likeness > _LEAST_LIKENESS, likeness + _SCORE_WEIGHT * proposals.scores[:, None], -np.inf
    )
    merits = merits[:, np.argsort(-merits.max(axis=0))[:_MOST_FAMILIAR]]
    places = np.argsort(np.argsort(-merits, axis=0), axis=0)
    best = (merits - _PLACE_COST * places).max(axis=1)
    return [
        index for index in np.argsort(-best)[:_MOST_FAMILIAR].tolist() if best[index] > _LEAST_MERIT
    ]
