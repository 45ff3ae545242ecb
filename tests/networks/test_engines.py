"""The runner, the caches and the fallback, on a stand-in for the GPU."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import onnx.parser
import pytest
from stand_in import OUT_OF_MEMORY, Driver, TensorRt

from aga_ros import ModelError, Settings
from aga_ros.networks.backends import cuda, engines, on_request, tensorrt
from aga_ros.networks.backends.selection import start_backend
from aga_ros.networks.graphs import Graph, ShapeRange
from aga_ros.networks.segmenter import GraphSegmenter

BUILD_ENGINE = engines.build_engine
DOUBLING = onnx.parser.parse_model(
    '<ir_version: 8, opset_import: ["": 17]> doubling (float[n, 3, h, w] image) '
    "=> (float[n, 3, h, w] doubled) { doubled = Add(image, image) }"
)
OF_CROPS = Graph("crops", DOUBLING, {"image": ShapeRange(*[(8, 3, 16, 16)] * 3)})
OF_FRAMES = Graph(
    "frames", DOUBLING, {"image": ShapeRange(*((1, 3, side, side) for side in (4, 16, 32)))}
)


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings.driver", driver := Driver())
    return driver


@pytest.fixture
def trt(driver, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setitem(sys.modules, "tensorrt_rtx", trt := TensorRt())
    monkeypatch.setattr(engines, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(engines, "build_engine", trt.build)
    return trt


def load(trt, graph=OF_CROPS, **options):
    return engines.load_engine(trt, cuda.Gpu(), graph, "fp16", **options)


def doubles(runner, count, side=16):
    image = np.random.default_rng([count, side]).random((count, 3, side, side), np.float32)
    return np.array_equal(runner({"image": image})["doubled"], 2 * image)


def test_any_number_of_crops_runs_in_one_shape(trt):
    runner = load(trt)
    assert all(doubles(runner, count) for count in (1, 3, 8, 9, 40, 2)) and trt.reshapes == 1


def test_a_stream_changes_no_shape_and_takes_no_memory(trt, driver):
    runner = load(trt, OF_FRAMES)
    memory = set(driver.memory)
    assert all(doubles(runner, 1, side) for side in (32, 4, 12, 20, 24, 8))
    trt.reshapes = 0
    assert all(doubles(runner, 1, side) for side in (24, 8) * 3)
    assert trt.reshapes == 0 and set(driver.memory) == memory


def test_threads_that_share_an_engine_each_get_their_own_results(trt):
    crops, frames = load(trt), load(trt, OF_FRAMES)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda count: doubles(crops, count), range(1, 31)))
        assert all(pool.map(lambda side: doubles(frames, 1, side), range(4, 33)))


def test_an_engine_is_rebuilt_for_another_driver_or_version_or_when_half_written(
    trt, driver, tmp_path
):
    def builds():
        trt.built.clear()
        load(trt)
        return len(trt.built)

    assert [builds(), builds()] == [1, 0]
    (path,) = tmp_path.rglob("*.engine")
    path.write_bytes(path.read_bytes()[:-2])
    assert builds() == 1
    driver.version = 13000
    assert builds() == 1
    trt.__version__ = "1.8"
    assert builds() == 1


def test_compiled_kernels_are_kept_for_the_next_start_unless_damaged(trt, tmp_path):
    load(trt), load(trt)
    (path,) = tmp_path.rglob("*.kernels")
    path.write_bytes(path.read_bytes()[:-2])
    load(trt)
    assert trt.loaded_kernels == [b"kernels"]


def test_a_cache_that_cannot_be_written_does_not_cost_the_gpu(trt, tmp_path, caplog):
    (tmp_path / "engines").write_text("a file in the folder's place")
    assert doubles(load(trt), 2) and "cannot be written" in caplog.text


def test_a_silently_wrong_engine_is_never_used_or_cached(trt, tmp_path):
    trt.rubbish = ("fp16", "fp32")
    with pytest.raises(ModelError, match="off the FP32 reference"):
        load(trt)
    assert not list(tmp_path.rglob("*.engine"))
    trt.rubbish, steps = ("fp16",), []
    assert doubles(load(trt, progress=steps.append), 2)
    assert trt.built[-1] == "fp32" and "building the crops" in steps[0]


@pytest.mark.parametrize(("capability", "target"), [(75, "SM75"), (89, "SM89"), (90, "CURRENT")])
def test_tensorrt_rtx_is_asked_to_build_for_the_present_card(capability, target, monkeypatch):
    real, targets = import_module("tensorrt_rtx"), []
    monkeypatch.setattr(
        real.IBuilderConfig, "set_compute_capability", lambda *given: targets.append(given[1:])
    )
    with pytest.raises(ModelError, match="does not support this GPU"):
        engines.build_engine(real, OF_CROPS, "fp32", capability)
    assert targets == [(getattr(real.ComputeCapability, target), 0)]


def raising(error):
    def fail(*_):
        raise error

    return fail


def mismatched_driver(machine):
    machine.patch.setattr(engines, "build_engine", BUILD_ENGINE)
    machine.trt.Builder = raising(TypeError("pybind11::init(): factory function returned nullptr"))
    return (
        "cannot start CUDA; it may need a newer driver (on the stand-in, whose driver has CUDA 12"
    )


def driver_that_does_not_start(machine):
    machine.patch.setattr(cuda, "has_nvidia_driver", lambda: True)
    machine.driver.cuInit = lambda _: ("CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",)
    return "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"


def memory_for_only_two_engines(machine):
    machine.driver.most_allocations = 10
    return OUT_OF_MEMORY


def tensorrt_8_4(machine):
    machine.patch.setitem(sys.modules, "tensorrt", TensorRt("tensorrt", "8.4.1.5"))
    machine.patch.setitem(sys.modules, "tensorrt_rtx", None)
    return "TensorRT 8.4.1.5 is older than 8.5"


def broken_import(machine):
    (machine.folder / "tensorrt.py").write_text("raise OSError('libnvinfer.so.8:\\nnot found')")
    machine.patch.syspath_prepend(machine.folder)
    machine.patch.delitem(sys.modules, "tensorrt")
    machine.patch.setitem(sys.modules, "tensorrt_rtx", None)
    return "tensorrt cannot be imported (OSError: libnvinfer.so.8: not found)"


def no_tensorrt(machine):
    machine.patch.setitem(sys.modules, "tensorrt_rtx", None)
    return "TensorRT's libraries are not installed"


def unforeseen_error(machine):
    machine.trt.Runtime = raising(AttributeError("renamed"))
    return "AttributeError('renamed')"


@pytest.mark.parametrize(
    "fault",
    [
        mismatched_driver,
        driver_that_does_not_start,
        memory_for_only_two_engines,
        tensorrt_8_4,
        broken_import,
        no_tensorrt,
        unforeseen_error,
    ],
)
def test_a_failed_start_is_a_warning_for_auto_and_an_error_for_tensorrt(
    fault, trt, driver, tmp_path, monkeypatch
):
    cause = fault(SimpleNamespace(trt=trt, driver=driver, folder=tmp_path, patch=monkeypatch))
    backend = start_backend([OF_CROPS] * 4, Settings(runtime="auto"))
    assert backend.is_on_cpu and doubles(backend.runners[1], 2)
    assert backend.warning.startswith("a GPU is going unused") and cause in backend.warning
    gc.collect()
    assert not driver.memory
    with pytest.raises(ModelError, match="runtime tensorrt cannot be used") as refusal:
        start_backend([OF_CROPS] * 4, Settings(runtime="tensorrt"))
    assert cause in str(refusal.value)


def test_tensorrt_is_preferred_to_tensorrt_rtx_unless_it_is_too_old(trt, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", TensorRt("tensorrt", "8.4.1.5"))
    assert tensorrt.import_tensorrt() is trt
    monkeypatch.setitem(sys.modules, "tensorrt", TensorRt("tensorrt", "8.5.2.2"))
    backend = start_backend([OF_CROPS] * 4, Settings(runtime="auto"))
    assert (backend.description, backend.warning) == ("TensorRT 8.5.2.2 on the stand-in", None)
    assert doubles(backend.runners[1], 9)


def requested(runtime):
    return partial(on_request.OnRequest([OF_CROPS], Settings(runtime=runtime)).run, 0)


def test_a_network_that_loads_on_request_uses_the_gpu_unless_told_not_to(trt, driver):
    assert doubles(requested("onnxruntime"), 2) and not trt.built
    runner = requested("auto")
    assert doubles(runner, 2) and trt.built == ["fp16"] and driver.memory


def test_a_request_falls_back_to_the_cpu_only_with_auto(trt, driver, caplog):
    driver.most_allocations = 0
    assert doubles(requested("auto"), 2) and "a GPU is going unused" in caplog.text
    with pytest.raises(ModelError, match="runtime tensorrt cannot be used"):
        doubles(requested("tensorrt"), 2)


def test_the_cpu_answers_requests_while_an_engine_is_built(trt, monkeypatch):
    may_finish = threading.Event()
    monkeypatch.setattr(on_request, "PATIENCE", 0)
    monkeypatch.setattr(
        engines, "build_engine", lambda *given: may_finish.wait(60) and trt.build(*given)
    )
    backend = on_request.OnRequest([OF_CROPS], Settings(runtime="auto"))
    runner = partial(backend.run, 0)
    assert doubles(runner, 2) and not trt.built
    may_finish.set()
    assert not backend._backend.result().is_on_cpu
    reshapes = trt.reshapes
    assert doubles(runner, 2, side=8) and trt.reshapes == reshapes + 1  # the engine took this one


def test_sam_on_the_gpu_takes_prompts_of_any_length(trt, networks, frames, monkeypatch):
    monkeypatch.setattr(on_request, "PATIENCE", None)
    image = np.ascontiguousarray(np.pad(frames[0].rgb, ((0, 32), (0, 0), (0, 0)))[:512, :512])
    prompts = [[[100 + 20 * n, 200, 1] for n in range(count)] for count in (1, 2, 3, 5)]
    found = GraphSegmenter(Settings(runtime="tensorrt"), may_download=True)(image, prompts)
    assert len(trt.built) == 2
    for ours, theirs in zip(found, networks.segmenter(image, prompts)):
        assert np.allclose(ours.logits, theirs.logits, atol=0.01)
