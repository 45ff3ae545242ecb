"""Trains the dense features: a student of DINOv2 joined with colour, fit for one-view filters."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.attention.cells import scan
from aga_ros.attention.filters import PRIOR_CELLS, RIDGE
from aga_ros.camera.picture import Picture
from aga_ros.imaging import resized, unit
from aga_ros.io.pictures import read_picture
from aga_ros.networks.tasks import CELL, DENSE_FEATURES, ProposalNetwork
from aga_ros.settings import Settings
from aga_ros.training.data import augment
from aga_ros.training.data.collages import Collages
from aga_ros.training.data.photos import Scene
from aga_ros.training.data.real_photos import PATCHES, RealPhotos
from aga_ros.training.export import export_head
from aga_ros.training.fitting import FrozenBackbone, Weights, channels_last, low_precision, optimise
from aga_ros.training.heads import STUDENT_FEATURES, DenseHead

SEARCHED_SIDE, LESSONS, PHOTOS = 256, 3, 6  # the last two in each step
_TEACHER_FEATURES = 160  # principal components
REFERENCE_SCENES, _REFERENCE_CELLS = 400, 12
_SHARPNESS, _HARDEST = 9, 12


def train(collages: Collages, photos: RealPhotos, settings: Settings, steps: int = 10_000) -> None:
    torch.manual_seed(0)
    rng, head = np.random.default_rng(0), channels_last(DenseHead())
    backbone = FrozenBackbone(settings, "dense_features")
    pictures, targets = _teacher_targets(photos)
    readout = nn.Linear(STUDENT_FEATURES, _TEACHER_FEATURES)
    inputs: dict[str, Tensor] = {}

    def distilled() -> dict[str, Tensor]:
        rows = rng.integers(len(pictures), size=PHOTOS)
        rgb = np.stack([augment.any_light(rng, pictures[row], 0.35) for row in rows])
        wanted = torch.tensor(targets[rows]).float()
        with low_precision():
            features, person = head(**backbone(rgb))
        guess = readout(features.float().permute(0, 2, 3, 1)[..., :STUDENT_FEATURES])
        is_person = wanted[..., -1].sigmoid()
        return {
            "teacher": 3 * (1 - F.cosine_similarity(guess, wanted[..., :-1], -1)).mean(),
            "person": F.binary_cross_entropy_with_logits(person[:, 0].float(), is_person),
        }

    def losses() -> dict[str, Tensor]:
        lessons = [collages.lesson(rng, SEARCHED_SIDE) for _ in range(LESSONS)]
        inputs.update(backbone(np.stack([scene.rgb for lesson in lessons for scene in lesson])))
        with low_precision():
            features, _ = head(**inputs)
        cells = features.float().permute(0, 2, 3, 1).flatten(1, 2).unbind()
        errors = [
            _lesson_errors(cells[2 * number], cells[2 * number + 1], *lesson)
            for number, lesson in enumerate(lessons)
        ]
        missed, false = (torch.cat(column).mean() for column in zip(*errors))
        return {"missed": missed, "false": false, **distilled()}

    def save() -> None:
        export_head(head, inputs, settings.trained_folder / "dense_features.onnx")

    parameters = [*head.parameters(), *readout.parameters()]
    optimise("dense features", parameters, losses, steps, 3e-3, save)


def reference_cells(collages: Collages, network: ProposalNetwork) -> Weights:
    """Returns the features of a few cells of each of many scenes, most of them on objects."""
    rng, chosen = np.random.default_rng(0), []
    for _ in range(REFERENCE_SCENES):
        cells = scan(network, Picture(collages.any_scene(rng).rgb))
        odds = cells.scores + 0.05
        chosen.append(
            cells.features[rng.choice(len(odds), _REFERENCE_CELLS, False, odds / odds.sum())]
        )
    return {"reference.cells": np.vstack(chosen)}


def teacher_basis(photos: RealPhotos) -> Weights:
    """Returns the map of the teacher's patches to dense features, and a reference among them."""
    sample = _some_patches(photos)
    mean, (variances, directions) = sample.mean(axis=0), np.linalg.eigh(np.cov(sample.T))
    components = (directions / variances.clip(1e-6) ** 0.25)[:, -DENSE_FEATURES:]
    chosen = np.random.default_rng(0).permutation(sample)[
        : REFERENCE_SCENES * _REFERENCE_CELLS // 2
    ]
    return {
        "teacher.mean": mean,
        "teacher.components": components,
        "teacher.reference": unit((chosen - mean) @ components),
    }


def cover_of(scene: Scene, names: Sequence[str]) -> Array:
    """Returns, for each name and cell, the share of the cell that objects of that name cover."""
    size = (scene.labels.shape[1] // CELL, scene.labels.shape[0] // CELL)
    masks = (np.array([False, *(name == wanted for name in scene.names)]) for wanted in names)
    return np.stack(
        [
            cv2.resize(
                is_it.astype(np.float32)[scene.labels], size, interpolation=cv2.INTER_AREA
            ).ravel()
            for is_it in masks
        ]
    )


def _lesson_errors(
    taught_cells: Tensor, searched_cells: Tensor, taught: Scene, searched: Scene
) -> tuple[Tensor, Tensor]:
    shown, truth = (torch.tensor(cover_of(scene, taught.names)) for scene in (taught, searched))
    return search_errors(_filters(taught_cells, shown) @ searched_cells.T, truth)


def search_errors(heat: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """Returns each object's losses on its own cells, if it has any, and on the hottest others."""
    logits = _SHARPNESS * (heat - 0.5)
    inside = truth * (truth > 0.5)
    is_there = inside.sum(1) > 0.9
    missed = (F.softplus(-logits) * inside).sum(1)[is_there] / inside.sum(1)[is_there]
    others = F.softplus(logits) * (truth < 0.05)
    return missed, others.topk(_HARDEST).values.mean(1) + 4 * others.mean(1)


def _filters(cells: Tensor, cover: Tensor) -> Tensor:
    """Fits as `fit_filter` does, with gradients. The other objects stand for the reference."""
    weights = cover**2 / (cover**2).sum(1, keepdim=True).clamp(min=1e-3)
    means = weights @ cells
    is_clutter = (cover < 0.05).float()
    shares = weights + is_clutter / (is_clutter.sum(1, keepdim=True) + PRIOR_CELLS)
    moments = (cells.T * shares[:, None]) @ cells - means[:, :, None] * means[:, None]
    directions = torch.linalg.solve(moments + RIDGE * torch.eye(cells.shape[1]), means)
    return directions / (directions * means).sum(1, keepdim=True).clamp(min=1e-3)


def _teacher_targets(photos: RealPhotos) -> tuple[list[Array], Array]:
    """Returns each photo with a cell for each patch, and its components and person logits."""
    paths, sample = list(photos.keys), _some_patches(photos)
    mean = sample.mean(axis=0)
    components = np.linalg.eigh(np.cov(sample.T))[1][:, -_TEACHER_FEATURES:].astype(np.float32)
    targets = [
        np.dstack(
            [(np.load(photos.patches_file(path)) - mean) @ components, photos.people(path)]
        ).astype(np.float16)
        for path in paths
    ]
    pictures = [resized(read_picture(path), (PATCHES * CELL,) * 2) for path in paths]
    return pictures, np.stack(targets)


def _some_patches(photos: RealPhotos) -> Array:
    sample = np.vstack([np.load(photos.patches_file(path))[2::4, 2::4] for path in photos.keys])
    return sample.reshape(-1, sample.shape[-1]).astype(np.float32)
