"""Which enrolled object a track shows, as log-odds that accumulate over its verifications."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from typing import NamedTuple

from aga_ros.arrays import Array
from aga_ros.records import Sighting
from aga_ros.tracking.config import CONFIG

_PROBABILITY_RANGE = (1e-4, 0.995)  # no single verification is trusted beyond this
_VIEWS_KEPT = 24
_LITTLE_MORE = 1.3  # times the area of a mask that the picture's edge had cut


class Verification(NamedTuple):
    """A mask as it was `matched` to the gallery, and the `probabilities` after verifying it."""

    matched: Sighting
    probabilities: Mapping[str, float]


class Identity(NamedTuple):
    """`log_odds` are by object id. `verified` is the sighting that was last verified.

    `views` are the embeddings that the track has had, newest first. `name` is the id of the object
    that the track was confirmed as. It is kept while the track is followed without a break,
    although an untaught side or another light may match it poorly. `replaced` is the id of the
    object whose place the track took, and which it is therefore less likely to be.
    """

    log_odds: Mapping[str, float]
    verified: Sighting
    views: tuple[Array, ...]
    name: str | None = None
    replaced: str | None = None

    @classmethod
    def of(cls, verification: Verification, replaced: str | None = None) -> Identity:
        """Returns the identity of a new track, after its first verification."""
        matched = verification.matched
        return cls({}, matched, (matched.embedding,), None, replaced).after(verification)

    @property
    def probabilities(self) -> dict[str, float]:
        return {key: _probability(value) for key, value in self.log_odds.items()}

    @property
    def score(self) -> float:
        """The probability of the likeliest object."""
        return _probability(max(self.log_odds.values())) if self.log_odds else 0.0

    def difference(self, sighting: Sighting) -> float:
        """Returns how much a sighting differs from the most similar of the track's views."""
        return 1 - max(float(view @ sighting.embedding) for view in self.views)

    def needs_verification(self, matched: Sighting) -> bool:
        """Returns whether verifying a newly matched mask could change the track's name."""
        if matched.score > CONFIG.possible_probability and matched.nearest not in self.log_odds:
            return True
        difference = 1 - float(matched.embedding @ self.verified.embedding)
        change = matched.score - self.verified.score
        if self.name:
            # The same view matches worse when another mask of the frame fits the name better.
            is_outdone = difference < CONFIG.same_view and change < -0.2
            is_other = matched.nearest != self.name and matched.score > CONFIG.confirmed_probability
            return is_outdone or is_other
        if max(matched.score, self.score) <= CONFIG.possible_probability:
            return difference > 2 * CONFIG.same_object  # only its keypoints could still name it
        if self.score >= CONFIG.confirmed_probability:  # so the picture's edge had cut it
            return not matched.region.reaches_edge or change < -0.2
        return difference > CONFIG.same_view or abs(change) > 0.15

    def with_view(self, sighting: Sighting) -> Identity:
        if self.difference(sighting) < CONFIG.same_view:
            return self
        return self._replace(views=(sighting.embedding, *self.views)[:_VIEWS_KEPT])

    def after(self, verification: Verification) -> Identity:
        """Adds a verification's log-odds to the earlier ones, which fade as the view changes.

        Views of one object are far from independent, so the weights add up to one.
        """
        matched, probabilities = verification
        is_whole, name = not matched.region.reaches_edge, self.name
        # What the picture's edge cuts may be a part of anything, so it confirms no name. Once the
        # whole is in view, that overrules it, unless the edge turns out to have cut off little.
        if is_whole and matched.region.area < _LITTLE_MORE * self.verified.region.area:
            name = name or _confirmed(self.log_odds)
        difference = 1 - float(matched.embedding @ self.verified.embedding)
        weight = min(0.5 + difference / CONFIG.same_object / 2, 1)
        # A poor mask lowers a match more often than it raises one, so a fall counts only half.
        is_contradicted = not name or matched.score < self.verified.score - 0.3
        falling = 1 if is_contradicted else 0.5
        log_odds = {}
        for key in sorted({*probabilities, *filter(None, [name])}):
            new = _log_odds(probabilities.get(key, 0))
            new += math.log(CONFIG.replacement_odds) if key == self.replaced else 0
            new += 0 if is_whole or key == name else math.log(CONFIG.cut_odds)
            old = self.log_odds.get(key, new)
            log_odds[key] = old + (weight if new > old else falling) * (new - old)
        best = _confirmed(log_odds)
        best = best if best == name or is_whole else None
        if name and best in (None, name) and difference > CONFIG.same_view:
            log_odds[name] = max(log_odds[name], self.log_odds[name])
            return self._replace(log_odds=log_odds, name=name)
        return self._replace(log_odds=log_odds, verified=matched, name=best)

    def after_gallery_change(self, unchanged: Container[str]) -> Identity:
        """Keeps only a confirmed name, and only if its object's views are still the same."""
        if self.name and self.name in unchanged:
            return self._replace(log_odds={self.name: self.log_odds[self.name]})
        return self._replace(log_odds={}, name=None, replaced=None)


def _confirmed(log_odds: Mapping[str, float]) -> str | None:
    """Returns the id of the object that is likely enough to be confirmed, if there is one."""
    best = max(log_odds, key=log_odds.__getitem__, default=None)
    return best if best and _probability(log_odds[best]) >= CONFIG.confirmed_probability else None


def _log_odds(probability: float) -> float:
    probability = min(max(probability, _PROBABILITY_RANGE[0]), _PROBABILITY_RANGE[1])
    return math.log(probability / (1 - probability))


def _probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
