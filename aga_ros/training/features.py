"""The describer's raw features of a whole split, computed once and kept beside its renders."""

from __future__ import annotations

import hashlib
from itertools import chain

import numpy as np

from aga_ros.network import graphs
from aga_ros.network.model_files import load_backbone
from aga_ros.network.onnx_runtime import OnnxRunner
from aga_ros.training import crops
from aga_ros.training.dataset import Dataset

_POSES_PER_OBJECT, _POSES_PER_LOOK_ALIKE = 24, 16


def described(dataset: Dataset, threads: int = 1) -> crops.Described:
    model = graphs.describer_graph(load_backbone()).model
    path = (
        dataset.folder / f"features-{hashlib.sha256(model.SerializeToString()).hexdigest()[:8]}.npz"
    )
    if not path.is_file():
        examples = chain(
            crops.posed(dataset, _POSES_PER_OBJECT),
            crops.look_alikes(dataset, _POSES_PER_LOOK_ALIKE),
            crops.in_clutter(dataset, len(dataset)),
        )
        np.savez(path, **crops.describe(OnnxRunner(model, threads), examples)._asdict())
    with np.load(path) as stored:
        return crops.Described(**stored)
