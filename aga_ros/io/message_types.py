"""The message types that rosbags does not bring: this package's, and those of camera drivers."""

from __future__ import annotations

from functools import lru_cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from aga_ros.paths import BUNDLED

# Bags of Humble and earlier hold no definitions, so these give the fields of the types to read.
_RGBD = """
    std_msgs/Header header
    sensor_msgs/CameraInfo rgb_camera_info
    sensor_msgs/CameraInfo depth_camera_info
    sensor_msgs/Image rgb
    sensor_msgs/Image depth
"""
_RTABMAP = {
    "RGBDImage": _RGBD
    + """
        sensor_msgs/CompressedImage rgb_compressed
        sensor_msgs/CompressedImage depth_compressed
        KeyPoint[] key_points
        Point3f[] points
        uint8[] descriptors
        GlobalDescriptor global_descriptor
    """,
    "KeyPoint": """
        Point2f pt
        float32 size
        float32 angle
        float32 response
        int32 octave
        int32 class_id
    """,
    "Point2f": "float32 x\nfloat32 y",
    "Point3f": "float32 x\nfloat32 y\nfloat32 z",
    "GlobalDescriptor": "std_msgs/Header header\nint32 type\nuint8[] info\nuint8[] data",
}
CAMERA_MESSAGES = {
    "realsense2_camera_msgs/msg/RGBD": _RGBD,
    **{
        f"{package}/msg/{name}": fields
        for package in ("rtabmap_msgs", "rtabmap_ros")
        for name, fields in _RTABMAP.items()
    },
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": """
        std_msgs/Header header
        int32 width
        int32 height
        string encoding
        uint64 pts
        uint8 flags
        bool is_bigendian
        uint8[] data
    """,
    "foxglove_msgs/msg/CompressedVideo": """
        builtin_interfaces/Time timestamp
        string frame_id
        uint8[] data
        string format
    """,
}


@lru_cache(maxsize=None)
def ros1_types() -> Typestore:
    return _with_ours(Stores.ROS1_NOETIC)


@lru_cache(maxsize=None)
def ros2_types() -> Typestore:
    store = _with_ours(Stores.ROS2_HUMBLE)
    for name, fields in CAMERA_MESSAGES.items():
        store.register(get_types_from_msg(fields.strip(), name))
    return store


def _with_ours(standard: Stores) -> Typestore:
    """Adds this package's messages, from the files that catkin and colcon build."""
    store = get_typestore(standard)
    for path in sorted((BUNDLED / "msg").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text("utf-8"), f"aga_ros/msg/{path.stem}"))
    return store
