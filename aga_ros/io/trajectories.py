"""Reads a corrected trajectory from a nav_msgs/Path."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.io.pairing import stamp_ns

PATH_TYPE = "nav_msgs/Path"


def trajectory_of(path: Any, map_frame: str) -> tuple[Array, Array]:
    """Returns the stamps in seconds and the 4x4 poses. The path must have at least one pose."""
    if (frame := path.header.frame_id.lstrip("/")) != map_frame:
        raise InputError(f"the path is in {frame!r}, but the map is in {map_frame!r}")
    poses = [(stamped.pose.position, stamped.pose.orientation) for stamped in path.poses]
    rows = np.array([(at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w) for at, turn in poses])
    if not np.all(np.abs(np.linalg.norm(rows[:, 3:], axis=1) - 1) < 0.1):
        raise InputError("a pose of the path has no valid orientation")
    matrices = np.tile(np.eye(4), (len(rows), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = (
        Rotation.from_quat(rows[:, 3:]).as_matrix(),
        rows[:, :3],
    )
    return np.array([stamp_ns(stamped) / 1e9 for stamped in path.poses]), matrices
