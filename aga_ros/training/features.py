"""What the published backbone makes of a whole split, computed once and kept beside its renders."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import onnx
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.network import graphs
from aga_ros.network.model_files import load_backbone
from aga_ros.network.onnx_runtime import OnnxRunner
from aga_ros.recognition.features import raw_features
from aga_ros.training import crops
from aga_ros.training.dataset import Dataset

_POSES_PER_OBJECT, _POSES_PER_LOOK_ALIKE = 24, 16


class Described(NamedTuple):
    """A row for each crop. `maps` and `masks` are what the backbone's last stage is given."""

    names: Array
    poses: Array
    raw: Array
    maps: Array
    masks: Array


def described(dataset: Dataset) -> Described:
    model = graphs.describer_graph(load_backbone()).model
    key = hashlib.sha256(model.SerializeToString()).hexdigest()[:8]
    path = dataset.folder / f"described-{key}.npz"
    if not path.is_file():
        examples = chain(
            crops.posed(dataset, _POSES_PER_OBJECT),
            crops.look_alikes(dataset, _POSES_PER_LOOK_ALIKE),
            crops.in_clutter(dataset, len(dataset)),
        )
        np.savez(path, **describe(model, examples)._asdict())
    with np.load(path) as stored:
        return Described(**stored)


def describe(model: onnx.ModelProto, examples: Iterable[crops.Crop]) -> Described:
    model.graph.output.add(name="stride16")
    runner = OnnxRunner(model, threads=1)
    names, poses, raw, maps, masks = [], [], [], [], []

    def recording(inputs: Mapping[str, Array]) -> dict[str, Array]:
        outputs = runner(inputs)
        maps.append(outputs["stride16"].astype(np.float16))
        masks.append(inputs["mask"].reshape(-1, 1, 8, 16, 8, 16).mean(axis=(3, 5)))
        return outputs

    stream = iter(tqdm(examples, desc="features", unit=" crops", mininterval=5))
    while batch := list(islice(stream, 8)):
        names += [crop.name for crop in batch]
        poses += [crop.pose for crop in batch]
        raw.append(raw_features(recording, [(crop.rgb, crop.mask) for crop in batch]))
    return Described(np.array(names), np.array(poses), *map(np.concatenate, (raw, maps, masks)))
