"""CUDA's driver and TensorRT-RTX, in host memory. They show nothing about real GPUs."""

import ctypes
import time
from types import ModuleType, SimpleNamespace

import numpy as np
import onnx

from aga_ros.networks.backends.onnx_runtime import OnnxRunner

OUT_OF_MEMORY = "CUDA_ERROR_OUT_OF_MEMORY"


class Driver(ModuleType):
    CUresult = SimpleNamespace(CUDA_SUCCESS=0)
    CUdevice_attribute = SimpleNamespace(
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR=7,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR=5,
    )

    def __init__(self):
        super().__init__("cuda.bindings.driver")
        self.version, self.memory, self.most_allocations = 12090, {}, np.inf

    def __getattr__(self, name):
        if not name.startswith("cu"):
            raise AttributeError(name)
        return lambda *_: (0, 0)

    def cuDeviceGetName(self, *_):
        return 0, b"stand-in\0"

    def cuDeviceGetAttribute(self, attribute, _):
        return 0, attribute

    def cuDriverGetVersion(self):
        return 0, self.version

    def cuMemAlloc(self, size):
        if len(self.memory) >= self.most_allocations:
            return OUT_OF_MEMORY, None
        block = np.zeros(size, np.uint8)
        self.memory[block.ctypes.data] = block
        return 0, block.ctypes.data

    def cuMemFree(self, address):
        del self.memory[address]

    def cuMemcpyHtoDAsync(self, target, source, size, _):
        ctypes.memmove(target, source, size)
        time.sleep(0.001)  # lets other threads in, as the driver does
        return (0,)

    cuMemAllocHost, cuMemFreeHost, cuMemcpyDtoHAsync = cuMemAlloc, cuMemFree, cuMemcpyHtoDAsync


class TensorRt(ModuleType):
    """Its engines are ONNX models. Those of a precision in `rubbish` give zeros."""

    Logger = type("Logger", (), {"ERROR": 0, "__init__": lambda *_: None})

    def __init__(self, name="tensorrt_rtx", version="1.7"):
        super().__init__(name)
        self.__version__, self.rubbish = version, ()
        self.built, self.loaded_kernels, self.reshapes = [], [], 0

    def build(self, trt, graph, precision, capability):
        assert capability == 75
        self.built.append(precision)
        return precision.encode() + graph.model.SerializeToString()

    def Runtime(self, _):
        return SimpleNamespace(deserialize_cuda_engine=self._engine)

    def _engine(self, engine):
        reference = OnnxRunner(onnx.load_from_string(engine[4:]), 1)
        gain = engine[:4].decode() not in self.rubbish
        cache = SimpleNamespace(
            deserialize=self.loaded_kernels.append, serialize=lambda: b"kernels"
        )
        return SimpleNamespace(
            create_execution_context=lambda *_: Context(self, reference, gain),
            create_runtime_config=lambda: SimpleNamespace(
                create_runtime_cache=lambda: cache, set_runtime_cache=lambda _: True
            ),
        )


class Context:
    def __init__(self, trt, reference, gain):
        self.trt, self.reference, self.gain = trt, reference, gain
        self.shapes, self.addresses = {}, {}

    def set_input_shape(self, name, shape):
        self.shapes[name] = shape
        self.trt.reshapes += 1
        return True

    def get_tensor_shape(self, name):
        zeros = {name: np.zeros(shape, np.float32) for name, shape in self.shapes.items()}
        return self.shapes.get(name) or self.reference(zeros)[name].shape

    def set_tensor_address(self, name, address):
        self.addresses[name] = ctypes.cast(address, ctypes.POINTER(ctypes.c_float))

    def execute_async_v3(self, _):
        inputs = {name: self._tensor(name, shape) for name, shape in self.shapes.items()}
        for name, values in self.reference(inputs).items():
            self._tensor(name, values.shape)[:] = self.gain * values
        return True

    def _tensor(self, name, shape):
        return np.ctypeslib.as_array(self.addresses[name], shape)
