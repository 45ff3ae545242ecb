"""Loads the networks into the runtime that the settings ask for."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import onnx
import safetensors.numpy

from aga_ros.arrays import Array
from aga_ros.errors import ModelError
from aga_ros.network import graphs, model_files, tensorrt
from aga_ros.network.cuda import Gpu
from aga_ros.network.onnx_runtime import OnnxRunner
from aga_ros.paths import TRAINED_MODELS
from aga_ros.settings import Settings

_log = logging.getLogger(__name__)


class Runner(Protocol):
    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Named float32 inputs to named outputs."""


@dataclass(frozen=True)
class Networks:
    """`tables` holds the weights of the parts that run in NumPy. `fingerprint` covers all."""

    finder: Runner
    cutter: Runner
    describer: Runner
    tables: Mapping[str, Array]
    fingerprint: str
    runtime: str
    warning: str | None = None


def run_in_batches(runner: Runner, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """One call, unless there are more rows than an engine takes."""
    count = len(next(iter(inputs.values())))
    parts = [
        runner({name: rows[start : start + graphs.MAX_BATCH] for name, rows in inputs.items()})
        for start in range(0, count, graphs.MAX_BATCH)
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def load_tables(trained: Path = TRAINED_MODELS) -> dict[str, Array]:
    return {
        f"{path.stem}.{name}": values.astype(np.float32)
        for path in sorted(trained.glob("*.safetensors"))
        for name, values in safetensors.numpy.load_file(path).items()
    }


def describer_weights(
    published: Mapping[str, Array], tables: Mapping[str, Array]
) -> dict[str, Array]:
    """The backbone with its fine-tuned last stage."""
    return {name: tables.get(f"describer.{name}", values) for name, values in published.items()}


def load_graphs(settings: Settings, trained: Path = TRAINED_MODELS) -> list[graphs.Graph]:
    weights = model_files.load_backbone(settings.models_folder)
    return [
        graphs.finder_graph(weights, onnx.load(trained / "finder.onnx")),
        graphs.cutter_graph(weights, onnx.load(trained / "cutter.onnx")),
        graphs.describer_graph(describer_weights(weights, load_tables(trained))),
    ]


def load_networks(settings: Settings, trained: Path = TRAINED_MODELS) -> Networks:
    runners, runtime, warning = _start(load_graphs(settings, trained), settings)
    _log.info("runtime: %s", runtime)
    digest = hashlib.sha256(model_files.BACKBONE_SHA256.encode())
    for path in sorted([*trained.glob("*.onnx"), *trained.glob("*.safetensors")]):
        digest.update(path.read_bytes())
    finder, cutter, describer = runners
    fingerprint = digest.hexdigest()[:16]
    return Networks(finder, cutter, describer, load_tables(trained), fingerprint, runtime, warning)


def _start(
    networks: Sequence[graphs.Graph], settings: Settings
) -> tuple[Sequence[Runner], str, str | None]:
    reason, warning = "", None
    if settings.runtime != "onnxruntime":
        try:
            gpu = Gpu()
            trt = tensorrt.import_tensorrt()
            engines = [tensorrt.load_engine(trt, gpu, graph) for graph in networks]
        except ModelError as error:
            if settings.runtime == "tensorrt":
                raise ModelError(f"runtime tensorrt cannot be used: {error}") from error
            reason = f", since {error}"
            if any(Path(device).exists() for device in ("/dev/nvidia0", "/dev/nvhost-gpu")):
                warning = f"a GPU is going unused{reason}"
                _log.warning(warning)
        else:
            return engines, f"TensorRT {trt.__version__} on the {gpu.name}", None
    sessions = [OnnxRunner(graph.model, settings.threads) for graph in networks]
    return sessions, f"ONNX Runtime on the CPU{reason}", warning
