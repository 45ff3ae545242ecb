"""Each object's own frame and its views' poses. Unlike features, they are never recomputed.

Their tables are made on first use, so a gallery that an earlier release wrote needs no migration.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import GalleryError

_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS frames (object_id TEXT NOT NULL PRIMARY KEY, frame TEXT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS poses (view_id TEXT NOT NULL PRIMARY KEY, pose TEXT NOT NULL)",
)


class FrameConflictError(GalleryError):
    """Another process stored a different frame for the object first."""


class ObjectFrame(NamedTuple):
    """The oriented box of an object's first view with depth: its `pose` there, and its `size`."""

    pose: Array
    size: Array

    def to_json(self) -> dict[str, Any]:
        return {"pose": self.pose.tolist(), "size": self.size.tolist()}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> ObjectFrame:
        size = np.array(values["size"], float).reshape(3)
        if not np.all((size > 0) & np.isfinite(size)):
            raise ValueError("an object's size in it is not positive")
        return cls(checked_pose(values["pose"]), size)


class Registration(NamedTuple):
    """`poses` take the frame to each view's camera, by id. None marks a view that did not fit."""

    frame: ObjectFrame
    poses: dict[str, Array | None]

    def has_pose_for_any(self, view_ids: Iterable[str]) -> bool:
        return any(self.poses.get(view_id) is not None for view_id in view_ids)


def checked_pose(rows: Any) -> Array:
    pose = np.array(rows, float).reshape(4, 4)
    is_turn = np.allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-4)
    if not (is_turn and np.isfinite(pose).all() and np.linalg.det(pose) > 0) or any(
        pose[3] - [0, 0, 0, 1]
    ):
        raise ValueError("a pose in it is not a rigid transform")
    return pose


def read(database: sqlite3.Connection, object_id: str) -> Registration | None:
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'frames'").fetchone():
        return None
    row = database.execute("SELECT frame FROM frames WHERE object_id = ?", (object_id,)).fetchone()
    poses = database.execute(
        "SELECT id, pose FROM poses JOIN views ON id = view_id WHERE object_id = ?", (object_id,)
    )
    known = {key: None if text == "null" else np.array(json.loads(text)) for key, text in poses}
    return Registration(ObjectFrame.from_json(json.loads(row[0])), known) if row else None


def write(database: sqlite3.Connection, object_id: str, registration: Registration) -> bool:
    """Stores the frame and the poses that are new, and returns whether it could.

    A stored frame stays as it is while any view that has not been removed has a pose in it. A
    registration in a different frame is then not stored. Otherwise it replaces the old one.
    """
    _create_tables(database)
    stored, known = read(database, object_id), {}
    if stored and np.allclose(stored.frame.pose, registration.frame.pose, atol=1e-6):
        known = stored.poses
    else:
        own_views = "SELECT id FROM views WHERE object_id = ?"
        remaining = database.execute(f"{own_views} AND deleted IS NULL", (object_id,)).fetchall()
        if stored and stored.has_pose_for_any(row["id"] for row in remaining):
            return False
        frame = json.dumps(registration.frame.to_json())
        database.execute("INSERT OR REPLACE INTO frames VALUES (?, ?)", (object_id, frame))
        database.execute(f"DELETE FROM poses WHERE view_id IN ({own_views})", (object_id,))
    database.executemany(
        "INSERT OR REPLACE INTO poses SELECT id, ? FROM views WHERE id = ? AND object_id = ?",
        [
            (json.dumps(None if pose is None else pose.tolist()), view_id, object_id)
            for view_id, pose in registration.poses.items()
            if known.get(view_id) is None
        ],
    )
    return True


def delete_orphans(database: sqlite3.Connection) -> None:
    _create_tables(database)
    database.execute("DELETE FROM frames WHERE object_id NOT IN (SELECT id FROM objects)")
    database.execute("DELETE FROM poses WHERE view_id NOT IN (SELECT id FROM views)")


def _create_tables(database: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        database.execute(statement)
