"""Joins two entries that turn out to be one object, and retires those whose object has left."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from aga_ros.arrays import Array
from aga_ros.mapping.comparison import (
    Likeness,
    expectation,
    likeness,
)
from aga_ros.mapping.config import CONFIG
from aga_ros.mapping.entries import Entry
from aga_ros.mapping.localisation import Moment
from aga_ros.mapping.names import Names
from aga_ros.mapping.observations import Observation
from aga_ros.mapping.table import EntryTable

_SEARCH_RADIUS = 0.5  # metres
_COVER_SIZE = 2.0  # times an object's size, from which a thing at its place may be covering it
_SAME_LOOK = 0.8  # the cosine from which an unnamed object at another place may be the same one


class Merger:
    """Two identical objects that were seen together are never joined.

    Otherwise an object that turns up at a new place is a second one until its old place is found
    empty. It then takes the old entry's id.
    """

    def __init__(
        self, table: EntryTable, names: Names, is_visible: Callable[[Entry], bool]
    ) -> None:
        self._table, self._names, self._is_visible = table, names, is_visible
        self._missing: set[int] = set()  # the ids of entries that are gone or were carried

    def after_sighting(
        self, entry: Entry, seen: Observation, now: Moment, in_view: Mapping[int, Array]
    ) -> None:
        """Deals with the entries that a newly seen object repeats or has replaced."""
        name = self._names.object_id(entry)
        for other in self._table.near(seen.position, _SEARCH_RADIUS):
            if other is entry or other.is_gone or self._is_visible(other):
                continue
            theirs, expected = self._names.object_id(other), expectation(other, now, in_view)
            distance = expected.distance(other, seen.position)
            is_earlier, is_here = other.seen.time < entry.first_seen, distance < other.centre_error
            is_inside = entry.holds(other.position + expected.shift, 0)
            if name and name == theirs:
                if is_here or (is_earlier and distance < other.centre_error + CONFIG.most_drift):
                    self._join(other, entry)
            elif not (name or entry.clear_sightings > 1):
                continue
            elif not theirs:
                # An unnamed entry at the same place is an older look at this object, or a part.
                if is_here and is_inside:
                    self._table.remove(other)
            elif is_earlier and (is_here or is_inside):
                may_hide_it = other.growth(seen.size)[1] > _COVER_SIZE
                if not may_hide_it and likeness(other, theirs, seen) is Likeness.OTHER:
                    self.retire(other, replacement=entry)
        missing = [x for x in map(self._table.get, self._missing) if x and self._is_missing(x)]
        self._missing = {other.id for other in missing}
        if origins := [other for other in missing if self._may_have_become(other, entry)]:
            self._join(max(origins, key=lambda other: other.seen.time), entry)

    def note(self, entry: Entry) -> None:
        """Takes an entry that is out of view, whose object may turn up elsewhere."""
        if self._is_missing(entry):
            self._missing.add(entry.id)

    def retire(self, entry: Entry, replacement: Entry | None = None) -> None:
        """Takes an entry whose object is no longer at its place."""
        entry.is_gone = True
        later = [
            other
            for other in self._table
            if other.first_seen > entry.seen.time and other is not replacement
            if not other.is_gone and self._may_have_become(entry, other)
        ]
        if later:
            self._join(entry, min(later, key=lambda other: other.first_seen))
        elif entry.likeliest(self._names.threshold):
            self._table.put(entry)
            self.note(entry)
        else:
            self._table.remove(entry)

    def _is_missing(self, entry: Entry) -> bool:
        return (entry.is_gone or entry.was_carried) and not self._is_visible(entry)

    def _may_have_become(self, earlier: Entry, later: Entry) -> bool:
        """Tells whether a later entry shows the object that has left an earlier one's place."""
        if later.first_seen <= earlier.seen.time:
            return False
        name, theirs = self._names.object_id(earlier), self._names.object_id(later)
        if theirs:
            return name == theirs
        if name and name not in later.evidence:
            return False
        cosine = max(x.embedding @ y.embedding for x in earlier.views for y in later.views)
        has_left = np.linalg.norm(later.position - earlier.position) > earlier.centre_error
        return bool(has_left and earlier.has_size(later.size) and cosine > _SAME_LOOK)

    def _join(self, earlier: Entry, later: Entry) -> None:
        """The later entry stays, with the evidence of both and the older id."""
        for key, values in earlier.evidence.items():
            renumbered = {later.sightings + number: value for number, value in values.items()}
            later.evidence[key] = {**later.evidence.get(key, {}), **renumbered}
            later.keep_best_evidence(key)
        later.sightings += earlier.sightings + 1
        later.clear_sightings += earlier.clear_sightings
        later.first_seen = min(earlier.first_seen, later.first_seen)
        self._table.remove(earlier)
        self._table.remove(later)
        later.id = min(earlier.id, later.id)
        self._table.put(later)
