"""This package's ROS messages for rosbags, read from the very files that catkin builds."""

from __future__ import annotations

from functools import lru_cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from aga_ros.paths import BUNDLED


@lru_cache(maxsize=None)
def ros1_types() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    for path in sorted((BUNDLED / "msg").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text("utf-8"), f"aga_ros/msg/{path.stem}"))
    return store
