"""Gives Fast DDS one of the profiles in config/. Other middlewares ignore it."""

from __future__ import annotations

import os
from pathlib import Path

from ament_index_python import get_package_share_directory

_OLD_NAME, _NEW_NAME = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"


def forget_profile() -> None:
    for name in (_OLD_NAME, _NEW_NAME):
        os.environ.pop(name, None)


def default_to_profile(file: str) -> None:
    """Names the profile, unless the user has named one in a variable that this ROS reads.

    Call it before `rclpy.init`.
    """
    names = _variables_in_use()
    if not any(map(os.environ.get, names)):
        os.environ[names[0]] = str(Path(get_package_share_directory("aga_ros"), "config", file))


def ignored_profile_warning() -> str | None:
    """Returns a warning if the user has named a profile only in a variable that this ROS ignores.

    Such a profile is not applied in the user's place. Its transports could reach networks from
    which the rest of the robot is kept by ROS_LOCALHOST_ONLY.
    """
    if os.environ.get(_NEW_NAME) and not any(map(os.environ.get, _variables_in_use())):
        return f"this version of ROS ignores {_NEW_NAME}; name the profile in {_OLD_NAME}"
    return None


def _variables_in_use() -> tuple[str, ...]:
    """Returns the environment variables that this ROS reads, with the preferred one first."""
    # Distributions are named in alphabetical order. Kilted brought Fast DDS 3 and the new name.
    has_fastdds_3 = os.environ.get("ROS_DISTRO", "") >= "kilted"
    return (_NEW_NAME, _OLD_NAME) if has_fastdds_3 else (_OLD_NAME,)
