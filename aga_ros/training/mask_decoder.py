"""Trains the head that cuts an object's mask out of a crop."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.attention.inputs import decoder_inputs, decoder_window
from aga_ros.imaging import box_ious, window
from aga_ros.networks.tasks import MASK_SIDE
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
from aga_ros.training.heads import MaskHead

BATCH = 24
_SHUFFLED = 600


def train(dataset: Dataset, settings: Settings, steps: int = 13500) -> None:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    backbone, head = FrozenBackbone(settings, "mask_decoder"), channels_last(MaskHead())
    stream = _examples(rng, dataset)
    waiting = [next(stream) for _ in range(_SHUFFLED)]
    inputs: list[Tensor] = []

    def losses() -> dict[str, Tensor]:
        batch = []
        for index in rng.choice(_SHUFFLED, BATCH, replace=False):
            batch.append(waiting[index])
            waiting[index] = next(stream)
        rgb, hints, masks, shown = (np.stack(column) for column in zip(*batch))
        inputs[:] = *backbone(rgb), feature_map(hints)
        return _losses(
            *head(*inputs), truth=torch.tensor(masks)[:, None], shown=torch.tensor(shown)
        )

    def save() -> None:
        export_head(head, inputs, settings.trained_folder / "cutter.onnx")

    optimise("mask decoder", head.parameters(), losses, steps, 4e-3, save)


def _examples(
    rng: np.random.Generator, dataset: Dataset
) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Crop, hints, true mask and the share of the object that is in the crop (0: no object)."""
    while True:
        scene = dataset.scene(int(rng.integers(len(dataset))))
        picture, areas = augment.any_camera(rng, scene), np.bincount(scene.labels.ravel())
        boxes = {
            label: np.array([found[1].start, found[0].start, found[1].stop, found[0].stop], float)
            for label, found in enumerate(ndimage.find_objects(scene.labels), 1)
            if found and areas[label] > 250
        }
        prompts = [
            (label, *_prompt(rng, scene.labels, label, boxes))
            for label in rng.permutation(list(boxes))[:8]
        ]
        stray = _stray_prompt(rng, scene.labels, np.reshape(list(boxes.values()), (-1, 4)))
        for label, box, point in prompts + stray:
            crop = decoder_window(box)
            rgb, hints = decoder_inputs(picture, crop, point)
            seen = window(scene.labels, crop, 2 * MASK_SIDE, smooth=False) == label
            mask = seen.reshape(MASK_SIDE, 2, MASK_SIDE, 2).mean(axis=(1, 3), dtype=np.float32)
            shown = (
                min(mask.mean() * np.prod(crop[2:] - crop[:2]) / areas[label], 1)
                if label > 0
                else 0
            )
            if rng.random() < 0.5:
                rgb, hints, mask = rgb[:, ::-1], hints[..., ::-1].copy(), mask[:, ::-1]
                hints[1] *= -1
            yield rgb, hints, mask, np.array(shown, np.float32)


def _prompt(
    rng: np.random.Generator, labels: Array, label: int, boxes: dict[int, Array]
) -> tuple[Array, Array | None]:
    """Returns a box as a proposal or a user gives it, or a poor one with a point on the object."""
    box, kind = boxes[label], rng.random()
    size = np.tile(box[2:] - box[:2], 2)
    if kind < 0.12:
        return box + size * [-1, -1, 1, 1] * rng.uniform(0, 0.35, 4), None
    if kind < 0.3:
        return box + size * rng.normal(0, 0.06, 4), None
    rough = box + size * np.clip(rng.normal(0, rng.choice([0.06, 0.12, 0.25]), 4), -0.38, 0.38)
    neighbours = [
        other for other in boxes.values() if 0 < box_ious(box[None], other[None])[0, 0] < 1
    ]
    if kind > 0.7 and neighbours:
        # A box around a pile: only the point says which object is meant.
        other = neighbours[rng.integers(len(neighbours))]
        rough = np.concatenate([np.minimum(box[:2], other[:2]), np.maximum(box[2:], other[2:])])
    left, top, right, bottom = box.astype(int)
    rows, columns = np.nonzero(labels[top:bottom, left:right] == label)
    pick = rng.integers(len(rows))
    point = np.array([left + columns[pick], top + rows[pick]]) + 0.5
    return np.concatenate([np.minimum(rough[:2], point), np.maximum(rough[2:], point)]), point


def _stray_prompt(
    rng: np.random.Generator, labels: Array, boxes: Array
) -> list[tuple[int, Array, Array | None]]:
    """A prompt on the background, if a few tries find one."""
    for _ in range(5):
        centre = rng.random(2) * labels.shape[::-1]
        half = np.exp(rng.uniform(np.log(12), np.log(130)) + rng.normal(0, 0.3, 2))
        box = np.concatenate([centre - half, centre + half])
        if labels[int(centre[1]), int(centre[0])] == 0 and np.all(
            box_ious(box[None], boxes) < 0.15
        ):
            return [(-1, box, centre if rng.random() < 0.55 else None)]
    return []


def _losses(
    logits: Tensor, quality: Tensor, rough: Tensor, *, truth: Tensor, shown: Tensor
) -> dict[str, Tensor]:
    def mask_loss(logits: Tensor, truth: Tensor) -> Tensor:
        pixels = F.binary_cross_entropy_with_logits(logits, truth, reduction="none").mean((1, 2, 3))
        return ((2 * pixels + 1 - iou(logits.sigmoid(), truth)) * (shown > 0)).mean()

    def iou(mask: Tensor, truth: Tensor) -> Tensor:
        shared = (mask * truth).sum((1, 2, 3))
        return shared / ((mask + truth).sum((1, 2, 3)) - shared + 1)

    reached = iou((logits > 0).float(), (truth > 0.5).float()) * shown
    return {
        "mask": mask_loss(logits, truth),
        "rough": 0.4 * mask_loss(rough, F.avg_pool2d(truth, 4)),
        "quality": 0.5 * F.binary_cross_entropy_with_logits(quality[:, 0], reached),
    }
