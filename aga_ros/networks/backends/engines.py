"""Builds, checks and caches TensorRT engines. Only TensorRT-RTX's builder has been run."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import ModelError
from aga_ros.networks.backends.cuda import Gpu
from aga_ros.networks.backends.half import MATRIX_PRODUCTS, halved_nodes, in_half_precision
from aga_ros.networks.backends.onnx_runtime import OnnxRunner
from aga_ros.networks.backends.tensorrt import TensorRtRunner, is_rtx, logger_of
from aga_ros.networks.graphs import Graph
from aga_ros.paths import cache_folder, write_atomically

TURING = 75
_MOST_ERROR = 0.1  # of how much an output varies, so that a near-constant one cannot pass

_log = logging.getLogger(__name__)


def build_engine(trt: Any, graph: Graph, precision: str, capability: int) -> bytes:
    """Returns an engine for a GPU of this compute capability, such as 75 for 7.5."""
    try:
        builder = trt.Builder(logger_of(trt))
    except TypeError as error:  # how the bindings report that CUDA did not start
        raise ModelError(
            f"TensorRT {trt.__version__} cannot start CUDA; it may need a newer driver"
        ) from error
    flags = trt.NetworkDefinitionCreationFlag
    is_typed = hasattr(flags, "STRONGLY_TYPED")  # from version 10 on
    network = builder.create_network(
        1 << int(flags.STRONGLY_TYPED if is_typed else flags.EXPLICIT_BATCH)
    )
    parser, config = trt.OnnxParser(network, logger_of(trt)), builder.create_builder_config()
    model = in_half_precision(graph.model) if is_typed and precision == "fp16" else graph.model
    if is_rtx(trt) and capability == TURING and precision == "fp32":
        model = in_half_precision(model, MATRIX_PRODUCTS)  # it has no FP32 kernels for them there
    if not parser.parse(model.SerializeToString()):
        raise ModelError(f"TensorRT cannot parse the {graph.name}: {parser.get_error(0)}")
    if not is_typed and precision == "fp16":
        _allow_half(trt, network, config, graph)
    if is_rtx(trt):  # whose default is a portable engine that leaves Turing out
        target = getattr(trt.ComputeCapability, f"SM{capability}", trt.ComputeCapability.CURRENT)
        config.num_compute_capabilities = 1
        if not config.set_compute_capability(target, 0):
            raise ModelError("TensorRT-RTX does not support this GPU")
    profile = builder.create_optimization_profile()
    for name, (least, usual, most) in graph.shapes.items():
        profile.set_shape(name, least, usual, most)
    config.add_optimization_profile(profile)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise ModelError(f"TensorRT cannot build the {graph.name} in {precision}")
    return bytes(engine)


def load_engine(
    trt: Any, gpu: Gpu, graph: Graph, precision: str, progress: Callable[[str], None] = _log.info
) -> TensorRtRunner:
    """The cached engine or a new one, which must agree with ONNX Runtime. FP16 yields to FP32."""
    key = hashlib.sha256(graph.model.SerializeToString())
    key.update(
        f"{trt.__name__} {trt.__version__} {gpu.identity} {graph.shapes} {precision}".encode()
    )
    path = cache_folder() / "engines" / f"{graph.name}-{key.hexdigest()[:16]}.engine"
    kernels, runner = path.with_suffix(".kernels"), None
    if engine := _read_cached(path):
        try:
            loaded = TensorRtRunner(trt, gpu, engine, graph, _read_cached(kernels))
            loaded(probe_inputs(graph))  # one that cannot run must fail now, not on a frame
            runner = loaded
        except ModelError as error:
            _log.warning("%s, so %s is rebuilt", error, path)
    if runner is None:
        try:
            engine, runner = _checked(trt, gpu, graph, precision, progress)
        except ModelError as error:
            if precision == "fp32":
                raise
            engine, runner = _checked(trt, gpu, graph, "fp32", progress)
            _log.warning("the %s runs in FP32, since %s", graph.name, error)
        _write_cached(path, engine)
    if compiled := runner.runtime_cache():
        _write_cached(kernels, compiled)
    return runner


def probe_inputs(graph: Graph) -> dict[str, Array]:
    """Blotches of several sizes, which a network answers more as it does a photo than noise."""
    rng, inputs = np.random.default_rng(0), {}
    for name, (_, usual, _) in graph.shapes.items():
        if len(usual) < 4:  # a prompt's points and labels
            inputs[name] = rng.integers(4 if name == "labels" else 512, size=usual).astype("f4")
            continue
        count, channels, height, width = usual
        coarse = (
            rng.random((side, side), np.float32) for side in rng.integers(2, 20, count * channels)
        )
        planes = np.array([cv2.resize(plane, (width, height)) for plane in coarse])
        inputs[name] = planes.reshape(count, channels, height, width) * (
            255 if name == "image" else 1
        )
    return inputs


def check_agreement(name: str, outputs: Mapping[str, Array], truth: Mapping[str, Array]) -> None:
    for output, expected in truth.items():
        usual = expected.mean(axis=(0, *range(2, expected.ndim)), keepdims=True)
        if usual.size == expected.size:  # one row varies only along itself
            usual = expected.mean()
        error = np.linalg.norm(outputs[output] - expected) / np.linalg.norm(expected - usual)
        if not error <= _MOST_ERROR:
            raise ModelError(f"the {name} engine's {output} is {error:.0%} off the FP32 reference")


def _checked(
    trt: Any, gpu: Gpu, graph: Graph, precision: str, progress: Callable[[str], None]
) -> tuple[bytes, TensorRtRunner]:
    progress(f"building the {graph.name}'s TensorRT engine in {precision}, which can take minutes")
    engine, inputs = build_engine(trt, graph, precision, gpu.capability), probe_inputs(graph)
    runner, truth = TensorRtRunner(trt, gpu, engine, graph), OnnxRunner(graph.model, 1)(inputs)
    check_agreement(graph.name, runner(inputs), truth)
    return engine, runner


def _read_cached(path: Path) -> bytes:
    """Returns nothing for a missing or damaged file, since TensorRT may crash on half of one."""
    try:
        stored = path.read_bytes()
    except OSError:
        return b""
    return stored[32:] if hashlib.sha256(stored[32:]).digest() == stored[:32] else b""


def _write_cached(path: Path, contents: bytes) -> None:
    try:
        write_atomically(path, hashlib.sha256(contents).digest() + contents)
    except OSError as error:
        _log.warning("%s cannot be written, so the next start makes it again: %s", path, error)


def _allow_half(trt: Any, network: Any, config: Any, graph: Graph) -> None:
    """TensorRT 8 chooses each layer's precision itself, unless it is told."""
    halved = halved_nodes(graph.model)
    exact = {node.name for node in graph.model.graph.node if node.output[0] not in halved}
    config.set_flag(trt.BuilderFlag.FP16)
    config.set_flag(trt.BuilderFlag.PREFER_PRECISION_CONSTRAINTS)
    for layer in map(network.get_layer, range(network.num_layers)):
        if layer.name in exact and layer.get_output(0).dtype == trt.float32:
            layer.precision = trt.float32
