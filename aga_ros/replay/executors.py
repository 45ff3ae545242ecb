"""Where the bags of a folder are replayed: in local processes, or on a Dask cluster."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from aga_ros.errors import InputError

_SPAWN = multiprocessing.get_context("spawn")  # a fork would inherit the networks' threads


@contextmanager
def open_executor(jobs: int, scheduler: str = "") -> Iterator[Executor]:
    """Leaving the block abandons the tasks that are not done."""
    if not scheduler:
        with ProcessPool(jobs) as pool:
            yield pool
        return
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError("--scheduler needs Dask; install aga_ros's `cluster` extra") from error
    with Client(scheduler) as client:  # type: ignore[no-untyped-call]
        yield client.get_executor(pure=False)


class ProcessPool(Executor):
    """A pool in which a worker that dies fails only its task, and is replaced.

    One death breaks a whole ProcessPoolExecutor, so each worker has its own.
    """

    def __init__(self, jobs: int) -> None:
        self._threads, self._local = ThreadPoolExecutor(jobs), threading.local()
        self._workers: list[ProcessPoolExecutor] = []
        self._lifeline, self._held_end = _SPAWN.Pipe(duplex=False)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._run, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Ends the workers at once, busy or not."""
        self._held_end.close()
        self._threads.shutdown()
        for worker in self._workers:
            worker.shutdown()

    def _run(self, task: Callable[[], Any]) -> Any:
        if self._held_end.closed:
            raise CancelledError
        if not hasattr(self._local, "worker"):
            self._local.worker = ProcessPoolExecutor(1, _SPAWN, _end_with, (self._lifeline,))
            self._workers.append(self._local.worker)
        # The process inherits this, so Ctrl-C reaches only its parent, even during its imports.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return self._local.worker.submit(task).result()
        except BrokenExecutor:
            del self._local.worker
            raise


def _end_with(lifeline: Connection) -> None:
    """Makes this worker end when its parent closes the pipe, or dies."""

    def watch() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
