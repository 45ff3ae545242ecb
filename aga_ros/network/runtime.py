"""Loads the networks into the runtime that the settings ask for."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy
from safetensors import SafetensorError

from aga_ros.arrays import Array
from aga_ros.errors import AgaError, ModelError
from aga_ros.imaging import network_input
from aga_ros.network import batches, cuda, engines, graphs, tensorrt
from aga_ros.network.backbones import BACKBONES, SMALL, Backbone
from aga_ros.network.batches import Runner as Runner
from aga_ros.network.onnx_runtime import OnnxRunner
from aga_ros.settings import Settings

_SHARED_FILES = ("finder.onnx", "cutter.onnx", "poser.onnx", "poser.safetensors")
TABLES = (
    "masking", "describer", "basis", "regressors", "metric", "synthesizer", "attributes", "musl",
    "calibration",
)  # fmt: skip

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Networks:
    """`tables` holds the weights of the parts that run in NumPy. `fingerprint` covers all."""

    finder: Runner
    cutter: Runner
    poser: Runner
    describer: Runner
    tables: Mapping[str, Array]
    fingerprint: str
    runtime: str
    warning: str | None = None

    @property
    def is_on_cpu(self) -> bool:
        return self.runtime.startswith("ONNX Runtime")


def run_in_batches(runner: Runner, inputs: Mapping[str, Array]) -> dict[str, Array]:
    return batches.run_in_batches(runner, inputs, graphs.MAX_BATCH)


def fetch_weights(settings: Settings) -> list[Path]:
    """Downloads the published weights that these settings need, unless they are there."""
    needed = dict.fromkeys([SMALL, BACKBONES[settings.backbone]])
    return [backbone.weights.fetch(settings.models_folder) for backbone in needed]


def crop_inputs(crops: Sequence[tuple[Array, Array]]) -> dict[str, Array]:
    images, masks = (np.stack(column) for column in zip(*crops))
    return {"image": network_input(images), "mask": network_input(masks[..., None]) / 255}


def load_table(path: Path) -> dict[str, Array]:
    try:
        stored = safetensors.numpy.load_file(path)
    except SafetensorError as error:
        raise ModelError(f"{path} is damaged: {error}") from error
    return {
        name: values.astype(np.float32 if values.dtype.kind == "f" else np.intp)
        for name, values in stored.items()
    }


def load_tables(folder: Path) -> dict[str, Array]:
    """Each array of the folder's files, as "file.name"."""
    return {
        f"{path.stem}.{name}": values
        for path in sorted(folder.glob("*.safetensors"))
        for name, values in load_table(path).items()
    }


def describer_graph(
    backbone: Backbone, published: Mapping[str, Array], tables: Mapping[str, Array]
) -> graphs.Graph:
    """With what this project has fitted or changed in the published network."""
    changed = {
        name.partition(".")[2]: tables[name] for name in tables if name.startswith("describer.")
    }
    return graphs.describer_graph(backbone, {**published, **changed}, tables["masking.weights"])


def load_graphs(settings: Settings, tables: Mapping[str, Array]) -> list[graphs.Graph]:
    backbone, trained = BACKBONES[settings.backbone], settings.trained_folder
    published = {one: one.weights.load(settings.models_folder) for one in {SMALL, backbone}}
    return [
        graphs.finder_graph(published[SMALL], onnx.load(trained / "finder.onnx")),
        graphs.cutter_graph(published[SMALL], onnx.load(trained / "cutter.onnx")),
        graphs.poser_graph(published[SMALL], onnx.load(trained / "poser.onnx")),
        describer_graph(backbone, published[backbone], tables),
    ]


def load_networks(
    settings: Settings, needed: Sequence[str] = TABLES, progress: Callable[[str], None] = _log.info
) -> Networks:
    """`progress` hears of each engine that is built. Training asks for fewer tables."""
    folder = settings.trained_folder / settings.backbone
    files = [settings.trained_folder / name for name in _SHARED_FILES]
    files += [folder / f"{table}.safetensors" for table in needed]
    digest = hashlib.sha256(BACKBONES[settings.backbone].weights.sha256.encode())
    for path in files:
        if not path.is_file():
            raise ModelError(f"{path} is missing; `trained` must be a folder that aga train wrote")
        digest.update(path.read_bytes())
    tables = {**load_tables(settings.trained_folder), **load_tables(folder)}
    (finder, cutter, poser, describer), runtime, warning = _start(
        load_graphs(settings, tables), settings, progress
    )
    _log.info("runtime: %s", runtime)
    return Networks(
        finder, cutter, poser, describer, tables, digest.hexdigest()[:16], runtime, warning
    )


def _start(
    networks: Sequence[graphs.Graph], settings: Settings, progress: Callable[[str], None]
) -> tuple[Sequence[Runner], str, str | None]:
    reason, warning = "", None
    if settings.runtime != "onnxruntime":
        gpu = None
        try:
            gpu = cuda.Gpu()
            trt = tensorrt.import_tensorrt()
            built = [
                engines.load_engine(trt, gpu, graph, settings.precision, progress)
                for graph in networks
            ]
        except Exception as error:  # drivers and bindings fail with every type of error
            cause = str(error) if isinstance(error, AgaError) else repr(error)
            cause = " ".join(cause.split()) + (f" (on the {gpu.identity})" if gpu else "")
            if settings.runtime == "tensorrt":
                raise ModelError(
                    f"runtime tensorrt cannot be used: {cause}; docs/install.md says what to "
                    "install for each CUDA version, and `runtime: auto` falls back to the CPU"
                ) from error
            reason = f", since {cause}"
            if gpu or cuda.has_nvidia_driver():
                warning = f"a GPU is going unused{reason}"
                _log.warning(warning)
        else:
            return built, f"TensorRT {trt.__version__} on the {gpu.name}", None
    runners = [OnnxRunner(graph.model, settings.threads) for graph in networks]
    return runners, f"ONNX Runtime on the CPU{reason}", warning
