import re
import shutil

import numpy as np
import onnx
import pytest

from aga_ros import ModelError, Settings
from aga_ros.evaluation import dino
from aga_ros.network import engines, graphs, tensorrt
from aga_ros.network.backbones import LARGE, SMALL
from aga_ros.network.cuda import Gpu
from aga_ros.network.half import halved_nodes, in_half_precision
from aga_ros.network.onnx_runtime import OnnxRunner
from aga_ros.network.runtime import (
    describer_graph,
    load_graphs,
    load_networks,
    load_tables,
    run_in_batches,
)
from aga_ros.paths import TRAINED_MODELS


def find_gpu():
    try:
        return Gpu()
    except ModelError:
        return None


@pytest.fixture(scope="module", params=["finder", "cutter", "poser", "describer", "convnext"])
def graph(request, networks):
    if request.param == LARGE.name:
        LARGE.weights.fetch()
        return describer_graph(
            LARGE, LARGE.weights.load(), load_tables(TRAINED_MODELS / LARGE.name)
        )
    return next(x for x in load_graphs(Settings(), networks.tables) if x.name == request.param)


def test_graphs_are_valid_and_old_enough_for_noetic(graph):
    onnx.checker.check_model(graph.model)
    assert graph.model.ir_version <= 8 and {one.version for one in graph.model.opset_import} == {17}
    assert all(node.op_type != "LayerNormalization" for node in graph.model.graph.node)


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("capability", [engines.TURING, 89])
def test_tensorrt_builds_a_real_engine(graph, precision, capability):
    engine = engines.build_engine(pytest.importorskip("tensorrt_rtx"), graph, precision, capability)
    assert len(engine) > graph.model.ByteSize() / 4


def test_half_precision_is_most_of_the_weights_and_none_of_the_sums(graph):
    model = in_half_precision(graph.model)
    onnx.checker.check_model(model, full_check=True)
    assert model.ByteSize() < 0.6 * graph.model.ByteSize()
    sums = {
        x.output[0]
        for x in graph.model.graph.node
        if "Global" in x.op_type or "Reduce" in x.op_type
    }
    assert sums and not sums & halved_nodes(graph.model)


@pytest.mark.gpu
@pytest.mark.skipif(not find_gpu(), reason="running an engine needs an NVIDIA GPU")
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_an_engine_agrees_with_onnx_runtime(graph, precision, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    probe = engines.probe_inputs(graph)
    for _ in ("built", "cached"):
        runner = engines.load_engine(tensorrt.import_tensorrt(), Gpu(), graph, precision)
        for count in (2, 4, 3, 3, 9, 4):
            rows = np.arange(1 if graph.name == "finder" else count)
            inputs = {name: values[rows % len(values)] for name, values in probe.items()}
            engines.check_agreement(graph.name, runner(inputs), OnnxRunner(graph.model, 1)(inputs))
    assert "runs in FP32" not in caplog.text


@pytest.mark.parametrize("wrong", [0.0, np.nan, 100.0])
def test_an_engine_that_gives_rubbish_or_a_constant_is_refused(wrong):
    truth = {"score": 100 + np.arange(6.0).reshape(6, 1) / 6}
    with pytest.raises(ModelError, match="off the FP32 reference"):
        engines.check_agreement("finder", {"score": np.full((6, 1), wrong)}, truth)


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
    image = frames[0].rgb[120:248, 140:268].transpose(2, 0, 1).astype(np.float32)
    masks = np.zeros((graphs.MAX_BATCH + 2, 1, 128, 128), np.float32)
    masks[0::2, ..., :64] = masks[1::2, ..., 90:] = 1
    features = run_in_batches(
        networks.describer, {"image": np.stack([image] * len(masks)), "mask": masks}
    )["features"]
    assert np.allclose(features[:2], features[-2:], atol=1e-3)
    assert np.linalg.norm(features[0] - features[1]) > 0.3 * np.linalg.norm(features[0])


def test_a_missing_or_damaged_backbone_names_the_fix(tmp_path):
    with pytest.raises(ModelError, match="missing; run `aga models fetch"):
        SMALL.weights.load(tmp_path)
    SMALL.weights.path(tmp_path).write_bytes(b"half a download")
    with pytest.raises(ModelError, match="damaged"):
        SMALL.weights.load(tmp_path)
    with pytest.raises(ModelError, match="run `aga models fetch --backbone convnext --models"):
        LARGE.weights.load(tmp_path)


def test_a_download_asks_for_the_pinned_revision(tmp_path, monkeypatch):
    asked = []

    def download(repo, name, revision):
        asked.append(revision)
        return SMALL.weights.path()

    SMALL.weights.fetch()
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert SMALL.weights.fetch(tmp_path).is_file() and asked == [SMALL.weights.revision]
    for weights in (SMALL.weights, LARGE.weights, dino.WEIGHTS):
        assert re.fullmatch("[0-9a-f]{40}", weights.revision)


def test_a_trained_folder_that_is_incomplete_or_damaged_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"finder\.onnx is missing"):
        load_networks(Settings(trained=tmp_path))
    shutil.copytree(TRAINED_MODELS, tmp_path / "copy")
    (tmp_path / "copy/mobilenet/metric.safetensors").write_bytes(b"half a copy")
    with pytest.raises(ModelError, match=r"mobilenet/metric\.safetensors is damaged"):
        load_networks(Settings(trained=tmp_path / "copy"))
