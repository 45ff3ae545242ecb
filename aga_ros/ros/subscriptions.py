"""The camera's topics. Receiving them is all that an idle node does, so it is kept cheap."""

from __future__ import annotations

from typing import Any

import rospy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from aga_ros.io.source import Source, is_compressed
from aga_ros.msg import BoxArray
from aga_ros.service.inbox import Inbox

# With rospy's 64 KiB default, old images wait in the socket whatever the queue's size. This is
# as much as Linux lets a socket hold.
_BUFFER_BYTES = 6 * 2**20
_LONGEST_TEXT = 2**16


def subscribe(source: Source, inbox: Inbox) -> None:
    for role, topic in source.info_topics.items():
        rospy.Subscriber(topic, CameraInfo, inbox.add_info, role, queue_size=1)
    for role, topic in source.streams.items():
        kind = BoxArray if role == "boxes" else CompressedImage if is_compressed(topic) else _Image
        options = {"queue_size": 2, "buff_size": _BUFFER_BYTES, "tcp_nodelay": True}
        rospy.Subscriber(topic, kind, inbox.add_message, role, **options)


class _Image(Image):  # type: ignore[misc]
    """Its pixels stay where they were received."""

    def deserialize(self, received: bytes) -> Any:
        return super().deserialize(_Fields(received))


class _Fields:
    """genpy cuts each field out by a slice."""

    def __init__(self, received: bytes) -> None:
        self._view = memoryview(received)

    def __getitem__(self, part: slice) -> bytes | memoryview:
        field = self._view[part]
        return field if len(field) > _LONGEST_TEXT else field.tobytes()
