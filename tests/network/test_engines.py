"""The runner's and the cache's logic, on a stand-in that shows nothing about real GPUs."""

import ctypes
from types import SimpleNamespace

import numpy as np
import pytest

from aga_ros import ModelError, Settings
from aga_ros.network import engines
from aga_ros.network.cuda import Buffer
from aga_ros.network.runtime import load_graphs


class StandIn:
    """The GPU, TensorRT and an engine in one. Its memory is the host's."""

    __name__, __version__, name, identity, stream = "stand-in", "1", "no GPU", "first", 0

    def __init__(self, reference):
        self.reference, self.built, self.replays, self.rubbish = reference, [], 0, ()
        self.shapes, self.addresses, self.kept = {}, {}, []
        self.Logger = type("Logger", (), {"ERROR": 0, "__init__": lambda *_: None})
        self.activate = self.wait = self.discard = lambda *_: None

    def build(self, trt, graph, precision):
        self.built.append(precision)
        return precision.encode()

    def Runtime(self, _):
        return SimpleNamespace(deserialize_cuda_engine=self.load)

    def load(self, engine):
        self.precision = engine.decode()
        return SimpleNamespace(create_execution_context=lambda: self)

    def allocate(self, count, replacing):
        self.kept.append(np.zeros(count, np.float32))
        return Buffer(np.zeros(count, np.float32), self.kept[-1].ctypes.data)

    def upload(self, buffer, size):
        ctypes.memmove(buffer.device, buffer.host.ctypes.data, size)

    def download(self, buffer, size):
        ctypes.memmove(buffer.host.ctypes.data, buffer.device, size)

    def capture(self, enqueue):
        return dict(self.shapes)

    def replay(self, captured):
        assert captured == self.shapes
        self.replays += 1
        self.execute_async_v3(0)

    def set_input_shape(self, name, shape):
        self.shapes[name] = shape
        return True

    def get_tensor_shape(self, name):
        count = self.shapes["image"][0]
        return self.shapes.get(name) or {"logits": (count, 1, 64, 64), "quality": (count, 1)}[name]

    def set_tensor_address(self, name, address):
        self.addresses[name] = ctypes.cast(address, ctypes.POINTER(ctypes.c_float))

    def execute_async_v3(self, _):
        tensors = {
            name: np.ctypeslib.as_array(address, self.get_tensor_shape(name))
            for name, address in self.addresses.items()
        }
        for name, values in self.reference({name: tensors[name] for name in self.shapes}).items():
            tensors[name][:] = 0 if self.precision in self.rubbish else values
        return True


@pytest.fixture(scope="module")
def cutter(networks):
    return load_graphs(Settings(), networks.tables)[1]


@pytest.fixture
def gpu(networks, cutter, tmp_path, monkeypatch):
    stand_in = StandIn(networks.cutter)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(engines, "build_engine", stand_in.build)
    return stand_in


def test_any_batch_gives_its_own_rows_and_small_ones_replay_a_graph(gpu, cutter, networks):
    runner, probe = engines.load_engine(gpu, gpu, cutter, "fp16"), engines.probe_inputs(cutter)
    gpu.replays = 0
    for count in (1, 3, 7, 2, 4, 1):
        inputs = {name: values[-np.arange(count) % 4] for name, values in probe.items()}
        assert np.allclose(runner(inputs)["logits"], networks.cutter(inputs)["logits"], atol=1e-3)
    assert gpu.replays == 3


def test_an_engine_is_rebuilt_for_another_gpu_or_version_or_when_half_written(
    gpu, cutter, tmp_path
):
    def builds():
        gpu.built.clear()
        engines.load_engine(gpu, gpu, cutter, "fp16")
        return len(gpu.built)

    assert [builds(), builds()] == [1, 0]
    (path,) = tmp_path.rglob("*.engine")
    path.write_bytes(path.read_bytes()[:-2])
    assert builds() == 1
    for field in ("identity", "__version__"):
        setattr(gpu, field, "another")
        assert builds() == 1


def test_a_silently_wrong_engine_is_never_used_or_cached(gpu, cutter, tmp_path):
    gpu.rubbish = ("fp16", "fp32")
    with pytest.raises(ModelError, match="off the FP32 reference"):
        engines.load_engine(gpu, gpu, cutter, "fp16")
    assert not list(tmp_path.rglob("*.engine"))
    gpu.rubbish, steps = ("fp16",), []
    engines.load_engine(gpu, gpu, cutter, "fp16", steps.append)
    assert gpu.precision == "fp32" and "building the cutter" in steps[0]
