"""Detections as aga_ros/Object messages, the same for rospy, rclpy and rosbags."""

from __future__ import annotations

from collections.abc import Callable
from math import nan
from typing import Any

import numpy as np

from aga_ros.records import Box, Detection, Viewpoint

NO_TRACK = -1


def object_message(type_named: Callable[[str, str], Any], detection: Detection | None) -> Any:
    """`type_named(package, name)` gives a message class. None gives one with nothing known."""
    values = detection.to_json() if detection else {}

    def known(field: str, otherwise: Any) -> Any:
        return otherwise if values.get(field) is None else values[field]

    def numbers(package: str, name: str, field: str, axes: str) -> Any:
        return type_named(package, name)(**dict(zip(axes, known(field, [nan] * 4))))

    x, y, w, h = detection.box if detection else Box(0, 0, 0, 0)
    viewpoint = known("viewpoint", dict.fromkeys(Viewpoint._fields))
    texts = ("label", "object_id", "nearest", "match_source", "depth_source")
    return type_named("aga_ros", "Object")(
        **{field: known(field, "") for field in texts},
        score=known("score", nan),
        track_id=known("track_id", NO_TRACK),
        box=type_named("sensor_msgs", "RegionOfInterest")(
            x_offset=x, y_offset=y, height=h, width=w, do_rectify=False
        ),
        depth=known("depth", nan),
        position=numbers("geometry_msgs", "Point", "position", "xyz"),
        covariance=np.array(known("covariance", [nan] * 9)),
        orientation=numbers("geometry_msgs", "Quaternion", "orientation", "xyzw"),
        yaw_ambiguous=known("yaw_ambiguous", True),
        size=numbers("geometry_msgs", "Vector3", "size", "xyz"),
        viewpoint=type_named("aga_ros", "Viewpoint")(
            **{key: nan if angle is None else angle for key, angle in viewpoint.items()}
        ),
        attributes=[
            type_named("aga_ros", "Attribute")(name=word, probability=share)
            for word, share in known("attributes", {}).items()
        ],
        unusual=list(known("unusual", ())),
    )
