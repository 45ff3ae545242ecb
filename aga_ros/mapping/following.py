"""Keeps each tracked object linked to its entry, and decides which entries are one object."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from aga_ros.arrays import Array
from aga_ros.mapping.comparison import Likeness, expectation, likeness
from aga_ros.mapping.config import CONFIG
from aga_ros.mapping.entries import Entry
from aga_ros.mapping.localisation import Moment
from aga_ros.mapping.merging import Merger
from aga_ros.mapping.names import Names
from aga_ros.mapping.observations import Observation
from aga_ros.mapping.table import EntryTable
from aga_ros.mapping.thumbnails import Thumbnail
from aga_ros.tracking.config import CONFIG as TRACKING

_SEARCH_RADIUS = 0.5  # metres around an observation, beyond which no entry can match
_NEIGHBOURS, _NEIGHBOUR_RADIUS = 6, 1.0
_UNMATCHED = 1e3


@dataclass(eq=False)
class Link:
    """A track's entry, or None while it is unsure whether the track is a nearby entry's object.

    `seen` is the observation that was last fused, and `position` is the track's at the time
    `placed_at`, when it last moved the entry. Its present sighting began at `sighted_at`.
    """

    entry: Entry | None
    seen: Observation
    position: Array
    placed_at: float
    sighted_at: float = -np.inf


class Follower:
    """`links` are by track id, and `in_view` has the last frame's positions by entry id."""

    def __init__(self, table: EntryTable, names: Names) -> None:
        self._table, self._names = table, names
        self.merger = Merger(table, names, lambda entry: entry.id in self.in_view)
        self.links: dict[int, Link] = {}
        self.in_view: dict[int, Array] = {}

    def update(self, observations: Sequence[Observation], rgb: Array, now: Moment) -> None:
        """Most frames only move the linked entries. A new measurement is fused into its entry."""
        old, self.links, fresh = self.links, {}, []
        for seen in observations:
            link = old.get(seen.track_id)
            if link and link.entry and self._table.get(link.entry.id) is not link.entry:
                link = None  # its entry has been cleared or merged
            is_fresh = not link or link.seen.version != seen.version
            if link and (not is_fresh or self._continues(link, seen)):
                self.links[seen.track_id] = link
                self._follow(link, seen, now, is_fresh)
            fresh += [seen] * is_fresh
        was_in_view = self.in_view
        self._note_view(observations)
        if loose := [seen for seen in fresh if seen.track_id not in self.links]:
            # Named objects go first, since they show the drift by which the others are matched.
            for are_named in (True, False):
                self._link([x for x in loose if bool(x.detection.label) == are_named], rgb, now)
                self._note_view(observations)
        for seen in observations:
            link = self.links[seen.track_id]
            is_due = now.time - link.sighted_at >= CONFIG.sighting_period
            if link.entry and (is_due or seen in fresh):
                self._take(link, link.entry, seen, rgb, now, is_due)
            if link.entry:
                link.entry.seen = now
        self._note_view(observations)
        for entry_id in was_in_view.keys() ^ self.in_view.keys():
            if entry := self._table.get(entry_id):
                self._table.put(entry)
                self.merger.note(entry)

    def _note_view(self, observations: Sequence[Observation]) -> None:
        links = ((self.links.get(seen.track_id), seen) for seen in observations)
        self.in_view = {link.entry.id: x.position for link, x in links if link and link.entry}

    def _continues(self, link: Link, seen: Observation) -> bool:
        """Tells whether a track that has been measured anew still shows its entry's object."""
        if not link.entry or (link.seen.confirmed and link.seen.confirmed != seen.confirmed):
            return False
        name = self._names.object_id(link.entry)
        if name and seen.confirmed:
            return name == seen.confirmed
        if name and not seen.detection.label and seen.is_whole and not link.seen.is_whole:
            return False  # it got the name while the picture's edge cut it, so it is judged again
        return bool(1 - link.seen.embedding @ seen.embedding < TRACKING.same_track)

    def _follow(self, link: Link, seen: Observation, now: Moment, is_fresh: bool) -> None:
        """Moves an entry with its object. A new measurement may differ without any motion."""
        entry, distance = link.entry, math.dist(seen.position, link.position)
        if not entry or distance < CONFIG.moved:
            return
        if is_fresh and (distance < entry.centre_error or not entry.has_size(seen.size)):
            return
        entry.shift(seen.position - link.position)
        if seen.detection.pose is not None:
            entry.pose = seen.camera @ seen.detection.pose
        if now.time - link.placed_at < CONFIG.sighting_period / 2:
            entry.carried_at = now.time
        link.position, link.placed_at = seen.position, now.time
        self._table.put(entry)

    def _link(self, loose: Sequence[Observation], rgb: Array, now: Moment) -> None:
        """Matches tracks with the entries around them, one to one, and starts the other entries."""
        nearby = [self._table.near(seen.position, _SEARCH_RADIUS) for seen in loose]
        free = [*{x: None for some in nearby for x in some if x.id not in self.in_view}]
        costs, is_unsure = np.full((len(loose), len(free)), _UNMATCHED), np.zeros(len(loose), bool)
        for column, entry in enumerate(free):
            expected, name = expectation(entry, now, self.in_view), self._names.object_id(entry)
            for row, seen in enumerate(loose):
                distance = expected.distance(entry, seen.position)
                is_named = name is not None and seen.detection.object_id == name
                reach = entry.centre_error + (CONFIG.most_drift if is_named else expected.radius)
                if distance > reach or (entry.is_gone and not is_named):
                    continue
                verdict = likeness(entry, name, seen)
                if verdict is Likeness.SAME:
                    costs[row, column] = (distance / reach) ** 2 + entry.is_gone - bool(name)
                elif verdict is Likeness.UNSURE and name and not seen.detection.label:
                    is_unsure[row] |= distance < entry.centre_error + expected.radius / 2
        matches = {
            row: free[column]
            for row, column in zip(*linear_sum_assignment(costs))
            if costs[row, column] < _UNMATCHED
        }
        for row, seen in enumerate(loose):
            match = matches.get(row)
            is_part = not seen.detection.label and any(
                x.id in self.in_view
                and x.holds(seen.position, 0)
                and x.size.max() > seen.size.max()
                for x in nearby[row]
            )
            if match:
                self._settle_jump(match, seen)
            elif not (is_unsure[row] or is_part or (seen.is_flat and not seen.detection.label)):
                thumbnail = Thumbnail.of(rgb, seen.detection.region)
                match = Entry(self._table.next_id, seen.box, seen.size, now, now.time, thumbnail)
                match.fuse(seen, now)
                self._table.put(match)
            self.links[seen.track_id] = Link(match, seen, seen.position, now.time)

    def _settle_jump(self, entry: Entry, seen: Observation) -> None:
        """An object that is found again shows on which side of a jump its neighbours lie too."""
        if entry.jump is None:
            return
        here, there = (
            np.linalg.norm(x - seen.position) for x in (entry.position, entry.other_place)
        )
        has_jumped = entry.has_jumped != (there < here)
        for other in (entry, *filter(None, map(self._table.get, entry.neighbours))):
            if other.jump is not None:
                other.settle(at_other_place=other.has_jumped != has_jumped)
                self._table.put(other)

    def _take(
        self, link: Link, entry: Entry, seen: Observation, rgb: Array, now: Moment, is_due: bool
    ) -> None:
        """Adds an observation to its entry. It counts as a new sighting if one `is_due`."""
        if is_due:
            link.sighted_at = now.time
            entry.sightings += 1
            entry.clear_sightings += seen.is_whole and not seen.is_flat
        if entry.first_seen < now.time and (seen is link.seen or seen.version != link.seen.version):
            entry.fuse(seen, now)
            link.position = seen.position
        link.seen, entry.is_gone, entry.misses, entry.jump = seen, False, 0, None
        entry.add_evidence(seen.probabilities)
        self._names.note(entry)
        entry.gallery_id = self._names.gallery_id or entry.gallery_id
        others = [(key, x) for key, x in self.in_view.items() if key != entry.id]
        distances = [np.linalg.norm(x - seen.position) for _, x in others]
        # Each is stored as it lies from this object's fused position.
        entry.neighbours = {
            others[row][0]: others[row][1] + entry.position - seen.position
            for row in np.argsort(distances)[:_NEIGHBOURS]
            if distances[row] < _NEIGHBOUR_RADIUS
        } or entry.neighbours
        merit = seen.detection.region.area**0.5 * (1 + 2 * seen.match) * (1 + 3 * seen.is_whole)
        if merit > 1.2 * entry.thumbnail_merit:
            entry.thumbnail, entry.thumbnail_merit = Thumbnail.of(rgb, seen.detection.region), merit
        self._table.put(entry)
        self.merger.after_sighting(entry, seen, now, self.in_view)
