"""From features to the probability, for each enrolled object, that a mask shows it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.recognition.config import CONFIG
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.templates import Template

CUES = (
    "constant",
    "similarity",
    "template_crowding",
    "query_crowding",
    "objectness",
    "log_gallery_size",
    "has_length",
    "too_long",
    "too_short",
    "is_leader",
    "behind_leader",
    "nearer_to_a_rival",
)


class _Views(NamedTuple):
    """A row for each view. `owners` are their objects, in ascending order."""

    owners: Array
    packed: Array
    rivals: Array
    crowding: Array
    length: Array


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
        embeddings, rivals, crowding, length = (
            np.array([getattr(view, field) for view in views])
            for field in ("embeddings", "rivals", "crowding", "length")
        )
        owners = np.repeat(np.arange(len(objects)), [len(entry) for entry in objects])
        self._views = _Views(owners, metric.packed(embeddings), rivals, crowding, length)
        self._outlines = embeddings.mean(axis=1)

    def cues(self, seen: Array, lengths: Array, objectness: Array | None) -> Array:
        """(masks, objects, CUES) for the masks of one frame. Given masks have no `objectness`."""
        if not len(seen) or not self._count:
            return np.zeros((len(seen), self._count, len(CUES)))
        return self._cues(self._views, self._count, seen, lengths, objectness)

    def probabilities(
        self, weights: Mapping[str, Array], seen: Array, lengths: Array, objectness: Array | None
    ) -> Array:
        """(masks, objects). Each row sums to less than 1."""
        odds = self.odds(weights, seen, lengths, objectness)
        return odds / (1 + odds.sum(axis=1, keepdims=True))

    def odds(
        self, weights: Mapping[str, Array], seen: Array, lengths: Array, objectness: Array | None
    ) -> Array:
        """(masks, objects), against being a stranger."""
        odds = np.zeros((len(seen), self._count))
        if odds.size:
            cue_weights = weights[
                "calibration.given" if objectness is None else "calibration.found"
            ]
            views, size = self._shortlisted(seen), min(self._count, CONFIG.full_gallery)
            cues = self._cues(views, size, seen, lengths, objectness)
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
        self, views: _Views, size: int, seen: Array, lengths: Array, objectness: Array | None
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
        # Without a length to rule look-alikes out, a second best is more often one than a twin.
        # A given mask is judged alone.
        is_ranked = ~has_length & (objectness is not None)
        merit = np.zeros((len(seen), 1)) if objectness is None else objectness[:, None]
        leaders = np.argmax(similarity + CONFIG.leader_objectness * merit, axis=0)
        lead = similarity[leaders, np.arange(len(leaders))] - similarity
        cues = (
            1.0,
            similarity,
            np.add.reduceat(views.crowding.ravel(), starts) / np.diff([*starts, len(views.owners)]),
            self._metric.crowding(seen)[:, None],
            merit,
            np.log(size),
            has_length,
            np.where(has_length, longer - CONFIG.length_slack, 0).clip(0, CONFIG.max_too_long),
            np.where(has_length, shorter - CONFIG.length_slack, 0).clip(0, CONFIG.max_too_short),
            is_ranked & (np.arange(len(seen))[:, None] == leaders),
            is_ranked * np.maximum(lead, 0),
            np.maximum(rivalry - similarity, 0),
        )
        return np.stack(np.broadcast_arrays(*cues), axis=-1)


def _starts(owners: Array) -> Array:
    return np.flatnonzero(np.diff(owners, prepend=-1))
