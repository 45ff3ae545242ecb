"""For depthai_ros_driver."""

from aga_ros.ros2.launching import Driver, description

DRIVER = Driver(
    "oak",
    with_depth=("rgb/image_raw", "stereo/image_raw"),
    pair=("left/image_raw", "right/image_raw"),
)


def generate_launch_description() -> object:
    return description(DRIVER)
