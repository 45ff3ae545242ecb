"""`aga doctor --live`: listens to a running graph's camera for a few seconds."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from typing import Any

from aga_ros.doctor import camera
from aga_ros.doctor.findings import FAULT, Finding
from aga_ros.errors import InputError
from aga_ros.io.discovery import find_camera
from aga_ros.io.source import CAMERA_TYPES, INFO_TYPE, Source
from aga_ros.io.tf_topics import tf_namespaces, tf_namespaces_for
from aga_ros.node import binding
from aga_ros.node.conversions import message_type
from aga_ros.node.listener import Listener
from aga_ros.node.middleware import Middleware

_SECONDS = 4.0


def findings(given: Source) -> Iterator[Finding]:
    try:
        ros = binding("middleware").join("aga_doctor")
    except InputError as error:
        yield Finding(FAULT, "graph", str(error))
        return
    with closing(ros):
        yield from _of_camera(ros, given)


def _of_camera(ros: Middleware, given: Source) -> Iterator[Finding]:
    try:
        # A type whose package is not installed here cannot be received.
        types = {
            topic: kind for topic, kind in ros.topics().items() if find_spec(kind.split("/")[0])
        }
        listener = Listener(ros, *(f"{namespace}/tf" for namespace in tf_namespaces(types)))
        topics = [topic for topic in types if types[topic] in (*CAMERA_TYPES, INFO_TYPE)]
        firsts = {topic: first for topic, _, first in _heard(ros, topics, types, most_of_each=1)}
        choice = find_camera(types, firsts, listener.transforms(), given)
    except InputError as error:
        yield Finding(FAULT, "graph", str(error), "start the camera's driver, or name its topics")
        return
    own = tf_namespaces_for(choice.source.rgb, types)
    if own != tf_namespaces(types):  # another robot may use the same frame ids
        listener = Listener(ros, *(f"{namespace}/tf" for namespace in own))
    streams = list(choice.source.streams.values())
    heard = _heard(ros, streams, types, camera.MOST_MESSAGES // len(streams))
    yield from camera.findings(choice, heard, listener.transforms())


def _heard(
    ros: Middleware, topics: Sequence[str], types: Mapping[str, str], most_of_each: int
) -> list[tuple[str, int, Any]]:
    """Listens for a few seconds, or until each topic has given enough."""
    heard: list[tuple[str, int, Any]] = []
    counts = dict.fromkeys(topics, 0)

    def hear(message: Any, topic: str) -> None:
        if counts[topic] < most_of_each:
            counts[topic] += 1
            heard.append((topic, time.monotonic_ns(), message))

    subscribers = {
        topic: ros.subscribe(
            topic,
            message_type(*types[topic].split("/")),
            partial(hear, topic=topic),
            None,
            is_camera=True,
        )
        for topic in topics
    }
    deadline = time.monotonic() + _SECONDS
    while subscribers:
        time.sleep(0.05)
        for topic in list(subscribers):
            if counts[topic] == most_of_each or time.monotonic() > deadline:
                subscribers.pop(topic)()
    return list(heard)
