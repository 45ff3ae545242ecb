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
from aga_ros.imaging import resized, window
from aga_ros.networks.runtime import Networks
from aga_ros.records import Region
from aga_ros.training.data import augment, look_alikes
from aga_ros.training.data.collages import Collages
from aga_ros.training.data.photos import Scene
from aga_ros.training.fitting import Weights, as_array, optimise

SCENES, STEPS = 300, 600
_CLICKS, _HIDDEN, _PORTRAIT_SIDE = 3, 24, 352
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

    def clicked(picture: Picture, truth: Region) -> Choice:
        point = rng.choice(np.argwhere(truth.pixels))[::-1] + truth.box[:2] + 0.5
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
            for truth in _objects(rng, scene, 500)[:clicks]:
                yield clicked(picture, truth)
        lone = look_alikes.lone(rng, collages)
        for truth in _objects(rng, lone, 100):
            yield rated("main", Guesses.of_main_object(networks, Picture(lone.rgb)), truth)
        rgb, truth = _portrait(rng, collages)
        picture = Picture(augment.any_light(rng, rgb, 0.4))
        yield rated("main", Guesses.of_main_object(networks, picture), truth)
        for _ in range(_CLICKS):
            yield clicked(picture, truth)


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


def _objects(rng: np.random.Generator, scene: Scene, least_area: int) -> list[Region]:
    labels = np.flatnonzero(np.bincount(scene.labels.ravel())[1:] > least_area) + 1
    return list(
        filter(None, (Region.from_mask(scene.labels == n) for n in rng.permutation(labels)))
    )


def _portrait(rng: np.random.Generator, collages: Collages) -> tuple[Array, Region]:
    """Returns a picture of one object, often in a hand, as someone would take it to teach it."""
    while True:
        scene, kind = collages.dataset.scene(int(rng.integers(len(collages.dataset)))), rng.random()
        photo = collages.photos[rng.integers(len(collages.photos))]
        scene = photo if kind < 0.2 else scene
        objects = [
            region
            for region in _objects(rng, scene, 4000)
            if not region.reaches_edge and region.pixels.mean() > rng.choice([0.2, 0.55])
        ]
        if not objects:
            continue
        meant, size = max(objects, key=lambda region: region.area), np.array(scene.rgb.shape[1::-1])
        scene = Scene(scene.rgb, meant.full().view(np.uint8), [""])
        if kind > 0.55:  # as if it were held up in a real room
            scene.rgb[~meant.full()] = resized(photo.rgb, tuple(size))[~meant.full()]
        for _ in range(2 * (kind > 0.2)):
            scene = collages.with_prints(rng, scene)
        if kind > 0.55:
            scene = collages.with_hand(rng, scene)
            if scene.labels.sum() < 0.65 * meant.area:
                continue
            meant = Region.from_mask(scene.labels) or meant
        side = max(meant.box[2:]) / rng.uniform(0.4, 0.95)
        centre = meant.box.centre + rng.normal(0, 0.05 * side, 2)
        crop = np.concatenate([centre - side / 2, centre + side / 2]).clip(0, np.tile(size, 2))
        mask = window(meant.full().view(np.uint8), crop, _PORTRAIT_SIDE, smooth=False)
        is_square = np.ptp(np.log(crop[2:] - crop[:2])) < 0.4
        if is_square and (truth := Region.from_mask(mask)) and mask.mean() > 0.06:
            return window(scene.rgb, crop, _PORTRAIT_SIDE), truth
