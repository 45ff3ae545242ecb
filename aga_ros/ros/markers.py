"""Labelled 3D boxes for RViz."""

from __future__ import annotations

from collections import deque
from itertools import combinations, product
from typing import Any

import numpy as np
import rospy
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from aga_ros.io.drawing import AXIS_COLOURS, colour_of
from aga_ros.ros.conversions import header_of, to_own_pose, to_pose
from aga_ros.service.processing import Outcome

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_EDGES = np.array([pair for pair in combinations(_CORNERS, 2) if np.sum(pair[0] != pair[1]) == 1])
_LEAST_LIFETIME, _LIFETIME_PERIODS = 1.5, 3  # in seconds, and in the times between frames


class Markers:
    """Makes markers that expire a few frames later, so that a node that is killed leaves none."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=3)

    def __call__(self, outcome: Outcome) -> Any:
        self._times.append(rospy.get_time())
        # The shorter of two, since one long gap is a pause and not the camera's rate.
        period = np.diff(self._times).min() if len(self._times) > 2 else 0
        lifetime = max(_LEAST_LIFETIME, _LIFETIME_PERIODS * float(period))
        return _markers(outcome, rospy.Duration.from_sec(lifetime))


def no_markers(header: Any) -> Any:
    return MarkerArray([Marker(header=header, action=Marker.DELETEALL)])


def _markers(outcome: Outcome, lifetime: Any) -> Any:
    header = header_of(outcome)
    markers = no_markers(header).markers
    for found in outcome.placed:
        colour = ColorRGBA(*np.divide(colour_of(found), 255), 1 if found.label else 0.6)
        shared = {
            "header": header,
            "id": (found.track_id or 0) % 2**31,
            "color": colour,
            "lifetime": lifetime,
        }
        if found.pose is not None:
            length = max(found.size or [0.1]) * 0.6
            markers.append(
                Marker(
                    ns="poses",
                    type=Marker.LINE_LIST,
                    pose=to_own_pose(found.pose),
                    scale=Vector3(0.004, 0, 0),
                    points=[Point(*axis * end) for axis in np.eye(3) for end in (0, length)],
                    colors=[
                        ColorRGBA(*np.divide(rgb, 255), 1) for rgb in AXIS_COLOURS for _ in range(2)
                    ],
                    **shared,
                )
            )
        if not (found.position and found.size):
            continue
        ends = [Point(*end) for end in _EDGES.reshape(-1, 3) * found.size]
        above = found.position + Rotation.from_quat(found.orientation).apply(
            [0, 0, found.size[2] / 2 + found.size[1] / 2 + 0.02]
        )
        markers += [
            Marker(
                ns="boxes",
                type=Marker.LINE_LIST,
                pose=to_pose(found),
                scale=Vector3(0.002, 0, 0),
                points=ends,
                **shared,
            ),
            Marker(
                ns="labels",
                type=Marker.TEXT_VIEW_FACING,
                pose=Pose(Point(*above), Quaternion(0, 0, 0, 1)),
                scale=Vector3(0, 0, 0.03),
                text=found.label or f"#{found.track_id}",
                **shared,
            ),
        ]
    return MarkerArray(markers)
