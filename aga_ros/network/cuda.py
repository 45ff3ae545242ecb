"""The few CUDA driver calls that running an engine needs. This code has not yet run on a GPU."""

from __future__ import annotations

import importlib
from typing import Any

from aga_ros.arrays import Array
from aga_ros.errors import FatalError, ModelError


class Gpu:
    """The first CUDA device, with one stream."""

    def __init__(self) -> None:
        self._driver = _import_driver()
        try:
            self._call("cuInit", 0)
            device = self._call("cuDeviceGet", 0)
            name = self._call("cuDeviceGetName", 128, device)
            self.name: str = name.split(b"\0")[0].decode()
            self._context = self._call("cuDevicePrimaryCtxRetain", device)
            self.activate()
            self.stream = self._call("cuStreamCreate", 0)
        except (FatalError, RuntimeError) as error:  # the bindings raise without a driver
            raise ModelError("no usable NVIDIA GPU and driver were found") from error

    def activate(self) -> None:
        """Makes this device's context the calling thread's."""
        self._call("cuCtxSetCurrent", self._context)

    def allocate(self, size: int) -> int:
        return int(self._call("cuMemAlloc", size))

    def free(self, address: int) -> None:
        self._call("cuMemFree", address)

    def upload(self, address: int, values: Array) -> None:
        self._call("cuMemcpyHtoDAsync", address, values.ctypes.data, values.nbytes, self.stream)

    def download(self, values: Array, address: int) -> None:
        self._call("cuMemcpyDtoHAsync", values.ctypes.data, address, values.nbytes, self.stream)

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
