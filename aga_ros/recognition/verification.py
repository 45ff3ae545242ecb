"""A second, costly look at a match: its shape, its size and each place of its print."""

from __future__ import annotations

from typing import Mapping, Sequence

import numpy as np

from aga_ros.attributes.semantic import printedness
from aga_ros.camera.picture import Picture
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.config import VERIFICATION as CONFIG
from aga_ros.recognition.correspondences import CloseUp, correspond, putative
from aga_ros.recognition.descriptions import Descriptions
from aga_ros.recognition.hypotheses import Hypothesis, all_cues, log_odds
from aga_ros.recognition.portraits import Portrait, portraits
from aga_ros.recognition.templates import Template, most_similar
from aga_ros.records import Sighting

Templates = Mapping[str, Sequence[Template]]  # by their objects' ids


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

        def judged(pair: tuple[int, Portrait]) -> tuple[int, Sighting]:
            row, portrait = pair
            beliefs = self.beliefs(sightings[row], portrait, found_masks)
            return row, sightings[row]._replace(beliefs=beliefs)

        new = dict(
            self._networks.workers.map(judged, [*self.portrayed(picture, sightings).items()])
        )
        result = [new.get(row, sighting) for row, sighting in enumerate(sightings)]
        return self._descriptions.checked(picture.rgb, result)

    def portrayed(self, picture: Picture, sightings: Sequence[Sighting]) -> dict[int, Portrait]:
        """Returns the portraits, by row, of those that may show a taught object."""

        def close_up_of(sighting: Sighting) -> CloseUp | None:
            close_up = CloseUp.of(picture.rgb, sighting.region)
            is_wanted = self._believed(sighting) or self._corresponds(sighting, close_up)
            return close_up if is_wanted else None

        rows = [
            row
            for row, sighting in enumerate(sightings)
            if self._believed(sighting) or (self._rows and _is_legible(sighting))
        ]
        found = self._networks.workers.map(close_up_of, [sightings[row] for row in rows])
        close_ups = {row: close_up for row, close_up in zip(rows, found) if close_up}
        regions = [sightings[row].region for row in close_ups]
        return dict(
            zip(close_ups, portraits(self._networks, picture, regions, [*close_ups.values()]))
        )

    def beliefs(self, sighting: Sighting, portrait: Portrait, found_masks: int) -> dict[str, float]:
        """A counterexample takes belief from its own object alone. Words get what is left."""
        weights, rivals = self._networks.weights, self.hypotheses(sighting, portrait, found_masks)
        own = [rival for rival in rivals if not rival.is_counterexample]
        odds = np.exp(log_odds(weights, all_cues(weights, own, portrait.shape)))
        beliefs = {
            rival.object_id: float(CONFIG.most_belief * x / (1 + odds.sum()))
            for rival, x in zip(own, odds)
        }
        for other in (rival for rival in rivals if rival.is_counterexample):
            pair = [next(rival for rival in own if rival.object_id == other.object_id), other]
            it, not_it = np.exp(log_odds(weights, all_cues(weights, pair, portrait.shape)))
            beliefs[other.object_id] *= float((1 + it) / (1 + it + not_it))
        left = 1 - sum(beliefs.values())
        words = {key: min(x, left) for key, x in sighting.beliefs.items() if key not in self._views}
        return {**beliefs, **words}

    def hypotheses(
        self, sighting: Sighting, portrait: Portrait, found_masks: int
    ) -> list[Hypothesis]:
        """Returns those of the objects that are believed, or whose keypoints match."""
        matched = self._matched(sighting, portrait.close_up)
        chosen = dict.fromkeys([*self._believed(sighting), *list(matched)[: CONFIG.matched]])
        groups = [(key, False, self._views[key]) for key in chosen]
        groups += [
            (key, True, self._counterexamples[key])
            for key in chosen
            if self._counterexamples.get(key)
        ]
        return [
            Hypothesis.of(
                key,
                is_counterexample,
                views,
                (not is_counterexample and matched.get(key)) or most_similar(views, sighting),
                sighting,
                portrait,
                found_masks,
            )
            for key, is_counterexample, views in groups
        ]

    def _believed(self, sighting: Sighting) -> list[str]:
        """Once one is worth verifying, so are its rivals that come near."""
        beliefs = {key: belief for key, belief in sighting.beliefs.items() if key in self._views}
        if max(beliefs.values(), default=0) < CONFIG.min_belief:
            return []
        likely = [key for key, belief in beliefs.items() if belief >= CONFIG.min_belief / 10]
        return sorted(likely, key=lambda key: -beliefs[key])[: CONFIG.believed]

    def _matched(self, sighting: Sighting, close_up: CloseUp) -> dict[str, Template]:
        """Returns each object's view with the most matches, if it has enough, the best first."""
        counts = {}
        for row in np.argsort(-self._embeddings @ sighting.embedding)[: CONFIG.shortlist]:
            portrait = self._rows[row][1].portrait
            counts[row] = len(putative(portrait.close_up, close_up)[0]) if portrait else 0
        best: dict[str, Template] = {}
        for row in sorted(counts, key=lambda row: -counts[row]):
            if counts[row] >= CONFIG.min_putative:
                best.setdefault(*self._rows[row])
        return best

    def _corresponds(self, sighting: Sighting, close_up: CloseUp) -> bool:
        views = list(self._matched(sighting, close_up).values())[: CONFIG.matched]
        found = (
            correspond(view.portrait.close_up.unpacked(), close_up)
            for view in views
            if view.portrait
        )
        return any(found)


def _is_legible(sighting: Sighting) -> bool:
    return (
        max(sighting.region.box[2:]) >= CONFIG.min_side
        and sighting.objectness >= CONFIG.min_objectness
        and printedness(sighting.attributes) >= CONFIG.min_printedness
    )
