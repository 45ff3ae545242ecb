"""The map's objects as messages, RViz markers and TF frames."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import numpy as np
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from aga_ros import msg
from aga_ros.io.drawing import colour_of
from aga_ros.mapping.objects import GONE, VISIBLE, MapObject
from aga_ros.node.conversions import own_pose, to_point, to_pose, to_quaternion, to_vector
from aga_ros.node.markers import no_markers, to_colour
from aga_ros.node.middleware import Middleware
from aga_ros.node.tf_frames import tf_message

_HALF_LIFE, _FAINTEST = 300.0, 0.15  # seconds in which a marker fades by half, and its last alpha


def to_map_object(ros: Middleware, found: MapObject) -> Any:
    no_pose = to_pose([np.nan] * 3, [np.nan] * 4)
    return msg.MapObject(
        id=found.id,
        label=found.label or "",
        object_id=found.object_id or "",
        score=np.nan if found.score is None else found.score,
        state=found.state,
        position=to_point(found.position),
        orientation=to_quaternion(found.orientation),
        size=to_vector(found.size),
        pose=no_pose if found.pose is None else own_pose(found.pose),
        last_seen=ros.time(round(found.last_seen * 1e9)),
        seen_from=own_pose(found.seen_from),
    )


def map_markers(frame: str, objects: Sequence[MapObject], now: float, lifetime: Any) -> Any:
    """Returns a box for each object that is not gone, and its name. They fade with their age."""
    header = Header(frame_id=frame)  # with no stamp, RViz takes the latest transform
    array = no_markers(header)
    for found in (found for found in objects if found.state != GONE):
        age = 0 if found.state == VISIBLE else max(now - found.last_seen, 0)
        alpha = max(0.5 ** (age / _HALF_LIFE), _FAINTEST)
        common = {"header": header, "id": found.id, "lifetime": lifetime, "frame_locked": True}
        array.markers.append(
            Marker(
                ns="map_boxes",
                type=Marker.CUBE,
                pose=to_pose(found.position, found.orientation),
                scale=to_vector(found.size),
                color=to_colour(colour_of(found), 0.6 * alpha),
                **common,
            )
        )
        if found.label:
            above = np.add(found.position, [0, 0, found.size[2] / 2 + 0.04])
            array.markers.append(
                Marker(
                    ns="map_labels",
                    type=Marker.TEXT_VIEW_FACING,
                    pose=to_pose(above),
                    scale=to_vector((0, 0, 0.05)),
                    color=to_colour(colour_of(found), alpha),
                    text=found.label,
                    **common,
                )
            )
    return array


def map_transforms(header: Any, prefix: str, objects: Sequence[MapObject]) -> Any:
    """Returns PREFIX/NAME for the best entry of each name, and PREFIX/NAME/ID for its others."""
    poses = {}
    for found in objects:
        if found.label and found.state != GONE:
            name = f"{prefix}/{quote(found.label, safe='')}"
            name += f"/{found.id}" * (name in poses)
            poses[name] = to_pose(found.position, found.orientation)
    return tf_message(header, poses)
