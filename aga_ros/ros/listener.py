"""Follows TF. An idle node leaves /tf, since on a busy robot it costs CPU time."""

from __future__ import annotations

import math
import threading
import time
from typing import Any

import rospy
from tf2_msgs.msg import TFMessage

from aga_ros.io.transforms import Transforms

_IDLE_AFTER = 5.0  # seconds since the transforms were last asked for
_CATCHING_UP = 2.0  # seconds for connecting again, and for a slow publisher's next transform


class Listener:
    """Only a message makes it leave, so without TF it never has anything to catch up with."""

    def __init__(self) -> None:
        self._transforms, self._lock = Transforms(), threading.Lock()
        self._asked, self._resumed = time.monotonic(), -math.inf
        rospy.Subscriber("/tf_static", TFMessage, self._transforms.add, True)
        with self._lock:
            self._subscriber = self._subscribed()

    @property
    def is_catching_up(self) -> bool:
        return time.monotonic() - self._resumed < _CATCHING_UP

    def transforms(self) -> Transforms:
        """Returns the buffer, and keeps it up to date for some seconds."""
        with self._lock:
            self._asked = time.monotonic()
            if self._subscriber is None:
                self._resumed, self._subscriber = self._asked, self._subscribed()
        return self._transforms

    def _subscribed(self) -> Any:
        return rospy.Subscriber("/tf", TFMessage, self._hear, tcp_nodelay=True)

    def _hear(self, message: Any) -> None:
        self._transforms.add(message, is_static=False)
        with self._lock:
            if self._subscriber and time.monotonic() - self._asked > _IDLE_AFTER:
                self._subscriber.unregister()
                self._subscriber = None
