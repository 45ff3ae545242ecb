"""Messages in the less usual forms that cameras publish, for bags and for live tests."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
from rosbags.typesys import get_types_from_msg
from support import START_NS, header, image, message

from aga_ros.io.message_types import CAMERA_MESSAGES, ros1_types

for _name, _fields in CAMERA_MESSAGES.items():
    ros1_types().register(get_types_from_msg(_fields.strip(), _name))


def points_of(depth, info):
    """Returns the (H, W, 3) points of a depth image, in its optical frame."""
    y, x = np.indices(depth.shape)
    fx, _, cx, _, fy, cy = info.K[:6]
    return np.dstack([(x - cx) / fx * depth, (y - cy) / fy * depth, depth])


def cloud(points, frame="camera", kind="<f4", padding=0, names="xyz", stamp_ns=START_NS):
    """Takes (H, W, N) values. Each point, and each row, is followed by `padding` bytes."""
    (height, width), size = points.shape[:2], np.dtype(kind).itemsize
    packed = np.ascontiguousarray(points, kind).view(np.uint8)
    rows = np.pad(packed, ((0, 0), (0, 0), (0, padding))).reshape(height, -1)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    fields = [
        message("sensor_msgs/PointField", name, size * place, 7 if size == 4 else 8, 1)
        for place, name in enumerate(names)
    ]
    steps = size * len(names) + padding, rows.shape[1]
    shape = header(stamp_ns, frame), height, width, fields, kind[0] == ">"
    return message("sensor_msgs/PointCloud2", *shape, *steps, rows.ravel(), False)


def disparity(depth, focal, baseline):
    """Marks a hole, which is a depth of 0, as stereo_image_proc does."""
    least = min(focal * baseline / 0.2, 4)
    with np.errstate(divide="ignore"):
        values = np.where(depth > 0, focal * baseline / depth, least - 1).astype(np.float32)
    window = message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    parts = image(values, "32FC1"), focal, baseline, window, least, least + 256, 1 / 16
    return message("stereo_msgs/DisparityImage", header(), *parts)


def compressed(kind, data, stamp_ns=START_NS):
    data = np.frombuffer(bytes(data), np.uint8)
    return message("sensor_msgs/CompressedImage", header(stamp_ns), kind, data)


def bundle(rgb, second, infos, package="realsense2_camera_msgs"):
    """RTAB-Map's bundle may hold compressed images, and leaves the unused fields empty."""
    if package == "realsense2_camera_msgs":
        return message(f"{package}/RGBD", header(), *infos, rgb, second)
    nothing = np.empty(0, np.uint8)
    blanks = replace(image(np.zeros((1, 1), np.uint8), ""), data=nothing), compressed("", b"")
    images = [
        part if type(part) is type(blank) else blank for blank in blanks for part in (rgb, second)
    ]
    descriptor = message(f"{package}/GlobalDescriptor", header(), 0, nothing, nothing)
    return message(f"{package}/RGBDImage", header(), *infos, *images, [], [], nothing, descriptor)


def video_packets(pictures, encoder="libx264", key_every=100, b_frames=0):
    """Returns the picture's number and the bytes of each packet, in the order of sending."""
    context = av.CodecContext.create(encoder, "w")
    context.height, context.width = pictures[0].shape[:2]
    context.pix_fmt, context.time_base, context.thread_count = "yuv420p", Fraction(1, 10), 1
    settings = f"keyint={key_every}:bframes={b_frames}:b-adapt=0:scenecut=0:repeat-headers=1"
    settings += ":log-level=none:pools=none" * (encoder == "libx265")
    context.options = {"crf": "12", "preset": "ultrafast", f"{encoder[3:]}-params": settings}
    packets = []
    for number, rgb in enumerate(pictures):
        picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), format="rgb24")
        picture.pts = number
        packets += context.encode(picture)
    return [(packet.pts, bytes(packet)) for packet in [*packets, *context.encode(None)]]
