"""Starts the backend of networks that load on first use, without holding up that request."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

from aga_ros.arrays import Array
from aga_ros.networks.backends.batches import Runner
from aga_ros.networks.backends.onnx_runtime import cpu_runner
from aga_ros.networks.backends.selection import Backend, start_backend
from aga_ros.networks.graphs import Graph
from aga_ros.settings import Settings

PATIENCE = 10.0  # seconds: enough to load a cached engine, and far less than the node's watchdog


class OnRequest:
    """Runs graphs on the backend that the settings ask for, from any thread.

    Building an engine can take minutes. That goes on in the background, and the CPU answers
    meanwhile.
    """

    def __init__(self, graphs: Sequence[Graph], settings: Settings) -> None:
        self._graphs, self._threads, self._lock = graphs, settings.threads, threading.Lock()
        self._meanwhile: list[Runner] = []
        self._backend: Future[Backend] = Future()
        if settings.runtime == "onnxruntime":
            self._backend.set_result(start_backend(graphs, settings))
            return
        pool = ThreadPoolExecutor(1, "engines")
        self._backend = pool.submit(start_backend, graphs, settings)
        pool.shutdown(wait=False)
        wait([self._backend], PATIENCE)

    def run(self, number: int, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Runs the graph with this number."""
        return self._runners()[number](inputs)

    def _runners(self) -> Sequence[Runner]:
        with self._lock:
            if self._backend.done():
                self._graphs, self._meanwhile = [], []  # each holds a copy of the weights
                return self._backend.result().runners
            if not self._meanwhile:
                self._meanwhile = [cpu_runner(graph, self._threads) for graph in self._graphs]
            return self._meanwhile
