"""Trains the small network that chooses among the masks that a teaching prompt may mean."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.attention.guesses import CUES, Guesses
from aga_ros.camera.picture import Picture
from aga_ros.networks.runtime import Networks
from aga_ros.records import Region
from aga_ros.training.data import augment, clicked, look_alikes
from aga_ros.training.data.collages import Collages
from aga_ros.training.fitting import Weights, as_array, optimise

SCENES, STEPS = 300, 600
_CLICKS, _HIDDEN = 3, 24
_PURPOSES = ("click", "main")


class Choice(NamedTuple):
    """The guesses of one prompt, and each one's IoU with what was meant."""

    purpose: str
    cues: Array
    ious: Array


def choices(collages: Collages, networks: Networks, scenes: int, seed: int = 0) -> Iterator[Choice]:
    """The collages must be held out: on what they have seen, the networks are never wrong."""
    rng = np.random.default_rng(seed)

    def rated(purpose: str, guesses: Guesses, truth: Region) -> Choice:
        return Choice(
            purpose, guesses.cues, np.array([truth.iou(mask) for mask in guesses.regions])
        )

    def click(picture: Picture, truth: Region) -> Choice:
        point = clicked.any_point(rng, truth)
        return rated("click", Guesses.at_point(networks, picture, point), truth)

    for _ in tqdm(range(scenes), desc="guesses", mininterval=5):
        number = int(rng.integers(len(collages.dataset)))
        printed = collages.with_prints(rng, collages.dataset.scene(number))
        # Every fourth scene has stacked packages, which a click must tell apart.
        for scene, clicks in (
            (printed, _CLICKS),
            (collages.dataset.scene(number | 3), 2 * _CLICKS),
        ):
            picture = augment.any_camera(rng, scene, 0.5)
            for truth in clicked.objects_in(rng, scene, 500)[:clicks]:
                yield click(picture, truth)
        lone = look_alikes.lone(rng, collages)
        for truth in clicked.objects_in(rng, lone, 100):
            yield rated("main", Guesses.of_main_object(networks, Picture(lone.rgb)), truth)
        portrait = clicked.portrait(rng, collages)
        (truth,) = clicked.objects_in(rng, portrait, 0)
        picture = Picture(augment.any_light(rng, portrait.rgb, 0.4))
        yield rated("main", Guesses.of_main_object(networks, picture), truth)
        for _ in range(_CLICKS):
            yield click(picture, truth)


def fit(examples: Sequence[Choice]) -> Weights:
    torch.manual_seed(0)
    examples = [choice for choice in examples if len(choice.ious)]
    cues, ious = (
        nn.utils.rnn.pad_sequence(
            [torch.tensor(row, dtype=torch.float32) for row in column], True, -1
        )
        for column in list(zip(*examples))[1:]
    )
    is_real, rows = ious >= 0, torch.arange(len(examples))
    purposes = torch.tensor([_PURPOSES.index(choice.purpose) for choice in examples])
    mean, spread = cues[is_real].mean(0), cues[is_real].std(0) + 1e-3
    hidden, output = nn.Linear(CUES, _HIDDEN), nn.Linear(_HIDDEN, len(_PURPOSES))

    def losses() -> dict[str, Tensor]:
        noisy = (cues - mean) / spread + 0.25 * torch.randn_like(cues)
        logits = output(hidden(noisy).tanh())[rows, :, purposes]
        picked = (4 * logits).masked_fill(~is_real, -1e3).softmax(1)
        return {
            "IoU": F.binary_cross_entropy_with_logits(logits[is_real], ious[is_real]),
            "choice": (1 - (picked * ious).sum(1)).mean(),
        }

    optimise(
        "chooser", [*hidden.parameters(), *output.parameters()], losses, STEPS, 1e-2, decay=0.3
    )
    matrix = hidden.weight / spread
    outputs = as_array(torch.cat([output.bias[:, None], output.weight], 1))
    return {
        "chooser.hidden": as_array(matrix.T),
        "chooser.bias": as_array(hidden.bias - matrix @ mean),
        **{f"chooser.{purpose}": row for purpose, row in zip(_PURPOSES, outputs)},
    }
