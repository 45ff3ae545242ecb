"""Trains the head that proposes objects from a whole frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.attention.inputs import depth_features
from aga_ros.imaging import window
from aga_ros.networks.tasks import CELL, DEPTH_CHANNELS
from aga_ros.settings import Settings
from aga_ros.training.data import augment
from aga_ros.training.data.collages import Collages, any_crop
from aga_ros.training.data.photos import Scene
from aga_ros.training.export import export_head
from aga_ros.training.fitting import (
    FrozenBackbone,
    channels_last,
    feature_map,
    low_precision,
    optimise,
)
from aga_ros.training.heads import ProposalHead

SIDE, BATCH = 320, 6
_CENTRES = np.stack(np.meshgrid(*[np.arange(CELL // 2, SIDE, CELL)] * 2)).astype(np.float32)


class Example(NamedTuple):
    rgb: Array
    depth_features: Array
    reach: Array  # (4, cells, cells)
    weight: Array  # of each cell's box; 0 on the background and -1 where nothing is known


def train(
    collages: Collages,
    settings: Settings,
    steps: int = 12_000,
    head: ProposalHead | None = None,
    rate: float = 4e-3,
) -> None:
    """A given `head` is trained further."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    backbone, trained = (
        FrozenBackbone(settings, "proposal_network"),
        channels_last(head or ProposalHead()),
    )
    inputs: dict[str, Tensor] = {}

    def losses() -> dict[str, Tensor]:
        batch = [_example(rng, collages.any_scene(rng)) for _ in range(BATCH)]
        rgb, surfaces, reach, weight = (np.stack(column) for column in zip(*batch))
        inputs.update(backbone(rgb), depth_features=feature_map(surfaces))
        with low_precision():
            score, predicted = trained(**inputs)
        return _detection_losses(
            score[:, 0].float(), predicted.float(), torch.tensor(reach), torch.tensor(weight)
        )

    def save() -> None:
        export_head(trained, inputs, settings.trained_folder / "proposal_head.onnx")

    optimise("proposal network", trained.parameters(), losses, steps, rate, save)


def _example(rng: np.random.Generator, scene: Scene) -> Example:
    picture = augment.any_camera(rng, scene)
    crop = any_crop(rng, scene, side := np.exp(rng.uniform(np.log(240), np.log(640))))
    if rng.random() < 0.5:
        crop = crop[[2, 1, 0, 3]]
    labels = window(scene.labels, crop, SIDE, smooth=False)
    surface = np.zeros((DEPTH_CHANNELS, SIDE // 2, SIDE // 2), np.float32)
    if picture.depth is not None:
        focal = picture.focal * SIDE / 2 / side
        surface = depth_features(
            window(picture.depth, crop / 2, SIDE // 2, np.nan, False), focal, focal
        )

    owners = labels[CELL // 2 :: CELL, CELL // 2 :: CELL]
    reach, weight = np.ones((4, *owners.shape), np.float32), np.zeros(owners.shape, np.float32)
    if scene.people is not None:
        people = window(scene.people.view(np.uint8), crop, SIDE // CELL, outside=1, smooth=False)
        weight[people == 0] = -1
    for label, found in enumerate(ndimage.find_objects(labels), 1):
        cells = owners == label
        if not found or not cells.any():
            continue
        rows, columns = found
        x, y = _CENTRES[:, cells] + 0.5
        reach[:, cells] = x - columns.start, y - rows.start, columns.stop - x, rows.stop - y
        # Between every cell and every object counting the same.
        weight[cells] = 2.5 / np.sqrt(cells.sum()) if np.sum(labels[found] == label) > 70 else -1
    return Example(window(picture.rgb, crop, SIDE, 120), surface, reach, weight)


def _detection_losses(
    score: Tensor, predicted: Tensor, reach: Tensor, weight: Tensor
) -> dict[str, Tensor]:
    """Generalised IoU for the boxes; a focal loss that makes the score that IoU."""

    def area(sides: Tensor) -> Tensor:
        return (sides[:, 0] + sides[:, 2]) * (sides[:, 1] + sides[:, 3])

    shared, hull = area(torch.minimum(predicted, reach)), area(torch.maximum(predicted, reach))
    union = area(predicted) + area(reach) - shared
    iou = shared / union
    positive = weight.clamp(min=0)
    total = positive.sum() + 1
    target = iou.detach() * (weight > 0)
    emphasis = torch.where(weight == 0, 0.75 * score.detach().sigmoid() ** 1.5 + 0.02, positive)
    errors = F.binary_cross_entropy_with_logits(score, target, reduction="none")
    return {
        "box": 2 * (positive * (2 - iou - union / hull)).sum() / total,
        "score": (emphasis * errors).sum() / total,
    }
