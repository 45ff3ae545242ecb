"""Decodes a new mask for one track in a keyframe."""

from __future__ import annotations

from typing import NamedTuple

from aga_ros.attention.mask_decoding import DecodedMask, Prompt
from aga_ros.camera.picture import Picture
from aga_ros.networks.runtime import Networks
from aga_ros.records import Candidate
from aga_ros.tracking.association import aligned_under
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.following import decoded, follow, located
from aga_ros.tracking.track import Track

_UNCHANGED = 0.9  # the quality of an alignment whose mask still lies well on its object


class Renewal(NamedTuple):
    """Without a `candidate`, the track has lost its object. `mask` is set if it was decoded anew.

    `passes` counts the network calls, for the budget.
    """

    candidate: Candidate | None
    mask: DecodedMask | None
    passes: int


def renewal_of(networks: Networks, picture: Picture, track: Track) -> Renewal:
    appearance, region, quality = track.appearance, track.region, track.alignment.fit.quality
    is_unchanged = region is not None and quality >= _UNCHANGED and not track.was_followed
    mask, passes = None, 1
    if appearance and region is None:
        mask = follow(networks, picture, appearance, track.expected, is_near=True)
    elif appearance and region:
        prompt, measured = None, track.body.region
        # The old mask's box is a poor prompt if the object may reach beyond it.
        if measured.reaches_edge or region.area < 0.8 * appearance.area or not is_unchanged:
            prompt = located(networks, picture, appearance, track.expected, measured.cut_sides)
            passes = 2
        # Where alignment vouches for the object, its colours may have changed with the light.
        is_vouched = quality >= CONFIG.good_quality and not track.was_followed
        prompt = prompt or Prompt.on(region, appearance.filter)
        mask = decoded(networks, picture, appearance, prompt, CONFIG.min_heat / (1 + is_vouched))
        mask = mask if mask and aligned_under(mask.region, [track]) else None
        # While every surfel still matches, the whole object is there, so a smaller mask is a part.
        if mask and is_unchanged and mask.region.area < 0.8 * region.area:
            mask = None
    if mask is None:
        return Renewal(carried(track) if is_unchanged else None, None, passes)
    objectness = track.recognition.sighting.objectness
    return Renewal(Candidate(mask.region, objectness, mask.evidence), mask, passes)


def carried(track: Track) -> Candidate:
    """Returns the mask that alignment has given the track in this frame."""
    assert track.region
    sighting = track.recognition.sighting
    return Candidate(track.region, sighting.objectness, sighting.evidence)
