"""Trains the metric: views of one object come together, whatever the light, pose and mask."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.recognition.features import COLOUR_BINS, embed
from aga_ros.training.crops import Described
from aga_ros.training.fitting import optimise, save_tables

DIMENSIONS = 192
_HIDDEN, _WHITENED, _BATCH = 512, 512, 160
_STRANGERS = 2000
_SHARPNESS = 12


def train(examples: Described, path: Path, steps: int = 3000) -> None:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    mean, spread = examples.raw.mean(axis=0), examples.raw.std(axis=0)
    spread += 0.3 * np.median(spread)
    spread[-COLOUR_BINS:] = spread[-COLOUR_BINS:].mean()  # a rare colour is not a louder one
    standard, pairs = (examples.raw - mean) / spread, Pairs(examples.names)
    whitening = _whitening(standard, pairs.members)
    plain, whitened = torch.tensor(standard), torch.tensor(standard @ whitening)

    linear = nn.Linear(_WHITENED, DIMENSIONS, bias=False)
    linear.weight.data = torch.eye(DIMENSIONS, _WHITENED)
    hidden, output = nn.Linear(plain.shape[1], _HIDDEN), nn.Linear(_HIDDEN, DIMENSIONS, bias=False)
    network = nn.Sequential(nn.Dropout(0.15), hidden, nn.ReLU(), output)

    def losses() -> dict[str, Tensor]:
        rows = pairs.draw(rng, _BATCH).ravel()
        first, second = F.normalize(linear(whitened[rows]) + network(plain[rows])).chunk(2)
        return {"identity": identity_loss(first @ second.T)}

    optimise(
        "metric", [*linear.parameters(), *network.parameters()], losses, steps, 1e-3, decay=0.05
    )
    tables = {
        "mean": mean,
        "spread": spread,
        "projection": whitening @ linear.weight.detach().numpy().T,
        "hidden": hidden.weight.detach().numpy().T,
        "bias": hidden.bias.detach().numpy(),
        "output": output.weight.detach().numpy().T,
    }
    strangers = examples.raw[rng.choice(len(standard), _STRANGERS)]
    tables["strangers"] = embed(
        {f"metric.{name}": values for name, values in tables.items()}, strangers
    )
    save_tables(path, tables)


class Pairs:
    """Draws two rows of each of several objects."""

    def __init__(self, names: Array) -> None:
        objects = np.unique(names[names != ""])
        self.members = [np.flatnonzero(names == name) for name in objects]
        # Scanned and photographed objects have more rows, and count for more.
        weights = np.array([len(rows) for rows in self.members]) ** 0.7
        self._weights = weights / weights.sum()

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """(2, count)."""
        chosen = rng.choice(
            len(self.members), min(count, len(self.members)), replace=False, p=self._weights
        )
        return np.array(
            [self.members[one][rng.integers(len(self.members[one]), size=2)] for one in chosen]
        ).T


def identity_loss(similarities: Tensor) -> Tensor:
    """The diagonal must stand out of its row and its column."""
    logits, truth = _SHARPNESS * similarities, torch.arange(len(similarities))
    return (F.cross_entropy(logits, truth) + F.cross_entropy(logits.T, truth)) / 2


def _whitening(standard: Array, members: list[Array]) -> Array:
    """Shrinks the directions in which one object varies, and keeps the strongest that are left."""
    within = np.vstack([standard[rows] - standard[rows].mean(axis=0) for rows in members])
    variances, directions = np.linalg.eigh(within.T @ within / len(within))
    shrink = directions / np.sqrt(variances + variances.mean())
    kept = np.linalg.eigh(shrink.T @ (standard.T @ standard) @ shrink)[1][:, ::-1][:, :_WHITENED]
    return np.asarray(shrink @ kept / (standard[::20] @ shrink @ kept).std(), np.float32)
