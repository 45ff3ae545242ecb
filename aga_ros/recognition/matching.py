"""From features to the probability, for each enrolled object, that a mask shows it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from aga_ros.arrays import Array

CUES = (
    "constant",
    "similarity",
    "template_crowding",
    "query_crowding",
    "behind_leader",
    "unlike_leader",
    "is_leader",
    "objectness",
    "log_gallery_size",
)
_NEIGHBOURS = 10


class Matcher:
    """`objects` holds, for each enrolled object, the (rows, D) features of all of its views.

    A similarity alone means little: plain objects resemble many things, and a large gallery holds
    a look-alike of anything. So it is one of several cues to a softmax that includes "a stranger".
    """

    def __init__(self, tables: Mapping[str, Array], objects: Sequence[Array]) -> None:
        self._strangers, self._weights = tables["metric.strangers"], tables["calibration.weights"]
        self._features = np.vstack([self._strangers[:0], *objects])
        self._starts = np.cumsum([0, *map(len, objects)])[:-1]
        self._crowding = np.array(
            [_crowding((rows @ self._strangers.T).max(axis=0)) for rows in objects]
        )

    def probabilities(self, features: Array, objectness: Array) -> Array:
        """(masks, objects), for all the masks of one frame. Each row sums to less than 1."""
        if not len(features) or not len(self._starts):
            return np.zeros((len(features), len(self._starts)))
        odds = np.exp(self.cues(features, objectness) @ self._weights)
        return odds / (1 + odds.sum(axis=1, keepdims=True))

    def cues(self, features: Array, objectness: Array) -> Array:
        """(masks, objects, CUES). An object's leader is the frame's mask that fits it best."""
        similarity = np.maximum.reduceat(features @ self._features.T, self._starts, axis=1)
        leaders = np.argmax(similarity + 0.3 * objectness[:, None], axis=0)
        cues = (
            1.0,
            similarity,
            self._crowding,
            _crowding(features @ self._strangers.T)[:, None],
            np.maximum(similarity[leaders, np.arange(len(leaders))] - similarity, 0),
            1 - features @ features[leaders].T,
            np.arange(len(features))[:, None] == leaders,
            objectness[:, None],
            np.log(len(self._starts)),
        )
        return np.stack(np.broadcast_arrays(*cues), axis=-1)


def _crowding(similarities: Array) -> Array:
    """How alike the nearest of the reference strangers are."""
    return np.asarray(
        np.partition(similarities, -_NEIGHBOURS, axis=-1)[..., -_NEIGHBOURS:].mean(axis=-1)
    )
