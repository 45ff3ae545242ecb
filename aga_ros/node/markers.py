"""Labelled 3D boxes, and the axes of poses and of their symmetries, for RViz."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from aga_ros.io.drawing import colour_of, pose_axis_lines, symmetry_lines
from aga_ros.node.conversions import box_pose, header_of, own_pose, to_point, to_pose, to_vector
from aga_ros.node.middleware import Middleware
from aga_ros.records import Detection
from aga_ros.service.processing import Outcome

_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
_EDGES = np.array([pair for pair in combinations(_CORNERS, 2) if np.sum(pair[0] != pair[1]) == 1])
_LEAST_LIFETIME, _LIFETIME_PERIODS = 1.5, 3  # in seconds, and in the times between frames


class Markers:
    """Makes markers that expire a few frames later, so that a node that is killed leaves none."""

    def __init__(self, ros: Middleware) -> None:
        self._ros = ros
        self._times: deque[float] = deque(maxlen=3)

    def __call__(self, outcome: Outcome) -> Any:
        self._times.append(self._ros.now_ns() / 1e9)
        # The shorter of two, since one long gap is a pause and not the camera's rate.
        period = np.diff(self._times).min() if len(self._times) > 2 else 0
        lifetime = self._ros.duration(max(_LEAST_LIFETIME, _LIFETIME_PERIODS * float(period)))
        header = header_of(outcome)
        array = no_markers(header)
        for found in outcome.placed:
            number = (found.track_id or 0) % 2**31
            colour = to_colour(colour_of(found), 1.0 if found.label else 0.6)
            array.markers += [
                Marker(header=header, id=number, color=colour, lifetime=lifetime, **fields)
                for fields in _shapes(found)
            ]
        return array


def no_markers(header: Any) -> Any:
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])


def _shapes(found: Detection) -> Iterator[dict[str, Any]]:
    if found.pose is not None:
        length = max(found.size or [0.1]) * 0.6
        for namespace, lines, width in (
            ("poses", pose_axis_lines(found.symmetries, length), 0.004),
            ("symmetries", symmetry_lines(found.symmetries, length), 0.0015),
        ):
            if lines:  # RViz reports a list without points as an error
                yield {
                    "ns": namespace,
                    "type": Marker.LINE_LIST,
                    "pose": own_pose(found.pose),
                    "scale": to_vector((width, 0, 0)),
                    "points": [to_point(end) for line in lines for end in line.ends],
                    "colors": [to_colour(line.colour, 1.0) for line in lines for _ in line.ends],
                }
    if not (found.position and found.size):
        return
    yield {
        "ns": "boxes",
        "type": Marker.LINE_LIST,
        "pose": box_pose(found),
        "scale": to_vector((0.002, 0, 0)),
        "points": [*map(to_point, _EDGES.reshape(-1, 3) * found.size)],
    }
    rise = [0, 0, found.size[2] / 2 + found.size[1] / 2 + 0.02]
    yield {
        "ns": "labels",
        "type": Marker.TEXT_VIEW_FACING,
        "pose": to_pose(found.position + Rotation.from_quat(found.orientation).apply(rise)),
        "scale": to_vector((0, 0, 0.03)),
        "text": found.label or f"#{found.track_id}",
    }


def to_colour(rgb: Sequence[int], alpha: float) -> Any:
    return ColorRGBA(a=alpha, **{name: level / 255 for name, level in zip("rgb", rgb)})
