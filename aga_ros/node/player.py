"""Plays a bag's camera into either ROS, for the demo and the benchmark."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import TransformStamped

from aga_ros.io.bags import Bag
from aga_ros.io.pairing import nanoseconds, stamp_ns
from aga_ros.node.conversions import message_type, with_data
from aga_ros.node.middleware import Middleware

_CONNECTING = 30.0  # seconds


class Player:
    """`seconds` of the bag are held in memory."""

    def __init__(
        self, ros: Middleware, path: Path, seconds: float = np.inf, is_lossy: bool = False
    ) -> None:
        with Bag([path]) as bag:
            kinds = {topic: message_type(*kind.split("/")) for topic, kind in bag.types.items()}
            self.records: list[tuple[str, Any]] = []
            for topic, _, message in bag.messages(*kinds):
                self.records.append((topic, _native(ros, kinds[topic](), message)))
                if _stamp(message) - _stamp(self.records[0][1]) > 1e9 * seconds:
                    self.records.pop()
                    break
        self._publishers = {
            topic: ros.publisher(topic, kind, depth=10, is_lossy=is_lossy)
            for topic, kind in kinds.items()
        }

    def connect(self) -> bool:
        """Waits until something hears each topic but /tf, where our nodes are no audience."""
        deadline = time.monotonic() + _CONNECTING
        awaited = [publisher for topic, publisher in self._publishers.items() if topic != "/tf"]
        while not all(publisher.has_audience for publisher in awaited):
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True

    def play(self, rate: float = 1.0, records: Sequence[tuple[str, Any]] | None = None) -> None:
        """Plays these of its records, or all, with their own stamps."""
        records = self.records if records is None else records
        started, first = time.monotonic(), _stamp(records[0][1])
        for topic, message in records:
            due = started + (_stamp(message) - first) / 1e9 / rate
            time.sleep(max(due - time.monotonic(), 0))
            self._publishers[topic].publish(message)

    def close(self) -> None:
        for publisher in self._publishers.values():
            publisher.close()


def _stamp(message: Any) -> int:
    """A message of TF has no header of its own."""
    return stamp_ns(getattr(message, "transforms", [message])[0])


def _native(ros: Middleware, message: Any, read: Any) -> Any:
    """Fills a message of the middleware from one of rosbags. ROS 2 has its names in lower case."""
    for field in (field.name for field in fields(read) if not field.name.startswith("__")):
        name, value = field if hasattr(message, field) else field.lower(), getattr(read, field)
        if name == "stamp":
            message.stamp = ros.time(nanoseconds(value))
        elif name == "data":
            with_data(message, value.tobytes())
        elif name == "transforms":
            message.transforms = [_native(ros, TransformStamped(), one) for one in value]
        elif is_dataclass(value):
            _native(ros, getattr(message, name), value)
        elif hasattr(message, name):
            setattr(message, name, value.tolist() if isinstance(value, np.ndarray) else value)
    return message
