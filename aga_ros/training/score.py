"""Fits the score, by maximum likelihood of a softmax over a mask's objects and "unknown"."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.networks.runtime import Networks
from aga_ros.recognition import score
from aga_ros.recognition.hypotheses import cue_table
from aga_ros.records import Region
from aga_ros.training import agreement
from aga_ros.training.data import score_cases
from aga_ros.training.data.collages import Collages
from aga_ros.training.data.photos import Scene
from aga_ros.training.data.score_cases import Trial
from aga_ros.training.fitting import Weights, as_array, optimise

ROUNDS, STEPS = 48, 5000
_OBJECTS, _HIDDEN, _BATCH = 4, 48, 512
# The cues get this noise, in their own standard deviations, so that none of them is trusted finely.
_NOISE = 0.1
# Real pictures count most, since to DINOv2 renders are all alike.
_SOURCE_WEIGHTS = {"printed": 0.7, "recoloured": 0.7, "plain": 0.5, "rendered": 0.5, "heaped": 0.5}
# How much a mask of an enrolled object counts, beside one of anything else. Lessons of one object
# show an enrolled one more often than a robot's camera does. In a crowd it is the other way round:
# each object has many rival masks, so its own would be rated too low.
_TRUE_WEIGHTS = {"given": 0.4, "alone": 0.7, "in a crowd": 2.5}
_NAMES = list(score.CUES)
# The columns that are not yet measured: before verification, after the patches alone, after the
# keypoints alone, and after both.
_PATCH_STAGE = [*score.PATCH_CUES, "shape_lead"]
_KEYPOINT_STAGE = [x for x in _NAMES if x not in (*score.MATCH_CUES, *_PATCH_STAGE)]
_STAGES = [_PATCH_STAGE + _KEYPOINT_STAGE, _KEYPOINT_STAGE, _PATCH_STAGE, []]


class Table(NamedTuple):
    """A row for each mask. `cues` are (masks, objects, cues), with NaN for what was not measured.

    `is_right` is 1 for the object that a mask shows, 0 for the others and -1 for padding.
    `rankings` are (pairs, 2) rows of two masks of one enrolled object, the better one first.
    """

    cues: Array
    is_right: Array
    is_examined: Array
    weights: Array
    rankings: Array


def train(
    collages: Collages, sets: dict[str, list[Scene]], other_things: Collages, networks: Networks
) -> Weights:
    """`collages` must be held out, and `other_things` fill the large galleries.

    The present score decides which masks are verified, and so which have costly cues.
    """
    rng, others = np.random.default_rng(0), score_cases.fillers(networks, other_things)
    trials = [
        trial
        for lesson in score_cases.lessons(collages, sets, ROUNDS)
        for trial in score_cases.trials(rng, networks, lesson, others)
    ]
    weights = agreement.fit(agreement.examples(trials))
    return {**weights, **fit(table_of(trials, weights))}


def table_of(trials: Iterable[Trial], weights: Weights) -> Table:
    rows: list[tuple[Array, Array, bool, float]] = []
    rankings = []
    for trial in trials:
        masks_of: dict[str, list[tuple[float, int, Region]]] = defaultdict(list)
        found = "in a crowd" if trial.is_crowded else "alone"
        for case in trial.cases:
            cues, is_right = np.full((_OBJECTS, len(_NAMES)), np.nan, "f"), np.full(_OBJECTS, -1)
            if case.examination:
                names = [rival.object_id for rival in case.examination.hypotheses][:_OBJECTS]
                cues[: len(names)] = cue_table(weights, *case.examination)[:_OBJECTS]
            else:
                names = list(case.cues)
                cues[: len(names), : len(score.MATCH_CUES)] = list(case.cues.values())
            is_right[: len(names)] = [name == case.name for name in names]
            weight = _SOURCE_WEIGHTS.get(trial.kind, 1.0)
            if case.name in names:
                weight *= _TRUE_WEIGHTS[found if trial.is_searched else "given"]
                masks_of[case.name] += [(case.iou, len(rows), case.region)] * bool(case.examination)
            rows.append((cues, is_right, bool(case.examination), weight))
        for masks in masks_of.values():
            for better, worse in combinations(sorted(masks, key=lambda mask: -mask[0]), 2):
                if better[0] > worse[0] + 0.1 and better[2].overlap(worse[2]):
                    rankings.append((better[1], worse[1]))
    return Table._make([*map(np.array, zip(*rows)), np.reshape(rankings, (-1, 2)).astype(int)])


class MonotoneScore(nn.Module):
    """`score.log_odds` mirrors it in NumPy. Each cue moves it only in that cue's direction."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Parameter(0.1 * torch.randn(len(_NAMES), _HIDDEN))
        self.bias = nn.Parameter(torch.randn(_HIDDEN))
        self.output = nn.Parameter(torch.full((_HIDDEN,), 0.1))
        self.linear = nn.Parameter(torch.zeros(len(_NAMES)))
        self.offset = nn.Parameter(torch.tensor([-3.0]))

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = (inputs @ self.hidden + self.bias).tanh()
        return inputs @ self.linear + hidden @ self.output + self.offset

    def keep_directions(self) -> None:
        directions = torch.tensor([*score.CUES.values()])
        self.output.data.clamp_(min=0)
        self.linear.data[self.linear * directions < 0] = 0
        self.hidden.data[self.hidden * directions[:, None] < 0] = 0


