"""Splits a network's inputs into batches that its backend can take."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

import numpy as np

from aga_ros.arrays import Array


class Runner(Protocol):
    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Named float32 inputs to named outputs."""


def run_in_batches(
    runner: Runner,
    inputs: Mapping[str, Array],
    size: int,
    map: Callable[..., Iterable[Any]] = map,
) -> dict[str, Array]:
    """Calls the runner with at most `size` rows at a time, and joins its outputs."""
    count = len(next(iter(inputs.values())))
    if count <= size:
        return runner(inputs)
    batches = (
        {name: rows[start : start + size] for name, rows in inputs.items()}
        for start in range(0, count, size)
    )
    parts = list(map(runner, batches))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
