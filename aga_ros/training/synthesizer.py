"""Trains the synthesizer on pairs of views whose change of pose and range is known."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.network.model_files import load_backbone
from aga_ros.network.runtime import describer_weights
from aga_ros.recognition.features import embed
from aga_ros.recognition.synthesis import TARGETS, encode_changes
from aga_ros.training.features import Described
from aga_ros.training.fitting import optimise, save_tables
from aga_ros.training.metric import DIMENSIONS, Pairs, identity_loss
from aga_ros.training.tail import Tail

_HIDDEN, _BATCH = 384, 256


class Synthesizer(nn.Module):
    """The change of view gates what is added to the features. `synthesize` mirrors it in NumPy."""

    def __init__(self) -> None:
        super().__init__()
        self.change, self.gate = nn.Linear(6, 64), nn.Linear(64, _HIDDEN)
        self.encode, self.decode = nn.Linear(DIMENSIONS, _HIDDEN), nn.Linear(_HIDDEN, DIMENSIONS)

    def forward(self, features: Tensor, changes: Tensor) -> Tensor:
        gate = torch.tanh(self.gate(F.relu(self.change(changes))))
        return F.normalize(features + self.decode(F.relu(self.encode(features)) * gate), dim=-1)


def train(examples: Described, tables: Mapping[str, Array], path: Path, steps: int = 1000) -> None:
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), Synthesizer()
    pairs = Pairs(np.where(np.isnan(examples.poses[:, 0]), "", examples.names))
    any_pairs, targets = Pairs(examples.names), torch.tensor(encode_changes(TARGETS))
    tail = Tail(describer_weights(load_backbone(), tables))
    features = torch.tensor(
        embed(tables, tail.raw_features(examples, np.arange(len(examples.raw))))
    )

    def losses() -> dict[str, Tensor]:
        source, target = pairs.draw(rng, _BATCH)
        changes = torch.tensor(encode_changes(examples.poses[target] - examples.poses[source]))
        made = network(features[source], changes)
        # Left alone, synthetic views drift towards the average object and attract strangers.
        enrolled, query = (features[rows] for rows in any_pairs.draw(rng, _BATCH // 2))
        templates = torch.cat([enrolled[:, None], network(enrolled[:, None], targets)], dim=1)
        best = torch.logsumexp(40 * templates @ query.T, dim=1) / 40
        return {
            "distance": 6 * (1 - (made * features[target]).sum(dim=1)).mean(),
            "recognition": identity_loss(best),
        }

    optimise("synthesizer", network.parameters(), losses, steps, 2e-3)
    save_tables(path, {name: values.numpy() for name, values in network.state_dict().items()})
