"""Trains the synthesizers of harsh conditions, and the weights that tell a query's condition."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import MaskedCrop
from aga_ros.recognition.conditions import CONDITIONS
from aga_ros.recognition.embedding import embed, raw_features, reduced
from aga_ros.recognition.synthesis import in_conditions
from aga_ros.training.data.condition_pairs import Pair
from aga_ros.training.fitting import Weights, as_array, named_weights, optimise
from aga_ros.training.metric import LearnedMetric
from aga_ros.training.synthesizer import Synthesizer

PAIRS, STEPS = 7000, 2500
_BATCH, _WISH, _SHARPNESS, _NOISE = 128, 32, 16, 0.2


class Described(NamedTuple):
    """The columns of `Pair`, with features in place of crops."""

    taught: Array
    changes: Array
    copies: Array
    expected: Array
    query: Array
    condition: Array
    measured: Array


def described(
    pairs: Iterable[Pair], describe: Callable[[Sequence[MaskedCrop]], Array]
) -> Described:
    rows = []
    for taught, changes, copies, expected, query, *truth in pairs:
        first, second, *changed = describe([taught, query, *copies])
        rows.append((first, changes, changed, expected, second, *truth))
    return Described(*map(np.array, zip(*rows)))


def train(pairs: Iterable[Pair], networks: Networks) -> Weights:
    """Returns the weights for the backbone's features."""
    weights = dict(networks.weights)
    known = described(pairs, lambda crops: reduced(weights, raw_features(networks.embedder, crops)))
    fitted = fit_synthesizer(known, LearnedMetric.of(weights), "conditions")
    return {**fitted, **fit_guidance(known, {**weights, **fitted})}


def fit_synthesizer(known: Described, metric: LearnedMetric, name: str) -> Weights:
    """A synthesized view must be near its true copy, and nearer than other objects' views are.

    Without the second demand, all dark views would drift towards one average dark object.
    """
    torch.manual_seed(0)
    taught, copies = (torch.tensor(x, dtype=torch.float32) for x in (known.taught, known.copies))
    network, metric = Synthesizer(taught.shape[1], len(CONDITIONS) - 1, _WISH), metric.eval()
    wanted, spread = metric.requires_grad_(False)(copies), taught.std(dim=0)
    changes, every = torch.tensor(known.changes - 1), torch.eye(len(CONDITIONS) - 1)

    def losses() -> dict[str, Tensor]:
        rows = torch.randperm(len(taught))[:_BATCH]
        # The same noise before and after, so that what it cannot predict is left as it was.
        noise = _NOISE * spread * torch.randn(len(rows), len(spread))
        made = metric(network.changed(taught[rows] + noise, every[changes[rows]]) - noise[:, None])
        made, real, kinds = made.flatten(0, 1), wanted[rows].flatten(0, 1), changes[rows].ravel()
        logits = (_SHARPNESS * real @ made.T).masked_fill(kinds[:, None] != kinds, -1e3)
        return {
            "likeness": 4 * (1 - (made * real).sum(dim=1)).mean(),
            "identity": F.cross_entropy(logits, torch.arange(len(real))),
        }

    optimise(name, network.parameters(), losses, STEPS, 4e-3, decay=0.3)
    return named_weights(name, network)


def fit_guidance(known: Described, weights: Weights) -> Weights:
    """Fits `conditions.fits` to the queries' true conditions, by maximum likelihood."""
    views = embed(weights, in_conditions(weights, known.taught, "conditions"))
    cosines = torch.tensor(np.sum(views * embed(weights, known.query)[:, None], axis=2))
    differences = torch.tensor(np.abs(known.measured[:, None] - known.expected))
    attributes, priors, sharpness = parts = [
        torch.zeros(size, requires_grad=True) for size in (differences.shape[2], len(CONDITIONS), 1)
    ]

    def losses() -> dict[str, Tensor]:
        logits = priors + sharpness.exp() * cosines - differences @ attributes.exp()
        return {"condition": F.cross_entropy(logits, torch.tensor(known.condition))}

    optimise("guidance", parts, losses, STEPS // 4 + 1, 5e-2, decay=0.01)
    return {
        "conditions.attributes": as_array(attributes.exp()),
        "conditions.priors": as_array(priors),
        "conditions.sharpness": as_array(sharpness.exp()),
    }
