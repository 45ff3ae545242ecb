"""Fits the small ensembles of perceptrons that `geometry/pose/networks.py` runs."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from aga_ros.arrays import Array
from aga_ros.training.fitting import Weights, as_array, optimise

_MEMBERS, _HIDDEN, _BATCH = 4, 32, 256
# The cues get this noise, in their own standard deviations, so that none of them is trusted finely.
# Real cameras differ from the simulated ones.
_NOISE = 0.15


def fit_perceptrons(
    name: str, cues: Array, start: Array, loss: Callable[[Tensor, Tensor], Tensor], steps: int
) -> Weights:
    """`loss` takes the outputs for some rows of the cues, and those rows. They begin at `start`."""
    torch.manual_seed(0)
    low, high = np.percentile(cues, [0.2, 99.8], axis=0)
    mean, deviation = cues.clip(low, high).mean(axis=0), cues.clip(low, high).std(axis=0) + 0.02
    inputs = torch.tensor((cues.clip(low, high) - mean) / deviation, dtype=torch.float32)
    members = [
        (nn.Linear(cues.shape[1], _HIDDEN), nn.Linear(_HIDDEN, len(start))) for _ in range(_MEMBERS)
    ]
    offsets = torch.tensor(start, dtype=torch.float32)

    def losses() -> dict[str, Tensor]:
        rows = torch.randint(len(inputs), (_MEMBERS, _BATCH))
        noisy = inputs[rows] + _NOISE * torch.randn(*rows.shape, cues.shape[1])
        outputs = [second(first(x).relu()) for (first, second), x in zip(members, noisy)]
        return {"loss": loss(torch.cat(outputs) + offsets, rows.ravel())}

    parameters = [part for member in members for layer in member for part in layer.parameters()]
    optimise(name, parameters, losses, steps, rate=5e-3, decay=0.3)
    firsts, first_biases, seconds, second_biases = (
        [as_array(part) for part in parameters[place::4]] for place in range(4)
    )
    # The members stand side by side, and the first layer takes over the scaling of the cues.
    first = np.vstack(firsts).T / deviation[:, None]
    parts = {
        "low": low,
        "high": high,
        "first": first,
        "first_bias": np.hstack(first_biases) - mean @ first,
        "second": np.hstack(seconds).T / _MEMBERS,
        "second_bias": np.mean(second_biases, axis=0) + start,
    }
    return {f"pose.{name}.{part}": values for part, values in parts.items()}
