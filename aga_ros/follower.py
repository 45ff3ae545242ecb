"""A stream's frames. Objects are carried along, and the networks check a few in each frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention import search
from aga_ros.attention.backlog import Backlog
from aga_ros.attention.carry import Carried, Patch, Pyramid
from aga_ros.attention.cutter import Candidate
from aga_ros.attention.finder import Proposals
from aga_ros.attention.lookout import Lookout
from aga_ros.imaging import box_ious
from aga_ros.network.runtime import Networks
from aga_ros.recognition.memory import Memory
from aga_ros.records import Region, Sighting
from aga_ros.scene import Fix, Place, Scene
from aga_ros.spotter import Spotter
from aga_ros.tracking.track import Track
from aga_ros.tracking.tracker import MEMORY_SECONDS, Tracker

# In seconds of the stamps, so that a slow camera gets more work on each of its frames.
SEARCH_PERIOD, _EAGER_PERIOD = 0.45, 0.28  # the second while an established track is missing
_ESTABLISHED = 4
_BACKING, _DECAY = 0.45, 0.5
_BREAK = 0.55  # nothing is carried over a longer gap
_RECUT_PERIOD, _STILL_PERIOD, _DESCRIBE_PERIOD = 0.38, 3.0, 1.5
_CUTS_A_SECOND, _LEAST_CUTS = 24, 2
_REFIT_PERIOD = 0.7
_MOST_MISSING, _RETRY_PERIOD = 6, 0.25
_SURPRISE = 0.004  # of the picture, beyond three times what usually changes
_LOST = 0.3  # a carried mask that has changed this much is cut again at once
_SAME_MASK, _SAME_BOX = 0.85, 0.7


@dataclass(eq=False)
class _Held:
    """`score` is the finder's for its box. The times are those of its mask and its features."""

    sighting: Sighting
    score: float
    cut_at: float
    described_at: float
    track: Track | None = None
    patch: Patch | None = None
    fix: Fix | None = None
    fixed_at: float = -np.inf
    guide: Array | None = None  # the finder's last box and point for it, from its own centre
    is_doubted: bool = False
    is_lost: bool = False
    tried_at: float = -np.inf

    def guide_to(self, corners: Array, point: Array) -> None:
        self.guide = np.vstack([corners.reshape(2, 2), point]) - self.sighting.region.box.centre

    def prompt(self) -> search.Prompt:
        """A mask that is cut from its own box, again and again, drifts."""
        region = self.sighting.region
        if self.guide is None or region.reaches_edge:
            return search.Prompt.on(region, self.score)
        places = self.guide + region.box.centre
        return search.Prompt(places[:2].ravel(), places[2], self.score)


