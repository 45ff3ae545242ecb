"""`aga doctor --live`: listens to a running graph's camera for a few seconds."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

import rosgraph
import rospy
from roslib.message import get_message_class

from aga_ros.doctor import camera
from aga_ros.doctor.findings import FAULT, Finding
from aga_ros.errors import InputError
from aga_ros.io.source import Source, find_camera

_SECONDS = 4.0


def join_graph(name: str) -> None:
    if not rosgraph.is_master_online():
        raise InputError(f"no ROS master answers at {rosgraph.get_master_uri()}; start roscore")
    rospy.init_node(name, argv=[], anonymous=True, disable_signals=True, disable_rostime=True)


def findings(given: Source) -> Iterator[Finding]:
    types: dict[str, str] = {}
    try:
        join_graph("aga_doctor")
        types = dict(rospy.get_published_topics())
        source = find_camera(types, given)
    except InputError as error:
        fix = (
            f"start the camera's driver; the topics are {', '.join(sorted(types))}" if types else ""
        )
        yield Finding(FAULT, "graph", str(error), fix)
        return
    heard: list[tuple[str, int, Any]] = []

    def hear(message: Any, topic: str) -> None:
        heard.append((topic, time.monotonic_ns(), message))

    topics = [x for x in (*source.streams.values(), *source.calibrations.values()) if x in types]
    subscribers = [
        rospy.Subscriber(x, get_message_class(types[x]), hear, x, buff_size=2**26) for x in topics
    ]
    deadline = time.monotonic() + _SECONDS
    while time.monotonic() < deadline and len(heard) < camera.MOST_MESSAGES:
        time.sleep(0.05)
    for subscriber in subscribers:
        subscriber.unregister()
    yield from camera.findings(source, list(heard))
