"""Fits the map from DINOv2's features to the embedding that verification compares."""

from __future__ import annotations

import zlib

import numpy as np

from aga_ros.networks.tasks import GraphEmbedder
from aga_ros.settings import Settings
from aga_ros.training import basis, metric
from aga_ros.training.data.examples import CropStore, Examples
from aga_ros.training.fitting import Weights, low_precision
from aga_ros.training.torch_runner import torch_shape_embedder

STEPS = 1000
_DIRECTIONS = 256
_MADE_UP_SHARE = 3  # one in this many of the made-up and recoloured objects is used


def examples(store: CropStore, settings: Settings) -> Examples:
    names = store.examples.names
    is_real = [not ({"/", "+"} & set(name) or name.startswith("train")) for name in names]
    is_drawn = [zlib.crc32(name.encode()) % _MADE_UP_SHARE == 0 for name in names]
    rows, path = (
        np.flatnonzero((names != "") & np.logical_or(is_real, is_drawn)),
        store.folder / "shapes.npy",
    )
    if not path.is_file():
        with low_precision():
            found = store.responses(GraphEmbedder(torch_shape_embedder(settings)), rows, "shapes")
        np.save(path, found.astype(np.float16))
    return Examples._make(
        [*(column[rows] for column in store.examples[:3]), np.load(path).astype("f")]
    )


def fit(raw: Examples) -> Weights:
    mean, spread = raw.values.mean(axis=0), raw.values.std(axis=0)
    standard = (raw.values - mean) / spread
    directions = basis.telling_directions(standard, raw.names)[:, :_DIRECTIONS].astype(np.float32)
    learned = metric.train(raw._replace(values=standard @ directions), STEPS)
    weights = {"shape.mean": mean, "shape.directions": directions / spread[:, None]}
    return {**weights, **{f"shape.{name}": values for name, values in learned.items()}}
