"""Fits the networks that judge symmetries, rank hypotheses, and accept a pose."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.stats import chi2
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from aga_ros.arrays import Array
from aga_ros.geometry.pose.acceptance import finalist
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.networks import PoseNetworks
from aga_ros.imaging import sigmoid
from aga_ros.networks.runtime import Networks
from aga_ros.training.data.pose_cases import PoseCase, pose_cases, symmetry_examples
from aga_ros.training.data.posed import PosedLesson, objects_of, posed_lessons
from aga_ros.training.data.true_symmetries import MeshSurface
from aga_ros.training.fitting import Weights
from aga_ros.training.perceptrons import fit_perceptrons

BATCHES, OBJECTS, STEPS = 8, 120, 5000
_USUAL_SPREADS = np.array([0.1, 0.02, 0.005, 0.002])
_TAILS = 4  # degrees of freedom of Student's t, since a few errors are far larger than the rest


def train(data: Path, cache: Path, networks: Networks) -> Weights:
    def lessons(split: str, seeds: Sequence[int]) -> Iterator[tuple[PosedLesson, MeshSurface]]:
        for seed in seeds:
            shapes = {shape.name: shape for shape in objects_of(data, split, seed, OBJECTS)}
            for lesson in posed_lessons(data, cache, networks, split, seed, OBJECTS):
                # Plain boxes are where poses go wrong, so they come again with another gloss.
                yield from [(lesson, MeshSurface(shapes[lesson.name]))] * (
                    1 + 2 * ("box" in lesson.name)
                )

    rng = np.random.default_rng(0)
    examples = [
        row for pair in lessons("train", range(BATCHES)) for row in symmetry_examples(*pair, rng)
    ]
    weights = fit_symmetry(*map(np.array, zip(*examples)))
    cases, held_out = (
        [
            case
            for pair in lessons(split, seeds)
            for stages in pose_cases(*pair, PoseNetworks(weights), rng)
            for case in stages
        ]
        for split, seeds in (("train", range(BATCHES)), ("validation", [100]))
    )
    return {**weights, **fit_acceptance(cases, held_out)}


def fit_symmetry(cues: Array, truths: Array) -> Weights:
    targets = torch.tensor(truths, dtype=torch.float32)
    return fit_perceptrons(
        "symmetry", cues, np.zeros(2), lambda x, rows: cross_entropy(x, targets[rows]), STEPS
    )


def fit_acceptance(cases: Sequence[PoseCase], held_out: Sequence[PoseCase]) -> Weights:
    """The covariance is scaled so that its ellipsoid holds 95% of the `held_out` poses."""
    weights = _fit_ranking(cases)
    cues, credits, errors, terms = _finalists(cases, PoseNetworks(weights))
    # It learns the chance of not being wrong. A pose that is only rough gets a wide covariance.
    targets = torch.tensor(np.minimum(3 * credits[:, 1:], 1), dtype=torch.float32)
    offsets, parts = torch.tensor(errors), torch.tensor(terms)

    def loss(outputs: Tensor, rows: Tensor) -> Tensor:
        variances = (2 * outputs[:, 2:, None, None].double().clamp(-9, 2)).exp()
        roots = torch.linalg.cholesky((variances * parts[rows]).sum(dim=1))
        whitened = torch.linalg.solve_triangular(roots, offsets[rows, :, None], upper=False)
        surprise = (_TAILS + 6) / 2 * torch.log1p(whitened.square().sum(dim=(1, 2)) / _TAILS)
        costs = surprise + roots.diagonal(dim1=1, dim2=2).log().sum(dim=1)
        spread = (costs * (targets[rows, 0] == 1)).mean()
        return cross_entropy(outputs[:, :2], targets[rows]) + 0.05 * spread

    start = np.append([0, 0], np.log(_USUAL_SPREADS))
    weights.update(fit_perceptrons("acceptance", cues, start, loss, STEPS))
    networks = PoseNetworks(weights)
    cues, credits, errors, terms = _finalists(held_out, networks)
    outputs = networks("acceptance", cues)
    covariances = np.sum(np.exp(2 * outputs[:, 2:, None, None]) * terms, axis=1)
    surprises = np.sum(errors * np.linalg.solve(covariances, errors[..., None])[..., 0], axis=1)
    chances, is_right = sigmoid(outputs[:, 0]), credits[:, 1] > 0
    # After a very short fit no pose may be accepted, and the likeliest one then sets the scale.
    is_accepted = chances >= min(CONFIG.min_chance, chances[is_right].max())
    usual = np.percentile(surprises[is_accepted & is_right], 95)
    weights["pose.acceptance.second_bias"][2:] += np.log(usual / chi2.ppf(0.95, 6)) / 2
    return weights


def _fit_ranking(cases: Sequence[PoseCase]) -> Weights:
    """Among symmetric equivalents, it learns to prefer the true one where anything tells it."""
    credits = np.vstack([case.credits for case in cases])
    targets = torch.tensor(credits[:, :2] @ [[0.3], [0.7]], dtype=torch.float32)
    cues = np.vstack([case.found.cues for case in cases])
    return fit_perceptrons(
        "ranking", cues, np.zeros(1), lambda x, rows: cross_entropy(x, targets[rows]), STEPS
    )


def _finalists(cases: Sequence[PoseCase], networks: PoseNetworks) -> list[Array]:
    """Returns the cues, credits, errors and error terms of each case's best hypothesis."""
    rows = []
    for found, group, round_group, credits, errors, terms in cases:
        row, cues = finalist(found, networks("ranking", found.cues)[:, 0], group, round_group)
        rows.append((cues, credits[row], errors[row], terms[row]))
    return [np.array(column) for column in zip(*rows)]
