"""Trains the metric: views of one object come together, however they differ."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.training.data.examples import Examples
from aga_ros.training.episodes import Episodes, identity_loss, thinned
from aga_ros.training.fitting import Weights, named_weights, optimise, restored

DIMENSIONS = 256
_HIDDEN, _OBJECTS = 512, 192


class LearnedMetric(nn.Module):
    """A linear map and a small network beside it. `features.embed` mirrors it in NumPy."""

    def __init__(self, features: int, hidden: int = _HIDDEN, dimensions: int = DIMENSIONS) -> None:
        super().__init__()
        self.linear = nn.Parameter(torch.eye(features, dimensions))
        self.hidden, self.output = nn.Linear(features, hidden), nn.Linear(hidden, dimensions)
        self.output.weight.data *= 0.3

    @classmethod
    def of(cls, weights: Weights, name: str = "metric") -> LearnedMetric:
        features, dimensions = weights[f"{name}.linear"].shape
        hidden = len(weights[f"{name}.hidden.bias"])
        return restored(cls(features, hidden, dimensions), name, weights)

    def forward(self, features: Tensor) -> Tensor:
        curved = self.output(F.relu(self.hidden(features)))
        return F.normalize(features @ self.linear + curved, dim=-1)

    def loss(self, features: Tensor, episode: tuple[Array, Array]) -> Tensor:
        enrolled, asked = (self(thinned(features[rows.ravel()])) for rows in episode)
        return identity_loss(enrolled @ asked.T)


def train(examples: Examples, steps: int) -> Weights:
    torch.manual_seed(0)
    rng, episodes = np.random.default_rng(0), Episodes(examples)
    features, metric = torch.tensor(examples.values), LearnedMetric(examples.values.shape[1])

    def losses() -> dict[str, Tensor]:
        return {"identity": metric.loss(features, episodes.draw(rng, _OBJECTS))}

    optimise("metric", metric.parameters(), losses, steps, 1e-3, decay=0.1)
    return named_weights("metric", metric)


def cosine(features: int, kept: int) -> Weights:
    """No metric at all: the angle between the first features."""
    metric = LearnedMetric(features, 1, kept)
    for values in metric.output.parameters():
        values.data.zero_()
    return named_weights("metric", metric)
