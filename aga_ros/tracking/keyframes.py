"""A stream's frames. Masks are propagated, and the networks check a few in each frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aga_ros.attention import search
from aga_ros.attention.proposals import MOST_CLEAR, Proposals
from aga_ros.camera.scene import Scene
from aga_ros.detector import Detector
from aga_ros.geometry.locating import Location, locate
from aga_ros.imaging import box_ious
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.index import GalleryIndex
from aga_ros.records import Candidate, Sighting
from aga_ros.tracking.anchor import Anchor
from aga_ros.tracking.background_search import BackgroundSearch
from aga_ros.tracking.propagation import MaskPropagator, Pyramid
from aga_ros.tracking.proposal_queue import ProposalQueue
from aga_ros.tracking.tracked_mask import SAME_BOX, TrackedMask
from aga_ros.tracking.tracker import TRACK_TIMEOUT, Tracker

# In seconds of the stamps, so that a slow camera gets more work on each of its frames.
_SEARCH_PERIOD, _EAGER_PERIOD = 0.45, 0.28  # the second while an established track is missing
_REFIT_PERIOD, _RETRY_PERIOD = 0.7, 0.25
_BREAK = 0.55  # nothing is propagated over a longer gap
_MASKS_A_SECOND, _LEAST_MASKS = 24, 2
_MOST_MISSING, _ESTABLISHED_HITS = 6, 4
# Shares of the picture that change beyond three times the usual: for a search, and a new scene.
_SURPRISE, _UPHEAVAL = 0.004, 0.1


class KeyframeScheduler:
    def __init__(
        self, networks: Networks, index: GalleryIndex, detector: Detector, threads: int
    ) -> None:
        self._networks, self._index, self._detector = networks, index, detector
        self._tracker, self._proposal_queue = Tracker(), ProposalQueue()
        # A GPU's one stream belongs to the calling thread.
        self._background_search = BackgroundSearch(networks, threads > 1 and networks.is_on_cpu)
        self._masks: list[TrackedMask] = []
        self._missing: list[TrackedMask] = []  # as they last looked
        self._searched_at = self._refitted_at = -np.inf
        self._usual_change = self._surprise = 0.0
        self._objects = index.objects

    @property
    def searches_next(self) -> bool:
        return self._tracker.now + self._tracker.elapsed - self._searched_at >= self._period

    @property
    def _period(self) -> float:
        is_awaited = any(
            mask.track and mask.track.hits > _ESTABLISHED_HITS for mask in self._missing
        )
        return _EAGER_PERIOD if is_awaited else _SEARCH_PERIOD

    def start_over(self) -> None:
        """The next frame is searched whole. Tracks are kept."""
        self._searched_at = -np.inf

    def step(
        self, scene: Scene, given: Sequence[Candidate] | None
    ) -> list[tuple[Sighting, Location, int]]:
        """Each object with its gathered evidence, its place and its track's id."""
        tracker, pyramid, now = self._tracker, Pyramid(scene.picture.rgb), self._advance(scene)
        tried: dict[TrackedMask, Proposals] = {}
        if given is None:
            masks = self._attend(scene, pyramid, tried)
        else:
            described = self._detector.describe(scene, given)
            masks = [
                TrackedMask(mask, 1, now, now)
                for mask in self._detector.judged(scene, described, True)
            ]
            self.start_over()
        sightings = [mask.sighting for mask in masks]
        tracks = tracker.update(sightings, [self._detector.is_sure(mask) for mask in sightings])
        for mask, track in zip(masks, tracks):
            mask.track = track
        self._missing = [
            mask
            for mask in (*self._missing, *self._masks)
            if mask.track and mask.track not in tracks and now - mask.track.seen < TRACK_TIMEOUT
        ][-_MOST_MISSING:]
        self._masks = [mask for mask in masks if mask.track]
        for mask, proposal in tried.items():
            if mask not in self._masks:
                self._proposal_queue.reject(proposal, now)
        for mask in self._masks:
            mask.propagator = mask.propagator or MaskPropagator(pyramid, mask.sighting.region)
        return self._located(scene)

    def _advance(self, scene: Scene) -> float:
        tracker, objects = self._tracker, self._index.objects
        tracker.advance(scene.picture.rgb, scene.stamp)
        if objects is not self._objects:
            tracker.reconsider({mask.object_id for mask in set(objects) - set(self._objects)})
        if objects is not self._objects or tracker.elapsed > _BREAK:
            self.start_over()
        change = tracker.motion.unexplained
        self._surprise = change - 3 * min(self._usual_change, _UPHEAVAL)
        self._usual_change += 0.3 * (change - self._usual_change)
        if self._surprise > _UPHEAVAL:
            self.start_over()
        self._objects = objects
        self._proposal_queue.advance(tracker.camera_motion, tracker.now)
        return tracker.now

    def _attend(
        self, scene: Scene, pyramid: Pyramid, tried: dict[TrackedMask, Proposals]
    ) -> list[TrackedMask]:
        """Fills `tried` with the proposals that were looked at."""
        now, budget = self._tracker.now, round(min(self._tracker.elapsed, 1) * _MASKS_A_SECOND)
        masks = self._masks if self._searched_at > -np.inf else []
        propagated = {mask: mask.propagate(pyramid, scene.picture.ignore) for mask in masks}
        lost = [mask for mask in propagated if mask.is_lost]
        is_new_scene = len(lost) > max(2, 0.7 * len(propagated)) or self._searched_at == -np.inf
        if is_new_scene:
            propagated, lost, self._proposal_queue, budget = {}, [], ProposalQueue(), MOST_CLEAR
        else:
            lost += self._returned(scene, pyramid)
        budget = max(budget, _LEAST_MASKS) - len(lost)
        proposals = self._search(scene, is_urgent=is_new_scene or self._surprise > _SURPRISE)
        if proposals:
            self._queue(proposals, list(propagated))
            lost += [mask for mask in propagated if mask.is_doubted and not mask.is_lost]
        due = sorted(
            (
                mask
                for mask in propagated
                if mask not in lost and mask.is_due(propagated[mask], now)
            ),
            key=lambda mask: (mask.decoded_at - now) * (0.1 + propagated[mask].change),
        )
        fresh = self._proposal_queue.take(budget - min(len(due), budget // 2))
        again = lost + due[: max(budget - (len(fresh.scores) if fresh else 0), 0)]
        kept = [mask for mask in propagated if mask not in again]
        return self._examine(scene, kept, again, fresh, tried) if again or fresh else kept

    def _returned(self, scene: Scene, pyramid: Pyramid) -> list[TrackedMask]:
        """The missing objects whose pixels show again where they should be."""
        now, returned = self._tracker.now, []
        for mask in self._missing:
            mask.propagate(pyramid, scene.picture.ignore)
            if not mask.is_lost and now - mask.tried_at > _RETRY_PERIOD:
                mask.is_lost, mask.tried_at = True, now
                returned.append(mask)
        return returned

    def _search(self, scene: Scene, is_urgent: bool) -> Proposals | None:
        now = self._tracker.now
        if is_urgent:
            self._searched_at = now
            return self._background_search.search(scene.picture, self._index.filters)
        proposals = self._background_search.collect(self._tracker.camera_motion, now)
        if now - self._searched_at >= self._period:
            self._searched_at = now
            self._background_search.start(scene.picture, self._index.filters, now)
        return proposals

    def _queue(self, proposals: Proposals, masks: Sequence[TrackedMask]) -> None:
        if masks:
            boxes = np.array([mask.sighting.region.box.corners for mask in masks])
            overlaps = box_ious(boxes, proposals.corners)
            for mask, row in zip(masks, overlaps):
                mask.compare(proposals, row)
        proposals = search.shortlist(proposals, self._tracker.expected())
        if masks:
            proposals = proposals.take(box_ious(boxes, proposals.corners).max(axis=0) < SAME_BOX)
        self._proposal_queue.replace(proposals)

    def _examine(
        self,
        scene: Scene,
        kept: list[TrackedMask],
        again: list[TrackedMask],
        fresh: Proposals | None,
        tried: dict[TrackedMask, Proposals],
    ) -> list[TrackedMask]:
        """Decodes tracked masks again and fresh proposals, and describes the masks that are new."""
        now = self._tracker.now
        prompts = [mask.prompt() for mask in again]
        prompts += search.prompts_of(fresh) if fresh else []
        found = search.candidates_at(self._networks, scene.picture, prompts)
        new: dict[int, Candidate] = {}
        for place, candidate in enumerate(found):
            old = again[place] if place < len(again) else None
            others = [
                *(mask.sighting.region for mask in kept),
                *(other.region for other in new.values()),
            ]
            if old and candidate and old.keeps_features(candidate.region, now):
                sighting = old.sighting._replace(**candidate._asdict())
                kept.append(
                    replace(
                        old, sighting=sighting, decoded_at=now, propagator=None, is_doubted=False
                    )
                )
                kept[-1].guide_to(prompts[place])
            elif candidate and not search.is_duplicate(candidate.region, others):
                new[place] = candidate
            elif fresh and not old:
                self._proposal_queue.reject(fresh.take(np.array([place - len(again)])), now)
        if not new:
            return kept
        for place, sighting in zip(new, self._detector.describe(scene, list(new.values()))):
            kept.append(TrackedMask(sighting, prompts[place].score, now, now))
            kept[-1].guide_to(prompts[place])
            if place < len(again) and not again[place].is_lost:
                kept[-1].anchor = again[place].anchor
            if fresh and place >= len(again):
                tried[kept[-1]] = fresh.take(np.array([place - len(again)]))
        by_region, settled = {mask.sighting.region: mask for mask in kept}, []
        for sighting in self._detector.settled(scene, [mask.sighting for mask in kept]):
            settled.append(
                by_region.get(sighting.region)
                or TrackedMask(sighting, sighting.objectness, now, now)
            )
            settled[-1].sighting = sighting
        return settled

    def _located(self, scene: Scene) -> list[tuple[Sighting, Location, int]]:
        """Refits come in rounds, which share the work of finding the planes."""
        now = self._tracker.now
        is_round = now - self._refitted_at >= _REFIT_PERIOD
        self._refitted_at = now if is_round else self._refitted_at
        places = {
            mask: mask.anchor.followed(scene, mask.sighting.region)
            if mask.anchor and not (is_round and mask.decoded_at > mask.anchored_at)
            else None
            for mask in self._masks
        }
        unplaced = [mask for mask, place in places.items() if place is None]
        regions = [mask.sighting.region for mask in unplaced]
        others = [mask.sighting.region for mask, place in places.items() if place]
        diameters = [self._detector.taught_size(masks.sighting).diameter for masks in unplaced]
        for mask, place in zip(unplaced, locate(scene, regions, others, diameters)):
            box = mask.track.steadied(place.box) if place.box and mask.track else None
            places[mask] = place = Location(place.depth, box)
            mask.anchor, mask.anchored_at = Anchor.at(scene, place, mask.sighting.region), now
        return [
            (mask.track.gathered(mask.sighting), place, mask.track.track_id)
            for mask, place in places.items()
            if mask.track and place
        ]
