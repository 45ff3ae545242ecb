"""Builds and runs TensorRT engines. Building is tested; running has not yet been tried on a GPU."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import FatalError, ModelError
from aga_ros.network.cuda import Gpu, import_first
from aga_ros.network.graphs import Graph
from aga_ros.network.onnx_runtime import OnnxRunner
from aga_ros.paths import cache_folder, write_atomically

# TF32 arithmetic, which TensorRT uses by default, differs from FP32 by about 0.1%.
_MOST_RELATIVE_ERROR = 0.03

_log = logging.getLogger(__name__)


def import_tensorrt() -> Any:
    return import_first(("tensorrt", "tensorrt_rtx"), "TensorRT's libraries are")


@lru_cache(maxsize=None)
def _trt_logger(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given for the life of the process."""
    return trt.Logger(trt.Logger.ERROR)


def build_engine(trt: Any, graph: Graph) -> bytes:
    builder = trt.Builder(_trt_logger(trt))
    explicit_batch = getattr(trt.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)
    network = builder.create_network(0 if explicit_batch is None else 1 << int(explicit_batch))
    parser = trt.OnnxParser(network, _trt_logger(trt))
    if not parser.parse(graph.model.SerializeToString()):
        raise ModelError(f"TensorRT cannot parse the {graph.name}: {parser.get_error(0)}")
    profile = builder.create_optimization_profile()
    for name, (least, usual, most) in graph.shapes.items():
        profile.set_shape(name, least, usual, most)
    config = builder.create_builder_config()
    config.add_optimization_profile(profile)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise ModelError(f"TensorRT cannot build the {graph.name}")
    return bytes(engine)


def load_engine(trt: Any, gpu: Gpu, graph: Graph) -> TensorRtRunner:
    """The cached engine, or a new one that has been checked against ONNX Runtime."""
    key = hashlib.sha256(graph.model.SerializeToString())
    key.update(f"{trt.__name__} {trt.__version__} {gpu.name} {graph.shapes}".encode())
    path = cache_folder() / "engines" / f"{graph.name}-{key.hexdigest()[:16]}.engine"
    if path.is_file():
        try:
            return TensorRtRunner(trt, gpu, path.read_bytes())
        except ModelError:
            _log.warning("%s does not load, so it is rebuilt", path)
    _log.info("building the %s's TensorRT engine, which can take minutes", graph.name)
    engine = build_engine(trt, graph)
    runner = TensorRtRunner(trt, gpu, engine)
    inputs = probe_inputs(graph)
    check_agreement(graph.name, runner(inputs), OnnxRunner(graph.model, threads=1)(inputs))
    write_atomically(path, engine)
    return runner


def probe_inputs(graph: Graph) -> dict[str, Array]:
    rng = np.random.default_rng(0)
    return {
        name: rng.random(tuple(usual), np.float32) * (255 if name == "image" else 1)
        for name, (_, usual, _) in graph.shapes.items()
    }


def check_agreement(name: str, outputs: Mapping[str, Array], truth: Mapping[str, Array]) -> None:
    for output, expected in truth.items():
        error = np.linalg.norm(outputs[output] - expected) / np.linalg.norm(expected)
        if not error <= _MOST_RELATIVE_ERROR:
            raise ModelError(f"the {name} engine's {output} is {error:.0%} off the FP32 reference")


class TensorRtRunner:
    def __init__(self, trt: Any, gpu: Gpu, engine: bytes) -> None:
        gpu.activate()
        self._gpu, self._runtime = gpu, trt.Runtime(_trt_logger(trt))
        self._engine = self._runtime.deserialize_cuda_engine(engine)
        self._context = None if self._engine is None else self._engine.create_execution_context()
        if self._context is None:
            raise ModelError(f"TensorRT cannot load an engine on the {gpu.name}")
        names = map(self._engine.get_tensor_name, range(self._engine.num_io_tensors))
        self._outputs = [
            name for name in names if self._engine.get_tensor_mode(name) == trt.TensorIOMode.OUTPUT
        ]
        self._buffers: dict[str, tuple[int, int]] = {}  # address and size

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        self._gpu.activate()
        context: Any = self._context
        packed = {name: np.ascontiguousarray(values, np.float32) for name, values in inputs.items()}
        for name, values in packed.items():
            if not context.set_input_shape(name, values.shape):
                raise ModelError(f"the engine does not take {name} of shape {values.shape}")
        outputs = {
            name: np.empty(tuple(context.get_tensor_shape(name)), np.float32)
            for name in self._outputs
        }
        for name, values in {**packed, **outputs}.items():
            context.set_tensor_address(name, self._buffer(name, values.nbytes))
        for name, values in packed.items():
            self._gpu.upload(self._buffers[name][0], values)
        if not context.execute_async_v3(int(self._gpu.stream)):
            raise FatalError("TensorRT failed to run an engine")
        for name, values in outputs.items():
            self._gpu.download(values, self._buffers[name][0])
        self._gpu.wait()
        return outputs

    def _buffer(self, name: str, size: int) -> int:
        address, capacity = self._buffers.get(name, (0, 0))
        if capacity < size:
            if address:
                self._gpu.free(address)
            address = self._gpu.allocate(size)
            self._buffers[name] = address, size
        return address
