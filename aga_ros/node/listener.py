"""Follows TF. An idle node leaves /tf, since on a busy robot it costs CPU time."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from tf2_msgs.msg import TFMessage

from aga_ros.io.transforms import Transforms
from aga_ros.node.middleware import Middleware

_IDLE_AFTER = 5.0  # seconds since the transforms were last asked for
_CATCHING_UP = 2.0  # seconds for connecting again, and for a slow publisher's next transform


class Listener:
    """Only a message makes it leave, so without TF it never has anything to catch up with."""

    def __init__(self, ros: Middleware) -> None:
        self._ros, self._transforms, self._lock = ros, Transforms(), threading.Lock()
        self._asked, self._resumed = time.monotonic(), -math.inf
        ros.subscribe(
            "/tf_static", TFMessage, partial(self._transforms.add, is_static=True), None, latch=True
        )
        with self._lock:
            self._unsubscribe: Callable[[], None] | None = self._subscribed()

    @property
    def is_catching_up(self) -> bool:
        return time.monotonic() - self._resumed < _CATCHING_UP

    def transforms(self) -> Transforms:
        """Returns the buffer, and keeps it up to date for some seconds."""
        with self._lock:
            self._asked = time.monotonic()
            if self._unsubscribe is None:
                self._resumed, self._unsubscribe = self._asked, self._subscribed()
        return self._transforms

    def _subscribed(self) -> Callable[[], None]:
        return self._ros.subscribe("/tf", TFMessage, self._hear, None)

    def _hear(self, message: Any) -> None:
        self._transforms.add(message, is_static=False)
        with self._lock:
            if self._unsubscribe and time.monotonic() - self._asked > _IDLE_AFTER:
                self._unsubscribe()
                self._unsubscribe = None
