"""A second, costly look at a match: its shape, its size and each place of its print."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.semantic import printedness
from aga_ros.camera.picture import Picture
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.config import VERIFICATION as CONFIG
from aga_ros.recognition.correspondences import Query
from aga_ros.recognition.descriptions import Descriptions
from aga_ros.recognition.hypotheses import Comparison, Hypothesis, all_cues, log_odds
from aga_ros.recognition.portraits import Appearance
from aga_ros.recognition.templates import Template, most_similar
from aga_ros.records import Sighting

Templates = Mapping[str, Sequence[Template]]  # by their objects' ids


class Examination(NamedTuple):
    """What a mask may show, and its `Appearance.shape`."""

    hypotheses: list[Hypothesis]
    shape: Array


class Verifier:
    """`counterexamples` show what users have said an object is not."""

    def __init__(
        self,
        networks: Networks,
        views: Templates,
        counterexamples: Templates,
        descriptions: Descriptions,
    ) -> None:
        self._networks, self._descriptions = networks, descriptions
        self._views, self._counterexamples = views, counterexamples
        self._rows = [(key, view) for key, templates in views.items() for view in templates]
        self._embeddings = np.array([view.embeddings[0] for _, view in self._rows])

    def verified(
        self, picture: Picture, sightings: Sequence[Sighting], found_masks: int
    ) -> list[Sighting]:
        """Returns the sightings with new beliefs. Those that resemble nothing keep theirs.

        `found_masks` is how many the search found in the picture, or 0 if these were given.
        """
        result = list(sightings)
        examined = self.examined(picture, sightings, found_masks, stops_early=True)
        for row, examination in examined.items():
            result[row] = result[row]._replace(beliefs=self.beliefs(result[row], examination))
        return self._descriptions.checked(picture.rgb, result)

    def examined(
        self,
        picture: Picture,
        sightings: Sequence[Sighting],
        found_masks: int,
        stops_early: bool = False,
    ) -> dict[int, Examination]:
        """Returns, by row, those that are believed, or whose keypoints match a taught object's.

        There are two costly looks at each, at its keypoints and at DINOv2's features. With
        `stops_early`, the second is left out where the first has decided.
        """
        rows = [
            row
            for row, sighting in enumerate(sightings)
            if self._believed(sighting) or (self._rows and is_legible(sighting))
        ]
        rows.sort(key=lambda row: -sightings[row].score)  # the longest work first

        def examine(row: int) -> Examination | None:
            return self._examination(picture, sightings[row], found_masks, stops_early)

        examinations = zip(rows, self._networks.workers.map(examine, rows))
        return {row: examination for row, examination in examinations if examination}

    def beliefs(self, sighting: Sighting, examination: Examination) -> dict[str, float]:
        """A counterexample takes belief from its own object alone. Words get what is left."""
        weights, (rivals, shape) = self._networks.weights, examination
        own = [rival for rival in rivals if not rival.is_counterexample]
        odds = np.exp(log_odds(weights, all_cues(weights, own, shape)))
        beliefs = {
            rival.object_id: float(CONFIG.most_belief * x / (1 + odds.sum()))
            for rival, x in zip(own, odds)
        }
        for other in (rival for rival in rivals if rival.is_counterexample):
            pair = [next(rival for rival in own if rival.object_id == other.object_id), other]
            it, not_it = np.exp(log_odds(weights, all_cues(weights, pair, shape)))
            beliefs[other.object_id] *= float((1 + it) / (1 + it + not_it))
        left = 1 - sum(beliefs.values())
        words = {key: min(x, left) for key, x in sighting.beliefs.items() if key not in self._views}
        return {**beliefs, **words}

    def _examination(
        self, picture: Picture, sighting: Sighting, found_masks: int, stops_early: bool
    ) -> Examination | None:
        """A plain object is told best by DINOv2, and a printed one by its keypoints."""
        networks, region, believed = self._networks, sighting.region, self._believed(sighting)

        def rated(comparisons: list[Comparison], seen: Appearance) -> tuple[Examination, float]:
            rivals = [Hypothesis.of(one, sighting, seen, found_masks) for one in comparisons]
            examination = Examination(rivals, seen.shape)
            return examination, max(self.beliefs(sighting, examination).values())

        seen = None
        if stops_early and believed and not is_printed(sighting.attributes):
            seen = Appearance.of(networks, picture, region)
            examination, belief = rated(self._comparisons(sighting, None), seen)
            if belief < CONFIG.surely_wrong:
                return examination
            if belief > CONFIG.surely_right and not any(map(self._needs_keypoints, believed)):
                return examination
        comparisons = self._comparisons(sighting, Query.of(picture, region))
        if not (
            believed or any(one.corresponds and not one.is_counterexample for one in comparisons)
        ):
            return None
        has_counterexample = any(one.is_counterexample for one in comparisons)
        is_laid_once = sum(one.overlay is not None for one in comparisons) == 1
        if stops_early and not seen and is_laid_once and not has_counterexample:
            unseen = Appearance.without_network(networks.weights, picture, region)
            examination, belief = rated(comparisons, unseen)
            if belief > CONFIG.surely_right:
                return examination
        return rated(comparisons, seen or Appearance.of(networks, picture, region))[0]

    def _needs_keypoints(self, object_id: str) -> bool:
        """Tells whether one differing detail could show that a mask is not this object."""
        has_print = any(is_printed(view.attributes) for view in self._views[object_id])
        return has_print or bool(self._counterexamples.get(object_id))

    def _comparisons(self, sighting: Sighting, query: Query | None) -> list[Comparison]:
        """Compares it with the objects that are believed, or whose keypoints match the query's."""
        matched = self._matched(sighting, query) if query else {}
        chosen = dict.fromkeys([*self._believed(sighting), *list(matched)[: CONFIG.matched]])
        groups = [(key, False, self._views[key]) for key in chosen]
        groups += [
            (key, True, self._counterexamples[key])
            for key in chosen
            if self._counterexamples.get(key)
        ]
        aligned = [
            (not is_counterexample and matched.get(key)) or most_similar(views, sighting)
            for key, is_counterexample, views in groups
        ]
        counts = [_match_count(view, query) for view in aligned]
        least = CONFIG.rival_share * max(counts, default=0)
        return [
            Comparison.of(*group, view, query if count >= least else None)
            for group, view, count in zip(groups, aligned, counts)
        ]

    def _believed(self, sighting: Sighting) -> list[str]:
        """Once one is worth verifying, so are its rivals that come near."""
        beliefs = {key: belief for key, belief in sighting.beliefs.items() if key in self._views}
        if max(beliefs.values(), default=0) < CONFIG.min_belief:
            return []
        likely = [key for key, belief in beliefs.items() if belief >= CONFIG.min_belief / 10]
        return sorted(likely, key=lambda key: -beliefs[key])[: CONFIG.believed]

    def _matched(self, sighting: Sighting, query: Query) -> dict[str, Template]:
        """Returns each object's view with the most matches, if it has enough, the best first."""
        shortlist = np.argsort(-self._embeddings @ sighting.embedding)[: CONFIG.shortlist]
        counts = {row: _match_count(self._rows[row][1], query) for row in shortlist}
        best: dict[str, Template] = {}
        for row in sorted(counts, key=lambda row: -counts[row]):
            if counts[row] >= CONFIG.min_putative:
                best.setdefault(*self._rows[row])
        return best


def is_legible(sighting: Sighting) -> bool:
    """Tells whether a mask is clear, large and printed enough to be named by keypoints alone."""
    return (
        max(sighting.region.box[2:]) >= CONFIG.min_side
        and sighting.objectness >= CONFIG.min_objectness
        and is_printed(sighting.attributes)
    )


def is_printed(attributes: Array) -> bool:
    return printedness(attributes) >= CONFIG.min_printedness


def _match_count(view: Template, query: Query | None) -> int:
    return len(query.putative(view.portrait.close_up)[0]) if query and view.portrait else 0
