"""From features to the probability, for each enrolled object, that a mask shows it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from aga_ros.arrays import Array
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


class Matcher:
    """`objects` holds the templates of each enrolled object's views.

    A similarity alone means little: plain objects resemble many things, and a large gallery holds
    a look-alike of anything. So it is one of several cues to a softmax that includes "a stranger".
    """

    def __init__(self, metric: Metric, objects: Sequence[Sequence[Template]]) -> None:
        counts = np.array([len(views) for views in objects], int)
        self._metric, self._starts = metric, np.cumsum(counts) - counts
        views = [view for own in objects for view in own]
        self._embeddings, self._rivals, crowding, lengths = (
            np.array([getattr(view, field) for view in views])
            for field in ("embeddings", "rivals", "crowding", "length")
        )
        self._crowding = np.add.reduceat(crowding.ravel(), self._starts) / counts
        self._shortest = np.fmin.reduceat(lengths.ravel(), self._starts)
        self._longest = np.fmax.reduceat(lengths.ravel(), self._starts)

    def cues(self, seen: Array, lengths: Array, objectness: Array | None) -> Array:
        """(masks, objects, CUES) for the masks of one frame. Given masks have no `objectness`."""
        if not len(seen) or not len(self._starts):
            return np.zeros((len(seen), len(self._starts), len(CUES)))
        similarity = self._best_view(self._metric.similarities(seen, self._embeddings))
        rivalry = seen @ self._rivals.reshape(-1, seen.shape[1]).T
        rivalry = self._best_view(rivalry.reshape(len(seen), len(self._rivals), -1).max(axis=2))
        longer = np.log(lengths[:, None] / self._longest)
        shorter = np.log(self._shortest / lengths[:, None])
        has_length = np.isfinite(longer)
        # Without a length to rule look-alikes out, a second best is more often one than a twin.
        # A given mask is judged alone.
        is_ranked = ~has_length & (objectness is not None)
        merit = np.zeros((len(seen), 1)) if objectness is None else objectness[:, None]
        leaders = np.argmax(similarity + 0.3 * merit, axis=0)
        lead = similarity[leaders, np.arange(len(leaders))] - similarity
        cues = (
            1.0,
            similarity,
            self._crowding,
            self._metric.crowding(seen)[:, None],
            merit,
            np.log(len(self._starts)),
            has_length,
            # Capped, so that a wrong depth cannot overrule a clear likeness.
            np.clip(np.nan_to_num(longer) - 0.1, 0, 0.6),
            np.clip(np.nan_to_num(shorter) - 0.1, 0, 0.8),
            is_ranked & (np.arange(len(seen))[:, None] == leaders),
            is_ranked * np.maximum(lead, 0),
            np.maximum(rivalry - similarity, 0),
        )
        return np.stack(np.broadcast_arrays(*cues), axis=-1)

    def probabilities(
        self, tables: Mapping[str, Array], seen: Array, lengths: Array, objectness: Array | None
    ) -> Array:
        """(masks, objects). Each row sums to less than 1."""
        weights = tables["calibration.given" if objectness is None else "calibration.found"]
        odds = np.exp(self.cues(seen, lengths, objectness) @ weights)
        return odds / (1 + odds.sum(axis=1, keepdims=True))

    def _best_view(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self._starts, axis=1)
