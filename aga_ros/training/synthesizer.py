"""Trains the synthesizer on pairs of views whose change of pose, range and light is known."""

from __future__ import annotations

from itertools import product

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.recognition.embedding import embed
from aga_ros.recognition.regressors import POSE_FEATURES
from aga_ros.recognition.synthesis import TARGETS, encode_changes, with_unseen_views
from aga_ros.training.data.examples import Examples
from aga_ros.training.episodes import Episodes, identity_loss, thinned
from aga_ros.training.fitting import Weights, named_weights, optimise
from aga_ros.training.metric import LearnedMetric

_ENCODED, _WISH, _HIDDEN = encode_changes(TARGETS).shape[1], 64, 256
_PAIRED, _RECOGNISED = 192, 48  # objects in a step
_EPISODES_FOR_PRIORS, _GALLERY = 40, 64


class Synthesizer(nn.Module):
    """`synthesis.synthesize` mirrors it in NumPy."""

    def __init__(self, features: int, encoded: int = _ENCODED, wish: int = _WISH) -> None:
        super().__init__()
        self.change = nn.Linear(encoded, wish)
        self.gain, self.shift = nn.Linear(wish, features), nn.Linear(wish, features)
        self.gate = nn.Linear(wish, _HIDDEN)
        self.encode, self.decode = nn.Linear(features, _HIDDEN), nn.Linear(_HIDDEN, features)
        for quiet in (self.gain, self.shift, self.decode):  # it starts as no change
            quiet.weight.data *= 0.1
            quiet.bias.data.zero_()

    def forward(self, features: Tensor, changes: Array) -> Tensor:
        return self.changed(features, torch.tensor(encode_changes(changes)))

    def changed(self, features: Tensor, encoded: Tensor) -> Tensor:
        wish, source = F.relu(self.change(encoded)), features[:, None]
        hidden = F.relu(self.encode(source)) * torch.tanh(self.gate(wish))
        return source * (1 + self.gain(wish)) + self.shift(wish) + self.decode(hidden)


def train(examples: Examples, weights: Weights, targets: Array, steps: int) -> Weights:
    torch.manual_seed(0)
    rng, features = np.random.default_rng(0), torch.tensor(examples.values)
    network, metric = (
        Synthesizer(features.shape[1]),
        LearnedMetric.of(weights).requires_grad_(False),
    )
    posed = np.where(np.isnan(examples.attributes[:, 0]), "", examples.names)
    pairs, episodes = Episodes(examples._replace(names=posed)), Episodes(examples)

    def losses() -> dict[str, Tensor]:
        source, target = pairs.draw(rng, _PAIRED)
        changes = examples.attributes[target] - examples.attributes[source, None]
        made, real = network(features[source], changes), features[torch.tensor(target)]
        errors = (made - real).square()
        # Left alone, synthetic views drift towards the average object and attract strangers.
        enrolled, asked = (
            thinned(features[rows.ravel()]) for rows in episodes.draw(rng, _RECOGNISED)
        )
        views = metric(torch.cat([enrolled[:, None], network(enrolled, targets)], dim=1))
        best = torch.logsumexp(10 * views @ metric(asked).T, dim=1) / 10
        return {
            "features": errors.mean() + errors[..., -POSE_FEATURES:].mean(),
            "likeness": 4 * (1 - (metric(made) * metric(real)).sum(dim=-1)).mean(),
            "recognition": identity_loss(best),
        }

    optimise("synthesizer", network.parameters(), losses, steps, 3e-3, decay=0.1)
    return {**named_weights("synthesizer", network), "synthesizer.targets": targets}


def weigh_targets(held_out: Examples, weights: Weights) -> Weights:
    rng, episodes, cosines = np.random.default_rng(0), Episodes(held_out), []
    for _ in range(_EPISODES_FOR_PRIORS):
        enrolled, asked = (held_out.values[rows.ravel()] for rows in episodes.draw(rng, _GALLERY))
        cosines.append(
            embed(weights, with_unseen_views(weights, enrolled)) @ embed(weights, asked).T
        )
    return mixture(cosines)


def mixture(cosines: list[Array]) -> Weights:
    """The softness of the maximum and the real view's prior, from (objects, views, queries).

    They are fitted on held-out objects, since the metric makes few errors on its own.
    """
    episodes, others = [torch.tensor(table) for table in cosines], cosines[0].shape[1] - 1

    def priors(real: float) -> Array:
        return np.array([real, *[(1 - real) / others] * others] if others else [1], np.float32)

    def loss(sharpness: float, real: float) -> float:
        logs = torch.tensor(priors(real)).log()[:, None]
        soft = [(sharpness * episode + logs).logsumexp(1) / sharpness for episode in episodes]
        # The scale is the calibration's to fit, so it must not decide here.
        return min(
            sum(identity_loss(k * similarity).item() for similarity in soft) for k in (0.8, 1, 1.25)
        )

    sharpness, real = min(product((2, 8, 30), (0.05, 0.25, 0.6)), key=lambda pair: loss(*pair))
    return {"synthesizer.priors": priors(real), "synthesizer.sharpness": np.array([sharpness])}
