"""Starts the backend that the settings ask for, or falls back to the CPU."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

from aga_ros.errors import AgaError, BackendError
from aga_ros.networks.backends import cuda, engines, tensorrt
from aga_ros.networks.backends.batches import Runner
from aga_ros.networks.backends.onnx_runtime import cpu_runner
from aga_ros.networks.graphs import Graph
from aga_ros.settings import Settings

_log = logging.getLogger(__name__)


class Backend(NamedTuple):
    """A runner for each graph, and what they run on."""

    runners: Sequence[Runner]
    description: str
    is_on_cpu: bool
    warning: str | None = None


def start_backend(
    graphs: Sequence[Graph], settings: Settings, progress: Callable[[str], None] = _log.info
) -> Backend:
    """`progress` hears of each engine that is built."""
    reason, warning = "", None
    if settings.runtime != "onnxruntime":
        gpu = None
        try:
            gpu = cuda.Gpu()
            trt = tensorrt.import_tensorrt()
            built = [
                engines.load_engine(trt, gpu, graph, settings.precision, progress)
                for graph in graphs
            ]
        except Exception as error:  # drivers and bindings fail with every type of error
            cause = str(error) if isinstance(error, AgaError) else repr(error)
            cause = " ".join(cause.split()) + (f" (on the {gpu.identity})" if gpu else "")
            if settings.runtime == "tensorrt":
                raise BackendError(
                    f"runtime tensorrt cannot be used: {cause}; docs/install.md says what to "
                    "install for each CUDA version, and `runtime: auto` falls back to the CPU"
                ) from error
            reason = f", since {cause}"
            if gpu or cuda.has_nvidia_driver():
                warning = f"a GPU is going unused{reason}"
                _log.warning(warning)
        else:
            return Backend(built, f"TensorRT {trt.__version__} on the {gpu.name}", is_on_cpu=False)
    runners = [cpu_runner(graph, settings.threads) for graph in graphs]
    return Backend(runners, f"ONNX Runtime on the CPU{reason}", is_on_cpu=True, warning=warning)
