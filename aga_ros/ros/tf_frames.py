"""TF frames: one for each recognised object, and one for RViz to stand in."""

from __future__ import annotations

import time
from typing import Any

import rospy
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from tf2_msgs.msg import TFMessage

from aga_ros.ros.conversions import header_of, to_own_pose, to_pose
from aga_ros.service.frame_names import FrameNames
from aga_ros.service.processing import Outcome


class ObjectFrames:
    """Makes the transforms of a frame's objects, whose names lie under the node's."""

    def __init__(self) -> None:
        self._prefix, self._names = rospy.get_name().lstrip("/"), FrameNames()

    def __call__(self, outcome: Outcome) -> Any:
        now, transforms = outcome.synced.stamp_ns / 1e9 or time.monotonic(), []
        for name, found in self._names.assign(outcome.placed, now).items():
            poses = {name: to_pose(found)} if found.position else {}
            if found.pose is not None:
                poses[f"{name}/pose"] = to_own_pose(found.pose)
            for child, pose in poses.items():
                shift = Vector3(pose.position.x, pose.position.y, pose.position.z)
                transform = Transform(shift, pose.orientation)
                transforms.append(
                    TransformStamped(header_of(outcome), f"{self._prefix}/{child}", transform)
                )
        return TFMessage(transforms) if transforms else None


class ViewFrame:
    """At the camera, with z up. A layout can name it without knowing the camera's own frame."""

    def __init__(self, name: str) -> None:
        self._name, self._parent = name, ""
        self._publisher = rospy.Publisher("/tf_static", TFMessage, queue_size=1, latch=True)

    def follow(self, outcome: Outcome) -> None:
        header = header_of(outcome, is_3d=False)
        if header.frame_id != self._parent:
            self._parent, upright = (
                header.frame_id,
                Transform(rotation=Quaternion(0.5, -0.5, 0.5, 0.5)),
            )
            self._publisher.publish([TransformStamped(header, self._name, upright)])
