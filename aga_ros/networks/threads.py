"""Keeps NumPy's own threads, which spin while idle, off the cores that the networks need."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

from threadpoolctl import ThreadpoolController

Method = TypeVar("Method", bound="Callable[..., Any]")


def one_blas_thread(method: Method) -> Method:
    @wraps(method)
    def limited(*arguments: object, **options: object) -> Any:
        with _pools().limit(limits=1, user_api="blas"):
            return method(*arguments, **options)

    return cast(Method, limited)


@lru_cache(maxsize=None)
def _pools() -> Any:
    return ThreadpoolController()
