"""Labelled 3D boxes for RViz."""

from __future__ import annotations

from itertools import combinations, product
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from aga_ros.io.drawing import colour_of
from aga_ros.io.moments import Outcome
from aga_ros.ros.conversions import header_of, to_pose

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_EDGES = np.array([pair for pair in combinations(_CORNERS, 2) if np.sum(pair[0] != pair[1]) == 1])


def to_markers(outcome: Outcome) -> Any:
    header = header_of(outcome)
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for found in outcome.placed:
        if not (found.position and found.size):
            continue
        colour = ColorRGBA(*np.divide(colour_of(found), 255), 1 if found.label else 0.6)
        shared = {"header": header, "id": (found.track_id or 0) % 2**31, "color": colour}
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
