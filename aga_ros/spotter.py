"""Verifies attention's masks against the gallery, and keeps one mask for each object."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import logit

from aga_ros.attention import pieces
from aga_ros.attention.cutter import Candidate
from aga_ros.attention.search import search, without_overlaps
from aga_ros.camera.depth import MIN_COVERAGE
from aga_ros.imaging import unit
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.features import described
from aga_ros.recognition.memory import Memory
from aga_ros.recognition.taught_size import TaughtSize
from aga_ros.records import Sighting
from aga_ros.scene import Scene

_SURE_OBJECTNESS = 0.67  # a stranger is reported from here on
_LEAST_OBJECTNESS = 0.5  # and keeps its track down to here
_PIECES_LIKENESS = 0.45
_PIECE_BELIEF = 0.1
_MOST_JOINS = 4
_TOO_LONG, _FAR_TOO_LONG = 1.35, 3.0  # times the taught length: a mask between these is trimmed
_JOIN_GAIN = 0.7  # in log odds: the whole must be twice as likely as its better piece


class Spotter:
    def __init__(self, networks: Networks, memory: Memory, threshold: float) -> None:
        self._networks, self._memory, self.threshold = networks, memory, threshold

    def find(self, scene: Scene) -> list[Sighting]:
        found = search(self._networks, scene.picture, self._memory.looks)
        return self.settled(scene, self.describe(scene, found))

    def describe(self, scene: Scene, candidates: Sequence[Candidate]) -> list[Sighting]:
        """They have no beliefs yet."""
        regions = [one.region for one in candidates]
        features, attributes = described(self._networks, scene.picture.rgb, regions)
        rows = zip(candidates, features, self._memory.metric.seen(features), attributes)
        return [Sighting(*one, own, seen, words, {}) for one, own, seen, words in rows]

    def judged(
        self, scene: Scene, sightings: Sequence[Sighting], were_given: bool = False
    ) -> list[Sighting]:
        """Masks that `were_given` are known to be objects, and do not compete with each other."""
        if not sightings:
            return []
        lengths = np.array([scene.length_of(one.region) for one in sightings])
        beliefs = self._memory.beliefs(sightings, lengths, were_given)
        return [one._replace(beliefs=own) for one, own in zip(sightings, beliefs)]

    def settled(self, scene: Scene, sightings: Sequence[Sighting]) -> list[Sighting]:
        likely = [
            one
            for one in self.judged(scene, sightings)
            if one.objectness >= _LEAST_OBJECTNESS or self.is_sure(one)
        ]
        joined = self._joined(scene, _one_for_each_place(likely))
        return [self._trimmed(scene, sighting) for sighting in joined]

    def taught_size(self, sighting: Sighting) -> TaughtSize:
        """Returns the size of the object that the sighting is named as. A stranger has none."""
        is_named = sighting.nearest and sighting.score >= self.threshold
        return TaughtSize.of(self._memory.templates_of(sighting.nearest or "") if is_named else ())

    def is_sure(self, sighting: Sighting) -> bool:
        return sighting.score >= self.threshold or sighting.objectness >= _SURE_OBJECTNESS

    def _joined(self, scene: Scene, sightings: list[Sighting]) -> list[Sighting]:
        """Two pieces become one if an occluder parts them, or if together they match better."""
        pairs = []
        for a, b in combinations(sightings, 2):
            are_alike = a.embedding @ b.embedding > _PIECES_LIKENESS and (
                self.is_sure(a) or self.is_sure(b)
            )
            match_alike = a.nearest == b.nearest and self._by_view(a, b) > _PIECE_BELIEF
            if (are_alike or match_alike) and pieces.are_close(a.region, b.region):
                is_split = are_alike and pieces.continue_behind(scene.picture, a.region, b.region)
                if is_split or (match_alike and a.region.touches(b.region)):
                    pairs.append((a, b, is_split))
        unions = [_union(a, b) for a, b, _ in pairs[:_MOST_JOINS]]
        if not unions:
            return sightings
        # Judged together, since a mask's score depends on its rivals.
        judged = self.judged(scene, [*sightings, *self.describe(scene, unions)])
        scores = {one.region: one.score for one in judged}
        kept = {one.region: one for one in sightings}
        for (a, b, is_split), whole in zip(pairs, judged[len(sightings) :]):
            best = max(scores[a.region], scores[b.region])
            score = self._by_view(whole)
            is_better = score > self.threshold and logit(score) > logit(best) + _JOIN_GAIN
            is_one = is_better or (is_split and best < self.threshold)
            if is_one and a.region in kept and b.region in kept:
                del kept[a.region], kept[b.region]
                kept[whole.region] = whole
        return list(kept.values())

    def _trimmed(self, scene: Scene, whole: Sighting) -> Sighting:
        """A mask that is much too long may hold a neighbour or a reflection. One end is the object.

        Only looks decide, since a wrong depth would make any end of the right length win.
        """
        size = self.taught_size(whole)
        if size.diameter == np.inf:
            return whole
        excess = scene.length_of(whole.region, MIN_COVERAGE) / size.longest
        if not _TOO_LONG < excess < _FAR_TOO_LONG:
            return whole
        ends = pieces.ends(whole.region, 1 / excess)
        parts = self.describe(scene, [Candidate(end, whole.objectness) for end in ends])
        beliefs = self._memory.beliefs([whole, *parts], np.full(1 + len(parts), np.nan), True)
        as_whole, *likeness = (belief.get(whole.nearest or "", 0.0) for belief in beliefs)
        better = [
            (belief, part)
            for belief, part in zip(likeness, self.judged(scene, parts))
            if belief > as_whole and part.nearest == whole.nearest and part.score >= self.threshold
        ]
        if len(better) == 2 and scene.up is not None:  # a reflection is the lower one
            rise = unit(ends[0].box.centre - ends[1].box.centre) @ scene.up[:2]
            if abs(rise) > 0.5:
                return better[int(rise < 0)][1]
        return max(better, key=lambda option: option[0])[1] if better else whole

    def _by_view(self, *sightings: Sighting) -> float:
        """Their best score. Words do not count, since two neighbours can fit them better as one."""
        objects = self._memory.by_id
        return max(x.score if x.nearest and objects[x.nearest].view_ids else 0 for x in sightings)


def _union(a: Sighting, b: Sighting) -> Candidate:
    """Objectness goes by area, or a clear small neighbour would flatter any mask that it joins."""
    objectness = np.average([a.objectness, b.objectness], weights=[a.region.area, b.region.area])
    return Candidate(a.region.union(b.region), float(objectness))


def _one_for_each_place(sightings: Sequence[Sighting]) -> list[Sighting]:
    """A whole is preferred to its part, and a known object to an unknown one."""
    merits = [
        one.objectness + 0.5 * one.score + 0.03 * np.log(one.region.area) for one in sightings
    ]
    return [sightings[i] for i in without_overlaps([one.region for one in sightings], merits)]
