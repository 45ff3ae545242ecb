"""Reads the weights that this project trains. Each is named "file.name"."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from aga_ros.arrays import Array
from aga_ros.errors import ModelError

# In an embedder's folder, in the order in which they are trained.
WEIGHT_FILES = (
    "masking", "describer", "basis", "regressors", "metric", "synthesizer", "conditions",
    "attributes", "musl",
)  # fmt: skip
# Beside the heads, for any embedder.
SHARED_WEIGHT_FILES = (
    "reference.safetensors",
    "chooser.safetensors",
    "clicks.safetensors",
    "teacher.safetensors",
    "shape.safetensors",
    "patches.safetensors",
    "score.safetensors",
    "words.safetensors",
    "pose.safetensors",
)


def read_weights(path: Path) -> dict[str, Array]:
    try:
        stored = safetensors.numpy.load_file(path)
    except SafetensorError as error:
        raise ModelError(f"{path} is damaged: {error}") from error
    return {
        name: values.astype(np.float32 if values.dtype.kind == "f" else np.intp)
        for name, values in stored.items()
    }


def load_weights(folder: Path) -> dict[str, Array]:
    """Returns the arrays of all the folder's files."""
    return named_weights(sorted(folder.glob("*.safetensors")))


def named_weights(paths: Iterable[Path]) -> dict[str, Array]:
    return {
        f"{path.stem}.{name}": values
        for path in paths
        for name, values in read_weights(path).items()
    }


def embedder_weights(weights: Mapping[str, Array]) -> dict[str, Array]:
    """Returns the blend weights, and what training changed, under the backbone's names."""
    prefix = "describer."
    changed = {name[len(prefix) :]: weights[name] for name in weights if name.startswith(prefix)}
    return {**changed, "masking.weights": weights["masking.weights"]}
