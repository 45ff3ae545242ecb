"""Runs a TensorRT engine. This code has not yet run on a GPU."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import FatalError, ModelError
from aga_ros.networks.backends.batches import run_in_batches
from aga_ros.networks.backends.cuda import Buffer, Gpu, import_first
from aga_ros.networks.graphs import Graph, Shape

_OLDEST_VERSION = (8, 5)  # the first that addresses tensors by name
# A stream shows a whole-frame network the picture, its overview, and two sizes of window around a
# track. Enrolling shows it a fifth size.
_FRAME_SIZES = 5


def import_tensorrt() -> Any:
    """Returns TensorRT, or TensorRT-RTX if that is missing, broken or too old."""
    subject = "TensorRT's libraries"
    trt = import_first(("tensorrt", "tensorrt_rtx"), subject)
    if is_rtx(trt) or tuple(map(int, trt.__version__.split(".")[:2])) >= _OLDEST_VERSION:
        return trt
    try:
        return import_first(("tensorrt_rtx",), subject)
    except ModelError:
        raise ModelError(f"TensorRT {trt.__version__} is older than 8.5") from None


def is_rtx(trt: Any) -> bool:
    return bool(trt.__name__ == "tensorrt_rtx")


@lru_cache(maxsize=None)
def logger_of(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given for the life of the process."""
    return trt.Logger(trt.Logger.ERROR)


@dataclass
class _Context:
    """An execution context, and the shapes of its inputs and outputs."""

    native: Any
    shapes: dict[str, Shape]


class TensorRtRunner:
    """Runs any number of rows, from any thread. All GPU memory is taken when it is made.

    A change of shape makes TensorRT plan, and TensorRT-RTX compile, anew. So batches are split and
    padded to one size, and each size of frame keeps an execution context of its own.
    """

    def __init__(
        self, trt: Any, gpu: Gpu, engine: bytes, graph: Graph, runtime_cache: bytes = b""
    ) -> None:
        gpu.activate()
        self._gpu, self._runtime, self._lock = gpu, trt.Runtime(logger_of(trt)), threading.Lock()
        self._engine = self._runtime.deserialize_cuda_engine(engine)
        if self._engine is None:
            raise ModelError(f"TensorRT cannot load the {graph.name}'s engine")
        self._config = self._cache = None
        if is_rtx(trt):
            self._config = self._engine.create_runtime_config()
            self._cache = self._config.create_runtime_cache()
            if runtime_cache:
                self._cache.deserialize(runtime_cache)  # it ignores one from another machine
            self._config.set_runtime_cache(self._cache)
        self._outputs = [output.name for output in graph.model.graph.output]
        largest = {name: shapes.most for name, shapes in graph.shapes.items()}
        self._batch_size = next(iter(largest.values()))[0]
        is_static = all(shapes.least == shapes.most for shapes in graph.shapes.values())
        self._contexts = [  # the least recently used is first
            self._new_context(largest) for _ in range(1 if is_static else _FRAME_SIZES)
        ]
        self._buffers: dict[str, Buffer] = {}
        for name, shape in self._contexts[0].shapes.items():
            buffer = self._buffers[name] = gpu.allocate(int(np.prod(shape)))
            weakref.finalize(self, gpu.free, buffer).atexit = False
            for context in self._contexts:
                context.native.set_tensor_address(name, buffer.device)

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        with self._lock:  # the contexts and buffers hold one call at a time
            self._gpu.activate()
            return run_in_batches(self._run_batch, inputs, self._batch_size)

    def runtime_cache(self) -> bytes:
        """Returns the kernels that TensorRT-RTX has compiled so far. TensorRT has none."""
        return b"" if self._cache is None else bytes(self._cache.serialize())

    def _run_batch(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        gpu, count = self._gpu, len(next(iter(inputs.values())))
        context = self._context_for(
            {name: (self._batch_size, *rows.shape[1:]) for name, rows in inputs.items()}
        )
        arrays = {
            name: self._buffers[name].host[: np.prod(shape)].reshape(shape)
            for name, shape in context.shapes.items()
        }
        for name, rows in inputs.items():
            arrays[name][:count], arrays[name][count:] = rows, rows[0]
            gpu.upload(self._buffers[name], arrays[name].nbytes)
        if not context.native.execute_async_v3(int(gpu.stream)):
            raise FatalError("TensorRT failed to run an engine")
        for name in self._outputs:
            gpu.download(self._buffers[name], arrays[name].nbytes)
        gpu.wait()
        return {name: arrays[name][:count].copy() for name in self._outputs}

    def _context_for(self, shapes: dict[str, Shape]) -> _Context:
        fitting = (
            context for context in self._contexts if shapes.items() <= context.shapes.items()
        )
        chosen = next(fitting, None) or self._reshaped(self._contexts[0], shapes)
        self._contexts.sort(key=lambda context: context is chosen)
        return chosen

    def _new_context(self, shapes: dict[str, Shape]) -> _Context:
        options = () if self._config is None else (self._config,)
        native = self._engine.create_execution_context(*options)
        if native is None:
            raise ModelError("TensorRT cannot start an engine; the GPU's memory may be full")
        return self._reshaped(_Context(native, {}), shapes)

    def _reshaped(self, context: _Context, shapes: dict[str, Shape]) -> _Context:
        context.shapes = {}
        for name, shape in shapes.items():
            if not context.native.set_input_shape(name, shape):
                raise ModelError(f"the engine does not take {name} of shape {shape}")
        context.shapes = {
            name: tuple(context.native.get_tensor_shape(name)) for name in (*shapes, *self._outputs)
        }
        return context
