"""For realsense2_camera, started with align_depth.enable:=true."""

from aga_ros.ros2.launching import Driver, description

DRIVER = Driver(
    "camera/camera",
    with_depth=("color/image_raw", "aligned_depth_to_color/image_raw"),
    pair=("infra1/image_rect_raw", "infra2/image_rect_raw"),
)


def generate_launch_description() -> object:
    return description(DRIVER)
