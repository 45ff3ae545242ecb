"""From a frame to masks that may be objects: the taught ones first, and the clear strangers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import scan, scan_part
from aga_ros.attention.config import CONFIG
from aga_ros.attention.mask_decoding import Prompt, decode_masks
from aga_ros.attention.proposals import Proposals, propose
from aga_ros.attention.teacher_features import teacher_features
from aga_ros.attention.top_down import top_down
from aga_ros.camera.picture import Picture
from aga_ros.imaging import box_ious
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import DENSE_FEATURES
from aga_ros.records import Box, Candidate, Region

NO_FILTERS = np.empty((0, DENSE_FEATURES), np.float32)


def search(networks: Networks, picture: Picture, filters: Array = NO_FILTERS) -> list[Candidate]:
    """Returns masks that may overlap, likeliest first. `filters` are those of the taught views."""
    return masks_of(networks, picture, visible_proposals(networks, picture, filters))


def masks_of(networks: Networks, picture: Picture, proposals: Proposals) -> list[Candidate]:
    prompts = prompts_of(shortlist(proposals))
    return distinct(list(filter(None, candidates_at(networks, picture, prompts))))


def visible_proposals(
    networks: Networks, picture: Picture, filters: Array, part: Box | None = None
) -> Proposals:
    """Returns the top-down proposals and then the others, less what is ignored.

    If a `part` of the picture is given, only large objects are looked for outside it.
    """
    network, small = networks.proposal_network, CONFIG.overview_side / max(picture.rgb.shape)
    overview = networks.workers.start(scan, network, picture, small)
    cells = scan_part(network, picture, part) if part else scan(network, picture)
    bottom_up = propose(cells, overview())
    if networks.teacher and len(filters):
        deep = teacher_features(networks.teacher, networks.weights, picture.rgb, cells)
        cells = cells._replace(features=np.hstack([cells.features, deep]) / 2)
    taught = top_down(cells, filters, bottom_up)
    is_new = box_ious(bottom_up.corners, taught.corners).max(axis=1, initial=0) < CONFIG.same_prompt
    proposals = Proposals.joined([taught, bottom_up.take(is_new)])
    return proposals.take(~picture.is_ignored(proposals.points))


def shortlist(proposals: Proposals, expected: Sequence[Array] = ()) -> Proposals:
    """Returns those that are worth a mask. `expected` are the boxes of a stream's tracks."""
    chosen: list[int] = []
    if len(expected) and len(proposals.scores):
        overlaps = box_ious(np.array(expected), proposals.corners)
        best = np.argmax(overlaps * proposals.merits, axis=1)
        chosen += best[overlaps[np.arange(len(best)), best] > 0.4].tolist()[: CONFIG.max_expected]
    chosen += np.flatnonzero(
        (proposals.heats > 0) | (proposals.scores > CONFIG.clear_score)
    ).tolist()
    return proposals.take(np.array(list(dict.fromkeys(chosen)), int))


def prompts_of(proposals: Proposals) -> list[Prompt]:
    columns = proposals.corners, proposals.points, proposals.filters, proposals.scores.tolist()
    return list(map(Prompt, *columns))


def candidates_at(
    networks: Networks, picture: Picture, prompts: Sequence[Prompt]
) -> list[Candidate | None]:
    """Returns a candidate for each prompt whose mask is good enough."""
    decode = partial(decode_masks, networks.mask_decoder, picture)
    return [
        Candidate(mask.region, mask.evidence.quality**0.35 * prompt.score**0.65, mask.evidence)
        if mask
        and mask.evidence.quality >= CONFIG.min_quality
        and mask.region.area >= CONFIG.min_area
        else None
        for mask, prompt in zip(networks.workers.map_batches(decode, prompts), prompts)
    ]


def distinct(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Of masks that are nearly the same, the best is kept, with the most objectness of them."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -_merit(candidate)):
        for row, other in enumerate(kept):
            if candidate.region.iou(other.region) >= CONFIG.duplicate:
                kept[row] = other._replace(objectness=max(other.objectness, candidate.objectness))
                break
        else:
            kept.append(candidate)
    return sorted(kept, key=lambda candidate: -candidate.objectness)


def _merit(candidate: Candidate) -> float:
    """The decoder is as sure of a bottle without its cap, so the larger mask has a lead."""
    quality = candidate.evidence.quality if candidate.evidence else 0
    return quality + CONFIG.area_merit * float(np.log(candidate.region.area))


def is_duplicate(region: Region, others: Sequence[Region]) -> bool:
    return any(region.iou(other) >= CONFIG.duplicate for other in others)


def are_rivals(first: Region, second: Region) -> bool:
    """Tells whether two masks share so much that usually only one of them is an object."""
    return first.overlap(second) >= CONFIG.overlap * min(first.area, second.area)


def without_overlaps(
    regions: Sequence[Region],
    merits: Sequence[float],
    may_overlap: Callable[[int, int], bool] = lambda *_: False,
) -> list[int]:
    """Returns the indices, best first, of the regions that share little with any better one."""
    kept: list[int] = []
    for row in sorted(range(len(regions)), key=lambda row: -merits[row]):
        rivals = (other for other in kept if are_rivals(regions[row], regions[other]))
        if all(may_overlap(row, other) for other in rivals):
            kept.append(row)
    return kept
