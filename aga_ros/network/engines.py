"""Builds, checks and caches TensorRT engines. Only TensorRT-RTX's builder has been run."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable, Mapping
from typing import Any

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import ModelError
from aga_ros.network.cuda import Gpu
from aga_ros.network.graphs import Graph
from aga_ros.network.half import halved_nodes, in_half_precision
from aga_ros.network.onnx_runtime import OnnxRunner
from aga_ros.network.tensorrt import TensorRtRunner, logger_of
from aga_ros.paths import cache_folder, write_atomically

_MOST_ERROR = 0.1  # of how much an output varies, so that a near-constant one cannot pass

_log = logging.getLogger(__name__)


def build_engine(trt: Any, graph: Graph, precision: str) -> bytes:
    builder, flags = trt.Builder(logger_of(trt)), trt.NetworkDefinitionCreationFlag
    is_typed = hasattr(flags, "STRONGLY_TYPED")  # from version 10 on
    network = builder.create_network(
        1 << int(flags.STRONGLY_TYPED if is_typed else flags.EXPLICIT_BATCH)
    )
    parser, config = trt.OnnxParser(network, logger_of(trt)), builder.create_builder_config()
    model = in_half_precision(graph.model) if is_typed and precision == "fp16" else graph.model
    if not parser.parse(model.SerializeToString()):
        raise ModelError(f"TensorRT cannot parse the {graph.name}: {parser.get_error(0)}")
    if not is_typed and precision == "fp16":
        _allow_half(trt, network, config, graph)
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
    stored = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(stored[32:]).digest() == stored[:32]:  # TensorRT may crash on half a file
        try:
            return TensorRtRunner(trt, gpu, stored[32:], graph)
        except ModelError:
            _log.warning("%s does not load, so it is rebuilt", path)
    try:
        engine, runner = _checked(trt, gpu, graph, precision, progress)
    except ModelError as error:
        if precision == "fp32":
            raise
        _log.warning("%s, so it is built in FP32", error)
        engine, runner = _checked(trt, gpu, graph, "fp32", progress)
    write_atomically(path, hashlib.sha256(engine).digest() + engine)
    return runner


def probe_inputs(graph: Graph) -> dict[str, Array]:
    """Blotches of several sizes, which a network answers more as it does a photo than noise."""
    rng, inputs = np.random.default_rng(0), {}
    for name, (_, (count, channels, height, width), _) in graph.shapes.items():
        coarse = (
            rng.random((side, side), np.float32) for side in rng.integers(2, 20, count * channels)
        )
        planes = np.array([cv2.resize(one, (width, height)) for one in coarse])
        inputs[name] = planes.reshape(count, channels, height, width) * (
            255 if name == "image" else 1
        )
    return inputs


def check_agreement(name: str, outputs: Mapping[str, Array], truth: Mapping[str, Array]) -> None:
    for output, expected in truth.items():
        usual = expected.mean(axis=(0, *range(2, expected.ndim)), keepdims=True)
        error = np.linalg.norm(outputs[output] - expected) / np.linalg.norm(expected - usual)
        if not error <= _MOST_ERROR:
            raise ModelError(f"the {name} engine's {output} is {error:.0%} off the FP32 reference")


def _checked(
    trt: Any, gpu: Gpu, graph: Graph, precision: str, progress: Callable[[str], None]
) -> tuple[bytes, TensorRtRunner]:
    progress(f"building the {graph.name}'s TensorRT engine in {precision}, which can take minutes")
    engine, inputs = build_engine(trt, graph, precision), probe_inputs(graph)
    runner, truth = TensorRtRunner(trt, gpu, engine, graph), OnnxRunner(graph.model, 1)(inputs)
    for _ in range(TensorRtRunner.CALLS_BEFORE_CAPTURE + 2):  # the last ones replay a CUDA graph
        check_agreement(graph.name, runner(inputs), truth)
    return engine, runner


def _allow_half(trt: Any, network: Any, config: Any, graph: Graph) -> None:
    """TensorRT 8 chooses each layer's precision itself, unless it is told."""
    halved = halved_nodes(graph.model)
    exact = {node.name for node in graph.model.graph.node if node.output[0] not in halved}
    config.set_flag(trt.BuilderFlag.FP16)
    config.set_flag(trt.BuilderFlag.PREFER_PRECISION_CONSTRAINTS)
    for layer in map(network.get_layer, range(network.num_layers)):
        if layer.name in exact and layer.get_output(0).dtype == trt.float32:
            layer.precision = trt.float32
