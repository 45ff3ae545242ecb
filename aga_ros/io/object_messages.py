"""Detections as aga_ros/Object messages, the same for rospy and for rosbags."""

from __future__ import annotations

from collections.abc import Callable
from math import nan
from typing import Any

import numpy as np

from aga_ros.records import Box, Detection

NO_TRACK = -1


def object_message(type_named: Callable[[str, str], Any], detection: Detection | None) -> Any:
    """`type_named(package, name)` gives a message class. None gives one with nothing known."""
    values = detection.to_json() if detection else {}

    def known(field: str, otherwise: Any) -> Any:
        return otherwise if values.get(field) is None else values[field]

    def numbers(package: str, name: str, field: str, count: int) -> Any:
        return type_named(package, name)(*known(field, [nan] * count))

    x, y, w, h = detection.box if detection else Box(0, 0, 0, 0)
    viewpoint = (detection and detection.viewpoint) or [None] * 3
    texts = ("label", "object_id", "nearest", "match_source", "depth_source")
    return type_named("aga_ros", "Object")(
        **{field: known(field, "") for field in texts},
        score=known("score", nan),
        track_id=known("track_id", NO_TRACK),
        box=type_named("sensor_msgs", "RegionOfInterest")(x, y, h, w, False),
        depth=known("depth", nan),
        position=numbers("geometry_msgs", "Point", "position", 3),
        covariance=np.array(known("covariance", [nan] * 9)),
        orientation=numbers("geometry_msgs", "Quaternion", "orientation", 4),
        yaw_ambiguous=known("yaw_ambiguous", True),
        size=numbers("geometry_msgs", "Vector3", "size", 3),
        viewpoint=type_named("aga_ros", "Viewpoint")(
            *(nan if angle is None else angle for angle in viewpoint)
        ),
        attributes=[
            type_named("aga_ros", "Attribute")(*item) for item in known("attributes", {}).items()
        ],
        unusual=list(known("unusual", ())),
    )
