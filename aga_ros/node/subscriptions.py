"""The camera's topics. Receiving them is all that an idle node does, so it is kept cheap."""

from __future__ import annotations

import logging
import threading
import time
from contextlib import suppress
from functools import partial
from typing import Any

from sensor_msgs.msg import CameraInfo

from aga_ros.io.source import IMAGE_TYPES, TYPES_BY_ROLE, Source, is_compressed, without_transport
from aga_ros.node.conversions import message_type
from aga_ros.node.middleware import Middleware
from aga_ros.service.inbox import Inbox

_POLL = 0.5  # seconds between looks at the types of the topics that are still silent
_IMAGE_QUEUE = 2
_PACKET_QUEUE = 30  # each CameraInfo and each video packet counts, so none should be dropped
_RAW, _COMPRESSED = IMAGE_TYPES[:2]

_log = logging.getLogger(__name__)


def subscribe(ros: Middleware, source: Source, inbox: Inbox) -> None:
    for role, topic in source.info_topics.items():
        hear = partial(inbox.add_info, role=role)
        ros.subscribe(topic, CameraInfo, hear, _PACKET_QUEUE, is_camera=True)
    streams = [_Stream(ros, role, topic, inbox) for role, topic in source.streams.items()]
    for stream in streams:
        stream.follow_type()
    threading.Thread(target=_follow_types, args=(ros, streams), daemon=True).start()


class _Stream:
    """One role's subscription, whose message type is known only once the topic has a publisher.

    Until then it takes the type that the topic's name suggests, so that it misses no first image.
    """

    def __init__(self, ros: Middleware, role: str, topic: str, inbox: Inbox) -> None:
        self._ros, self._role, self._topic, self._inbox = ros, role, topic, inbox
        self._allowed = TYPES_BY_ROLE[role]
        self._subscribed = ("", "")  # the topic and its type
        self._unsubscribe: Any = None
        self.is_silent = True

    def follow_type(self) -> None:
        """Subscribes, or subscribes anew if the topic turns out to have another type."""
        wanted = topic, kind = self._published()
        if wanted == self._subscribed:
            return
        if self._unsubscribe:
            self._unsubscribe()
            self._unsubscribe = None
        try:
            message_class = message_type(*kind.split("/"))
        except (ImportError, AttributeError):
            self._subscribed = wanted
            self._refuse(f"{topic} has the type {kind}, whose package is not installed")
            return
        is_packed = kind != _RAW and kind in IMAGE_TYPES
        depth = _PACKET_QUEUE if is_packed and self._role in ("rgb", "right") else _IMAGE_QUEUE
        self._unsubscribe = self._ros.subscribe(topic, message_class, self._hear, depth, True)
        self._subscribed = wanted

    def _published(self) -> tuple[str, str]:
        """Returns the topic to subscribe to and its type, as far as the graph tells them yet."""
        topic, kind = self._topic, self._type_of(self._topic)
        if not kind and is_compressed(topic):
            # `transport` has added its suffix, but only images have transports.
            bare_kind = self._type_of(without_transport(topic))
            if bare_kind and bare_kind not in IMAGE_TYPES:
                topic, kind = without_transport(topic), bare_kind
        if kind in self._allowed:
            return topic, kind
        if kind:
            self._refuse(f"{topic} has the type {kind}, which cannot serve as `{self._role}`")
        if any(self._subscribed):
            return self._subscribed
        return self._topic, _COMPRESSED if is_compressed(self._topic) else self._allowed[0]

    def _type_of(self, topic: str) -> str:
        with suppress(Exception):  # a ROS 1 master that is away fails in many ways
            return self._ros.published_type(topic)
        return ""

    def _refuse(self, cause: str) -> None:
        if self._inbox.refuse(self._role, cause):
            _log.error("%s", cause)

    def _hear(self, message: Any) -> None:
        self.is_silent = False
        self._inbox.add_message(message, self._role)


def _follow_types(ros: Middleware, streams: list[_Stream]) -> None:
    """Runs until each topic has given a message."""
    while not ros.is_shut_down and any(stream.is_silent for stream in streams):
        time.sleep(_POLL)
        for stream in streams:
            # DDS refuses the new type while it still holds the old one. A later round retries.
            with suppress(Exception):
                if stream.is_silent:
                    stream.follow_type()
