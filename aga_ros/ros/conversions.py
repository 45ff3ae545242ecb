"""Detections, pictures and points as rospy messages."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseWithCovariance, Quaternion
from sensor_msgs.msg import CompressedImage, Image, PointCloud2, PointField
from std_msgs.msg import Header

from aga_ros.arrays import Array
from aga_ros.geometry.rigid import quaternion_of
from aga_ros.io.object_messages import object_message
from aga_ros.io.pictures import encode_picture
from aga_ros.msg import ObjectPose
from aga_ros.records import Detection
from aga_ros.service.processing import Outcome

_FIELDS = [
    *(
        PointField(name, 4 * n, PointField.FLOAT32, 1)
        for n, name in enumerate(("x", "y", "z", "rgb"))
    ),
    PointField("label", 16, PointField.UINT32, 1),
]


def header_of(outcome: Outcome, is_3d: bool = True) -> Any:
    """A new one each time, because rospy overwrites `seq` in a header that it publishes."""
    header = outcome.synced.header
    return Header(header.seq, header.stamp, outcome.frame_id if is_3d else header.frame_id)


def to_object(detection: Detection | None) -> Any:
    return object_message(
        lambda package, name: getattr(importlib.import_module(f"{package}.msg"), name), detection
    )


def to_pose(found: Detection) -> Any:
    return Pose(Point(*found.position or ()), Quaternion(*found.orientation or ()))


def to_own_pose(pose: Array) -> Any:
    return Pose(Point(*pose[:3, 3]), Quaternion(*quaternion_of(pose[:3, :3])))


def to_object_poses(detections: Sequence[Detection]) -> list[Any]:
    return [
        ObjectPose(
            to_object(found),
            PoseWithCovariance(to_own_pose(found.pose), found.pose_covariance.ravel()),
            found.pose_ambiguous,
        )
        for found in detections
        if found.pose is not None and found.pose_covariance is not None
    ]


def to_image(header: Any, pixels: Array) -> Any:
    """RGB, or 16-bit labels."""
    encoding = "rgb8" if pixels.ndim == 3 else "16UC1"
    return Image(header, *pixels.shape[:2], encoding, False, pixels[0].nbytes, pixels.tobytes())


def to_png(header: Any, mask: Array) -> Any:
    return CompressedImage(header, "png", encode_picture(mask.astype(np.uint8) * 255, ".png"))


def cloud_rows(points: Array, colours: Array, label: int) -> Array:
    packed = colours.astype("<u4") @ np.array([2**16, 2**8, 1], "<u4")
    return np.column_stack([points.astype("<f4").view("<u4"), packed, np.full_like(packed, label)])


def to_cloud(header: Any, parts: Sequence[Array]) -> Any:
    """From `cloud_rows`."""
    data = b"".join(part.tobytes() for part in parts)
    return PointCloud2(header, 1, len(data) // 20, _FIELDS, False, 20, len(data), data, True)
