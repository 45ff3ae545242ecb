"""Runs a TensorRT engine. This code has not yet run on a GPU."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import FatalError, ModelError
from aga_ros.network.cuda import Buffer, Gpu, import_first
from aga_ros.network.graphs import Graph


def import_tensorrt() -> Any:
    return import_first(("tensorrt", "tensorrt_rtx"), "TensorRT's libraries are")


@lru_cache(maxsize=None)
def logger_of(trt: Any) -> Any:
    """TensorRT keeps the first logger that it is given for the life of the process."""
    return trt.Logger(trt.Logger.ERROR)


class TensorRtRunner:
    """A few crops take less time than launching their kernels does, so they replay a CUDA graph.

    A graph holds for one shape, so a small batch is padded to the usual one.
    """

    CALLS_BEFORE_CAPTURE = 2

    def __init__(self, trt: Any, gpu: Gpu, engine: bytes, graph: Graph) -> None:
        gpu.activate()
        self._gpu, self._runtime = gpu, trt.Runtime(logger_of(trt))
        self._engine = self._runtime.deserialize_cuda_engine(engine)
        self._context: Any = self._engine and self._engine.create_execution_context()
        if self._context is None:
            raise ModelError(f"TensorRT cannot load an engine on the {gpu.name}")
        self._outputs = [output.name for output in graph.model.graph.output]
        self._usual_count = next(iter(graph.shapes.values()))[1][0]
        self._buffers: dict[str, Buffer] = {}
        self._arrays: dict[str, Array] = {}  # views of the buffers, in the current shapes
        self._repeats, self._captured, self._may_capture = 0, None, True

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        gpu, count = self._gpu, len(next(iter(inputs.values())))
        gpu.activate()
        shapes = {name: (max(count, self._usual_count), *x.shape[1:]) for name, x in inputs.items()}
        if not self._arrays or any(self._arrays[name].shape != shapes[name] for name in shapes):
            self._reshape(shapes)
        for name, values in inputs.items():
            self._arrays[name][:count], self._arrays[name][count:] = values, values[0]
            gpu.upload(self._buffers[name], self._arrays[name].nbytes)
        self._launch()
        for name in self._outputs:
            gpu.download(self._buffers[name], self._arrays[name].nbytes)
        gpu.wait()
        return {name: self._arrays[name][:count].copy() for name in self._outputs}

    def _reshape(self, shapes: dict[str, tuple[int, ...]]) -> None:
        if self._captured is not None:
            self._gpu.discard(self._captured)
        self._arrays, self._repeats, self._captured = {}, 0, None
        for name, shape in shapes.items():
            if not self._context.set_input_shape(name, shape):
                raise ModelError(f"the engine does not take {name} of shape {shape}")
        for name in (*shapes, *self._outputs):
            shape = tuple(self._context.get_tensor_shape(name))
            size, buffer = int(np.prod(shape)), self._buffers.get(name)
            if buffer is None or buffer.host.size < size:
                buffer = self._buffers[name] = self._gpu.allocate(size, replacing=buffer)
            self._context.set_tensor_address(name, buffer.device)
            self._arrays[name] = buffer.host[:size].reshape(shape)

    def _launch(self) -> None:
        self._repeats += 1
        if (
            self._captured is None
            and self._may_capture
            and self._repeats > self.CALLS_BEFORE_CAPTURE
        ):
            is_ready = getattr(self._context, "is_stream_capturable", lambda _: True)  # RTX has it
            if is_ready(int(self._gpu.stream)):
                self._captured = self._gpu.capture(self._enqueue)
                self._may_capture = self._captured is not None
        if self._captured is not None:
            self._gpu.replay(self._captured)
        elif not self._enqueue():
            raise FatalError("TensorRT failed to run an engine")

    def _enqueue(self) -> bool:
        return bool(self._context.execute_async_v3(int(self._gpu.stream)))
