"""A second, costly look at a match: its shape, its size and each place of its print."""

from __future__ import annotations

from typing import Iterator, Mapping, NamedTuple, Sequence

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.semantic import printedness
from aga_ros.camera.picture import Picture
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.config import VERIFICATION as CONFIG
from aga_ros.recognition.correspondences import CloseUp, Query
from aga_ros.recognition.descriptions import Descriptions
from aga_ros.recognition.hypotheses import Comparison, Hypothesis, all_cues, log_odds
from aga_ros.recognition.portraits import portraits
from aga_ros.recognition.templates import Template, most_similar
from aga_ros.records import Sighting

Templates = Mapping[str, Sequence[Template]]  # by their objects' ids


class Examination(NamedTuple):
    """What a mask may show, and its `Portrait.shape`."""

    hypotheses: list[Hypothesis]
    shape: Array


class _CloseLook(NamedTuple):
    close_up: CloseUp
    comparisons: list[Comparison]

    @property
    def matches(self) -> bool:
        return any(one.corresponds and not one.is_counterexample for one in self.comparisons)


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
        for row, examination in self.examined(picture, sightings, found_masks).items():
            result[row] = result[row]._replace(beliefs=self.beliefs(result[row], examination))
        return self._descriptions.checked(picture.rgb, result)

    def examined(
        self, picture: Picture, sightings: Sequence[Sighting], found_masks: int
    ) -> dict[int, Examination]:
        """Returns, by row, those that are believed, or whose keypoints match a taught object's."""
        believed = [row for row, sighting in enumerate(sightings) if self._believed(sighting)]
        legible = [
            row
            for row, sighting in enumerate(sightings)
            if row not in believed and self._rows and _is_legible(sighting)
        ]
        looks = {
            row: self._networks.workers.start(self._close_look, picture, sightings[row])
            for row in believed + legible
        }

        def examinations(rows: list[int]) -> Iterator[tuple[int, Examination]]:
            regions = [sightings[row].region for row in rows]
            close_ups = (looks[row]().close_up for row in rows)
            for row, seen in zip(rows, portraits(self._networks, picture, regions, close_ups)):
                rivals = [
                    Hypothesis.of(comparison, sightings[row], seen, found_masks)
                    for comparison in looks[row]().comparisons
                ]
                yield row, Examination(rivals, seen.shape)

        first = dict(examinations(believed))
        return {**first, **dict(examinations([row for row in legible if looks[row]().matches]))}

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

    def _close_look(self, picture: Picture, sighting: Sighting) -> _CloseLook:
        """Compares it with the objects that are believed, or whose keypoints match."""
        query = Query.of(picture, sighting.region)
        matched = self._matched(sighting, query)
        chosen = dict.fromkeys([*self._believed(sighting), *list(matched)[: CONFIG.matched]])
        groups = [(key, False, self._views[key]) for key in chosen]
        groups += [
            (key, True, self._counterexamples[key])
            for key in chosen
            if self._counterexamples.get(key)
        ]
        comparisons = [
            Comparison.of(
                key,
                is_counterexample,
                views,
                (not is_counterexample and matched.get(key)) or most_similar(views, sighting),
                query,
            )
            for key, is_counterexample, views in groups
        ]
        return _CloseLook(query.seen, comparisons)

    def _believed(self, sighting: Sighting) -> list[str]:
        """Once one is worth verifying, so are its rivals that come near."""
        beliefs = {key: belief for key, belief in sighting.beliefs.items() if key in self._views}
        if max(beliefs.values(), default=0) < CONFIG.min_belief:
            return []
        likely = [key for key, belief in beliefs.items() if belief >= CONFIG.min_belief / 10]
        return sorted(likely, key=lambda key: -beliefs[key])[: CONFIG.believed]

    def _matched(self, sighting: Sighting, query: Query) -> dict[str, Template]:
        """Returns each object's view with the most matches, if it has enough, the best first."""
        counts = {}
        for row in np.argsort(-self._embeddings @ sighting.embedding)[: CONFIG.shortlist]:
            portrait = self._rows[row][1].portrait
            counts[row] = len(query.putative(portrait.close_up)[0]) if portrait else 0
        best: dict[str, Template] = {}
        for row in sorted(counts, key=lambda row: -counts[row]):
            if counts[row] >= CONFIG.min_putative:
                best.setdefault(*self._rows[row])
        return best


def _is_legible(sighting: Sighting) -> bool:
    return (
        max(sighting.region.box[2:]) >= CONFIG.min_side
        and sighting.objectness >= CONFIG.min_objectness
        and printedness(sighting.attributes) >= CONFIG.min_printedness
    )
