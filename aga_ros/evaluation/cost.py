"""Counts what the networks are asked to do, which unlike time is the same on every machine."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from unittest import mock

import onnxruntime

from aga_ros.arrays import Array

CALLS, MEGAPIXELS = "network calls", "megapixels"


@contextmanager
def counted_networks() -> Iterator[dict[str, float]]:
    """Yields a dict that holds, after the block, the network calls made in it and their pixels.

    It counts in ONNX Runtime itself, so it sees every network and every thread of the process,
    but nothing that TensorRT runs. A batch counts as one call for each of its rows, because the
    size of a batch depends on the number of threads.
    """
    shapes: list[tuple[int, ...]] = []  # threads may append to a list at the same time
    run = onnxruntime.InferenceSession.run

    def counted_run(
        session: Any, outputs: Any, inputs: Mapping[str, Array], *more: Any, **options: Any
    ) -> Any:
        shapes.append(inputs.get("image", next(iter(inputs.values()))).shape)
        return run(session, outputs, inputs, *more, **options)

    cost: dict[str, float] = {}
    with mock.patch.object(onnxruntime.InferenceSession, "run", counted_run):
        yield cost
    # An image, or a map of features, has the shape (rows, channels, height, width).
    cost[CALLS] = sum(shape[0] for shape in shapes)
    cost[MEGAPIXELS] = sum(shape[0] * math.prod(shape[2:]) for shape in shapes) / 1e6
