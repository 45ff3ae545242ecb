"""TF frames: those of each recognised object, and one for RViz to stand in."""

from __future__ import annotations

import time
from typing import Any

from geometry_msgs.msg import Transform, TransformStamped
from tf2_msgs.msg import TFMessage

from aga_ros.node.conversions import box_pose, header_of, own_pose, to_pose, to_vector
from aga_ros.node.middleware import Middleware
from aga_ros.service.frame_names import FrameNames
from aga_ros.service.processing import Outcome


class ObjectFrames:
    """Makes the transforms of a frame's objects, whose names lie under the node's."""

    def __init__(self, node_name: str) -> None:
        self._prefix, self._names = node_name.lstrip("/"), FrameNames()

    def __call__(self, outcome: Outcome) -> Any:
        now, poses = outcome.synced.stamp_ns / 1e9 or time.monotonic(), {}
        for name, found in self._names.assign(outcome.placed, now).items():
            if found.position:
                poses[f"{self._prefix}/{name}"] = box_pose(found)
            if found.pose is not None:
                poses[f"{self._prefix}/{name}/pose"] = own_pose(found.pose)
        return tf_message(header_of(outcome), poses) if poses else None


class ViewFrame:
    """At the camera, with z up. A layout can name it without knowing the camera's own frame."""

    def __init__(self, ros: Middleware, name: str) -> None:
        self._name, self._parent = name, ""
        self._publisher = ros.publisher("/tf_static", TFMessage, latch=True)

    def follow(self, outcome: Outcome) -> None:
        header = header_of(outcome, is_3d=False)
        if header.frame_id != self._parent:
            self._parent, upright = header.frame_id, to_pose((0, 0, 0), (0.5, -0.5, 0.5, 0.5))
            self._publisher.publish(tf_message(header, {self._name: upright}))


def tf_message(header: Any, poses: dict[str, Any]) -> Any:
    """From the pose of each child frame."""
    transforms = []
    for child, pose in poses.items():
        shift = to_vector((pose.position.x, pose.position.y, pose.position.z))
        transform = Transform(translation=shift, rotation=pose.orientation)
        transforms.append(
            TransformStamped(header=header, child_frame_id=child, transform=transform)
        )
    return TFMessage(transforms=transforms)
