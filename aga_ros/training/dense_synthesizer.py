"""Trains the synthesizer of dense features: on known changes of a picture, and on searching."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.attention.cells import scan
from aga_ros.attention.filters import RIDGE
from aga_ros.camera.picture import Picture
from aga_ros.imaging import resized, scaled_size
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import CELL, DENSE_FEATURES
from aga_ros.recognition.synthesis import change
from aga_ros.recognition.view_filters import changes_to
from aga_ros.training.data.augment import changed
from aga_ros.training.data.collages import TAUGHT_SIDE, Collages
from aga_ros.training.dense_features import cover_of, search_errors
from aga_ros.training.fitting import Weights, named_weights, optimise
from aga_ros.training.synthesizer import Synthesizer

LESSONS, STEPS = 1500, 3000
_CELLS = 20  # of each object


class Example(NamedTuple):
    """A lesson's features. For each taught object, `cells` are (_CELLS, D) and `wanted` the same
    places after the `change`, with a weight of 0 where that left the picture."""

    cells: Array
    change: Array
    wanted: Array
    wanted_weights: Array
    clutter: Array
    searched: Array
    truth: Array


def examples(collages: Collages, networks: Networks, count: int) -> list[Example]:
    rng = np.random.default_rng(0)
    return [_example(rng, collages, networks) for _ in tqdm(range(count), "lessons", mininterval=5)]


def fit(known: list[Example], reference: Array, steps: int, searching: float = 1.0) -> Weights:
    """`searching` is the weight of finding the objects, beside that of predicting the cells."""
    torch.manual_seed(0)
    rng, network, others = (
        np.random.default_rng(0),
        Synthesizer(2 * DENSE_FEATURES),
        torch.tensor(reference),
    )
    prior = others.T @ others / len(others)

    def synthesized(cells: Tensor, changes: Array) -> Tensor:
        source = torch.cat([cells, cells.mean(1, keepdim=True).expand_as(cells)], 2).flatten(0, 1)
        made = F.normalize(network(source, changes)[..., :DENSE_FEATURES], dim=-1)
        return made.reshape(len(cells), -1, DENSE_FEATURES)

    def losses() -> dict[str, Tensor]:
        example = known[rng.integers(len(known))]
        cells, _, wanted, weights, clutter, searched, truth = (
            torch.tensor(part).float() for part in example
        )
        errors = 1 - (synthesized(cells, example.change[None]) * wanted).sum(-1)
        lengths = np.exp(rng.normal(np.log([28, 48, 130]), 0.25))
        views = torch.cat([cells, synthesized(cells, changes_to(lengths))], 1)
        means = views.mean(1)
        spread = (views - means[:, None]).mT @ (views - means[:, None]) / views.shape[1]
        directions = torch.linalg.solve(
            spread + (clutter + prior) / 2 + RIDGE * torch.eye(DENSE_FEATURES), means
        )
        directions = directions / (directions * means).sum(1, keepdim=True)
        level = (
            (directions @ others.T).topk(max(len(others) // 250, 1)).values.mean(1, keepdim=True)
        )
        missed, false = search_errors(directions / (0.5 + level) @ searched.T, truth)
        return {
            "cells": 3 * (errors * weights).sum() / (weights.sum() + 1),
            "search": searching * (missed.sum() / max(len(missed), 1) + false.mean()),
        }

    optimise("dense synthesizer", network.parameters(), losses, steps, 2e-3)
    return named_weights("dense_synthesizer", network)


def _example(rng: np.random.Generator, collages: Collages, networks: Networks) -> Example:
    """Half of the taught pictures are blurred, as a small view is when it is enlarged."""
    network, (taught, searched) = networks.proposal_network, collages.lesson(rng, TAUGHT_SIDE)
    small = resized(taught.rgb, scaled_size(taught.rgb.shape, min(rng.uniform(0.3, 1.7), 1)))
    source = scan(network, Picture(resized(small, (TAUGHT_SIDE,) * 2)), 1)
    cover = cover_of(taught, taught.names)
    rows = np.array(
        [rng.choice(len(row), _CELLS, p=(row**2 + 1e-9) / np.sum(row**2 + 1e-9)) for row in cover]
    )
    tilts, light = rng.uniform(-50, 55, 2) * (rng.random(2) < 0.4), rng.normal(0, 0.25)
    wish = change(
        azimuth=tilts[0],
        elevation=tilts[1],
        roll=rng.uniform(-180, 180),
        range=rng.uniform(-1.1, 1.3),
        exposure=light,
    )
    rgb, warp = changed(taught.rgb, wish, TAUGHT_SIDE)
    target = scan(network, Picture(rgb), 1)
    places = ((source.points[rows] @ warp[:, :2].T + warp[:, 2]) / CELL - 0.5).astype(np.float32)
    grid = np.ascontiguousarray(target.features.reshape(*target.shape, -1))
    wanted = cv2.remap(grid, places[..., 0], places[..., 1], cv2.INTER_NEAREST)
    background = source.features[cover.sum(axis=0) < 0.05]
    return Example(
        source.features[rows],
        wish,
        wanted,
        wanted.any(axis=2),
        background.T @ background / len(background),
        scan(network, Picture(searched.rgb), 1).features.astype(np.float16),
        cover_of(searched, taught.names).astype(np.float16),
    )
