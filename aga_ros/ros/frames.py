"""TF frames: one for each recognised object, and one for RViz to stand in."""

from __future__ import annotations

from itertools import count
from typing import Any
from urllib.parse import quote

import rospy
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from tf2_msgs.msg import TFMessage

from aga_ros.io.moments import Outcome
from aga_ros.ros.conversions import header_of
from aga_ros.tracking.tracker import MEMORY_SECONDS


class ObjectFrames:
    """NODE/NAME, and NODE/NAME/2 and so on for more of a kind. A track keeps its frame."""

    def __init__(self) -> None:
        self._prefix = rospy.get_name().lstrip("/")
        self._taken: dict[tuple[str, int | None], tuple[int, float]] = {}  # number, last seen

    def __call__(self, outcome: Outcome) -> Any:
        now, transforms = outcome.moment.stamp_ns / 1e9, []
        self._taken = {
            key: x for key, x in self._taken.items() if 0 <= now - x[1] <= MEMORY_SECONDS
        }
        for found in sorted(outcome.placed, key=lambda found: found.track_id or 0):
            if not (found.label and found.match_source == "view" and found.position):
                continue
            key = found.label, found.track_id
            used = {
                number for (label, _), (number, _) in self._taken.items() if label == found.label
            }
            number = (
                self._taken[key][0]
                if key in self._taken
                else next(n for n in count(1) if n not in used)
            )
            self._taken[key] = number, now
            name = f"{self._prefix}/{quote(found.label, safe='')}" + f"/{number}" * (number > 1)
            pose = Transform(Vector3(*found.position), Quaternion(*found.orientation or ()))
            transforms.append(TransformStamped(header_of(outcome), name, pose))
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
