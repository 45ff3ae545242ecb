"""For zed_wrapper 5.1 or later. Its pair needs video.publish_left_right."""

from aga_ros.ros2.launching import Driver, description

DRIVER = Driver(
    "zed/zed_node",
    with_depth=("rgb/color/rect/image", "depth/depth_registered"),
    pair=("left/color/rect/image", "right/color/rect/image"),
)


def generate_launch_description() -> object:
    return description(DRIVER)
