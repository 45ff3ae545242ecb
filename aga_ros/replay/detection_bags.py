"""A replay's detections as /aga/objects: in a ROS 1 bag, and in an MCAP file as ROS 2 has them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mcap.writer
from rosbags import rosbag1
from rosbags.typesys.store import Typestore

from aga_ros.io.message_types import ros1_types, ros2_types
from aga_ros.io.object_messages import object_message
from aga_ros.service.processing import Outcome

TOPIC, _ARRAY_TYPE = "/aga/objects", "aga_ros/msg/ObjectArray"


@contextmanager
def ros1_bag(path: Path) -> Iterator[Callable[[Outcome], None]]:
    """Yields what adds a frame."""
    path.unlink(missing_ok=True)
    with rosbag1.Writer(path) as bag:
        connection = bag.add_connection(TOPIC, _ARRAY_TYPE, typestore=ros1_types())

        def add(outcome: Outcome) -> None:
            array = _array(ros1_types(), outcome, seq=getattr(outcome.synced.header, "seq", 0))
            # `rosbag play` refuses a message that was recorded at time 0.
            stamp = max(outcome.synced.stamp_ns, 1)
            bag.write(connection, stamp, ros1_types().serialize_ros1(array, _ARRAY_TYPE))

        yield add


@contextmanager
def mcap_file(path: Path) -> Iterator[Callable[[Outcome], None]]:
    """The same. The file holds its message's definition, so a viewer needs no workspace."""
    with path.open("wb") as file:
        writer = mcap.writer.Writer(file)
        writer.start("ros2", "aga_ros")
        definition, _ = ros2_types().generate_msgdef(_ARRAY_TYPE, ros_version=2)
        schema = writer.register_schema(_ARRAY_TYPE, "ros2msg", definition.encode())
        channel = writer.register_channel(TOPIC, "cdr", schema, {"offered_qos_profiles": ""})

        def add(outcome: Outcome) -> None:
            data = ros2_types().serialize_cdr(_array(ros2_types(), outcome), _ARRAY_TYPE)
            writer.add_message(
                channel, outcome.synced.stamp_ns, bytes(data), outcome.synced.stamp_ns
            )

        try:
            yield add
        finally:
            writer.finish()  # type: ignore[no-untyped-call]


def _array(types: Typestore, outcome: Outcome, **more: int) -> Any:
    def type_named(package: str, name: str) -> Any:
        return types.types[f"{package}/msg/{name}"]

    stamp = type_named("builtin_interfaces", "Time")(*divmod(outcome.synced.stamp_ns, 10**9))
    header = type_named("std_msgs", "Header")(stamp=stamp, frame_id=outcome.frame_id, **more)
    objects = [object_message(type_named, detection) for detection in outcome.placed]
    return type_named("aga_ros", "ObjectArray")(header, objects)
