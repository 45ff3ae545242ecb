"""One-view recognition as a training task: who is enrolled, who is asked for, and the loss."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from aga_ros.arrays import Array, rows_by_object
from aga_ros.errors import InputError
from aga_ros.training.data.examples import Examples

QUERIES = 3
SHARPNESS = 16
_DROPOUT = 0.25


class Episodes:
    def __init__(self, examples: Examples) -> None:
        self._members = [
            rows
            for rows in rows_by_object(examples.names)
            if len(rows) > 1 and examples.is_shown[rows].any()
        ]
        if len(self._members) < 2:
            raise InputError("training needs at least two objects with two views each")
        self._shown = [rows[examples.is_shown[rows]] for rows in self._members]
        # Scanned and photographed objects have more rows, and count for more.
        self._weights = np.array([len(rows) for rows in self._members]) ** 0.7
        self._paints = np.array(
            [examples.names[rows[0]].partition("/")[2] for rows in self._members]
        )

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        """Rows to enroll, and (objects, QUERIES) rows to ask for.

        One paint is favoured each time, so that look-alikes meet.
        """
        weights = self._weights * np.where(
            self._paints == rng.choice(np.unique(self._paints)), 4, 1
        )
        count = min(count, len(weights))
        chosen = rng.choice(len(weights), count, replace=False, p=weights / weights.sum())
        enrolled = [
            self._shown[member][rng.integers(len(self._shown[member]))] for member in chosen
        ]
        others = [
            self._members[member][self._members[member] != x] for member, x in zip(chosen, enrolled)
        ]
        asked = [rows[rng.integers(len(rows), size=QUERIES)] for rows in others]
        return np.array(enrolled), np.array(asked)


def identity_loss(similarities: Tensor) -> Tensor:
    """For (objects, objects x QUERIES).

    A right pair must beat its query's other objects and its object's other queries. It must also
    beat the wrong pairs at large, or no one threshold could tell strangers.
    """
    logits, count = SHARPNESS * similarities, len(similarities)
    owners = torch.arange(count).repeat_interleave(QUERIES)
    is_right = owners == torch.arange(count)[:, None]
    right, wrong = logits[is_right], logits.masked_fill(is_right, -1e4)
    rivals = (
        wrong.logsumexp(0),
        wrong.logsumexp(1)[owners] - np.log(QUERIES),
        wrong.logsumexp((0, 1)) - np.log(count * QUERIES),
    )
    return torch.stack([F.softplus(rival - right).mean() for rival in rivals]).mean()


def thinned(features: Tensor) -> Tensor:
    """Dropout, several times faster on a CPU than torch's own."""
    return features * (torch.rand_like(features) > _DROPOUT) / (1 - _DROPOUT)
