"""`aga where`'s client of a running node."""

from __future__ import annotations

from contextlib import closing
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros import srv
from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.geometry.rigid import matrix_of
from aga_ros.io.pairing import nanoseconds
from aga_ros.mapping.objects import MapObject
from aga_ros.mapping.thumbnails import Thumbnail
from aga_ros.node import binding

_PATIENCE = 10.0


def where(node: str, name: str, with_pictures: bool) -> tuple[list[MapObject], str, float]:
    """Returns the entries, the map frame, and the time on the camera's clock."""
    reply = _call(f"{node}/where", srv.Where, name=name, with_pictures=with_pictures)
    pictures = [
        Thumbnail(bytes(x.data), bytes(y.data)) for x, y in zip(reply.pictures, reply.masks)
    ]
    pictures = pictures or [Thumbnail(b"", b"")] * len(reply.objects)
    objects = [
        MapObject(
            found.id,
            found.label or None,
            found.object_id or None,
            found.score if found.label else None,
            found.state,
            _numbers(found.position),
            _numbers(found.orientation, "xyzw"),
            _numbers(found.size),
            nanoseconds(found.last_seen) / 1e9,
            None if np.isnan(found.pose.position.x) else _matrix(found.pose),
            _matrix(found.seen_from),
            picture,
        )
        for found, picture in zip(reply.objects, pictures)
    ]
    return objects, reply.header.frame_id, nanoseconds(reply.header.stamp) / 1e9


def clear(node: str, name: str) -> str:
    return str(_call(f"{node}/clear_map", srv.ClearMap, name=name).message)


def _call(service: str, kind: Any, **request: object) -> Any:
    with closing(binding("middleware").join("aga_where")) as ros:
        if not ros.wait_for_service(service, kind, _PATIENCE):
            raise InputError(f"no node offers {service}; start it, or give --map-file")
        reply = ros.call(service, kind, **request)
    if not reply.success:
        raise InputError(reply.message)
    return reply


def _numbers(message: Any, fields: str = "xyz") -> tuple[float, ...]:
    return tuple(getattr(message, field) for field in fields)


def _matrix(pose: Any) -> Array:
    turn = Rotation.from_quat(_numbers(pose.orientation, "xyzw"))
    return matrix_of(turn.as_matrix(), np.array(_numbers(pose.position)))
