"""Chooses the few proposals of a stream's search that may be something new."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.config import CONFIG as SEARCH
from aga_ros.attention.proposals import Proposals
from aga_ros.attention.search import shortlist
from aga_ros.imaging import box_areas, box_ious
from aga_ros.networks.tasks import CELL, FRAME_SIDE
from aga_ros.records import Box, Region
from aga_ros.tracking.track import Track

_MOST_DOUBTFUL = 4  # proposals in a sparing search. The next search takes the next ones.
_SURE_SCORE = 0.6  # below this, a proposal seldom gives a mask that is reported
_MIN_BACKING = 0.3  # a proposal's score times its IoU with a track's box
_MOST_REMEMBERED = 64
_SAME_DESCRIPTOR = 0.85  # a cosine


def cut_by(window: Box, proposals: Proposals, shape: tuple[int, ...]) -> Array:
    """Returns which proposals end at an edge of the window that is not the picture's own edge."""
    is_inner = window.corners != [0, 0, shape[1], shape[0]]
    margin = CELL * max(shape[:2]) / FRAME_SIDE
    return np.any((np.abs(proposals.corners - window.corners) < margin) & is_inner, axis=1)


def worth_a_mask(
    proposals: Proposals,
    tracked: Sequence[Region],
    expected: Sequence[Array],
    tried: Proposals | None,
) -> Proposals:
    """Returns those that no `tracked` mask explains, and that were not `tried` before.

    `expected` are the corners of the boxes in which lost objects may be.
    """
    proposals = shortlist(proposals, expected)
    corners, is_clear = proposals.corners, proposals.scores > SEARCH.clear_score
    is_new = np.ones(len(corners), bool)
    for region in tracked:
        box = region.box.corners[None]
        overlaps = box_ious(corners, box)[:, 0]
        # A heat map also answers an object's parts, whose boxes lie within that of its mask.
        is_part = ~is_clear & (overlaps * box_areas(box) > 0.7 * box_areas(corners))
        is_part[is_part] = [region.holds(point) for point in proposals.points[is_part]]
        is_new &= (overlaps < SEARCH.same_prompt) & ~is_part
    if tried:
        is_alike = proposals.descriptors @ tried.descriptors.T > _SAME_DESCRIPTOR
        is_no_better = proposals.merits[:, None] < tried.merits + 0.1
        is_same = (box_ious(corners, tried.corners) > SEARCH.same_object) & is_alike & is_no_better
        is_expected = box_ious(corners, np.reshape(expected, (-1, 4))).max(axis=1, initial=0) > 0.4
        is_new &= ~is_same.any(axis=1) | is_expected
    return proposals.take(is_new)


def likeliest(proposals: Proposals) -> Proposals:
    """Returns the sure proposals, and the first few of the others."""
    is_sure = (proposals.scores > _SURE_SCORE) | (proposals.heats > SEARCH.sure_peak)
    return proposals.take(is_sure | (np.cumsum(~is_sure) <= _MOST_DOUBTFUL))


def unbacked(tracks: Sequence[Track], proposals: Proposals, window: Box) -> list[Track]:
    """Returns the unknown tracks in a searched window that no longer look like objects.

    A piece of the background stays aligned for ever, so only a search can end its track.
    """
    return [
        track
        for track in tracks
        if track.region and not track.may_be_named
        if np.all((track.region.box.corners - window.corners) * [1, 1, -1, -1] >= 0)
        if proposals.backing(track.region.box.corners[None])[0] < _MIN_BACKING
    ]


def remembered(earlier: Proposals | None, tried: Proposals, kept: Sequence[Region]) -> Proposals:
    """Returns the newest proposals that were tried, and did not become one of the `kept` masks."""
    boxes = np.reshape([region.box.corners for region in kept], (-1, 4))
    in_vain = tried.take(box_ious(tried.corners, boxes).max(axis=1, initial=0) < SEARCH.same_prompt)
    both = Proposals.joined([in_vain, *filter(None, [earlier])])
    return both.take(np.arange(min(len(both.scores), _MOST_REMEMBERED)))
