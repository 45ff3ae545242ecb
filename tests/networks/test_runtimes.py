from importlib import import_module

import numpy as np
import onnx
import onnxruntime
import pytest

from aga_ros import ModelError, Settings
from aga_ros.networks import describer
from aga_ros.networks.backends import engines, tensorrt
from aga_ros.networks.backends.cuda import Gpu
from aga_ros.networks.backends.half import halved_nodes, in_half_precision
from aga_ros.networks.backends.onnx_runtime import OnnxRunner
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.runtime import fetch_weights, load_graphs, load_networks
from aga_ros.networks.tasks import PER_FRAME_TASKS, SEGMENTER_TASKS
from aga_ros.networks.weights import load_weights
from aga_ros.paths import TRAINED_MODELS


def find_gpu():
    try:
        return Gpu()
    except ModelError:
        return None


OPTIONAL = {"convnext": {"backbone": "convnext"}, "teacher": {"search_features": "teacher"}}


@pytest.fixture(scope="module", params=[*PER_FRAME_TASKS, *OPTIONAL])
def graph(request):
    settings = Settings(**OPTIONAL.get(request.param, {}))
    fetch_weights(settings)
    graphs = load_graphs(settings, load_weights(TRAINED_MODELS / settings.backbone))
    return {graph.name: graph for graph in graphs}[request.param.replace("convnext", "embedder")]


def test_graphs_are_valid_and_old_enough_for_noetic(graph):
    onnx.checker.check_model(graph.model)
    assert graph.model.ir_version <= 8 and graph.model.opset_import[0].version == 17
    assert all(node.op_type != "LayerNormalization" for node in graph.model.graph.node)


@pytest.mark.parametrize(("precision", "capability"), [("fp32", 89), ("fp32", 75), ("fp16", 75)])
def test_tensorrt_builds_a_real_engine(graph, precision, capability):
    engine = engines.build_engine(import_module("tensorrt_rtx"), graph, precision, capability)
    assert len(engine) > graph.model.ByteSize() / 4


@pytest.fixture(scope="module", params=["describer", *SEGMENTER_TASKS])
def requested_graph(request, networks):
    """One that runs only on request."""
    manifest = Manifest(Settings())
    return (
        describer.graph(manifest) if request.param == "describer" else manifest.graph(request.param)
    )


def test_tensorrt_builds_what_runs_on_request(requested_graph):
    engine = engines.build_engine(import_module("tensorrt_rtx"), requested_graph, "fp16", 75)
    assert len(engine) > requested_graph.model.ByteSize() / 4


@pytest.mark.gpu
@pytest.mark.skipif(not find_gpu(), reason="running an engine needs an NVIDIA GPU")
def test_those_engines_agree_with_onnx_runtime(requested_graph, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    runner = engines.load_engine(tensorrt.import_tensorrt(), Gpu(), requested_graph, "fp16")
    inputs = engines.probe_inputs(requested_graph)
    truth = OnnxRunner(requested_graph.model, 1)(inputs)
    engines.check_agreement(requested_graph.name, runner(inputs), truth)


def test_the_probe_of_such_an_engine_tells_a_wrong_one(requested_graph):
    outputs = OnnxRunner(requested_graph.model, 1)(engines.probe_inputs(requested_graph))
    engines.check_agreement(requested_graph.name, outputs, outputs)
    with pytest.raises(ModelError):
        engines.check_agreement("", {name: -x for name, x in outputs.items()}, outputs)


def test_half_precision_is_most_of_the_weights_and_none_of_the_sums(graph):
    model = in_half_precision(graph.model)
    onnx.checker.check_model(model, full_check=True)
    assert model.ByteSize() < 0.6 * graph.model.ByteSize()
    sums = {
        node.output[0]
        for node in graph.model.graph.node
        if "Global" in node.op_type or "Reduce" in node.op_type
    }
    assert sums and not sums & halved_nodes(graph.model)


def test_half_precision_agrees_with_fp32(graph):
    inputs = {name: values[:2] for name, values in engines.probe_inputs(graph).items()}
    options = onnxruntime.SessionOptions()
    # Its fusions fail on mixed precision, which only TensorRT is given.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    halved = in_half_precision(graph.model).SerializeToString()
    exact = OnnxRunner(graph.model, 1)(inputs)
    outputs = onnxruntime.InferenceSession(halved, options).run(list(exact), inputs)
    engines.check_agreement(graph.name, dict(zip(exact, outputs)), exact)


@pytest.mark.gpu
@pytest.mark.skipif(not find_gpu(), reason="running an engine needs an NVIDIA GPU")
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_an_engine_agrees_with_onnx_runtime(graph, precision, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    probe = engines.probe_inputs(graph)
    for _ in ("built", "cached"):
        runner = engines.load_engine(tensorrt.import_tensorrt(), Gpu(), graph, precision)
        for count in (2, 4, 3, 3, 9, 4):
            rows = np.arange(1 if graph.name in ("proposal_network", "teacher") else count)
            inputs = {name: values[rows % len(values)] for name, values in probe.items()}
            engines.check_agreement(graph.name, runner(inputs), OnnxRunner(graph.model, 1)(inputs))
    assert "runs in FP32" not in caplog.text


@pytest.mark.parametrize("wrong", [0.0, np.nan, 100.0])
def test_an_engine_that_gives_rubbish_or_a_constant_is_refused(wrong):
    truth = {"score": 100 + np.arange(6.0).reshape(6, 1) / 6}
    with pytest.raises(ModelError, match="off the FP32 reference"):
        engines.check_agreement("embedder", {"score": np.full((6, 1), wrong)}, truth)


@pytest.mark.skipif(bool(find_gpu()), reason="this machine has a GPU")
def test_only_auto_falls_back_to_the_cpu(networks, caplog):
    caplog.set_level("INFO")
    assert load_networks(Settings(runtime="auto")).runtime.startswith(
        "ONNX Runtime on the CPU, since"
    )
    assert "runtime: ONNX Runtime" in caplog.text
    with pytest.raises(ModelError, match="runtime tensorrt cannot be used"):
        load_networks(Settings(runtime="tensorrt"))


def test_the_mask_chooses_what_is_described_whatever_the_batch(networks, frames):
    image, masks = frames[0].rgb[120:248, 140:268], np.zeros((34, 128, 128), np.uint8)
    masks[0::2, :, :64] = masks[1::2, :, 90:] = 255
    features = networks.embedder([(image, mask) for mask in masks])
    assert np.allclose(features[:2], features[-2:], atol=1e-3)
    assert np.linalg.norm(features[0] - features[1]) > 0.3 * np.linalg.norm(features[0])
