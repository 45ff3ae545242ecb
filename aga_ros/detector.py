"""One frame's objects, with no memory: attention's masks, matched, one for each object."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from aga_ros.attention import pieces
from aga_ros.camera.depth import CONFIG as DEPTH
from aga_ros.camera.scene import Scene
from aga_ros.geometry.lengths import ends, length_in
from aga_ros.imaging import unit
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.config import VERIFICATION
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.rival_masks import contested, one_for_each_place
from aga_ros.recognition.sightings import sightings_of
from aga_ros.recognition.taught_size import TaughtSize
from aga_ros.records import Candidate, Region, Sighting


@dataclass(frozen=True)
class DetectorConfig:
    sure_objectness: float = 0.67  # a stranger is reported from here on
    min_objectness: float = 0.5  # and keeps its track down to here
    max_joins: int = 4
    pieces_likeness: float = 0.3  # the cosine of two masks that may be one object
    too_long: float = 1.35  # times the taught length; such a mask is trimmed,
    far_too_long: float = 3.0  # up to this


CONFIG = DetectorConfig()


class Detector:
    def __init__(self, networks: Networks, index: GalleryIndex, threshold: float) -> None:
        self._networks, self._index, self.threshold = networks, index, threshold

    def detect(self, scene: Scene) -> list[Sighting]:
        """Returns one verified sighting for each object."""
        return self._index.verifier.verified(scene.picture, self.find(scene))

    def find(self, scene: Scene) -> list[Sighting]:
        """Returns one sighting for each object, whose keypoints are not yet verified."""

        def choose(sightings: Sequence[Sighting]) -> list[Sighting]:
            return self.chosen(scene, self.compared(scene, self.judged(scene, sightings)))

        return self._index.prints.sightings(
            scene.picture,
            self._index.propose(scene.picture, with_prints=False),
            lambda candidates: self.describe(scene, candidates),
            choose,
        )

    def identified(self, scene: Scene, given: Sequence[Candidate]) -> list[Sighting]:
        """Returns a verified sighting for each of these masks, which are known to be objects."""
        judged = self.judged(scene, self.describe(scene, given), were_given=True)
        return self._index.verifier.verified(scene.picture, judged)

    def describe(self, scene: Scene, candidates: Sequence[Candidate]) -> list[Sighting]:
        """Returns embeddings for these masks, not yet matched."""
        return sightings_of(self._networks, scene.picture.rgb, candidates)

    def judged(
        self,
        scene: Scene,
        sightings: Sequence[Sighting],
        were_given: bool = False,
        skipped: int = 0,
    ) -> list[Sighting]:
        """Matches the masks with the gallery. `Matcher.matched` explains the last two arguments."""
        lengths = np.array([length_in(scene, sighting.region) for sighting in sightings])
        return self._index.matched(sightings, lengths, were_given, skipped) if sightings else []

    def compared(
        self, scene: Scene, sightings: Sequence[Sighting], least: float = VERIFICATION.min_belief
    ) -> list[Sighting]:
        """Rescores, by DINOv2's patches, the matches from a score of `least` that overlap another.

        A part of an object, or a mask that takes in its neighbour, then loses to the whole.
        """
        rows = contested(sightings, least)
        rescored = self._index.verifier.compared(scene.picture, [sightings[row] for row in rows])
        new = dict(zip(rows, rescored))
        return [new.get(row, sighting) for row, sighting in enumerate(sightings)]

    def chosen(
        self,
        scene: Scene,
        sightings: Sequence[Sighting],
        kept: Container[Region] = (),
        apart: Container[Region] = (),
    ) -> list[Sighting]:
        """Returns one of the judged sightings for each object.

        Masks that a stream has `kept` from earlier frames stay as they are, and those that it has
        followed `apart` are not joined with each other.
        """
        likely = [
            sighting
            for sighting in sightings
            if sighting.objectness >= CONFIG.min_objectness or self.is_sure(sighting)
        ]
        joined = self._joined(scene, one_for_each_place(likely, self.threshold), apart)
        return [one if one.region in kept else self._trimmed(scene, one) for one in joined]

    def taught_size(self, sighting: Sighting) -> TaughtSize:
        """Returns the size of the object that the sighting is named as. A stranger has none."""
        is_named = sighting.nearest and sighting.score >= self.threshold
        return TaughtSize.of(self._index.templates_of(sighting.nearest or "") if is_named else ())

    def excess(self, scene: Scene, region: Region, object_id: str) -> float:
        """Returns how many times the object's longest taught length the mask is, or NaN."""
        size = TaughtSize.of(self._index.templates_of(object_id))
        return length_in(scene, region, DEPTH.min_coverage) / size.longest

    def is_sure(self, sighting: Sighting) -> bool:
        return sighting.score >= self.threshold or sighting.objectness >= CONFIG.sure_objectness

    def _joined(
        self, scene: Scene, sightings: list[Sighting], old: Container[Region]
    ) -> list[Sighting]:
        """Joins two unknown pieces that depth shows to be one object's ends behind another."""
        pairs = [
            (first, second)
            for first, second in combinations(sightings if scene.depth else (), 2)
            if not (first.region in old and second.region in old)
            and max(first.score, second.score) < self.threshold
            and first.embedding @ second.embedding > CONFIG.pieces_likeness
            and pieces.continue_behind(scene.picture, first.region, second.region)
        ][: CONFIG.max_joins]
        if not pairs:
            return sightings
        unions = self.describe(scene, [pieces.union(*pair) for pair in pairs])
        # Judged together, since a mask's score depends on its rivals.
        wholes = self.judged(scene, [*sightings, *unions])[len(sightings) :]
        kept = {sighting.region: sighting for sighting in sightings}
        for (first, second), whole in zip(pairs, wholes):
            if first.region in kept and second.region in kept:
                del kept[first.region], kept[second.region]
                kept[whole.region] = whole
        return list(kept.values())

    def _trimmed(self, scene: Scene, whole: Sighting) -> Sighting:
        """A mask that is much too long may hold a neighbour or a reflection. One end is the object.

        Only appearance decides, since a wrong depth would make any end of the right length win.
        """
        if not whole.nearest or whole.score < self.threshold:
            return whole
        excess = self.excess(scene, whole.region, whole.nearest)
        if not CONFIG.too_long < excess < CONFIG.far_too_long:
            return whole
        halves = ends(whole.region, 1 / excess)
        parts = self.describe(
            scene, [Candidate(end, whole.objectness, whole.evidence) for end in halves]
        )
        alone = self._index.matched([whole, *parts], np.full(1 + len(parts), np.nan), True)
        as_whole, *likeness = (one.beliefs.get(whole.nearest or "", 0.0) for one in alone)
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
