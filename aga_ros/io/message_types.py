"""This package's ROS messages for rosbags, read from the files that catkin and colcon build."""

from __future__ import annotations

from functools import lru_cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from aga_ros.paths import BUNDLED


@lru_cache(maxsize=None)
def ros1_types() -> Typestore:
    return _with_ours(Stores.ROS1_NOETIC)


@lru_cache(maxsize=None)
def ros2_types() -> Typestore:
    return _with_ours(Stores.ROS2_HUMBLE)


def _with_ours(standard: Stores) -> Typestore:
    store = get_typestore(standard)
    for path in sorted((BUNDLED / "msg").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text("utf-8"), f"aga_ros/msg/{path.stem}"))
    return store
