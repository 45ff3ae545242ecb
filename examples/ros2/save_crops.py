#!/usr/bin/env python3
"""Saves each recognised object of one frame as a cut-out: save_crops.py FOLDER"""

import sys
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import rclpy
from aga_ros.msg import ObjectArray
from rclpy.qos import qos_profile_sensor_data
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import Image

from aga_ros.io.images import decode_colour, decode_values

TOPICS = {"image": Image, "aga/instances": Image, "aga/objects": ObjectArray}


def one_frame() -> list:
    """Returns a message of each topic, all with one stamp."""
    node, by_stamp = rclpy.create_node("save_crops"), defaultdict(dict)
    for topic, kind in TOPICS.items():
        node.create_subscription(
            kind,
            topic,
            lambda heard, topic=topic: by_stamp[str(heard.header.stamp)].update({topic: heard}),
            qos_profile_sensor_data if topic == "image" else 5,
        )
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        rclpy.spin_once(node, timeout_sec=0.1)
        for messages in by_stamp.values():
            if len(messages) == len(TOPICS):
                return [messages[topic] for topic in TOPICS]
    sys.exit("no frame came; start the aga node, and remap `image` to its rectified input")


def main(folder: str) -> None:
    rclpy.init()
    image, instances, array = one_frame()
    bgr, labels = np.atleast_3d(decode_colour(image))[..., ::-1], decode_values(instances)
    for number, found in enumerate(array.objects, 1):
        if found.label:
            box, alpha = found.box, (labels == number) * np.uint8(255)
            cut_out = np.dstack([np.broadcast_to(bgr, (*alpha.shape, 3)), alpha])
            crop = cut_out[box.y_offset :, box.x_offset :][: box.height, : box.width]
            path = Path(folder, f"{found.track_id}.png")
            path.write_bytes(cv2.imencode(".png", crop)[1].tobytes())
            print(f"{found.label}: {path}")


if __name__ == "__main__":
    main(*remove_ros_args()[1:])
