"""Detections, pictures and points as messages. ROS 2 takes only named fields, of exact types."""

from __future__ import annotations

import importlib
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseWithCovariance, Quaternion, Vector3
from sensor_msgs.msg import CompressedImage, Image, PointCloud2, PointField, RegionOfInterest
from std_msgs.msg import Header

from aga_ros.arrays import Array
from aga_ros.geometry.rigid import quaternion_of
from aga_ros.io.object_messages import object_message
from aga_ros.io.pictures import encode_picture
from aga_ros.msg import ObjectPose, SymmetricPose, Symmetry
from aga_ros.records import Detection
from aga_ros.service.processing import Outcome

_FIELDS = [
    PointField(name=name, offset=4 * place, datatype=kind, count=1)
    for place, (name, kind) in enumerate(
        {
            **dict.fromkeys(("x", "y", "z", "rgb"), PointField.FLOAT32),
            "label": PointField.UINT32,
        }.items()
    )
]


def message_type(package: str, name: str) -> Any:
    return getattr(importlib.import_module(f"{package}.msg"), name)


def restamped(header: Any, frame_id: str | None = None) -> Any:
    """A new one each time, because rospy overwrites `seq` in a header that it publishes."""
    return Header(stamp=header.stamp, frame_id=header.frame_id if frame_id is None else frame_id)


def header_of(outcome: Outcome, is_3d: bool = True) -> Any:
    return restamped(outcome.synced.header, outcome.frame_id if is_3d else None)


def to_point(values: Iterable[float]) -> Any:
    return Point(**dict(zip("xyz", map(float, values))))


def to_vector(values: Iterable[float]) -> Any:
    return Vector3(**dict(zip("xyz", map(float, values))))


def to_quaternion(values: Iterable[float]) -> Any:
    return Quaternion(**dict(zip("xyzw", map(float, values))))


def to_roi(box: Iterable[int]) -> Any:
    return RegionOfInterest(**dict(zip(("x_offset", "y_offset", "width", "height"), map(int, box))))


def to_pose(position: Iterable[float], orientation: Iterable[float] = (0, 0, 0, 1)) -> Any:
    return Pose(position=to_point(position), orientation=to_quaternion(orientation))


def box_pose(found: Detection) -> Any:
    """All NaN if it has no position."""
    return to_pose(found.position or [np.nan] * 3, found.orientation or [np.nan] * 4)


def own_pose(pose: Array) -> Any:
    return to_pose(pose[:3, 3], quaternion_of(pose[:3, :3]))


def to_object(detection: Detection | None) -> Any:
    return object_message(message_type, detection)


def to_object_poses(detections: Sequence[Detection]) -> list[Any]:
    return [
        ObjectPose(
            object=to_object(found),
            pose=PoseWithCovariance(
                pose=own_pose(found.pose), covariance=found.pose_covariance.ravel()
            ),
            ambiguous=found.pose_ambiguous,
        )
        for found in detections
        if found.pose is not None and found.pose_covariance is not None
    ]


def to_symmetric_poses(detections: Sequence[Detection]) -> list[Any]:
    """Returns a SymmetricPose for each detection that has a pose, even if it has no symmetry."""
    return [
        SymmetricPose(
            object_pose=object_pose,
            symmetries=[
                Symmetry(axis=to_vector(axis), point=to_point(point), order=int(order))
                for axis, point, order in found.symmetries
            ],
        )
        for found in detections
        for object_pose in to_object_poses([found])
    ]


def with_data(message: Any, data: bytes) -> Any:
    """Given bytes, a ROS 2 message would check and convert them one by one."""
    message.data = array("B", data) if isinstance(message.data, array) else data
    return message


def to_image(header: Any, pixels: Array) -> Any:
    """RGB, or 16-bit labels."""
    height, width = pixels.shape[:2]
    encoding = "rgb8" if pixels.ndim == 3 else "16UC1"
    image = Image(
        header=header, height=height, width=width, encoding=encoding, step=pixels[0].nbytes
    )
    return with_data(image, pixels.tobytes())


def to_compressed(header: Any, kind: str, data: bytes) -> Any:
    return with_data(CompressedImage(header=header, format=kind), data)


def to_png(header: Any, mask: Array) -> Any:
    return to_compressed(header, "png", encode_picture(mask.astype(np.uint8) * 255, ".png"))


def cloud_rows(points: Array, colours: Array, label: int) -> Array:
    packed = colours.astype("<u4") @ np.array([2**16, 2**8, 1], "<u4")
    return np.column_stack([points.astype("<f4").view("<u4"), packed, np.full_like(packed, label)])


def to_cloud(header: Any, parts: Sequence[Array]) -> Any:
    """From `cloud_rows`."""
    data, step = b"".join(part.tobytes() for part in parts), 4 * len(_FIELDS)
    shape = {"height": 1, "width": len(data) // step, "point_step": step, "row_step": len(data)}
    return with_data(PointCloud2(header=header, fields=_FIELDS, is_dense=True, **shape), data)
