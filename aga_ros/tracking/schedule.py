"""When a track gets a new mask, and when that mask is described or verified anew."""

from __future__ import annotations

from collections.abc import Sequence

from aga_ros.records import Region, Sighting
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.track import Track


def due_tracks(tracks: Sequence[Track], budget: int, now: float) -> list[Track]:
    """Returns all that cannot wait, and at least one of those that take turns."""
    urgent = [track for track in tracks if _is_urgent(track, now)]
    waiting = [track for track in tracks if track not in urgent and _is_due(track, now)]
    waiting.sort(key=lambda track: (track.tried_at - now) * (0.1 + track.change * track.is_visible))
    return urgent + waiting[: max(budget - len(urgent), 1)]


def eludes_search(track: Track) -> bool:
    """Whether even a whole search may miss it: it moves, or shows a side that was not taught."""
    name, identity = track.identity.name, track.identity
    is_plain = name and identity.is_calm and identity.evidence.get(name.object_id, 0) >= CONFIG.sure
    return bool(track.is_visible and name and identity.is_linked and not is_plain)


def keeps_features(track: Track, region: Region, now: float) -> bool:
    """Under a new mask. A young track needs more evidence."""
    age = now - track.described_at
    if not track.is_visible or track.outgrows_mask:
        return False
    if track.has_changed:
        areas = sorted([region.area, track.sighting.region.area])
        is_alike = areas[0] > CONFIG.comparable * areas[1]
        return is_alike and not track.identity.is_calm and age < CONFIG.check_period
    is_young = now - track.born < 2 * CONFIG.decode_period
    is_stale = is_young or _is_doubtful(track) or age >= CONFIG.describe_period
    is_same = track.propagated is not None and region.iou(track.propagated) > CONFIG.same_mask
    return is_same and not is_stale


def needs_verifying(track: Track, sighting: Sighting, now: float) -> bool:
    """With a newly described mask. What lay still and has changed may have been replaced."""
    if track.verdict is None:
        return True
    if sighting.score > CONFIG.possible and sighting.nearest not in track.verdict.beliefs:
        return True  # as when that object has only just been learned
    age, difference = now - track.verdict.time, track.verdict.difference(sighting)
    if not (_may_be_named(track) or sighting.score > CONFIG.possible):
        return difference > CONFIG.same_side and age >= CONFIG.recheck_period
    identity = track.identity
    if not track.has_same_pixels and track.is_visible and identity.is_calm:
        return True
    if identity.name and identity.is_linked and track.is_visible and not identity.doubted:
        return False
    return age >= CONFIG.doubt_period and (difference > CONFIG.min_step or not track.is_visible)


def _is_urgent(track: Track, now: float) -> bool:
    """A named object that lay still is checked as soon as it changes, and a moving one by time."""
    missing, untried = now - track.seen, now - track.tried_at
    if track.has_left:
        return False
    if not track.is_visible and _may_be_named(track):
        return missing < CONFIG.carry_time or untried >= CONFIG.check_period
    if not track.is_visible:
        # Pixels that match, and still give no mask, are tried ever more rarely.
        return track.hits > 1 and not track.is_elusive and untried >= CONFIG.back_off * missing
    if track.outgrows_mask and _may_be_named(track) and untried >= CONFIG.check_period:
        return True
    is_due = track.identity.is_calm or now - track.described_at >= CONFIG.check_period
    is_suspect = _may_be_named(track) and (track.has_changed or _is_doubtful(track))
    return track.is_elusive or (is_due and is_suspect)


def _is_due(track: Track, now: float) -> bool:
    """More of an object at the picture's edge may be coming into view."""
    if not track.is_visible:
        wait = max(CONFIG.pursuit_period, CONFIG.back_off * (now - track.seen))
        return track.is_awaited and now - track.tried_at >= wait
    period = CONFIG.edge_period if track.sighting.region.reaches_edge else CONFIG.decode_period
    is_settled = now - track.born > CONFIG.young_time and not _may_be_named(track)
    if is_settled and track.change < CONFIG.slight_change:
        period *= CONFIG.slight_gain
    period = CONFIG.still_period if track.is_still else period
    is_suspect = track.has_changed or not (track.is_backed or _may_be_named(track))
    age = now - max(track.decoded_at, track.tried_at)  # a new mask may have been refused
    return age >= (CONFIG.check_period if is_suspect else period)


def _may_be_named(track: Track) -> bool:
    return bool(track.identity.name) or track.identity.score > CONFIG.possible


def _is_doubtful(track: Track) -> bool:
    """Whether its last mask contradicts its evidence."""
    gap = abs(track.identity.score - track.sighting.score)
    return gap > CONFIG.contradiction and not track.identity.doubted
