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

ROUNDS, STEPS = 53, 3000
_OBJECTS, _HIDDEN, _BATCH = 4, 48, 512
# The cues get this noise, in their own standard deviations, so that none of them is trusted finely.
_NOISE = 0.6
# The cues of keypoints are exempt from most of it, since only they can tell two prints apart.
_KEYPOINT_NOISE = 0.1
# The lessons teach and ask in one light, but a new place changes the colour-sensitive embedding
# far more than it changes DINOv2's features. This noise makes verification rely on the latter.
_EMBEDDING_NOISE = 3.0
# Real scenes count most, since to DINOv2 renders are all alike. `office` and `turntable` count less
# too: nearly all their unknown objects are of a taught object's kind, which is rare in a room.
_SCENE_WEIGHT = 2.0
_SOURCE_WEIGHTS = {
    "absent": 3.0,
    "printed": 3.0,
    **dict.fromkeys(("patterned", "recoloured"), 0.7),
    **dict.fromkeys(("office", "turntable"), 0.45),
    "rendered": 0.5,
    **dict.fromkeys(("plain", "heaped"), 0.25),
}
# How much a mask of an enrolled object counts, beside one of anything else. The search gives each
# object many rival masks, most of all in a crowd, so its own would be rated too low. A given mask
# has no rivals, and naming a package as its sibling is the worst mistake. Only renders have depth,
# so their weight alone sets how readily a camera with depth names things.
_TRUE_WEIGHTS = {"given": 0.5, "alone": 1.5, "in a crowd": 2, "with depth": 1.7, "a variant": 0.15}
_NAMES = list(score.CUES)
# The columns that are not yet measured: before verification, after the patches alone, after the
# keypoints alone, and after both.
_PATCH_STAGE = [*score.PATCH_CUES, "shape_lead"]
_KEYPOINT_STAGE = [x for x in _NAMES if x not in (*score.MATCH_CUES, *_PATCH_STAGE)]
_STAGES = [_PATCH_STAGE + _KEYPOINT_STAGE, _KEYPOINT_STAGE, [*_PATCH_STAGE, *score.JOINT_CUES], []]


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
        for case in trial.cases:
            cues, is_right = np.full((_OBJECTS, len(_NAMES)), np.nan, "f"), np.full(_OBJECTS, -1)
            if case.examination:
                names = [rival.object_id for rival in case.examination.hypotheses][:_OBJECTS]
                cues[: len(names)] = cue_table(weights, *case.examination)[:_OBJECTS]
            else:
                names = list(case.cues)
                cues[: len(names), : len(score.MATCH_CUES)] = list(case.cues.values())
            is_right[: len(names)] = [name == case.name for name in names]
            weight = weight_of(trial, case.name in names)
            if case.name in names:
                masks_of[case.name] += [(case.iou, len(rows), case.region)] * bool(case.examination)
            rows.append((cues, is_right, bool(case.examination), weight))
        for masks in masks_of.values():
            for better, worse in combinations(sorted(masks, key=lambda mask: -mask[0]), 2):
                if better[0] > worse[0] + 0.1 and better[2].overlap(worse[2]):
                    rankings.append((better[1], worse[1]))
    return Table._make([*map(np.array, zip(*rows)), np.reshape(rankings, (-1, 2)).astype(int)])


def weight_of(trial: Trial, is_true: bool) -> float:
    """Returns how much a mask of this trial counts, if it shows an enrolled object or not."""
    situation = ("in a crowd" if trial.is_crowded else "alone") if trial.is_searched else "given"
    situation = "with depth" if trial.kind == "rendered" and trial.is_searched else situation
    situation = "a variant" if trial.kind in ("printed", "recoloured") else situation
    weight = _SOURCE_WEIGHTS.get(trial.kind, _SCENE_WEIGHT)
    return weight * _TRUE_WEIGHTS[situation] if is_true else weight


class MonotoneScore(nn.Module):
    """`score.log_odds` mirrors it in NumPy. Each cue moves it only in that cue's direction."""

    def __init__(self) -> None:
        super().__init__()
        stages = len(_STAGES)
        self.hidden = nn.Parameter(0.1 * torch.randn(len(_NAMES), _HIDDEN).repeat(stages, 1, 1))
        self.bias = nn.Parameter(torch.randn(_HIDDEN).repeat(stages, 1))
        self.output = nn.Parameter(torch.full((stages, _HIDDEN), 0.1))
        self.linear = nn.Parameter(torch.zeros(stages, len(_NAMES)))
        self.offset = nn.Parameter(torch.full((stages,), -3.0))

    def forward(self, inputs: Tensor, stage: int) -> Tensor:
        hidden = (inputs @ self.hidden[stage] + self.bias[stage]).tanh()
        return inputs @ self.linear[stage] + hidden @ self.output[stage] + self.offset[stage]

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

    is_embedding = torch.tensor([name.endswith("similarity") for name in _NAMES])
    noise = torch.tensor([_KEYPOINT_NOISE if x in _KEYPOINT_STAGE else _NOISE for x in _NAMES])

    def logits(rows: Tensor, stage: int) -> Tensor:
        known = is_measured[rows] & stages[stage]
        noisy = inputs[rows] + noise * torch.randn(known.shape)
        if stage:  # the same for all of a mask's objects, as a change of the light would be
            noisy += _EMBEDDING_NOISE * torch.randn(*rows.shape, 1, 1) * is_embedding
        return model(noisy * known, stage).masked_fill(is_right[rows] < 0, -1e3)

    def surprise(rows: Tensor, stage: int) -> Tensor:
        values = logits(rows, stage)
        return F.pad(values, (0, 1)).logsumexp(1) - (values * (is_right[rows] > 0)).sum(1)

    def losses() -> dict[str, Tensor]:
        model.keep_directions()
        rows = next(batches)
        examined = rows[is_examined[rows]]
        verified = [surprise(examined[stage - 1 :: 3], stage) for stage in (1, 2, 3)]
        parts = {
            "matched": (counts[rows] * surprise(rows, 0)).sum() / _BATCH / 2,
            "verified": torch.cat(verified).sum() / _BATCH,
        }
        if len(rankings):
            pairs = rankings[torch.randint(len(rankings), (_BATCH // 8,))]
            better, worse = (logits(pairs, 1) * (is_right[pairs] > 0)).sum(2).T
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
