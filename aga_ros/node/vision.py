"""Detections as vision_msgs. An id is the object's number on Noetic, and its name on ROS 2."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseWithCovariance
from vision_msgs import msg

from aga_ros.gallery.store import GalleryObject
from aga_ros.node.conversions import box_pose, header_of, to_vector
from aga_ros.node.middleware import Host
from aga_ros.records import Detection
from aga_ros.service.processing import Outcome

# ROS 1 and ROS 2 have messages of the same names, so only their fields tell them apart.
_HAS_NAMES = hasattr(msg.ObjectHypothesisWithPose, "hypothesis")


class VisionMessages:
    def __init__(self, ros: Host) -> None:
        self._numbers: dict[str | None, int] = {}
        self._ros, self._info = ros, ros.publisher("~vision_info", msg.VisionInfo, latch=True)

    def announce(self, objects: Sequence[GalleryObject], revision: str) -> None:
        self._numbers = {entry.object_id: entry.number for entry in objects}
        info = msg.VisionInfo(
            method="aga_ros", database_version=int(revision.partition(":")[2] or 0)
        )
        info.header.stamp = self._ros.time(self._ros.now_ns())
        if not _HAS_NAMES:
            names = {str(entry.number): entry.name for entry in objects}
            self._ros.set_parameter("object_names", names)
            info.database_location = f"{self._ros.name}/object_names"
        self._info.publish(info)

    def in_2d(self, outcome: Outcome) -> Any:
        header, detections = header_of(outcome, is_3d=False), []
        for found in outcome.detections:
            box = msg.BoundingBox2D(size_x=float(found.box.w), size_y=float(found.box.h))
            centre = box.center.position if _HAS_NAMES else box.center
            centre.x, centre.y = found.box.centre.tolist()
            detections.append(msg.Detection2D(header=header, bbox=box, **self._identity(found)))
        return msg.Detection2DArray(header=header, detections=detections)

    def in_3d(self, outcome: Outcome) -> Any:
        header = header_of(outcome)
        detections = [
            msg.Detection3D(
                header=header,
                bbox=msg.BoundingBox3D(center=box_pose(found), size=to_vector(found.size)),
                **self._identity(found),
            )
            for found in outcome.placed
            if found.position and found.size
        ]
        return msg.Detection3DArray(header=header, detections=detections)

    def _identity(self, found: Detection) -> dict[str, Any]:
        """Returns a detection's `id` and `results` fields. An unknown object has no results."""
        track = {"id": str(found.track_id)} if _HAS_NAMES else {}
        if found.object_id not in self._numbers:
            return track
        covariance = np.zeros((6, 6))
        covariance[:3, :3] = np.reshape(found.covariance or [np.nan] * 9, (3, 3))
        pose = PoseWithCovariance(pose=box_pose(found), covariance=covariance.ravel())
        hypothesis = (
            {"hypothesis": msg.ObjectHypothesis(class_id=found.label, score=found.score)}
            if _HAS_NAMES
            else {"id": self._numbers[found.object_id], "score": found.score}
        )
        return {**track, "results": [msg.ObjectHypothesisWithPose(pose=pose, **hypothesis)]}
