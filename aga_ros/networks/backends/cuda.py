"""The few CUDA driver calls that running an engine needs. This code has not yet run on a GPU."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import FatalError, ModelError

# What NVIDIA's driver leaves on a desktop, on the Jetsons, and under WSL.
_DRIVER_FILES = (
    "/dev/nvidiactl", "/proc/driver/nvidia", "/dev/nvhost-gpu", "/dev/nvgpu",
    "/usr/lib/wsl/lib/libcuda.so",
)  # fmt: skip


class Buffer(NamedTuple):
    """Float32 in pinned host memory, and the address of as many on the device."""

    host: Array
    device: int


class Gpu:
    """The first CUDA device, with one stream."""

    def __init__(self) -> None:
        # The second name is the one in the last releases for Python 3.8.
        self._driver = import_first(("cuda.bindings.driver", "cuda.cuda"), "the CUDA bindings")
        try:
            self._call("cuInit", 0)
            device = self._call("cuDeviceGet", 0)
        except (FatalError, RuntimeError) as error:  # the bindings raise without a driver
            cause = f" ({error})" if has_nvidia_driver() else ""
            raise ModelError(f"no usable NVIDIA GPU and driver were found{cause}") from error
        self.name: str = self._call("cuDeviceGetName", 128, device).split(b"\0")[0].decode()
        version = self._call("cuDriverGetVersion")
        self.identity = (
            f"{self.name}, whose driver has CUDA {version // 1000}.{version % 1000 // 10}"
        )
        attributes = self._driver.CUdevice_attribute
        major, minor = (
            self._call("cuDeviceGetAttribute", attribute, device)
            for attribute in (
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        self.capability: int = 10 * major + minor
        self._context = self._call("cuDevicePrimaryCtxRetain", device)
        self.activate()
        self.stream = self._call("cuStreamCreate", 0)

    def activate(self) -> None:
        """Makes this device's context the calling thread's."""
        self._call("cuCtxSetCurrent", self._context)

    def allocate(self, count: int) -> Buffer:
        device = int(self._call("cuMemAlloc", 4 * count))
        pinned = (ctypes.c_float * count).from_address(int(self._call("cuMemAllocHost", 4 * count)))
        return Buffer(np.ctypeslib.as_array(pinned), device)

    def free(self, buffer: Buffer) -> None:
        """Ignores failures, since a buffer is also given back after the GPU has failed."""
        self._driver.cuCtxSetCurrent(self._context)
        self._driver.cuMemFree(buffer.device)
        self._driver.cuMemFreeHost(buffer.host.ctypes.data)

    def upload(self, buffer: Buffer, size: int) -> None:
        self._call("cuMemcpyHtoDAsync", buffer.device, buffer.host.ctypes.data, size, self.stream)

    def download(self, buffer: Buffer, size: int) -> None:
        self._call("cuMemcpyDtoHAsync", buffer.host.ctypes.data, buffer.device, size, self.stream)

    def wait(self) -> None:
        self._call("cuStreamSynchronize", self.stream)

    def _call(self, function: str, *arguments: object) -> Any:
        status, *results = getattr(self._driver, function)(*arguments)
        if status != self._driver.CUresult.CUDA_SUCCESS:
            raise FatalError(f"{function} failed with {status!r}")
        return results[0] if results else None


def has_nvidia_driver() -> bool:
    return any(Path(name).exists() for name in _DRIVER_FILES)


def import_first(names: Sequence[str], subject: str) -> Any:
    """Returns the first module that imports. The error tells a broken one from a missing one."""
    problem = f"{subject} are not installed"
    for name in names:
        try:
            return importlib.import_module(name)
        except Exception as error:  # a native library that does not load raises almost anything
            missing = error.name if isinstance(error, ModuleNotFoundError) else None
            if not f"{name}.".startswith(f"{missing}."):
                problem = f"{name} cannot be imported ({type(error).__name__}: {error})"
    raise ModelError(problem)
