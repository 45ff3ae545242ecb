"""`aga doctor --live`: listens to a running graph's camera for a few seconds."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import rosgraph
import rospy
from roslib.message import get_message_class

from aga_ros.doctor import camera
from aga_ros.doctor.findings import FAULT, Finding
from aga_ros.errors import InputError
from aga_ros.io.discovery import find_camera
from aga_ros.io.source import IMAGE_TYPES, INFO_TYPE, Source
from aga_ros.ros.listener import Listener

_SECONDS = 4.0


def join_graph(name: str) -> None:
    if not rosgraph.is_master_online():
        raise InputError(f"no ROS master answers at {rosgraph.get_master_uri()}; start roscore")
    rospy.init_node(name, argv=[], anonymous=True, disable_signals=True, disable_rostime=True)


def findings(given: Source) -> Iterator[Finding]:
    try:
        join_graph("aga_doctor")
    except InputError as error:
        yield Finding(FAULT, "graph", str(error))
        return
    types, listener = dict(rospy.get_published_topics()), Listener()
    topics = [topic for topic in types if types[topic] in (*IMAGE_TYPES, INFO_TYPE)]
    firsts = {topic: message for topic, _, message in _heard(topics, types, most_of_each=1)}
    try:
        choice = find_camera(types, firsts, listener.transforms(), given)
    except InputError as error:
        yield Finding(FAULT, "graph", str(error), "start the camera's driver, or name its topics")
        return
    streams = list(choice.source.streams.values())
    heard = _heard(streams, types, camera.MOST_MESSAGES // len(streams))
    yield from camera.findings(choice, heard, listener.transforms())


def _heard(
    topics: Sequence[str], types: Mapping[str, str], most_of_each: int
) -> list[tuple[str, int, Any]]:
    """Listens for a few seconds, or until each topic has given enough."""
    heard: list[tuple[str, int, Any]] = []
    counts = dict.fromkeys(topics, 0)

    def hear(message: Any, topic: str) -> None:
        if counts[topic] < most_of_each:
            counts[topic] += 1
            heard.append((topic, time.monotonic_ns(), message))

    subscribers = {
        topic: rospy.Subscriber(
            topic, get_message_class(types[topic]), hear, topic, buff_size=2**26
        )
        for topic in topics
    }
    deadline = time.monotonic() + _SECONDS
    while subscribers:
        time.sleep(0.05)
        for topic in list(subscribers):
            if counts[topic] == most_of_each or time.monotonic() > deadline:
                subscribers.pop(topic).unregister()
    return list(heard)
