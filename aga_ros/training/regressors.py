"""Trains the regressors of elevation, roll and range."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.recognition.regressors import ANGLES, POSE_FEATURES, wrapped
from aga_ros.training.data.examples import Examples
from aga_ros.training.episodes import thinned
from aga_ros.training.fitting import Weights, as_array, named_weights, optimise

_BATCH = 256


def train(standard: Examples, steps: int) -> tuple[Array, Weights]:
    """Returns the directions of the pose features, and the layer that reads them."""
    torch.manual_seed(0)
    rng, posed = np.random.default_rng(0), np.flatnonzero(np.isfinite(standard.attributes[:, 0]))
    hidden = nn.Linear(standard.values.shape[1], POSE_FEATURES, bias=False)
    norm = nn.BatchNorm1d(POSE_FEATURES, affine=False)
    heads = nn.ModuleDict({"view": nn.Linear(POSE_FEATURES, 2 + len(ANGLES))})

    def losses() -> dict[str, Tensor]:
        rows = rng.choice(posed, _BATCH)
        elevation, roll, farther = standard.attributes[rows, 1:4].T.astype(np.float32)
        pose = norm(hidden(torch.tensor(standard.values[rows])))
        outputs = heads["view"](thinned(F.relu(pose)))
        return {
            "elevation": 3 * F.l1_loss(outputs[:, 0], torch.tensor(elevation)),
            "range": F.l1_loss(outputs[:, 1], torch.tensor(farther)),
            "roll": angle_loss(outputs[:, 2:], roll),
        }

    optimise(
        "regressors", [*heads.parameters(), *hidden.parameters()], losses, steps, 4e-3, decay=0.3
    )
    # The raw features are centred, so the normalisation is only a scale.
    assert norm.running_var is not None
    return as_array(hidden.weight.T / norm.running_var.sqrt()), named_weights("regressors", heads)


def angle_loss(logits: Tensor, angles: Array) -> Tensor:
    nearness = np.exp(-0.5 * (wrapped(angles[:, None] - ANGLES) / ANGLES[1]) ** 2)
    return F.cross_entropy(logits, torch.tensor(nearness / nearness.sum(1, keepdims=True)).float())
