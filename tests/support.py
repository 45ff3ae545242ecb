"""The demo bag's truth, and helpers that make messages and bags."""

import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.rosbag1 import Writer
from rosbags.typesys import get_types_from_msg

from aga_ros.io.message_types import ros1_types
from aga_ros.io.pairing import stamp_ns as stamp_of
from aga_ros.paths import DEMO_BAG, DEMO_PROMPTS
from aga_ros.records import Box, Region

PROMPTS = json.loads(DEMO_PROMPTS.read_bytes())
TRUTH = [json.loads(line) for line in DEMO_BAG.with_name("truth.jsonl").read_text().splitlines()]
LEFT, RIGHT = (f"/stereo/{side}/image_rect_color/compressed" for side in ("left", "right"))
BODY_TO_OPTICAL = (-0.5, 0.5, -0.5, 0.5)
START_NS, PERIOD_NS = 1_700_000_000 * 10**9, 10**8


def true_box(name, frame=0):
    return Box(*TRUTH[frame][name]["box"])


def box_mask(box, shape=(480, 640)):
    mask = np.zeros(shape, bool)
    mask[Box(*box).slices] = True
    return mask


def box_region(box, shape=(480, 640)):
    return Region.from_mask(box_mask(box, shape))


TF_TYPE = get_types_from_msg(
    "geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"
)
if "tf2_msgs/msg/TFMessage" not in ros1_types().types:
    ros1_types().register(TF_TYPE)


def message(kind, *values):
    package, name = kind.split("/")
    return ros1_types().types[f"{package}/msg/{name}"](*values)


def header(stamp_ns=START_NS, frame="camera"):
    stamp = message("builtin_interfaces/Time", *divmod(stamp_ns, 10**9))
    return message("std_msgs/Header", 0, stamp, frame)


def image(pixels, encoding, stamp_ns=START_NS, padding=0):
    height, width = pixels.shape[:2]
    rows = np.pad(
        np.ascontiguousarray(pixels).view(np.uint8).reshape(height, -1), ((0, 0), (0, padding))
    )
    big = pixels.dtype.byteorder == ">"
    return message(
        "sensor_msgs/Image",
        header(stamp_ns),
        height,
        width,
        encoding,
        big,
        rows.shape[1],
        rows.ravel(),
    )


def demo_records(count):
    """(topic, message) for the demo bag's first frames."""
    with AnyReader([DEMO_BAG]) as reader:
        return [
            (connection.topic, reader.deserialize(data, connection.msgtype))
            for connection, _, data in reader.messages(stop=START_NS + count * PERIOD_NS - 1)
        ]


def rgbd_records(frames, metres=0.8):
    """A RealSense's topics, with a flat depth image."""
    info = next(
        message for topic, message in demo_records(1) if topic == "/stereo/left/camera_info"
    )
    records = []
    for number, frame in enumerate(frames):
        stamp = START_NS + number * PERIOD_NS
        depth = np.full(frame.rgb.shape[:2], 1000 * metres, np.uint16)
        records += [
            ("/camera/color/camera_info", replace(info, header=header(stamp))),
            ("/camera/color/image_raw", image(frame.rgb, "rgb8", stamp)),
            ("/camera/aligned_depth_to_color/image_raw", image(depth, "16UC1", stamp + 2_000_000)),
        ]
    return records


def edited(records, part, change):
    """With `change(message)` in place of each message whose topic has `part` in it."""
    return [(topic, change(message) if part in topic else message) for topic, message in records]


def stamped(original, stamp_ns):
    return replace(original, header=replace(original.header, stamp=header(stamp_ns).stamp))


def framed(original, frame):
    return replace(original, header=replace(original.header, frame_id=frame))


def camera_info(size=(640, 480), focal=600, centre=None, frame="camera", k1=0.0, tx=0.0):
    cx, cy = centre or ((size[0] - 1) / 2, (size[1] - 1) / 2)
    projection = np.array([[focal, 0, cx, tx], [0, focal, cy, 0], [0, 0, 1, 0]], float)
    return message(
        "sensor_msgs/CameraInfo",
        header(frame=frame),
        *size[::-1],
        "plumb_bob",
        np.array([k1, 0, 0, 0, 0], float),
        projection[:, :3].ravel(),
        np.eye(3).ravel(),
        projection.ravel(),
        0,
        0,
        message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False),
    )


def transform(parent, child, stamp_ns, shift, turn=(0, 0, 0, 1)):
    pose = message(
        "geometry_msgs/Transform",
        message("geometry_msgs/Vector3", *shift),
        message("geometry_msgs/Quaternion", *turn),
    )
    own = replace(header(stamp_ns), frame_id=parent)
    return message(
        "tf2_msgs/TFMessage", [message("geometry_msgs/TransformStamped", own, child, pose)]
    )


def lines_of(folder):
    return [json.loads(line) for line in Path(folder, "detections.jsonl").read_text().splitlines()]


def labels(detections):
    return sorted(found.label for found in detections if found.label)


def write_bag(path, records, compression=None, period_ns=None):
    """Messages are recorded at their stamps, or else one every `period_ns`."""
    bag = Writer(path)
    if compression:
        bag.set_compression(Writer.CompressionFormat[compression])
    with bag:
        connections = {}
        for number, (topic, message) in enumerate(records):
            if topic not in connections:
                connections[topic] = bag.add_connection(
                    topic, message.__msgtype__, typestore=ros1_types()
                )
            own = getattr(message, "transforms", [message])[0]
            stamp = START_NS + number * period_ns if period_ns else stamp_of(own)
            bag.write(
                connections[topic], stamp, ros1_types().serialize_ros1(message, message.__msgtype__)
            )
    return path


def aga(*arguments):
    command = [Path(sys.executable).with_name("aga"), *arguments]
    return subprocess.run([str(word) for word in command], capture_output=True, encoding="utf-8")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result
