"""Follows TF. An idle node leaves /tf, since on a busy robot it costs CPU time."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from tf2_msgs.msg import TFMessage

from aga_ros.io.tf_topics import namespaces_above
from aga_ros.io.transforms import Transforms
from aga_ros.node.middleware import Middleware

_IDLE_AFTER = 5.0  # seconds since the transforms were last asked for
_CATCHING_UP = 2.0  # seconds for connecting again, and for a slow publisher's next transform


class Listener:
    """Only a message makes it leave, so without TF it never has anything to catch up with.

    It follows TF in the root, and in each namespace above the node or one of the `topics`.
    """

    def __init__(self, ros: Middleware, *topics: str) -> None:
        self._ros, self._transforms, self._lock = ros, Transforms(), threading.Lock()
        self._asked, self._resumed = time.monotonic(), -math.inf
        self._namespaces = namespaces_above(ros.name, *topics)
        for rank, namespace in enumerate(self._namespaces):
            add = partial(self._transforms.add, is_static=True, rank=rank)
            ros.subscribe(f"{namespace}/tf_static", TFMessage, add, None, latch=True)
        with self._lock:
            self._unsubscribers = self._subscribed()

    @property
    def is_catching_up(self) -> bool:
        return time.monotonic() - self._resumed < _CATCHING_UP

    def transforms(self) -> Transforms:
        """Returns the buffer, and keeps it up to date for some seconds."""
        with self._lock:
            self._asked = time.monotonic()
            if not self._unsubscribers:
                self._resumed, self._unsubscribers = self._asked, self._subscribed()
        return self._transforms

    def _subscribed(self) -> list[Callable[[], None]]:
        return [
            self._ros.subscribe(f"{namespace}/tf", TFMessage, partial(self._hear, rank=rank), None)
            for rank, namespace in enumerate(self._namespaces)
        ]

    def _hear(self, message: Any, rank: int) -> None:
        self._transforms.add(message, False, rank)
        with self._lock:
            while self._unsubscribers and time.monotonic() - self._asked > _IDLE_AFTER:
                self._unsubscribers.pop()()
