"""Turns a depth camera's sensor_msgs/PointCloud2 into depth on the colour image."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.camera.registration import Pinhole, depth_of_points
from aga_ros.errors import InputError
from aga_ros.io.depth_alignment import depth_to_colour
from aga_ros.io.images import check_metres
from aga_ros.io.mounting import BODY_TO_OPTICAL_MATRIX, optical_frame
from aga_ros.io.source import Source
from aga_ros.io.transforms import Rigid, Transforms

_FLOATS = {7: "f4", 8: "f8"}  # by PointField's datatype


def is_cloud(message: Any) -> bool:
    return hasattr(message, "point_step")


def decode_points(cloud: Any) -> Array:
    """Returns the (3, N) float32 coordinates of the measured points, in the cloud's own order."""
    fields = {field.name: field for field in cloud.fields if field.datatype in _FLOATS}
    if not fields.keys() >= set("xyz"):
        raise InputError("a point cloud needs the fields x, y and z as floats")
    order, shape = ">" if cloud.is_bigendian else "<", (cloud.height, cloud.width)
    if not cloud.height * cloud.width:  # the camera has measured nothing
        return np.empty((3, 0), np.float32)
    axes = [(order + _FLOATS[fields[axis].datatype], fields[axis].offset) for axis in "xyz"]
    row = cloud.width * cloud.point_step
    strides = cloud.row_step if cloud.height > 1 else row, cloud.point_step
    if (
        any(offset + np.dtype(kind).itemsize > cloud.point_step for kind, offset in axes)
        or strides[0] < row
        or len(cloud.data) < cloud.height * strides[0]
    ):
        raise InputError(
            f"a {cloud.width}x{cloud.height} point cloud does not fit its {len(cloud.data)} bytes "
            f"of data with point_step {cloud.point_step} and row_step {cloud.row_step}"
        )
    points = np.array(
        [np.ndarray(shape, kind, cloud.data, offset, strides) for kind, offset in axes], np.float32
    )
    points = points.reshape(3, -1)
    return points.compress(np.isfinite(points).all(axis=0) & points.any(axis=0), axis=1)


def cloud_pose(messages: Mapping[str, Any], source: Source, transforms: Transforms) -> Rigid | None:
    """Returns what takes the cloud's points to the colour image's optical frame.

    It is None if the two are stamped with the same frame, or one of them with none.
    """
    cloud, colour = (messages[role].header.frame_id.lstrip("/") for role in ("depth", "rgb"))
    if cloud == colour or not (cloud and colour):
        return None
    frames = cloud, optical_frame(transforms, colour, source.rgb)
    return depth_to_colour(frames, messages, source, transforms)


def with_points(frame: Frame, points: Array, pose: Rigid | None) -> Frame:
    """Returns the frame with the depth of these points, or unchanged if it is uncalibrated."""
    if frame.camera is None:
        return frame
    if pose is not None:
        matrix, shift = pose.turn.as_matrix().astype(np.float32), pose.shift.astype(np.float32)
        points = matrix @ points + shift[:, None]
    elif points.size and points[2].min() < 0 < points[0].min():
        # No camera sees behind itself. Gazebo has x forward, whatever frame it stamps.
        points = BODY_TO_OPTICAL_MATRIX.astype(np.float32) @ points
    height, width = frame.rgb.shape[:2]
    depth = depth_of_points(points, Pinhole(frame.camera.intrinsics, (width, height)))
    check_metres(depth)
    return replace(frame, depth=depth, is_depth_rectified=True)
