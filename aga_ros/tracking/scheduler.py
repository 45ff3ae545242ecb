"""Chooses the back end's next work from one priority queue, within one budget."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from aga_ros.records import Box
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.novelty import NoveltyMap
from aga_ros.tracking.track import Track

# About the seconds that one core takes for each kind of work. Counting these, and not the real
# time, makes a replay do the same work on every computer.
SEARCH_COST, PRINT_SEARCH_COST, VERIFICATION_COST, POSE_COST = 0.06, 0.025, 0.025, 0.008
NETWORK_COST = 0.004  # of one pass on a crop
_SAVED_SECONDS = 2.0  # for which an unused budget adds up
_DEBT_SCALE = 0.2  # seconds of debt, for which the priority that work needs rises by 1
_SEARCH_SPACING = 0.4  # the least seconds between two searches that are not urgent
_SOON = 0.6  # the priority from which a track joins a job that is started anyway


class Plan(NamedTuple):
    """One job: the window to search for new objects, if any, and the tracks to examine again.

    The frame itself waits for a plan that `is_urgent`, unless the stream is live. One that
    `is_whole` searches the frame as `detect` would, and verifies every object. One that
    `is_sparing` tries only a few of its doubtful proposals.
    """

    window: Box | None
    tracks: Sequence[Track] = ()
    is_urgent: bool = False
    is_whole: bool = False
    is_sparing: bool = False


class Scheduler:
    """Each piece of work has a priority, and is due when that reaches 1.

    While the budget is in debt, work needs a higher priority. So a busy scene delays what matters
    least, and never stops what matters most.
    """

    def __init__(self) -> None:
        self._balance, self._searched_at = CONFIG.budget * _SAVED_SECONDS, -math.inf

    def earn(self, elapsed: float) -> None:
        """Adds the budget for these seconds of the stream."""
        self._balance = min(self._balance + CONFIG.budget * elapsed, CONFIG.budget * _SAVED_SECONDS)

    def charge(self, seconds: float) -> None:
        """Takes finished work from the budget."""
        self._balance = max(self._balance - seconds, -CONFIG.budget * _SAVED_SECONDS)

    def plan(self, tracks: Sequence[Track], novelty: NoveltyMap, now: float) -> Plan | None:
        """Returns the work that is due, most pressing first, as far as the budget reaches."""
        # Each suspect is examined once, whatever the budget says.
        suspects = [
            track
            for track in tracks
            if track.is_suspect and track.may_be_named and track.recognition.time <= track.seen
            if track.is_in_view
        ]
        if suspects or novelty.is_surprised:
            self._searched_at = now if novelty.is_surprised else self._searched_at
            return Plan(novelty.best_window() if novelty.is_surprised else None, suspects, True)
        # However much is changing, searches leave room for the tracks, unless one is missing.
        is_missing_one = any(x.object_id and not x.region and x.is_in_view for x in tracks)
        waited = (now - self._searched_at) / _SEARCH_SPACING * (2 if is_missing_one else 1)
        search = min(novelty.total, waited)
        queue = [(search, None), *((_priority(x, now), x) for x in tracks if x.region)]
        window, balance = None, self._balance
        chosen: list[Track] = []
        for priority, track in sorted(queue, key=lambda entry: -entry[0]):
            due = 1 + max(-balance, 0) / _DEBT_SCALE
            if track and priority >= due * (_SOON if window or chosen else 1):
                chosen.append(track)
                balance -= 3 * NETWORK_COST
            elif not track and priority >= due:
                window, self._searched_at = novelty.best_window(), now
                balance -= SEARCH_COST
        # Following a moving object by its appearance takes time that the budget does not count.
        is_sparing = self._balance < 0 or any(x.is_moving and x.object_id for x in tracks)
        return Plan(window, chosen, is_sparing=is_sparing) if window or chosen else None


def _priority(track: Track, now: float) -> float:
    """Returns how much an aligned track needs a new mask, and what follows from one."""
    body, recognition = track.body, track.recognition
    change = (1 - track.alignment.fit.quality) / (1 - CONFIG.good_quality)
    if track.is_leaving and change < 1.5:
        return 0.0
    waited = (now - recognition.time) / CONFIG.retry_period
    light = track.alignment.light[:3].tolist()
    needs = [
        change / 2 if track.is_moving else change,  # the front end renews a moving object's mask
        body.view_change(track.alignment) / CONFIG.max_view_change,
        2 * math.log(max(light) / min(light)) / CONFIG.max_view_change,  # its hue has changed
    ]
    if body.region.reaches_edge:  # more of the object may have come into view beyond those sides
        gaps = (track.corners - [0, 0, *body.region.image_shape[::-1]]) * [1, 1, -1, -1]
        step = 0.12 if track.object_id else 0.05  # of its size; a name should not have to wait
        needs.append(max(gaps * body.region.cut_sides) / (4 + step * max(body.region.box[2:])))
    if track.was_followed:  # following by appearance may stray
        needs.append(waited / 3)
    if recognition.attempts:  # another attempt helps more if the object looks different
        needs.append(waited * min(max(3 * change, 0.5 ** min(recognition.attempts, 4)), 1))
    if (
        track.object_id
        and not track.pose
        and track.measurement.location.box
        and recognition.attempts
    ):
        needs.append(2 * waited / recognition.attempts)  # a robot may be waiting for its first pose
    return max(needs) if track.may_be_named else max(needs) / 4
