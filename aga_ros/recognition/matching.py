"""From features to the probability, for each enrolled object, that a mask shows it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from aga_ros.arrays import Array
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
_NEIGHBOURS = 10


class Matcher:
    """`objects` holds the templates of each enrolled object's views.

    A similarity alone means little: plain objects resemble many things, and a large gallery holds
    a look-alike of anything. So it is one of several cues to a softmax that includes "a stranger".
    """

    def __init__(self, tables: Mapping[str, Array], objects: Sequence[Sequence[Template]]) -> None:
        self._strangers, self._weights = tables["metric.strangers"], tables["calibration.weights"]
        features = [np.vstack([view.features for view in views]) for views in objects]
        self._features, self._starts = self._stacked(features)
        self._crowding = np.array(
            [_crowding((rows @ self._strangers.T).max(axis=0)) for rows in features]
        )
        rivals = [np.vstack([view.rivals for view in views]) for views in objects]
        self._rivals, self._rival_starts = self._stacked(rivals)
        lengths = [np.concatenate([view.length for view in views]) for views in objects]
        self._shortest = np.array([np.fmin.reduce(one) for one in lengths])
        self._longest = np.array([np.fmax.reduce(one) for one in lengths])

    def probabilities(self, features: Array, objectness: Array, lengths: Array) -> Array:
        """(masks, objects), for the masks of one frame. Each row sums to less than 1."""
        if not len(features) or not len(self._starts):
            return np.zeros((len(features), len(self._starts)))
        odds = np.exp(self.cues(features, objectness, lengths) @ self._weights)
        return odds / (1 + odds.sum(axis=1, keepdims=True))

    def cues(self, features: Array, objectness: Array, lengths: Array) -> Array:
        """(masks, objects, CUES). An object's leader is the frame's mask that fits it best."""
        similarity = np.maximum.reduceat(features @ self._features.T, self._starts, axis=1)
        rivalry = np.maximum.reduceat(features @ self._rivals.T, self._rival_starts, axis=1)
        leaders = np.argmax(similarity + 0.3 * objectness[:, None], axis=0)
        longer, shorter = (
            np.log(lengths[:, None] / self._longest),
            np.log(self._shortest / lengths[:, None]),
        )
        # Without a length to rule look-alikes out, a second best is more often one than a twin.
        has_length = np.isfinite(longer)
        lead = similarity[leaders, np.arange(len(leaders))] - similarity
        cues = (
            1.0,
            similarity,
            self._crowding,
            _crowding(features @ self._strangers.T)[:, None],
            objectness[:, None],
            np.log(len(self._starts)),
            has_length,
            # Capped, so that a wrong depth cannot overrule a clear likeness.
            np.clip(np.nan_to_num(longer) - 0.1, 0, 0.6),
            np.clip(np.nan_to_num(shorter) - 0.1, 0, 0.8),
            ~has_length & (np.arange(len(features))[:, None] == leaders),
            ~has_length * np.maximum(lead, 0),
            np.maximum(rivalry - similarity, 0),
        )
        return np.stack(np.broadcast_arrays(*cues), axis=-1)

    def _stacked(self, groups: Sequence[Array]) -> tuple[Array, Array]:
        """All objects' rows in one matrix, and the row at which each object starts."""
        no_rows = self._strangers[:0]  # gives an empty gallery the right width
        return np.vstack([no_rows, *groups]), np.cumsum([0, *map(len, groups)])[:-1]


def _crowding(similarities: Array) -> Array:
    """How alike the nearest of the reference strangers are."""
    return np.asarray(
        np.partition(similarities, -_NEIGHBOURS, axis=-1)[..., -_NEIGHBOURS:].mean(axis=-1)
    )