class Follower:
    def __init__(self, networks: Networks, memory: Memory, spotter: Spotter, threads: int) -> None:
        self._networks, self._memory, self._spotter = networks, memory, spotter
        self._tracker, self._backlog = Tracker(), Backlog()
        # A GPU's one stream belongs to the calling thread.
        self._lookout = Lookout(networks, threads > 1 and networks.is_on_cpu)
        self._held: list[_Held] = []
        self._missing: list[_Held] = []  # as they last looked
        self._searched_at = self._refitted_at = -np.inf
        self._usual_change, self._is_surprised = 0.0, False
        self._objects = memory.objects

    @property
    def searches_next(self) -> bool:
        return self._tracker.now + self._tracker.elapsed - self._searched_at >= self._period

    @property
    def _period(self) -> float:
        is_awaited = any(one.track and one.track.hits > _ESTABLISHED for one in self._missing)
        return _EAGER_PERIOD if is_awaited else SEARCH_PERIOD

    def start_over(self) -> None:
        """The next frame is searched whole. Tracks are kept."""
        self._searched_at = -np.inf

    def step(
        self, scene: Scene, given: Sequence[Candidate] | None
    ) -> list[tuple[Sighting, Place, int]]:
        """Each object with its gathered evidence, its place and its track's id."""
        tracker, pyramid, now = self._tracker, Pyramid(scene.picture.rgb), self._advance(scene)
        tried: dict[_Held, Proposals] = {}
        if given is None:
            held = self._attend(scene, pyramid, tried)
        else:
            described = self._spotter.describe(scene, given)
            held = [_Held(one, 1, now, now) for one in self._spotter.judged(scene, described, True)]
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
        self._is_surprised = change > 3 * self._usual_change + _SURPRISE
        self._usual_change += 0.3 * (change - self._usual_change)
        self._objects = objects
        self._backlog.advance(tracker.camera_motion, tracker.now)
        return tracker.now

    def _attend(self, scene: Scene, pyramid: Pyramid, tried: dict[_Held, Proposals]) -> list[_Held]:
        """Fills `tried` with the proposals that were looked at."""
        now, budget = self._tracker.now, round(min(self._tracker.elapsed, 1) * _CUTS_A_SECOND)
        held = self._held if self._searched_at > -np.inf else []
        carried = {one: self._carry(one, scene, pyramid) for one in held}
        lost = [one for one in carried if one.is_lost]
        is_new_scene = len(lost) > max(2, 0.7 * len(carried)) or self._searched_at == -np.inf
        if is_new_scene:
            carried, lost, self._backlog, budget = {}, [], Backlog(), search.MOST_CANDIDATES
        else:
            lost += self._returned(scene, pyramid)
        budget = max(budget, _LEAST_CUTS) - len(lost)
        proposals = self._search(scene, is_urgent=is_new_scene or self._is_surprised)
        if proposals:
            self._queue(proposals, list(carried))
            lost += [one for one in carried if one.is_doubted and not one.is_lost]
        due = sorted(
            (one for one in carried if one not in lost and _is_due(one, carried[one], now)),
            key=lambda one: (one.cut_at - now) * (0.1 + carried[one].change),
        )
        fresh = self._backlog.take(budget - min(len(due), budget // 2))
        again = lost + due[: max(budget - (len(fresh.scores) if fresh else 0), 0)]
        kept = [one for one in carried if one not in again]
        return self._examine(scene, kept, again, fresh, tried) if again or fresh else kept

    def _returned(self, scene: Scene, pyramid: Pyramid) -> list[_Held]:
        """The missing objects whose pixels show again where they should be."""
        now, returned = self._tracker.now, []
        for one in self._missing:
            self._carry(one, scene, pyramid)
            if not one.is_lost and now - one.tried_at > _RETRY_PERIOD:
                one.is_lost, one.tried_at = True, now
                returned.append(one)
        return returned

    def _carry(self, one: _Held, scene: Scene, pyramid: Pyramid) -> Carried:
        assert one.patch and one.track
        moves = (one.track.corners - one.sighting.region.box.corners).reshape(2, 2)
        carried = one.patch.find(pyramid, moves.mean(axis=0))
        region, ignore = carried.region, scene.picture.ignore
        if region:
            one.sighting = one.sighting._replace(region=region)
        is_hidden = not region or (
            ignore is not None and ignore[region.box.slices][region.pixels].any()
        )
        one.is_lost = bool(is_hidden) or carried.change > _LOST
        return carried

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

    def _queue(self, proposals: Proposals, held: Sequence[_Held]) -> None:
        if held:
            boxes = np.array([one.sighting.region.box.corners for one in held])
            overlaps = box_ious(boxes, proposals.corners)
            for one, row in zip(held, overlaps):
                backing = (row > _BACKING) * row * proposals.scores
                one.score, one.guide = _DECAY * one.score, None
                if backing.any():
                    best = int(backing.argmax())
                    one.score = float(proposals.scores[best])
                    one.guide_to(proposals.corners[best], proposals.points[best])
                one.is_doubted = not backing.any() or row[best] < _SAME_BOX
        proposals = search.shortlist(proposals, self._memory.looks, self._tracker.expected())
        if held:
            proposals = proposals.take(box_ious(boxes, proposals.corners).max(axis=0) < _SAME_BOX)
        self._backlog.replace(proposals)

    def _examine(
        self,
        scene: Scene,
        kept: list[_Held],
        again: list[_Held],
        fresh: Proposals | None,
        tried: dict[_Held, Proposals],
    ) -> list[_Held]:
        """Cuts held objects again and fresh proposals, and describes the masks that are new."""
        now = self._tracker.now
        prompts = [one.prompt() for one in again]
        prompts += search.prompts_of(fresh) if fresh else []
        found = search.candidates_at(self._networks, scene.picture, prompts)
        new: dict[int, Candidate] = {}
        for place, candidate in enumerate(found):
            old = again[place] if place < len(again) else None
            others = [*(one.sighting.region for one in kept), *(x.region for x in new.values())]
            if old and candidate and _is_same(old, candidate.region, now):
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
            kept.append(_Held(sighting, prompts[place].score, now, now))
            kept[-1].guide_to(*prompts[place][:2])
            if place < len(again) and not again[place].is_lost:
                kept[-1].fix = again[place].fix
            if fresh and place >= len(again):
                tried[kept[-1]] = fresh.take(np.array([place - len(again)]))
        by_region, settled = {one.sighting.region: one for one in kept}, []
        for sighting in self._spotter.settled(scene, [one.sighting for one in kept]):
            settled.append(
                by_region.get(sighting.region) or _Held(sighting, sighting.objectness, now, now)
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
        for one, place in zip(unplaced, scene.locate(regions, others)):
            solid = one.track.steadied(place.solid) if place.solid and one.track else None
            places[one] = place = Place(place.depth, solid)
            one.fix, one.fixed_at = scene.fix(place, one.sighting.region), now
        return [
            (one.track.gathered(one.sighting), place, one.track.track_id)
            for one, place in places.items()
            if one.track and place
        ]


def _is_due(one: _Held, carried: Carried, now: float) -> bool:
    """More of an object at the picture's edge may be coming into view."""
    period = _RECUT_PERIOD / (2.5 if one.sighting.region.reaches_edge else 1)
    return now - one.cut_at >= (_STILL_PERIOD if carried.is_still else period)


def _is_same(old: _Held, region: Region, now: float) -> bool:
    """Its features then still hold. A young track needs more evidence."""
    is_young = old.track is not None and now - old.track.born < 2 * _RECUT_PERIOD
    is_recent = now - old.described_at < _DESCRIBE_PERIOD
    return (
        is_recent
        and not is_young
        and not old.is_lost
        and region.iou(old.sighting.region) > _SAME_MASK
    )
