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
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import MaskedCrop, crop_inputs
from aga_ros.paths import write_atomically
from aga_ros.settings import Settings
from aga_ros.training.architectures import isolated_responses, pooled
from aga_ros.training.backbones import MobileNet, with_weights
from aga_ros.training.data.specimens import Specimen, with_progress
from aga_ros.training.fitting import as_array
from aga_ros.training.torch_runner import TorchRunner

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
    def of(cls, crops: Sequence[MaskedCrop], settings: Settings) -> Frozen:
        runner = TorchRunner(_EarlyLayers(_backbone(settings)), cls._fields)
        parts = [runner(crop_inputs(part)).values() for part in with_progress(crops)]
        return cls(*(torch.tensor(np.vstack(column)) for column in zip(*parts)))

    def take(self, rows: Array) -> Frozen:
        return Frozen(*(column[rows] for column in self))


class _EarlyLayers(nn.Module):
    """Gives the columns of `Frozen`."""

    def __init__(self, backbone: MobileNet) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, image: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        trunk: list[Tensor] = []
        block = self.backbone.timm.get_submodule(_BLOCK)
        with block.register_forward_pre_hook(lambda _, inputs: trunk.extend(inputs)):
            responses, shares = isolated_responses(self.backbone, image, mask)
        return torch.cat(pooled(responses[:-2], shares), 1).flatten(1), trunk[0], shares[32]


def _backbone(settings: Settings) -> MobileNet:
    return with_weights(MobileNet(), Manifest(settings).published_weights("ranker"))


def cached_responses(specimens: Specimen, cache: Path, settings: Settings) -> Frozen:
    path = cache / "rankers.safetensors"
    if not path.is_file():
        columns = Frozen.of(specimens.crops, settings)._asdict()
        arrays = {name: as_array(column) for name, column in columns.items()}
        write_atomically(path, safetensors.numpy.save(arrays))
    stored = safetensors.numpy.load_file(path)
    return Frozen(**{name: torch.tensor(column) for name, column in stored.items()})


class LastLayers(nn.Module):
    """The part of `EvidenceRanker` that is trained, from `Frozen` to each crop's score."""

    def __init__(self, frozen: Frozen, settings: Settings) -> None:
        super().__init__()
        model = _backbone(settings).timm
        # In a tuple they are not submodules, so their normalisations keep the published statistics.
        self._layers = model.get_submodule(_BLOCK), model.get_submodule(_TOP)
        self.tuned = {
            name: model.get_parameter(name)
            for conv, norm in _TUNED
            for name in (f"{conv}.weight", f"{norm}.bias")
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
        arrays = {name: as_array(tuned).astype(np.float16) for name, tuned in self.tuned.items()}
        arrays.update({name: as_array(values) for name, values in head.items()})
        write_atomically(path, safetensors.numpy.save(arrays))

    def _features(self, frozen: Frozen) -> Tensor:
        maps, columns = frozen.trunk.contiguous(memory_format=torch.channels_last), [frozen.pooled]
        for layer in self._layers:
            maps = layer(maps)
            columns.append((maps * frozen.shares).mean((2, 3)))
        return torch.cat(columns, 1)


def train(
    frozen: Frozen,
    draw: Callable[[np.random.Generator], Batch],
    steps: int,
    settings: Settings,
    tunes: bool = True,
) -> LastLayers:
    torch.manual_seed(0)
    rng, ranker, rate = np.random.default_rng(0), LastLayers(frozen, settings), 1.5e-3
    layers = [tuned.requires_grad_(tunes) for tuned in ranker.tuned.values()]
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
        some = [rng.choice(side, _BATCH // 3) for side in sides if len(side)]
        rows = np.concatenate([*some, rng.choice(rendered, _BATCH - sum(map(len, some)))])
        gaps = np.where(is_photo[rows, None] | is_photo[rows], words[rows, None] - words[rows], 0)
        return rows, np.where(np.abs(gaps) == 1, gaps > 0, orders(attribute, amounts[rows]))

    return draw
