"""A stream's frames. Objects are carried along, and the networks check a few in each frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aga_ros.attention import search
from aga_ros.attention.backlog import Backlog
from aga_ros.attention.carry import Patch, Pyramid
from aga_ros.attention.cutter import Candidate
from aga_ros.attention.finder import MOST_CLEAR, Proposals
from aga_ros.attention.lookout import Lookout
from aga_ros.held import SAME_BOX, Held
from aga_ros.imaging import box_ious
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.memory import Memory
from aga_ros.records import Sighting
from aga_ros.scene import Place, Scene
from aga_ros.spotter import Spotter
from aga_ros.tracking.tracker import MEMORY_SECONDS, Tracker

# In seconds of the stamps, so that a slow camera gets more work on each of its frames.
_SEARCH_PERIOD, _EAGER_PERIOD = 0.45, 0.28  # the second while an established track is missing
_REFIT_PERIOD, _RETRY_PERIOD = 0.7, 0.25
_BREAK = 0.55  # nothing is carried over a longer gap
_CUTS_A_SECOND, _LEAST_CUTS = 24, 2
_MOST_MISSING, _ESTABLISHED_HITS = 6, 4
# Shares of the picture that change beyond three times the usual: for a search, and a new scene.
_SURPRISE, _UPHEAVAL = 0.004, 0.1


class Follower:
    def __init__(self, networks: Networks, memory: Memory, spotter: Spotter, threads: int) -> None:
        self._networks, self._memory, self._spotter = networks, memory, spotter
        self._tracker, self._backlog = Tracker(), Backlog()
        # A GPU's one stream belongs to the calling thread.
        self._lookout = Lookout(networks, threads > 1 and networks.is_on_cpu)
        self._held: list[Held] = []
        self._missing: list[Held] = []  # as they last looked
        self._searched_at = self._refitted_at = -np.inf
        self._usual_change = self._surprise = 0.0
        self._objects = memory.objects

    @property
    def searches_next(self) -> bool:
        return self._tracker.now + self._tracker.elapsed - self._searched_at >= self._period

    @property
    def _period(self) -> float:
        is_awaited = any(one.track and one.track.hits > _ESTABLISHED_HITS for one in self._missing)
        return _EAGER_PERIOD if is_awaited else _SEARCH_PERIOD

    def start_over(self) -> None:
        """The next frame is searched whole. Tracks are kept."""
        self._searched_at = -np.inf

    def step(
        self, scene: Scene, given: Sequence[Candidate] | None
    ) -> list[tuple[Sighting, Place, int]]:
        """Each object with its gathered evidence, its place and its track's id."""
        tracker, pyramid, now = self._tracker, Pyramid(scene.picture.rgb), self._advance(scene)
        tried: dict[Held, Proposals] = {}
        if given is None:
            held = self._attend(scene, pyramid, tried)
        else:
            described = self._spotter.describe(scene, given)
            held = [Held(one, 1, now, now) for one in self._spotter.judged(scene, described, True)]
            self.start_over()
        sightings = [one.sighting for one in held]
        tracks = tracker.update(sightings, [self._spotter.is_sure(one) for one in sightings])
        for one, track in zip(held, tracks):
            one.track = track
        self._missing = [
            one
            for one in (*self._missing, *self._held)
            if one.track and one.track not in tracks and now - one.track.seen < MEMORY_SECONDS
        ][-_MOST_MISSING:]
        self._held = [one for one in held if one.track]
        for one, proposal in tried.items():
            if one not in self._held:
                self._backlog.reject(proposal, now)
        for one in self._held:
            one.patch = one.patch or Patch(pyramid, one.sighting.region)
        return self._located(scene)

    def _advance(self, scene: Scene) -> float:
        tracker, objects = self._tracker, self._memory.objects
        tracker.advance(scene.picture.rgb, scene.stamp)
        if objects is not self._objects:
            tracker.reconsider({one.object_id for one in set(objects) - set(self._objects)})
        if objects is not self._objects or tracker.elapsed > _BREAK:
            self.start_over()
        change = tracker.motion.unexplained
        self._surprise = change - 3 * min(self._usual_change, _UPHEAVAL)
        self._usual_change += 0.3 * (change - self._usual_change)
        if self._surprise > _UPHEAVAL:
            self.start_over()
        self._objects = objects
        self._backlog.advance(tracker.camera_motion, tracker.now)
        return tracker.now

    def _attend(self, scene: Scene, pyramid: Pyramid, tried: dict[Held, Proposals]) -> list[Held]:
        """Fills `tried` with the proposals that were looked at."""
        now, budget = self._tracker.now, round(min(self._tracker.elapsed, 1) * _CUTS_A_SECOND)
        held = self._held if self._searched_at > -np.inf else []
        carried = {one: one.carry(pyramid, scene.picture.ignore) for one in held}
        lost = [one for one in carried if one.is_lost]
        is_new_scene = len(lost) > max(2, 0.7 * len(carried)) or self._searched_at == -np.inf
        if is_new_scene:
            carried, lost, self._backlog, budget = {}, [], Backlog(), MOST_CLEAR
        else:
            lost += self._returned(scene, pyramid)
        budget = max(budget, _LEAST_CUTS) - len(lost)
        proposals = self._search(scene, is_urgent=is_new_scene or self._surprise > _SURPRISE)
        if proposals:
            self._queue(proposals, list(carried))
            lost += [one for one in carried if one.is_doubted and not one.is_lost]
        due = sorted(
            (one for one in carried if one not in lost and one.is_due(carried[one], now)),
            key=lambda one: (one.cut_at - now) * (0.1 + carried[one].change),
        )
        fresh = self._backlog.take(budget - min(len(due), budget // 2))
        again = lost + due[: max(budget - (len(fresh.scores) if fresh else 0), 0)]
        kept = [one for one in carried if one not in again]
        return self._examine(scene, kept, again, fresh, tried) if again or fresh else kept

    def _returned(self, scene: Scene, pyramid: Pyramid) -> list[Held]:
        """The missing objects whose pixels show again where they should be."""
        now, returned = self._tracker.now, []
        for one in self._missing:
            one.carry(pyramid, scene.picture.ignore)
            if not one.is_lost and now - one.tried_at > _RETRY_PERIOD:
                one.is_lost, one.tried_at = True, now
                returned.append(one)
        return returned

    def _search(self, scene: Scene, is_urgent: bool) -> Proposals | None:
        now = self._tracker.now
        if is_urgent:
            self._searched_at = now
            return self._lookout.look(scene.picture)
        proposals = self._lookout.collect(self._tracker.camera_motion, now)
        if now - self._searched_at >= self._period:
            self._searched_at = now
            self._lookout.start(scene.picture, now)
        return proposals

    def _queue(self, proposals: Proposals, held: Sequence[Held]) -> None:
        if held:
            boxes = np.array([one.sighting.region.box.corners for one in held])
            overlaps = box_ious(boxes, proposals.corners)
            for one, row in zip(held, overlaps):
                one.compare(proposals, row)
        proposals = search.shortlist(proposals, self._memory.looks, self._tracker.expected())
        if held:
            proposals = proposals.take(box_ious(boxes, proposals.corners).max(axis=0) < SAME_BOX)
        self._backlog.replace(proposals)

    def _examine(
        self,
        scene: Scene,
        kept: list[Held],
        again: list[Held],
        fresh: Proposals | None,
        tried: dict[Held, Proposals],
    ) -> list[Held]:
        """Cuts held objects again and fresh proposals, and describes the masks that are new."""
        now = self._tracker.now
        prompts = [one.prompt() for one in again]
        prompts += search.prompts_of(fresh) if fresh else []
        found = search.candidates_at(self._networks, scene.picture, prompts)
        new: dict[int, Candidate] = {}
        for place, candidate in enumerate(found):
            old = again[place] if place < len(again) else None
            others = [*(one.sighting.region for one in kept), *(x.region for x in new.values())]
            if old and candidate and old.keeps_features(candidate.region, now):
                sighting = old.sighting._replace(**candidate._asdict())
                kept.append(
                    replace(old, sighting=sighting, cut_at=now, patch=None, is_doubted=False)
                )
                kept[-1].guide_to(*prompts[place][:2])
            elif candidate and not search.is_duplicate(candidate.region, others):
                new[place] = candidate
            elif fresh and not old:
                self._backlog.reject(fresh.take(np.array([place - len(again)])), now)
        if not new:
            return kept
        for place, sighting in zip(new, self._spotter.describe(scene, list(new.values()))):
            kept.append(Held(sighting, prompts[place].score, now, now))
            kept[-1].guide_to(*prompts[place][:2])
            if place < len(again) and not again[place].is_lost:
                kept[-1].fix = again[place].fix
            if fresh and place >= len(again):
                tried[kept[-1]] = fresh.take(np.array([place - len(again)]))
        by_region, settled = {one.sighting.region: one for one in kept}, []
        for sighting in self._spotter.settled(scene, [one.sighting for one in kept]):
            settled.append(
                by_region.get(sighting.region) or Held(sighting, sighting.objectness, now, now)
            )
            settled[-1].sighting = sighting
        return settled

    def _located(self, scene: Scene) -> list[tuple[Sighting, Place, int]]:
        """Refits come in rounds, which share the work of finding the planes."""
        now = self._tracker.now
        is_round = now - self._refitted_at >= _REFIT_PERIOD
        self._refitted_at = now if is_round else self._refitted_at
        places = {
            one: scene.followed(one.fix, one.sighting.region)
            if one.fix and not (is_round and one.cut_at > one.fixed_at)
            else None
            for one in self._held
        }
        unplaced = [one for one, place in places.items() if place is None]
        regions = [one.sighting.region for one in unplaced]
        others = [one.sighting.region for one, place in places.items() if place]
        diameters = [self._spotter.taught_size(held.sighting).diameter for held in unplaced]
        for one, place in zip(unplaced, scene.locate(regions, others, diameters)):
            solid = one.track.steadied(place.solid) if place.solid and one.track else None
            places[one] = place = Place(place.depth, solid)
            one.fix, one.fixed_at = scene.fix(place, one.sighting.region), now
        return [
            (one.track.gathered(one.sighting), place, one.track.track_id)
            for one, place in places.items()
            if one.track and place
        ]
