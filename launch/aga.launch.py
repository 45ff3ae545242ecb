"""For any stereo pair or RGB-D camera."""

from aga_ros.ros2.launching import description


def generate_launch_description() -> object:
    return description()
