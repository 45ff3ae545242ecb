"""Trains a ranker on pairs, with ties, through the backbone's last layers (Souri et al. 2016)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Tuple

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.attributes.relative import CLEAR, SHIPPED
from aga_ros.attributes.vocabulary import WORDS
from aga_ros.network import graphs
from aga_ros.network.backbones import SMALL
from aga_ros.network.nodes import Nodes
from aga_ros.network.runtime import crop_inputs
from aga_ros.paths import write_atomically
from aga_ros.training.fitting import as_array, runner_for
from aga_ros.training.specimens import Specimen

STEPS = 400
_BATCH = 96
_BLOCK, _TOP = "blocks.5.2", "blocks.6.0"
_TUNED = (
    (f"{_BLOCK}.conv_pw", f"{_BLOCK}.bn1"),
    (f"{_BLOCK}.conv_dw", f"{_BLOCK}.bn2"),
    (f"{_BLOCK}.conv_pwl", f"{_BLOCK}.bn3"),
    (f"{_TOP}.conv", f"{_TOP}.bn1"),
)

# Rows, and for each two of them 1 if the first has more, 0.5 if they are equal, 0, or NaN.
Batch = Tuple[Array, Array]


class Frozen(NamedTuple):
    """For each crop: the early layers' pooled responses, the last block's input, and its mask."""

    pooled: Tensor
    trunk: Tensor
    shares: Tensor

    @classmethod
    def of(cls, crops: Sequence[tuple[Array, Array]], models: Path | None = None) -> Frozen:
        nodes = Nodes()
        responses, shares, blocks = graphs.ranker_responses(nodes, SMALL.weights.load(models))
        means = [
            nodes.add("GlobalAveragePool", nodes.add("Mul", one.tensor, shares[one.stride]))
            for one in responses[:-2]
        ]
        nodes.add("Flatten", nodes.add("Concat", *means, axis=1), name="pooled")
        nodes.add("Identity", blocks["blocks.5.1"], name="trunk")
        nodes.add("Identity", shares[32], name="shares")
        shapes = {"pooled": [None] * 2, "trunk": [None] * 4, "shares": [None] * 4}
        runner = runner_for(nodes.model(graphs.CROP_INPUTS, shapes))
        starts = tqdm(range(0, len(crops), 4), desc="responses", mininterval=5, delay=2)
        parts = [runner(crop_inputs(crops[start : start + 4])) for start in starts]
        return cls(*(torch.tensor(np.vstack([x[name] for x in parts])) for name in cls._fields))

    def take(self, rows: Array) -> Frozen:
        return Frozen(*(column[rows] for column in self))


def cached_responses(specimens: Specimen, cache: Path) -> Frozen:
    path = cache / "specimens-ranker.safetensors"
    if not path.is_file():
        arrays = {name: as_array(x) for name, x in Frozen.of(specimens.crops)._asdict().items()}
        write_atomically(path, safetensors.numpy.save(arrays))
    return Frozen(**{key: torch.tensor(x) for key, x in safetensors.numpy.load_file(path).items()})


class Ranker(nn.Module):
    """`graphs.ranker_graph` mirrors it."""

    def __init__(self, frozen: Frozen, models: Path | None = None) -> None:
        super().__init__()
        self._weights = {key: torch.tensor(x) for key, x in SMALL.weights.load(models).items()}
        self.tuned = {
            key: self._weights[key]
            for conv, norm in _TUNED
            for key in (f"{conv}.weight", f"{norm}.bias")
        }
        sample = self._features(
            frozen.take(np.arange(len(frozen.pooled))[:: len(frozen.pooled) // 1000 + 1])
        )
        self._mean, self._spread = sample.mean(0), sample.std(0) + 0.2 * sample.std(0).median()
        self.direction = nn.Parameter(torch.zeros(sample.shape[1]))

    def forward(self, frozen: Frozen) -> Tensor:
        standard = (self._features(frozen) - self._mean) / self._spread
        return F.dropout(standard, 0.2, self.training) @ self.direction

    def scores(self, frozen: Frozen) -> Array:
        parts = np.array_split(np.arange(len(frozen.pooled)), len(frozen.pooled) // 256 + 1)
        with torch.no_grad():
            return np.concatenate([as_array(self.eval()(frozen.take(rows))) for rows in parts])

    def save(self, path: Path) -> None:
        head = {"direction": self.direction / self._spread, "mean": self._mean}
        arrays = {name: as_array(x).astype(np.float16) for name, x in self.tuned.items()}
        arrays.update({name: as_array(x) for name, x in head.items()})
        write_atomically(path, safetensors.numpy.save(arrays))

    def _features(self, frozen: Frozen) -> Tensor:
        widen, filtered, narrow, top = _TUNED
        weights, x = self._weights, frozen.trunk.contiguous(memory_format=torch.channels_last)
        y = F.hardswish(self._conv(F.hardswish(self._conv(x, *widen)), *filtered))
        gate = y.mean((2, 3))
        for part, activation in (("reduce", F.relu), ("expand", F.hardsigmoid)):
            kernel, bias = (weights[f"{_BLOCK}.se.conv_{part}.{one}"] for one in ("weight", "bias"))
            gate = activation(F.linear(gate, kernel.flatten(1), bias))
        x = x + self._conv(y * gate[..., None, None], *narrow)
        maps = x, F.hardswish(self._conv(x, *top))
        return torch.cat([frozen.pooled, *((one * frozen.shares).mean((2, 3)) for one in maps)], 1)

    def _conv(self, x: Tensor, conv: str, norm: str) -> Tensor:
        weights, kernel = self._weights, self._weights[f"{conv}.weight"]
        gain = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + 1e-5).sqrt()
        shift = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
        groups = x.shape[1] // kernel.shape[1]
        return F.conv2d(
            x, kernel * gain[:, None, None, None], shift, 1, kernel.shape[2] // 2, 1, groups
        )


def train(
    frozen: Frozen,
    draw: Callable[[np.random.Generator], Batch],
    steps: int,
    tunes: bool = True,
    models: Path | None = None,
) -> Ranker:
    torch.manual_seed(0)
    rng, ranker, rate = np.random.default_rng(0), Ranker(frozen, models), 1.5e-3
    layers = [x.requires_grad_(tunes) for x in ranker.tuned.values()]
    groups = [{"params": [ranker.direction], "weight_decay": 0.02}, {"params": layers}]
    optimiser = torch.optim.RMSprop(groups, weight_decay=1e-5)  # type: ignore[arg-type]
    for step in tqdm(range(steps), desc="ranker", mininterval=5):
        for group, share in zip(optimiser.param_groups, (1, 0.1)):
            group["lr"] = rate * share * min((step + 1) / 60, 1 - step / steps)
        rows, truths = draw(rng)
        scores, known = ranker(frozen.take(rows)), torch.tensor(np.isfinite(truths))
        gaps, wanted = (scores[:, None] - scores)[known], torch.tensor(truths)[known].float()
        optimiser.zero_grad()
        torch.autograd.backward(F.binary_cross_entropy_with_logits(gaps, wanted))
        nn.utils.clip_grad_norm_([ranker.direction, *layers], 5)
        optimiser.step()
    return ranker


def orders(attribute: str, amounts: Array) -> Array:
    """The truths of a Batch, for these amounts."""
    gaps = (amounts[:, None] - amounts) / CLEAR[attribute]
    return np.where(np.abs(gaps) >= 1, gaps > 0, np.where(np.abs(gaps) < 1 / 3, 0.5, np.nan))


def batches(attribute: str, specimens: Specimen) -> Callable[[np.random.Generator], Batch]:
    """Renders are ordered by their computed amounts, and photos by having the word or not."""
    amounts = specimens.amounts[:, SHIPPED.index(attribute)]
    is_photo = np.isnan(specimens.amounts).all(axis=1)
    words = np.full(len(amounts), np.nan)
    if attribute in WORDS:
        words = specimens.labels[:, WORDS.index(attribute)]
    rendered = np.flatnonzero(np.isfinite(amounts))
    sides = [np.flatnonzero(is_photo & (words == side)) for side in (0, 1)]

    def draw(rng: np.random.Generator) -> Batch:
        some = [rng.choice(side, _BATCH // 8) for side in sides if len(side)]
        rows = np.concatenate([*some, rng.choice(rendered, _BATCH - sum(map(len, some)))])
        gaps = np.where(is_photo[rows, None] | is_photo[rows], words[rows, None] - words[rows], 0)
        return rows, np.where(np.abs(gaps) == 1, gaps > 0, orders(attribute, amounts[rows]))

    return draw
