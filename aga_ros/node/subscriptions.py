"""The camera's topics. Receiving them is all that an idle node does, so it is kept cheap."""

from __future__ import annotations

from functools import partial

from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from aga_ros.io.source import Source, is_compressed
from aga_ros.msg import BoxArray
from aga_ros.node.middleware import Middleware
from aga_ros.service.inbox import Inbox


def subscribe(ros: Middleware, source: Source, inbox: Inbox) -> None:
    for role, topic in source.info_topics.items():
        ros.subscribe(topic, CameraInfo, partial(inbox.add_info, role=role), is_camera=True)
    for role, topic in source.streams.items():
        kind = BoxArray if role == "boxes" else CompressedImage if is_compressed(topic) else Image
        ros.subscribe(topic, kind, partial(inbox.add_message, role=role), 2, is_camera=True)
