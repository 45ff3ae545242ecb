"""Detections as Noetic's vision_msgs. An object's id there is its number in the gallery."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import rospy
from geometry_msgs.msg import Point, Pose, Pose2D, PoseWithCovariance, Quaternion, Vector3
from vision_msgs import msg

from aga_ros.gallery.store import GalleryObject
from aga_ros.records import Detection
from aga_ros.ros.conversions import header_of, to_pose
from aga_ros.service.processing import Outcome


class VisionMessages:
    def __init__(self) -> None:
        self._numbers: dict[str | None, int] = {}
        self._info = rospy.Publisher("~vision_info", msg.VisionInfo, queue_size=1, latch=True)

    def announce(self, objects: Sequence[GalleryObject], revision: str) -> None:
        self._numbers = {entry.object_id: entry.number for entry in objects}
        rospy.set_param("~object_names", {str(entry.number): entry.name for entry in objects})
        info = msg.VisionInfo(
            method="aga_ros", database_location=rospy.resolve_name("~object_names")
        )
        info.header.stamp, info.database_version = (
            rospy.Time.now(),
            int(revision.partition(":")[2] or 0),
        )
        self._info.publish(info)

    def in_2d(self, outcome: Outcome) -> Any:
        header, detections = header_of(outcome, is_3d=False), []
        for found in outcome.detections:
            x, y, w, h = found.box
            box = msg.BoundingBox2D(Pose2D(x + w / 2, y + h / 2, 0), w, h)
            detections.append(
                msg.Detection2D(header=header, results=self._results(found), bbox=box)
            )
        return msg.Detection2DArray(header, detections)

    def in_3d(self, outcome: Outcome) -> Any:
        header = header_of(outcome)
        detections = [
            msg.Detection3D(
                header=header,
                results=self._results(found),
                bbox=msg.BoundingBox3D(to_pose(found), Vector3(*found.size)),
            )
            for found in outcome.placed
            if found.position and found.size
        ]
        return msg.Detection3DArray(header, detections)

    def _results(self, found: Detection) -> list[Any]:
        """A stranger has none."""
        if found.object_id not in self._numbers:
            return []
        covariance = np.zeros((6, 6))
        covariance[:3, :3] = np.reshape(found.covariance or [np.nan] * 9, (3, 3))
        unknown = Pose(Point(*[np.nan] * 3), Quaternion(*[np.nan] * 4))
        pose = PoseWithCovariance(to_pose(found) if found.position else unknown, covariance.ravel())
        return [msg.ObjectHypothesisWithPose(self._numbers[found.object_id], found.score, pose)]
