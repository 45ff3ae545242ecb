"""Shares the cores among a frame's objects, and keeps NumPy's spinning threads off them."""

from __future__ import annotations

import math
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

import numpy as np
from threadpoolctl import ThreadpoolController

Method = TypeVar("Method", bound="Callable[..., Any]")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """For work on each object that is mostly a network's or OpenCV's, which let other threads run.

    A caller never waits behind another thread's work: it does itself what no worker has begun.
    `batch_size` is the most crops that a network should get at once.
    """

    def __init__(self, threads: int, batch_size: int = sys.maxsize) -> None:
        self._threads, self._batch_size = threads, batch_size
        self._pool = ThreadPoolExecutor(threads, "object") if threads > 1 else None

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        waiting, results = deque(enumerate(items)), {}

        def drain() -> None:
            while True:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                results[place] = work(item)

        helpers = [self.start(drain) for _ in range(min(self._threads, len(waiting)) - 1)]
        try:
            drain()
        finally:
            waiting.clear()  # after an error, the helpers begin nothing more
        for wait in helpers:
            wait()
        return [results[place] for place in range(len(results))]

    def map_batches(
        self, work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """Joins the results of batches, so that one is prepared while a network runs on another."""
        batches = (items[part] for part in self.batches(len(items)))
        return [result for results in self.map(work, batches) for result in results]

    def batches(self, count: int) -> list[slice]:
        """Divides so many items into batches of like size, as many for each thread."""
        rounds = math.ceil(count / (self._threads * self._batch_size))
        ends = np.linspace(0, count, min(rounds * self._threads, count) + 1).round().astype(int)
        return list(map(slice, ends[:-1], ends[1:]))

    def start(self, work: Callable[..., Result], *arguments: object) -> Callable[[], Result]:
        """Works beside the caller, who may run a network meanwhile. Returns what waits for it."""
        future = self._pool.submit(work, *arguments) if self._pool else None
        return lru_cache(maxsize=None)(
            lambda: future.result() if future and not future.cancel() else work(*arguments)
        )


class _BlasLimit:
    """The limit is the process's own, so it is lifted only when the last thread is done with it."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._limit = _pools().limit(limits=1)
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.restore_original_limits()


_BLAS_LIMIT = _BlasLimit()


def one_blas_thread(method: Method) -> Method:
    @wraps(method)
    def limited(*arguments: object, **options: object) -> Any:
        with _BLAS_LIMIT:
            return method(*arguments, **options)

    return cast(Method, limited)


@lru_cache(maxsize=None)
def _pools() -> Any:
    return ThreadpoolController().select(user_api="blas")
