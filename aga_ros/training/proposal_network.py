"""Trains the head that proposes objects from a whole frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.attention.inputs import depth_features
from aga_ros.attention.proposals import CELL
from aga_ros.imaging import window
from aga_ros.networks.tasks import DEPTH_CHANNELS
from aga_ros.settings import Settings
from aga_ros.training.data import augment
from aga_ros.training.data.dataset import Dataset
from aga_ros.training.export import export_head
from aga_ros.training.fitting import (
    FrozenBackbone,
    channels_last,
    feature_map,
    optimise,
)
from aga_ros.training.heads import EMBEDDING, ProposalHead

SIDE, BATCH = 320, 8
_CENTRES = np.stack(np.meshgrid(*[np.arange(CELL // 2, SIDE, CELL)] * 2)).astype(np.float32)


class Example(NamedTuple):
    rgb: Array
    depth_features: Array
    reach: Array  # (4, cells, cells)
    weight: Array  # of each cell's box; 0 on the background and -1 where nothing is taught
    owners: Array  # the label of each cell
    names: list[str]


def train(dataset: Dataset, settings: Settings, steps: int = 6000) -> None:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    identities = {name: index for index, name in enumerate(dataset.object_names())}
    backbone, head = FrozenBackbone(settings, "proposal_network"), channels_last(ProposalHead())
    proxies = nn.Parameter(0.1 * torch.randn(len(identities), EMBEDDING))
    inputs: list[Tensor] = []

    def losses() -> dict[str, Tensor]:
        batch = [_example(rng, dataset) for _ in range(BATCH)]
        rgb, surfaces, reach, weight = (np.stack(column) for column in list(zip(*batch))[:4])
        inputs[:] = *backbone(rgb), feature_map(surfaces)
        score, predicted, embedding = head(*inputs)
        return {
            **_detection_losses(score[:, 0], predicted, torch.tensor(reach), torch.tensor(weight)),
            "identity": 0.15 * _identity_loss(embedding, batch, identities, proxies),
        }

    def save() -> None:
        export_head(head, inputs, settings.trained_folder / "finder.onnx")

    optimise("proposal network", [*head.parameters(), proxies], losses, steps, 4e-3, save)


def _example(rng: np.random.Generator, dataset: Dataset) -> Example:
    scene = dataset.scene(int(rng.integers(len(dataset))))
    picture = augment.any_camera(rng, scene)
    side = np.exp(rng.uniform(np.log(240), np.log(640)))
    corner = rng.beta(2, 2, 2) * (np.array(scene.labels.shape[::-1]) - side)
    crop = np.concatenate([corner, corner + side])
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
    for label, found in enumerate(ndimage.find_objects(labels), 1):
        cells = owners == label
        if not found or not cells.any():
            continue
        rows, columns = found
        x, y = _CENTRES[:, cells] + 0.5
        reach[:, cells] = x - columns.start, y - rows.start, columns.stop - x, rows.stop - y
        # Between every cell and every object counting the same.
        weight[cells] = 2.5 / np.sqrt(cells.sum()) if np.sum(labels[found] == label) > 70 else -1
    return Example(
        window(picture.rgb, crop, SIDE, 120), surface, reach, weight, owners, scene.names
    )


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


def _identity_loss(
    embedding: Tensor, batch: list[Example], identities: dict[str, int], proxies: Tensor
) -> Tensor:
    """Makes the mean embedding of an object's cells tell that object from all others."""
    pooled, truth = [], []
    for cells, example in zip(embedding.flatten(2).unbind(), batch):
        labels = np.unique(example.owners[example.weight > 0])
        named = np.array([label for label in labels if example.names[label - 1]], np.uint8)
        members = torch.tensor(example.owners.ravel() == named[:, None], dtype=torch.float32)
        pooled.append(members @ cells.T)
        truth += [identities[example.names[label - 1]] for label in named]
    logits = 12 * F.normalize(torch.cat(pooled)) @ F.normalize(proxies).T
    summed = F.cross_entropy(logits, torch.tensor(truth, dtype=torch.long), reduction="sum")
    return summed / max(len(truth), 1)
