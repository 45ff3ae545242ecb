"""Fits the attribute classifiers, with the feature selection of Farhadi et al. (2009)."""

from __future__ import annotations

import numpy as np
import torch
from scipy.optimize import minimize
from torch.nn import functional as F

from aga_ros.arrays import Array, rows_by_object
from aga_ros.attributes.semantic import with_discriminative
from aga_ros.training import basis
from aga_ros.training.data.specimens import Specimen
from aga_ros.training.fitting import Weights, as_array

SPLITS_TRIED, SPLITS_KEPT, _SPLIT_FEATURES = 10_000, 1_000, 16
STEPS = 60
_FOLDS = 3
_SPARSITY = 0.02
_RIDGE = 0.015
_RENDER_SHARE = 0.2  # of a photo's weight in calibration
_PRIOR = 0.17  # that each word is calibrated for; with its own, a rare word would never be said


def train(raw: Array, specimens: Specimen) -> Weights:
    """The probabilities are calibrated on real objects that the classifiers were not fitted to."""
    mean, spread = (scale.astype(np.float16).astype(np.float32) for scale in basis.scales(raw))
    standard, labels, shares = (raw - mean) / spread, specimens.labels, weights_of(specimens.kind)
    weights: Weights = {"attributes.mean": mean, "attributes.spread": spread}
    weights.update(discriminative(standard, specimens.kind))
    parts = np.array_split(standard, len(standard) // 500 + 1)
    features = np.vstack([with_discriminative(weights, part) for part in parts])

    def fitted(rows: Array) -> tuple[Array, Array]:
        training = features[rows], labels[rows], shares[rows]
        return classifiers(*training, selection(*training, specimens.family[rows]))

    held_out: Array = np.zeros_like(labels)
    folds = specimens.folds(_FOLDS)
    for fold in range(_FOLDS):
        directions, bias = fitted(folds != fold)
        rows = np.flatnonzero(folds == fold)
        held_out[rows] = features[rows] @ directions + bias
    is_real = np.isnan(specimens.amounts).all(axis=1)
    gain, shift = _calibrated(held_out, labels, shares * np.where(is_real, 1, _RENDER_SHARE))
    directions, bias = fitted(np.arange(len(features)))
    weights["attributes.weights"], weights["attributes.bias"] = (
        directions * gain,
        bias * gain + shift,
    )
    return weights


def weights_of(kinds: Array) -> Array:
    """A kind counts by the root of its number of pictures; made-up objects, being many, less."""
    _, kind_numbers, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    weights = counts[kind_numbers] ** -0.5 * np.where(np.char.startswith(kinds, "made-up"), 0.12, 1)
    return (weights / weights.mean()).astype(np.float32)


def discriminative(standard: Array, kinds: Array) -> Weights:
    """Of many random splits of a few kinds against a few others, those that hold on new rows."""
    rng, members = np.random.default_rng(0), rows_by_object(kinds)
    members = sorted(members, key=len, reverse=True)[:200]
    means = np.array([standard[rows[: len(rows) // 2 + 1]].mean(axis=0) for rows in members])
    checks = np.array([standard[rng.choice(rows[len(rows) // 2 :], 8)] for rows in members])
    tried = []
    for _ in range(SPLITS_TRIED):
        sides = rng.permutation(len(members))[: 2 * rng.integers(1, 6)].reshape(2, -1)
        # Neighbouring features come from one layer, or from the colours.
        options = (rng.integers(standard.shape[1]) + np.arange(256)) % standard.shape[1]
        first, second = means[sides[..., None], options].mean(axis=1)
        best = np.argsort(-np.abs(first - second))[:_SPLIT_FEATURES]
        gap = (first - second)[best]
        direction = 2 * gap / (gap @ gap + 1e-6)
        bias = -direction @ (first + second)[best] / 2
        margins = checks[sides[..., None, None], np.arange(8)[:, None], options[best]] @ direction
        reliability = np.mean(np.tanh(margins[0] + bias) - np.tanh(margins[1] + bias))
        tried.append((reliability * sides.size**0.25, options[best], direction, bias))
    _, *columns = zip(*sorted(tried, key=lambda split: -split[0])[:SPLITS_KEPT])
    names = ("split_features", "split_weights", "split_bias")
    features, *numbers = map(np.array, columns)
    values = [features, *(column.astype(np.float32) for column in numbers)]
    return {f"attributes.{name}": value for name, value in zip(names, values)}


def selection(features: Array, labels: Array, weights: Array, families: Array) -> Array:
    """(features, words): those that an L1 logistic regression needs within any one family.

    Within a family the other attributes are mostly alike, so they cannot stand in for this one.
    """
    is_chosen = np.zeros((features.shape[1], labels.shape[1]), bool)
    for rows in rows_by_object(families):
        rows = rows[:: len(rows) // 1500 + 1]
        shares = _balanced(labels[rows], weights[rows])
        x, y = torch.tensor(features[rows]), torch.tensor(np.nan_to_num(labels[rows]))
        x -= x.mean(dim=0)
        rate = 4 * len(x) / torch.svd_lowrank(x, 2)[1][0] ** 2
        now = ahead = torch.zeros(x.shape[1], y.shape[1])
        for step in range(STEPS):  # FISTA
            moved = ahead - rate * x.T @ (shares * ((x @ ahead).sigmoid() - y))
            before, now = now, F.softshrink(moved, float(rate) * _SPARSITY)
            ahead = now + step / (step + 3) * (now - before)
        is_chosen |= as_array(now != 0)
    return is_chosen | ~is_chosen.any(axis=0)


def classifiers(
    features: Array, labels: Array, weights: Array, is_chosen: Array | None
) -> tuple[Array, Array]:
    """One logistic regression for each column of `labels`: directions and biases."""
    x, y = torch.tensor(features), torch.tensor(np.nan_to_num(labels))
    shares, allowed = (
        _balanced(labels, weights),
        torch.tensor(1 if is_chosen is None else is_chosen),
    )
    directions = torch.zeros(x.shape[1], y.shape[1], requires_grad=True)
    bias = torch.zeros(y.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([directions, bias], 1, STEPS, None, 0, 0, 10, "strong_wolfe")

    def cost() -> torch.Tensor:
        optimiser.zero_grad()
        logits = x @ (directions * allowed) + bias
        total = F.binary_cross_entropy_with_logits(logits, y, shares, reduction="sum")
        total = total + _RIDGE * (directions**2).sum()
        torch.autograd.backward(total)
        return total

    optimiser.step(cost)  # type: ignore[no-untyped-call]
    return as_array(directions * allowed), as_array(bias)


def _balanced(labels: Array, weights: Array) -> torch.Tensor:
    """Rows with and without a word weigh one half each; none counts if either side is empty."""
    sides = [weights[:, None] * (labels == side) for side in (0, 1)]
    has_both = sides[0].any(axis=0) & sides[1].any(axis=0)
    shares = sum(side / (2 * side.sum(axis=0) + 1e-9) for side in sides) * has_both
    return torch.tensor(shares, dtype=torch.float32)


def _calibrated(logits: Array, labels: Array, weights: Array) -> tuple[Array, Array]:
    """Platt's gain and shift for each word. A gain is at least 1, as labels are often wrong too."""
    shares = as_array(_balanced(labels, weights)) * 2 * np.where(labels == 1, _PRIOR, 1 - _PRIOR)

    def cost(line: Array, column: int) -> float:
        signs = np.where(labels[:, column] == 1, 1, -1)
        margins = (line[0] * logits[:, column].astype(float) + line[1]) * signs
        return float(shares[:, column] @ np.logaddexp(0, -margins))

    bounds = [(1, 3), (None, None)]
    gain, shift = np.transpose(
        [minimize(cost, [1, 0], (column,), bounds=bounds).x for column in range(labels.shape[1])]
    )
    return gain, shift
