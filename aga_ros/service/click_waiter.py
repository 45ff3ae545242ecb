"""Hands a click to the request that waits for one."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from aga_ros.errors import InputError
from aga_ros.service.config import CONFIG

_POLL_SECONDS = 0.5

Click = TypeVar("Click")


@dataclass(eq=False)
class _Request(Generic[Click]):
    is_cancelled: Callable[[], bool]
    clicks: list[Click] = field(default_factory=list)


class ClickWaiter(Generic[Click]):
    """Only the newest request waits, since an older one's caller may be gone without a trace."""

    def __init__(self) -> None:
        self._request: _Request[Click] | None = None
        self._changed = threading.Condition()

    def wait(self, is_cancelled: Callable[[], bool], timeout: float = CONFIG.click_wait) -> Click:
        request: _Request[Click] = _Request(is_cancelled)
        deadline = time.monotonic() + timeout
        with self._changed:
            self._request = request
            self._changed.notify_all()
            while self._request is request and time.monotonic() < deadline and not is_cancelled():
                self._changed.wait(min(_POLL_SECONDS, timeout))
            is_replaced = self._request is not request
            if not is_replaced:
                self._request = None
        if request.clicks:
            return request.clicks[0]
        require_wanted(is_cancelled)
        if is_replaced:
            raise InputError("a newer request now waits for the click")
        raise InputError(f"nothing was clicked within {timeout:g} s")

    def offer(self, click: Click) -> bool:
        """Returns whether a request took it."""
        with self._changed:
            request, self._request = self._request, None
            self._changed.notify_all()
            if request is None or request.is_cancelled():
                return False
            request.clicks.append(click)
            return True


def require_wanted(is_cancelled: Callable[[], bool]) -> None:
    if is_cancelled():
        raise InputError("the request was cancelled, so nothing is stored")
