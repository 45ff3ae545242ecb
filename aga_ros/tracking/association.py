"""Gives masks that no track has followed to the tracks that have none, by place and appearance."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from aga_ros.arrays import Array
from aga_ros.imaging import box_ious
from aga_ros.records import Sighting
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.track import Track


def associate(
    sightings: Sequence[Sighting], tracks: Sequence[Track], now: float
) -> dict[int, Track]:
    """Returns the tracks by the rows of their sightings."""
    if not (sightings and tracks):
        return {}
    likeness, distance, overlap = _compared(sightings, tracks, now)
    standing = 0.02 * np.minimum([track.hits for track in tracks], 10)
    affinity = 2 * (likeness - 0.55) + overlap - 0.8 * distance + standing
    affinity[likeness <= CONFIG.min_likeness] = 0
    for row, column in np.argwhere(affinity > 0):
        affinity[row, column] *= not is_replaced(tracks[column], sightings[row])
    rows, columns = linear_sum_assignment(affinity.clip(0), maximize=True)
    return {row: tracks[column] for row, column in zip(rows, columns) if affinity[row, column] > 0}


def is_another(track: Track, sighting: Sighting) -> bool:
    """Whether a mask that the track has followed shows something else."""
    return track.difference(sighting) > CONFIG.other_object or is_replaced(track, sighting)


def is_replaced(track: Track, sighting: Sighting) -> bool:
    """Whether this is another object in the place of one that lay there until the last frame."""
    identity, area = track.identity, sighting.region.area / track.sighting.region.area
    if track.has_same_pixels or not identity.is_calm or area < CONFIG.comparable:
        return False
    differs = track.difference(sighting) > CONFIG.replaced
    is_named_alike = sighting.beliefs.get(identity.object_id or "", 0) >= CONFIG.sure
    return differs and track.was_whole and not (is_named_alike or track.displacement(sighting))


def displaced_name(sighting: Sighting, tracks: Sequence[Track]) -> str | None:
    """Returns the id of the object that this one has just replaced, if it has."""
    for track in tracks:
        if track.identity.object_id and is_replaced(track, sighting):
            return track.identity.object_id
    return None


def former_track(young: Track, missing: Sequence[Track], now: float) -> Track | None:
    """The first sliver after an occlusion may start a new track. The old one takes it back."""
    older = [track for track in missing if track.seen < young.born and track.hits > young.hits]
    if not older or now - young.born > CONFIG.young_time:
        return None
    (likeness,), (distance,), _ = _compared([young.sighting], older, now)
    for row in np.argsort(-likeness):
        is_alike = likeness[row] > CONFIG.clear_likeness and distance[row] < 1
        if is_alike and not is_replaced(older[row], young.sighting):
            return older[row]
    return None


def _compared(
    sightings: Sequence[Sighting], tracks: Sequence[Track], now: float
) -> tuple[Array, Array, Array]:
    """Each is (sightings, tracks). The longer a track is unseen, the farther it may have gone."""
    seen = np.array([sighting.region.box.corners for sighting in sightings])
    expected = np.array([track.corners for track in tracks])
    likeness = (
        np.array([sighting.embedding for sighting in sightings])
        @ np.array([track.embedding for track in tracks]).T
    )
    offsets = (seen[:, None] - expected[None]).reshape(len(seen), -1, 2, 2).mean(axis=2)
    reach = [track.diagonal * (1 + 2 * (now - track.seen)) for track in tracks]
    return likeness, np.linalg.norm(offsets, axis=2) / reach, box_ious(seen, expected)