def fit(table: Table) -> Weights:
    torch.manual_seed(0)
    ranges, model = _ranges(table), MonotoneScore()
    inputs = torch.tensor(score.standardised(ranges, table.cues), dtype=torch.float32)
    is_right, is_measured = torch.tensor(table.is_right), torch.tensor(np.isfinite(table.cues))
    stages = torch.tensor([[name not in hidden for name in _NAMES] for hidden in _STAGES])
    # Most masks resemble nothing and teach little, so fewer of them are drawn, and count for more.
    rarity = np.where(table.is_examined | (table.is_right > 0).any(axis=1), 1.0, 8.0)
    rows_drawn = torch.multinomial(torch.tensor(table.weights / rarity), STEPS * _BATCH, True)
    batches, rankings = iter(rows_drawn.reshape(STEPS, _BATCH)), torch.tensor(table.rankings)
    counts, is_examined = torch.tensor(rarity), torch.tensor(table.is_examined)

    def logits(rows: Tensor, stage: Tensor) -> Tensor:
        known = is_measured[rows] & stages[stage][..., None, :]
        noisy = (inputs[rows] + _NOISE * torch.randn(known.shape)) * known
        return model(noisy).masked_fill(is_right[rows] < 0, -1e3)

    def surprise(rows: Tensor, stage: Tensor) -> Tensor:
        values = logits(rows, stage)
        return F.pad(values, (0, 1)).logsumexp(1) - (values * (is_right[rows] > 0)).sum(1)

    def losses() -> dict[str, Tensor]:
        model.keep_directions()
        rows = next(batches)
        examined = rows[is_examined[rows]]
        parts = {
            "matched": (counts[rows] * surprise(rows, torch.tensor(0))).sum() / _BATCH / 2,
            "verified": surprise(examined, torch.randint(1, 4, examined.shape)).sum() / _BATCH,
        }
        if len(rankings):
            pairs = rankings[torch.randint(len(rankings), (_BATCH // 8,))]
            better, worse = (logits(pairs, torch.tensor(1)) * (is_right[pairs] > 0)).sum(2).T
            parts["ranking"] = 0.03 * F.softplus(worse - better).mean()
        return parts

    optimise("score", model.parameters(), losses, STEPS, 1e-2, decay=0.1)
    model.keep_directions()
    fitted = {f"score.{name}": as_array(values) for name, values in model.named_parameters()}
    return {**fitted, "score.ranges": ranges}


def _ranges(table: Table) -> Array:
    """Returns `score.standardised`'s ranges, from the masks that were close enough to verify."""
    columns = table.cues[table.is_examined][table.is_right[table.is_examined] >= 0].T
    ranges = []
    for column, every in zip(columns, table.cues[table.is_right >= 0].T):
        known = column[np.isfinite(column)]
        if known.size and np.ptp(known):
            ranges.append([np.nanmin(every), np.nanmax(every), known.mean(), known.std() + 0.02])
        else:  # a cue that is 1 if its group was measured
            ranges.append([0, 1, 0, 1])
    return np.array(ranges, np.float16).astype(np.float32).T
