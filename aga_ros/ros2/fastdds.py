"""Gives Fast DDS one of the profiles in config/. Other middlewares ignore it."""

from __future__ import annotations

import os
from pathlib import Path

from ament_index_python import get_package_share_directory

_OLD_NAME, _NAME = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"


def forget_profile() -> None:
    for name in (_OLD_NAME, _NAME):
        os.environ.pop(name, None)


def default_to_profile(file: str) -> None:
    """Call it before `rclpy.init`. A profile that the user has named stays."""
    if not (os.environ.get(_OLD_NAME) or os.environ.get(_NAME)):
        is_old = os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")
        path = Path(get_package_share_directory("aga_ros"), "config", file)
        os.environ[_OLD_NAME if is_old else _NAME] = str(path)
