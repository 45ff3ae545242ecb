"""Attribute-guided augmentation as Dixit et al. (CVPR 2017) published it, to compare with.

It needs no pairs of views: a frozen regressor says whether a feature has reached its target.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.training.data.examples import Examples
from aga_ros.training.fitting import as_array, optimise

STEPS = 200
_BATCH, _LOYALTY = 128, 0.7
# Overlapping intervals of the log of the range, and 45 degree ones of the pose angle.
_RANGES = [(low, low + 0.8) for low in (-0.2, 0.2, 0.6, 1.0)]
_POSES = [(low, low + np.pi / 4) for low in np.arange(4) * np.pi / 4]


class Guide(NamedTuple):
    """One attribute's regressor, and for each interval a synthesizer towards each other one."""

    regressor: nn.Module
    intervals: list[tuple[float, float]]
    synthesizers: list[list[nn.Module]]


def train(examples: Examples) -> list[Guide]:
    torch.manual_seed(0)
    posed = examples.take(np.isfinite(examples.attributes[:, 0]))
    features = torch.tensor(posed.values)
    return [
        _guide(features, posed.attributes[:, 3], _RANGES),
        _guide(features, posed.attributes[:, 0] % np.pi, _POSES),
    ]


@torch.no_grad()
def augmented(guides: list[Guide], features: Array) -> list[Array]:
    """For each row: itself, and what the synthesizers of its regressed intervals make of it."""
    source = torch.tensor(features)
    found = [[row] for row in features]
    for regressor, intervals, synthesizers in guides:
        values = as_array(regressor(source))[:, 0].clip(intervals[0][0], intervals[-1][1] - 1e-6)
        for (low, high), synthesizer in zip(intervals, synthesizers):
            made = np.stack([as_array(network(source)) for network in synthesizer], axis=1)
            for row in np.flatnonzero((low <= values) & (values < high)):
                found[row] += list(made[row])
    return [np.array(rows) for rows in found]


def _guide(features: Tensor, values: Array, intervals: list[tuple[float, float]]) -> Guide:
    rng, truth = np.random.default_rng(0), torch.tensor(values).float()[:, None]
    regressor = nn.Sequential(
        nn.Linear(features.shape[1], 64), nn.BatchNorm1d(64), nn.ReLU(), nn.Linear(64, 1)
    )

    def losses() -> dict[str, Tensor]:
        rows = rng.integers(len(features), size=_BATCH)
        return {"error": F.mse_loss(regressor(features[rows]), truth[rows])}

    optimise("paper's regressor", regressor.parameters(), losses, 5 * STEPS, 2e-3)
    regressor.eval().requires_grad_(False)
    synthesizers = [
        [
            _synthesizer(
                features[(low <= truth[:, 0]) & (truth[:, 0] < high)], regressor, sum(other) / 2
            )
            for other in intervals
            if other != (low, high)
        ]
        for low, high in intervals
    ]
    return Guide(regressor, intervals, synthesizers)


def _synthesizer(features: Tensor, regressor: nn.Module, target: float) -> nn.Module:
    rng, widths = np.random.default_rng(0), [features.shape[1], 256, 32, 256]
    network = nn.Sequential()
    for inputs, outputs in zip(widths, widths[1:]):
        network.extend(
            [nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ELU(), nn.Dropout(0.25)]
        )
    network.append(nn.Linear(widths[-1], widths[0]))

    def losses() -> dict[str, Tensor]:
        source = features[rng.integers(len(features), size=_BATCH)]
        made = network(source)
        return {
            "target": (regressor(made) - target).square().mean(),
            "loyalty": _LOYALTY * (made - source).square().mean(),
        }

    optimise("paper's synthesizer", network.parameters(), losses, STEPS, 5e-3)
    return network.eval()
