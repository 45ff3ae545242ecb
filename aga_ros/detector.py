"""One frame's objects, with no memory: attention's masks, matched, one for each object."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import logit

from aga_ros.attention import pieces
from aga_ros.attention.mask_decoding import Candidate
from aga_ros.attention.search import search, without_overlaps
from aga_ros.camera.depth import CONFIG as DEPTH
from aga_ros.camera.scene import Scene
from aga_ros.geometry.lengths import length_in
from aga_ros.imaging import unit
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.embedding import described
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.taught_size import TaughtSize
from aga_ros.records import Sighting

_SURE_OBJECTNESS = 0.67  # a stranger is reported from here on
_LEAST_OBJECTNESS = 0.5  # and keeps its track down to here
_PIECES_LIKENESS = 0.45
_PIECE_BELIEF = 0.1
_MOST_JOINS = 4
_TOO_LONG, _FAR_TOO_LONG = 1.35, 3.0  # times the taught length: a mask between these is trimmed
_JOIN_GAIN = 0.7  # in log odds: the whole must be twice as likely as its better piece


class Detector:
    def __init__(self, networks: Networks, index: GalleryIndex, threshold: float) -> None:
        self._networks, self._index, self.threshold = networks, index, threshold

    def find(self, scene: Scene) -> list[Sighting]:
        found = search(self._networks, scene.picture, self._index.descriptors)
        return self.settled(scene, self.describe(scene, found))

    def describe(self, scene: Scene, candidates: Sequence[Candidate]) -> list[Sighting]:
        """Returns embeddings for these masks, not yet matched."""
        regions = [candidate.region for candidate in candidates]
        features, attributes = described(self._networks, scene.picture.rgb, regions)
        rows = zip(candidates, features, self._index.metric.seen(features), attributes)
        return [
            Sighting(*candidate, feature_row, seen, words, {})
            for candidate, feature_row, seen, words in rows
        ]

    def judged(
        self, scene: Scene, sightings: Sequence[Sighting], were_given: bool = False
    ) -> list[Sighting]:
        """Masks that `were_given` are known to be objects, and do not compete with each other."""
        if not sightings:
            return []
        lengths = np.array([length_in(scene, sighting.region) for sighting in sightings])
        beliefs = self._index.beliefs(sightings, lengths, were_given)
        return [sighting._replace(beliefs=belief) for sighting, belief in zip(sightings, beliefs)]

    def settled(self, scene: Scene, sightings: Sequence[Sighting]) -> list[Sighting]:
        likely = [
            sighting
            for sighting in self.judged(scene, sightings)
            if sighting.objectness >= _LEAST_OBJECTNESS or self.is_sure(sighting)
        ]
        joined = self._joined(scene, _one_for_each_place(likely))
        return [self._trimmed(scene, sighting) for sighting in joined]

    def taught_size(self, sighting: Sighting) -> TaughtSize:
        """Returns the size of the object that the sighting is named as. A stranger has none."""
        is_named = sighting.nearest and sighting.score >= self.threshold
        return TaughtSize.of(self._index.templates_of(sighting.nearest or "") if is_named else ())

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
        scores = {sighting.region: sighting.score for sighting in judged}
        kept = {sighting.region: sighting for sighting in sightings}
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
        excess = length_in(scene, whole.region, DEPTH.min_coverage) / size.longest
        if not _TOO_LONG < excess < _FAR_TOO_LONG:
            return whole
        ends = pieces.ends(whole.region, 1 / excess)
        parts = self.describe(scene, [Candidate(end, whole.objectness) for end in ends])
        beliefs = self._index.beliefs([whole, *parts], np.full(1 + len(parts), np.nan), True)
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
        objects = self._index.by_id
        return max(
            sighting.score if sighting.nearest and objects[sighting.nearest].view_ids else 0
            for sighting in sightings
        )


def _union(a: Sighting, b: Sighting) -> Candidate:
    """Objectness goes by area, or a clear small neighbour would flatter any mask that it joins."""
    objectness = np.average([a.objectness, b.objectness], weights=[a.region.area, b.region.area])
    return Candidate(a.region.union(b.region), float(objectness))


def _one_for_each_place(sightings: Sequence[Sighting]) -> list[Sighting]:
    """A whole is preferred to its part, and a known object to an unknown one."""
    merits = [
        sighting.objectness + 0.5 * sighting.score + 0.03 * np.log(sighting.region.area)
        for sighting in sightings
    ]
    return [
        sightings[i] for i in without_overlaps([sighting.region for sighting in sightings], merits)
    ]
