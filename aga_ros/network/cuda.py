"""The few CUDA driver calls that running an engine needs. This code has not yet run on a GPU."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import FatalError, ModelError


class Buffer(NamedTuple):
    """Float32 in pinned host memory, and the address of as many on the device."""

    host: Array
    device: int


class Gpu:
    """The first CUDA device, with one stream."""

    def __init__(self) -> None:
        self._driver = _import_driver()
        try:
            self._call("cuInit", 0)
            device = self._call("cuDeviceGet", 0)
            name = self._call("cuDeviceGetName", 128, device)
            self.name: str = name.split(b"\0")[0].decode()
            self.identity = f"{self.name}, driver {self._call('cuDriverGetVersion')}"
            self._context = self._call("cuDevicePrimaryCtxRetain", device)
            self.activate()
            self.stream = self._call("cuStreamCreate", 0)
        except (FatalError, RuntimeError) as error:  # the bindings raise without a driver
            raise ModelError("no usable NVIDIA GPU and driver were found") from error

    def activate(self) -> None:
        """Makes this device's context the calling thread's."""
        self._call("cuCtxSetCurrent", self._context)

    def allocate(self, count: int, replacing: Buffer | None = None) -> Buffer:
        if replacing:
            self._call("cuMemFree", replacing.device)
            self._call("cuMemFreeHost", replacing.host.ctypes.data)
        pinned = (ctypes.c_float * count).from_address(int(self._call("cuMemAllocHost", 4 * count)))
        return Buffer(np.ctypeslib.as_array(pinned), int(self._call("cuMemAlloc", 4 * count)))

    def upload(self, buffer: Buffer, size: int) -> None:
        self._call("cuMemcpyHtoDAsync", buffer.device, buffer.host.ctypes.data, size, self.stream)

    def download(self, buffer: Buffer, size: int) -> None:
        self._call("cuMemcpyDtoHAsync", buffer.host.ctypes.data, buffer.device, size, self.stream)

    def capture(self, enqueue: Callable[[], bool]) -> Any:
        """What `enqueue` launches, as a graph to `replay`. None if it cannot be captured."""
        driver = self._driver
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        self._call("cuStreamBeginCapture", self.stream, mode)
        was_enqueued = enqueue()
        status, graph = driver.cuStreamEndCapture(self.stream)
        if status != driver.CUresult.CUDA_SUCCESS:
            return None
        # CUDA 12 gave the plain name to the function that CUDA 11 calls WithFlags.
        name = "cuGraphInstantiate" + "WithFlags" * hasattr(driver, "cuGraphInstantiateWithFlags")
        captured = self._call(name, graph, 0) if was_enqueued else None
        self._call("cuGraphDestroy", graph)
        return captured

    def replay(self, captured: Any) -> None:
        self._call("cuGraphLaunch", captured, self.stream)

    def discard(self, captured: Any) -> None:
        self._call("cuGraphExecDestroy", captured)

    def wait(self) -> None:
        self._call("cuStreamSynchronize", self.stream)

    def _call(self, function: str, *arguments: object) -> Any:
        status, *results = getattr(self._driver, function)(*arguments)
        if status != self._driver.CUresult.CUDA_SUCCESS:
            raise FatalError(f"{function} failed with {status!r}")
        return results[0] if results else None


def _import_driver() -> Any:
    # The second name is the one in the last releases for Python 3.8.
    return import_first(("cuda.bindings.driver", "cuda.cuda"), "NVIDIA's CUDA bindings are")


def import_first(names: tuple[str, ...], subject: str) -> Any:
    for name in names:
        try:
            return importlib.import_module(name)
        except ImportError:
            continue
    raise ModelError(f"{subject} not installed (the `tensorrt` extra has them)")
