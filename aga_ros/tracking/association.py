"""Decides which of a keyframe's new masks continue which tracks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from aga_ros.imaging import box_ious
from aga_ros.records import Region, Sighting
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.identity import Identity, Verification
from aga_ros.tracking.track import Track


def aligned_under(region: Region, tracks: Sequence[Track]) -> Track | None:
    """Returns the aligned track whose mask is much like this one, or is a part of it."""
    best, most = None, 0.5
    for track in tracks:
        if track.region and (shared := region.overlap(track.region)):
            overlap = shared / (region.area + track.region.area - shared)
            # The rest of the object may have come into the picture, or out from behind something.
            usual_area = track.appearance.area if track.appearance else 0
            if track.body.region.reaches_edge or region.area < 1.3 * usual_area:
                overlap = max(overlap, shared / track.region.area - 0.25)
            best, most = (track, overlap) if overlap >= most else (best, most)
    return best


def continued(sightings: Sequence[Sighting], tracks: Sequence[Track]) -> list[Track | None]:
    """Returns for each sighting the aligned track that it continues, if there is one."""
    owners: list[Track | None] = []
    for sighting in sightings:
        owner = aligned_under(sighting.region, [track for track in tracks if track not in owners])
        is_other = owner and _looks_like_another(sighting, owner)
        # A mask that looks different continues the track only if it matches the track's object.
        # An unnamed track at the picture's edge is exempt, since it changes as it comes into view.
        if owner and is_other and (owner.identity.name or not owner.body.region.reaches_edge):
            owner = owner if sighting.beliefs.get(owner.object_id or "", 0) >= 0.5 else None
        owners.append(owner)
    return owners


def _looks_like_another(sighting: Sighting, track: Track) -> bool:
    """Returns whether a mask's embedding says that it is not the aligned track's object.

    A spinning object's embedding changes fast. So the embedding is ignored while the surfels still
    fit the picture well, provided that they came from a mask whose embedding was checked.
    """
    was_embedded = track.measurement.time <= max(track.embedded_at, track.recognition.time)
    fits = not track.is_suspect and track.alignment.fit.quality > 1 - CONFIG.sudden_drop
    if was_embedded and fits and track.region and sighting.region.iou(track.region) > 0.8:
        return False
    return track.identity.difference(sighting) > CONFIG.same_track


def reidentified(
    verified: Sequence[Verification], lost: Sequence[Track], now: float
) -> dict[int, Track]:
    """Returns the lost tracks that have been found again, by the rows of their sightings."""
    affinity = np.array([[_affinity(one, track, now) for track in lost] for one in verified])
    pairs = zip(*linear_sum_assignment(affinity, maximize=True)) if affinity.size else ()
    return {row: lost[column] for row, column in pairs if affinity[row, column] > 0}


def replaced_name(sighting: Sighting, lost: Sequence[Track]) -> str | None:
    """Returns the id of the named object whose place this different one has suddenly taken."""
    for track in lost:
        is_there = box_ious(sighting.region.box.corners[None], track.corners[None])[0, 0] > 0.3
        if is_there and track.is_suspect and track.identity.difference(sighting) > CONFIG.same_view:
            return track.object_id
    return None


def _affinity(verified: Verification, track: Track, now: float) -> float:
    """Returns 0 if the mask is not the track's object, and otherwise more the likelier it is."""
    sighting = verified.matched
    difference, most = track.identity.difference(sighting), CONFIG.same_track
    as_new = Identity.of(verified, replaced_name(sighting, [track]))
    if as_new.probabilities.get(track.object_id or "", 0) >= 0.5:
        difference = min(difference, CONFIG.same_object)
    elif track.object_id:
        # It would inherit a name that it does not match. That is right only for a side which the
        # track has shown before, and which is not the one that verification can judge.
        is_other_side = (
            1 - sighting.embedding @ track.identity.verified.embedding > CONFIG.same_object
        )
        most = CONFIG.same_object if is_other_side and not track.is_suspect else 0
    elif track.is_suspect and now - track.seen <= CONFIG.max_gap:
        most = CONFIG.same_object
    if difference >= most:
        return 0.0
    # The longer a track has been lost, the farther it may have gone.
    seen, expected = sighting.region.box.corners, track.expected
    reach = np.linalg.norm(expected[2:] - expected[:2]) * (1 + 2 * (now - track.seen))
    distance = np.linalg.norm((seen - expected).reshape(2, 2).mean(axis=0)) / reach
    overlap = box_ious(seen[None], expected[None])[0, 0]
    return max(float(0.9 - 2 * difference + overlap - 0.8 * distance), 0.0)
