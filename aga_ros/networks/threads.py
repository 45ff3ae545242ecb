"""Shares the cores among a frame's objects, and keeps NumPy's spinning threads off them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial, wraps
from typing import Any, TypeVar, cast

from threadpoolctl import ThreadpoolController

Method = TypeVar("Method", bound="Callable[..., Any]")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """For work on each object that is mostly OpenCV's, which lets other threads run."""

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads, "object") if threads > 1 else None

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The work must not call this again."""
        return list((self._pool.map if self._pool and len(items) > 1 else map)(work, items))

    def start(self, work: Callable[..., Result], *arguments: object) -> Callable[[], Result]:
        """Works beside the caller, who may run a network meanwhile. Returns what waits for it."""
        if self._pool:
            return self._pool.submit(work, *arguments).result
        return lru_cache(maxsize=None)(partial(work, *arguments))


def one_blas_thread(method: Method) -> Method:
    @wraps(method)
    def limited(*arguments: object, **options: object) -> Any:
        with _pools().limit(limits=1, user_api="blas"):
            return method(*arguments, **options)

    return cast(Method, limited)


@lru_cache(maxsize=None)
def _pools() -> Any:
    return ThreadpoolController()
