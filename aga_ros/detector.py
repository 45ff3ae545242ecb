"""One frame's objects, with no memory: attention's masks, matched, one for each object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aga_ros.attention.search import search, without_overlaps
from aga_ros.camera.depth import CONFIG as DEPTH
from aga_ros.camera.scene import Scene
from aga_ros.geometry.lengths import ends, length_in
from aga_ros.imaging import unit
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.embedding import described
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.taught_size import TaughtSize
from aga_ros.records import Candidate, Sighting


@dataclass(frozen=True)
class DetectorConfig:
    sure_objectness: float = 0.67  # a stranger is reported from here on
    min_objectness: float = 0.5  # and keeps its track down to here
    # Of two masks of one place, that with more objectness plus these wins:
    score_merit: float = 1.0
    area_merit: float = 0.03  # in the log
    named_area_merit: float = 0.15  # the same, times the score,
    usual_area: int = 2000  # from these pixels
    too_long: float = 1.35  # times the taught length; such a mask is trimmed,
    far_too_long: float = 3.0  # up to this


CONFIG = DetectorConfig()


class Detector:
    def __init__(self, networks: Networks, index: GalleryIndex, threshold: float) -> None:
        self._networks, self._index, self.threshold = networks, index, threshold

    def find(self, scene: Scene) -> list[Sighting]:
        found = search(self._networks, scene.picture, self._index.filters)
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
            if sighting.objectness >= CONFIG.min_objectness or self.is_sure(sighting)
        ]
        return [self._trimmed(scene, sighting) for sighting in _one_for_each_place(likely)]

    def taught_size(self, sighting: Sighting) -> TaughtSize:
        """Returns the size of the object that the sighting is named as. A stranger has none."""
        is_named = sighting.nearest and sighting.score >= self.threshold
        return TaughtSize.of(self._index.templates_of(sighting.nearest or "") if is_named else ())

    def is_sure(self, sighting: Sighting) -> bool:
        return sighting.score >= self.threshold or sighting.objectness >= CONFIG.sure_objectness

    def _trimmed(self, scene: Scene, whole: Sighting) -> Sighting:
        """A mask that is much too long may hold a neighbour or a reflection. One end is the object.

        Only appearance decides, since a wrong depth would make any end of the right length win.
        """
        size = self.taught_size(whole)
        if size.diameter == np.inf:
            return whole
        excess = length_in(scene, whole.region, DEPTH.min_coverage) / size.longest
        if not CONFIG.too_long < excess < CONFIG.far_too_long:
            return whole
        halves = ends(whole.region, 1 / excess)
        parts = self.describe(
            scene, [Candidate(end, whole.objectness, whole.evidence) for end in halves]
        )
        beliefs = self._index.beliefs([whole, *parts], np.full(1 + len(parts), np.nan), True)
        as_whole, *likeness = (belief.get(whole.nearest or "", 0.0) for belief in beliefs)
        better = [
            (belief, part)
            for belief, part in zip(likeness, self.judged(scene, parts))
            if belief > as_whole and part.nearest == whole.nearest and part.score >= self.threshold
        ]
        if len(better) == 2 and scene.up is not None:  # a reflection is the lower one
            rise = unit(halves[0].box.centre - halves[1].box.centre) @ scene.up[:2]
            if abs(rise) > 0.5:
                return better[int(rise < 0)][1]
        return max(better, key=lambda option: option[0])[1] if better else whole


def _one_for_each_place(sightings: Sequence[Sighting]) -> list[Sighting]:
    """A whole is preferred to its part, and a known object to an unknown one."""
    merits = [
        sighting.objectness
        + CONFIG.score_merit * sighting.score
        + (CONFIG.area_merit + CONFIG.named_area_merit * sighting.score)
        * np.log(sighting.region.area / CONFIG.usual_area)
        for sighting in sightings
    ]
    return [
        sightings[i] for i in without_overlaps([sighting.region for sighting in sightings], merits)
    ]
