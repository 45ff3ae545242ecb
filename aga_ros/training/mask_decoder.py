"""Trains the head that cuts an object's mask out of a crop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

import cv2
import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.attention.filters import fit_filter
from aga_ros.attention.inputs import decoder_inputs, decoder_window
from aga_ros.attention.mask_decoding import NO_FILTER, Prompt
from aga_ros.imaging import box_ious, window
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import MASK_SIDE
from aga_ros.networks.weights import read_weights
from aga_ros.settings import Settings
from aga_ros.training.data import augment
from aga_ros.training.data.collages import TAUGHT_OBJECTS, Collages
from aga_ros.training.data.photos import Scene
from aga_ros.training.dense_features import cover_of
from aga_ros.training.export import export_head
from aga_ros.training.fitting import (
    FrozenBackbone,
    as_array,
    channels_last,
    feature_map,
    low_precision,
    optimise,
)
from aga_ros.training.heads import MaskHead

BATCH = 24
_SHUFFLED = 400
_VIEWS = 3  # of each object, from which filters are made
_UNTAUGHT, _MISTAKEN = 0.35, 0.08  # of the prompts: with no filter, and with another object's


def train(
    collages: Collages,
    settings: Settings,
    steps: int = 20_000,
    head: MaskHead | None = None,
    rate: float = 4e-3,
) -> None:
    """A given `head` is trained further."""
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    backbone, trained = FrozenBackbone(settings, "mask_decoder"), channels_last(head or MaskHead())
    stream = _examples(rng, collages, _filters(rng, collages, settings))
    waiting = [next(stream) for _ in range(_SHUFFLED)]
    inputs: dict[str, Tensor] = {}

    def losses() -> dict[str, Tensor]:
        batch = []
        for index in rng.choice(_SHUFFLED, BATCH, replace=False):
            batch.append(waiting[index])
            waiting[index] = next(stream)
        rgb, hints, filters, masks, shown = (np.stack(column) for column in zip(*batch))
        inputs.update(
            backbone(rgb), hints=feature_map(hints), filter=torch.tensor(filters)[..., None, None]
        )
        with low_precision():
            outputs = trained(**inputs)
        logits, quality, rough = (output.float() for output in outputs)
        return _losses(
            logits, quality, rough, truth=torch.tensor(masks)[:, None], shown=torch.tensor(shown)
        )

    def save() -> None:
        export_head(trained, inputs, settings.trained_folder / "mask_head.onnx")

    optimise("mask decoder", trained.parameters(), losses, steps, rate, save)


def _filters(
    rng: np.random.Generator, collages: Collages, settings: Settings
) -> dict[str, list[Array]]:
    """Returns, for each object, the filters of a few views that are pasted elsewhere."""
    backbone, filters = FrozenBackbone(settings, "mask_decoder"), defaultdict(list)
    reference = read_weights(Manifest(settings).path_of("reference.safetensors"))["cells"]
    names = [name for name, views in collages.cut_outs.items() for _ in views[:_VIEWS]]
    for some in np.array_split(rng.permutation(names), len(names) // TAUGHT_OBJECTS + 1):
        scene = collages.taught(rng, some.tolist())
        cells = as_array(backbone(scene.rgb[None])["features"][0].flatten(1).T)
        for name, cover in zip(scene.names, cover_of(scene, scene.names)):
            if cover.any():
                filters[name].append(fit_filter(cells, cover**2, cells[cover < 0.05], reference))
    return dict(filters)


def _examples(
    rng: np.random.Generator, collages: Collages, filters: Mapping[str, list[Array]]
) -> Iterator[tuple[Array, ...]]:
    """Crop, hints, filter, true mask and the share of the object that is in the crop (0: none)."""
    any_filters = [views[0] for views in filters.values()]
    while True:
        scene = collages.any_scene(rng)
        picture, areas = augment.any_camera(rng, scene, 0.6), np.bincount(scene.labels.ravel())
        boxes = {
            label: np.array([found[1].start, found[0].start, found[1].stop, found[0].stop], float)
            for label, found in enumerate(ndimage.find_objects(scene.labels), 1)
            if found and areas[label] > 150
        }
        prompts = []
        for label in rng.permutation(list(boxes))[:8]:
            views, kind = filters.get(scene.names[label - 1], [NO_FILTER]), rng.random()
            views = (
                any_filters if kind < _MISTAKEN else [NO_FILTER] if kind > 1 - _UNTAUGHT else views
            )
            box, point = _prompt(rng, scene.labels, label, boxes)
            prompts.append((label, Prompt(box, point, views[rng.integers(len(views))])))
        if stray := _stray_prompt(rng, scene, np.reshape(list(boxes.values()), (-1, 4))):
            wrong = any_filters[rng.integers(len(any_filters))]
            prompts.append((-1, stray._replace(filter=wrong) if rng.random() < 0.5 else stray))
        for label, prompt in prompts:
            crop = decoder_window(prompt.corners)
            rgb, hints = decoder_inputs(picture, crop, prompt.point)
            seen = window(scene.labels, crop, 2 * MASK_SIDE, smooth=False) == label
            mask = cv2.resize(seen.astype(np.float32), (MASK_SIDE,) * 2)
            shown = (
                min(mask.mean() * np.prod(crop[2:] - crop[:2]) / areas[label], 1)
                if label > 0
                else 0
            )
            if rng.random() < 0.5:
                rgb, hints, mask = rgb[:, ::-1], hints[..., ::-1].copy(), mask[:, ::-1]
                hints[1] *= -1
            yield rgb, hints, prompt.filter, mask, np.array(shown, np.float32)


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


def _stray_prompt(rng: np.random.Generator, scene: Scene, boxes: Array) -> Prompt | None:
    """Returns a prompt on what is surely no object, if a few tries find one."""
    for _ in range(5):
        centre = rng.random(2) * scene.labels.shape[::-1]
        half = np.exp(rng.uniform(np.log(12), np.log(130)) + rng.normal(0, 0.3, 2))
        box, pixel = (
            np.concatenate([centre - half, centre + half]),
            (int(centre[1]), int(centre[0])),
        )
        is_background = scene.labels[pixel] == 0 and (scene.people is None or scene.people[pixel])
        if is_background and np.all(box_ious(box[None], boxes) < 0.15):
            return Prompt(box, centre if rng.random() < 0.55 else None)
    return None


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
