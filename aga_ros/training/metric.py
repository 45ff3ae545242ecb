"""Trains the metric and the describer: views of one object come together, however they differ."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.network.model_files import load_backbone
from aga_ros.recognition.features import COLOUR_BINS, embed
from aga_ros.training.features import Described
from aga_ros.training.fitting import optimise, save_tables
from aga_ros.training.tail import Tail

DIMENSIONS = 192
_HIDDEN, _WHITENED, _BATCH = 512, 512, 112
_STRANGERS = 2000
_SHARPNESS = 12


class Metric(nn.Module):
    """A whitened linear map and a small network beside it. `embed` mirrors it in NumPy."""

    def __init__(self, raw: Array, members: list[Array]) -> None:
        super().__init__()
        mean, spread = raw.mean(axis=0), raw.std(axis=0)
        spread += 0.3 * np.median(spread)
        spread[-COLOUR_BINS:] = spread[-COLOUR_BINS:].mean()  # a rare colour is not a louder one
        self.whitening = torch.tensor(_whitening((raw - mean) / spread, members))
        self.mean, self.spread = torch.tensor(mean), torch.tensor(spread)
        self.linear = nn.Parameter(torch.eye(_WHITENED, DIMENSIONS))
        self.hidden = nn.Linear(len(mean), _HIDDEN)
        self.output = nn.Linear(_HIDDEN, DIMENSIONS, bias=False)

    def forward(self, raw: Tensor) -> Tensor:
        standard = (raw - self.mean) / self.spread
        hidden = F.relu(self.hidden(F.dropout(standard, 0.15)))
        return F.normalize(standard @ (self.whitening @ self.linear) + self.output(hidden))

    def tables(self) -> dict[str, Array]:
        tensors = {
            "mean": self.mean,
            "spread": self.spread,
            "projection": self.whitening @ self.linear,
            "hidden": self.hidden.weight.T,
            "bias": self.hidden.bias,
            "output": self.output.weight.T,
        }
        return {name: values.detach().numpy() for name, values in tensors.items()}


def train(examples: Described, folder: Path, steps: int = 1500) -> None:
    """First the metric alone, and then with the backbone's last stage, each for `steps`."""
    torch.manual_seed(0)
    rng, pairs = np.random.default_rng(0), Pairs(examples.names)
    metric, tail = Metric(examples.raw, pairs.members), Tail(load_backbone())

    def losses(raw_features: Callable[[Array], Tensor]) -> dict[str, Tensor]:
        first, second = metric(raw_features(pairs.draw(rng, _BATCH).ravel())).chunk(2)
        return {"identity": identity_loss(first @ second.T)}

    def save() -> None:
        strangers = tail.raw_features(examples, rng.choice(len(examples.raw), _STRANGERS))
        tables = metric.tables()
        tables["strangers"] = embed({f"metric.{name}": tables[name] for name in tables}, strangers)
        save_tables(folder / "metric.safetensors", tables)
        save_tables(folder / "describer.safetensors", tail.changed_weights())

    frozen = partial(losses, lambda rows: torch.tensor(examples.raw[rows]))
    optimise("metric", metric.parameters(), frozen, steps, 1e-3, decay=0.05)
    both = [*metric.parameters(), *tail.parameters()]
    optimise("describer", both, partial(losses, partial(tail, examples)), steps, 5e-4, save)


class Pairs:
    """Draws two rows of each of several objects."""

    def __init__(self, names: Array) -> None:
        objects = np.unique(names[names != ""])
        self.members = [np.flatnonzero(names == name) for name in objects]
        # Scanned and photographed objects have more rows, and count for more.
        self._weights = np.array([len(rows) for rows in self.members]) ** 0.7
        self._paints = np.array([name.partition("/")[2] or name for name in objects])

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """(2, count). A few paints are favoured each time, so that look-alikes meet."""
        weights = self._weights * np.where(np.isin(self._paints, rng.choice(self._paints, 4)), 4, 1)
        count = min(count, len(self.members))
        chosen = rng.choice(len(self.members), count, replace=False, p=weights / weights.sum())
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
