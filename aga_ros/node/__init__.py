"""The node's topics, services and clients, the same for ROS 1 and ROS 2."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any


def binding(module: str) -> Any:
    """Imports a module of `ros` or of `ros2`, whichever the sourced workspace was built for."""
    return import_module(f"aga_ros.{'ros2' if find_spec('aga_ros.action') else 'ros'}.{module}")
