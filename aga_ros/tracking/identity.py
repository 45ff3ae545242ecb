"""Which enrolled object a track shows, as log-odds that accumulate over its verifications."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from typing import NamedTuple

from aga_ros.arrays import Array
from aga_ros.records import Sighting
from aga_ros.tracking.config import CONFIG

_LEAST_PROBABILITY = 0.005  # no single verification is trusted beyond this
_VIEWS_KEPT = 24


class Identity(NamedTuple):
    """`log_odds` are by object id. `verified` is the embedding at the last verification.

    `name` is the id of the object that the track was confirmed as. It is kept while the track is
    followed without a break, although an untaught side or another light may match it poorly.
    `views` are the embeddings that the track has had, newest first. `replaced` is the id of the
    object whose place the track took, and which it is therefore less likely to be.
    """

    log_odds: Mapping[str, float]
    verified: Array
    views: tuple[Array, ...]
    name: str | None = None
    replaced: str | None = None

    @classmethod
    def of(cls, verified: Sighting, replaced: str | None = None) -> Identity:
        """Returns the identity of a new track, after its first verification."""
        blank = cls({}, verified.embedding, (verified.embedding,), None, replaced)
        return blank.after_verification(verified)

    @property
    def probabilities(self) -> dict[str, float]:
        return {key: 1 / (1 + math.exp(-value)) for key, value in self.log_odds.items()}

    @property
    def score(self) -> float:
        return max(self.probabilities.values(), default=0.0)

    @property
    def nearest(self) -> str | None:
        return max(sorted(self.log_odds), key=self.log_odds.__getitem__, default=None)

    def difference(self, sighting: Sighting) -> float:
        """Returns how much a sighting differs from the most similar of the track's views."""
        return 1 - max(float(view @ sighting.embedding) for view in self.views)

    def needs_verification(self, matched: Sighting) -> bool:
        """Returns whether verifying a newly matched mask could change the track's name."""
        if matched.score > CONFIG.possible_probability and matched.nearest not in self.log_odds:
            return True
        is_named = self.name or (
            self.score >= CONFIG.confirmed_probability and matched.region.reaches_edge
        )
        if is_named:
            return matched.nearest != self.nearest and matched.score > CONFIG.confirmed_probability
        is_possible = max(matched.score, self.score) > CONFIG.possible_probability
        difference = 1 - float(matched.embedding @ self.verified)
        return difference > (CONFIG.same_view if is_possible else 2 * CONFIG.same_object)

    def with_view(self, sighting: Sighting) -> Identity:
        if self.difference(sighting) < CONFIG.same_view:
            return self
        return self._replace(views=(sighting.embedding, *self.views)[:_VIEWS_KEPT])

    def after_verification(self, verified: Sighting) -> Identity:
        """Adds a verification's log-odds to the earlier ones, which fade as the view changes.

        Views of one object are far from independent, so the weights add up to one.
        """
        difference = 1 - float(verified.embedding @ self.verified)
        weight = min(0.4 + difference / CONFIG.same_object / 2, 1) if self.log_odds else 1
        log_odds = {}
        for key in {*verified.beliefs, *filter(None, [self.name])}:
            new = _log_odds(verified.beliefs.get(key, 0))
            new += math.log(CONFIG.replacement_odds) if key == self.replaced else 0
            old = self.log_odds.get(key, new)
            log_odds[key] = old + (weight if new > old else min(weight, 0.5)) * (new - old)
        best = max(sorted(log_odds), key=log_odds.__getitem__, default=None)
        name = None
        # What the picture's edge cuts off may be a part of anything.
        if best and log_odds[best] >= _log_odds(CONFIG.confirmed_probability):
            name = best if best == self.name or not verified.region.reaches_edge else None
        if self.name and name in (None, self.name) and difference > CONFIG.same_view:
            name = self.name
            log_odds[name] = max(log_odds[name], self.log_odds[name])
            return self._replace(log_odds=log_odds)
        return self._replace(log_odds=log_odds, verified=verified.embedding, name=name)

    def after_gallery_change(self, unchanged: Container[str]) -> Identity:
        """Keeps only a confirmed name, and only if its object's views are still the same."""
        if self.name and self.name in unchanged:
            return self._replace(log_odds={self.name: self.log_odds[self.name]})
        return self._replace(log_odds={}, name=None, replaced=None)


def _log_odds(probability: float) -> float:
    probability = min(max(probability, 1e-4), 1 - _LEAST_PROBABILITY)
    return math.log(probability / (1 - probability))
