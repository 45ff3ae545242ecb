"""From features to the probability, for each enrolled object, that a mask shows it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import ModelError
from aga_ros.networks.tasks import DENSE_FEATURES
from aga_ros.recognition.config import CONFIG
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.templates import Template
from aga_ros.records import Candidate, Evidence, Sighting
from aga_ros.settings import Settings

CUES = (
    "constant",
    "similarity",
    "template_crowding",
    "query_crowding",
    "log_gallery_size",
    "has_length",
    "too_long",
    "too_short",
    "nearer_to_a_rival",
)
# Masks that the search found have these too.
SEARCH_CUES = (
    "objectness",
    "quality",
    "heat",
    "heat_around",
    "more_similar_elsewhere",
    "hotter_elsewhere",
    "hotter_here",
)


class Found(NamedTuple):
    """What the search says of one frame's masks, row by row. `apart` is (masks, masks)."""

    objectness: Array
    quality: Array
    inside: Array
    around: Array
    apart: Array

    @classmethod
    def of(cls, candidates: Sequence[Candidate] | Sequence[Sighting]) -> Found:
        """A mask that was given, and that a stream still follows, has no evidence."""
        unknown = Evidence(1.0, *np.zeros((2, DENSE_FEATURES), np.float32))
        regions = [candidate.region for candidate in candidates]
        areas = np.array([region.area for region in regions])
        shared = np.diag(areas)
        for first, second in combinations(range(len(regions)), 2):
            shared[first, second] = shared[second, first] = regions[first].overlap(regions[second])
        quality, inside, around = map(
            np.array, zip(*(candidate.evidence or unknown for candidate in candidates))
        )
        objectness = np.array([candidate.objectness for candidate in candidates])
        apart = shared < CONFIG.apart * np.minimum(areas[:, None], areas)
        return cls(objectness, quality, inside, around, apart)


class _Views(NamedTuple):
    """A row for each view. `owners` are their objects, in ascending order."""

    owners: Array
    packed: Array
    rivals: Array
    crowding: Array
    length: Array
    filters: Array


class Matcher:
    """`objects` holds the templates of each enrolled object's views.

    A similarity alone means little: plain objects resemble many things, and a large gallery holds
    a look-alike of anything. So it is one of several cues to a softmax that includes "a stranger".
    """

    def __init__(self, metric: Metric, objects: Sequence[Sequence[Template]]) -> None:
        self._metric, self._count = metric, len(objects)
        if not objects:
            return
        views = [view for entry in objects for view in entry]
        embeddings, rivals, crowding, length, filters = (
            np.array([getattr(view, field) for view in views])
            for field in ("embeddings", "rivals", "crowding", "length", "filter")
        )
        owners = np.repeat(np.arange(len(objects)), [len(entry) for entry in objects])
        self._views = _Views(owners, metric.packed(embeddings), rivals, crowding, length, filters)
        self._outlines = embeddings.mean(axis=1)

    def cues(self, seen: Array, lengths: Array, found: Found | None) -> Array:
        """(masks, objects, cues) for the masks of one frame. Given masks were not `found`."""
        if not len(seen) or not self._count:
            return np.zeros((len(seen), self._count, len(CUES) + len(SEARCH_CUES) * bool(found)))
        return self._cues(self._views, self._count, seen, lengths, found)

    def probabilities(
        self, weights: Mapping[str, Array], seen: Array, lengths: Array, found: Found | None
    ) -> Array:
        """(masks, objects). Each row sums to less than 1."""
        odds = self.odds(weights, seen, lengths, found)
        return odds / (1 + odds.sum(axis=1, keepdims=True))

    def odds(
        self, weights: Mapping[str, Array], seen: Array, lengths: Array, found: Found | None
    ) -> Array:
        """(masks, objects), against being a stranger."""
        odds = np.zeros((len(seen), self._count))
        if odds.size:
            cue_weights = weights["calibration.given" if found is None else "calibration.found"]
            views, size = self._shortlisted(seen), min(self._count, CONFIG.full_gallery)
            cues = self._cues(views, size, seen, lengths, found)
            odds[:, np.unique(views.owners)] = np.exp(cues @ cue_weights)
        return odds

    def _shortlisted(self, seen: Array) -> _Views:
        """A view's mean embedding is enough to rule most objects out."""
        owners = self._views.owners
        if self._count < 6 * CONFIG.shortlist:
            return self._views
        rough = np.maximum.reduceat(seen @ self._outlines.T, _starts(owners), axis=1)
        rows = np.isin(
            owners, np.argpartition(-rough, CONFIG.shortlist, axis=1)[:, : CONFIG.shortlist]
        )
        return _Views(*(column[rows] for column in self._views))

    def _cues(
        self, views: _Views, size: int, seen: Array, lengths: Array, found: Found | None
    ) -> Array:
        starts = _starts(views.owners)
        rivalry = seen @ views.rivals.reshape(-1, seen.shape[1]).T
        similarity, rivalry = (
            np.maximum.reduceat(values, starts, axis=1)
            for values in (
                self._metric.similarities(seen, views.packed),
                rivalry.reshape(len(seen), len(views.rivals), -1).max(axis=2),
            )
        )
        longer = np.log(lengths[:, None] / np.fmax.reduceat(views.length.ravel(), starts))
        shorter = np.log(np.fmin.reduceat(views.length.ravel(), starts) / lengths[:, None])
        has_length = np.isfinite(longer)
        cues: tuple[Any, ...] = (
            1.0,
            similarity,
            np.add.reduceat(views.crowding.ravel(), starts) / np.diff([*starts, len(views.owners)]),
            self._metric.crowding(seen)[:, None],
            np.log(size),
            has_length,
            np.where(has_length, longer - CONFIG.length_slack, 0).clip(0, CONFIG.max_too_long),
            np.where(has_length, shorter - CONFIG.length_slack, 0).clip(0, CONFIG.max_too_short),
            np.maximum(rivalry - similarity, 0),
        )
        if found:
            heat, around = (
                np.maximum.reduceat(
                    means @ views.filters[:, :DENSE_FEATURES].T, starts, axis=1
                ).clip(0, 1.1)
                for means in (found.inside, found.around)
            )
            cues += (
                found.objectness[:, None],
                found.quality[:, None],
                heat,
                around,
                *(
                    (_best_of(found.apart, values) - values).clip(*CONFIG.lead_range)
                    for values in (similarity, heat)
                ),
                _best_of(~found.apart, heat) - heat,
            )
        return np.stack(np.broadcast_arrays(*cues), axis=-1)


def require_calibration(weights: Mapping[str, Array], settings: Settings) -> None:
    if len(weights["calibration.found"]) != len(CUES) + len(SEARCH_CUES):
        folder = settings.trained_folder
        raise ModelError(
            f"the calibration in {folder} was trained for an earlier search",
            f"run `aga train calibration --backbone {settings.backbone} --out {folder}`",
        )


def _best_of(others: Array, values: Array) -> Array:
    """Returns, for each mask and object, the best of (masks, objects) among that mask's others."""
    return np.array([values[chosen].max(axis=0, initial=0) for chosen in others])


def _starts(owners: Array) -> Array:
    return np.flatnonzero(np.diff(owners, prepend=-1))
