#!/usr/bin/env python3
"""Saves each recognised object of one frame as a cut-out, with cv_bridge: save_crops.py FOLDER"""

import sys
from pathlib import Path
from queue import Empty, Queue

import cv2
import message_filters
import numpy as np
import rospy
from aga_ros.msg import ObjectArray
from cv_bridge import CvBridge
from sensor_msgs.msg import Image


def main(folder: str) -> None:
    rospy.init_node("save_crops", anonymous=True)
    frames: Queue = Queue()
    subscribers = [
        message_filters.Subscriber("image", Image),
        message_filters.Subscriber("aga/instances", Image),
        message_filters.Subscriber("aga/objects", ObjectArray),
    ]
    synchroniser = message_filters.TimeSynchronizer(subscribers, 60)
    synchroniser.registerCallback(lambda *messages: frames.put(messages))
    try:
        image, instances, array = frames.get(timeout=30)
    except Empty:
        sys.exit("no frame came; start the aga node, and remap `image` to its rectified input")
    bridge = CvBridge()
    bgr, labels = bridge.imgmsg_to_cv2(image, "bgr8"), bridge.imgmsg_to_cv2(instances)
    for number, found in enumerate(array.objects, 1):
        if found.label:
            box = found.box
            cut_out = np.dstack([bgr, (labels == number) * np.uint8(255)])
            crop = cut_out[box.y_offset :, box.x_offset :][: box.height, : box.width]
            path = Path(folder, f"{found.track_id}.png")
            path.write_bytes(cv2.imencode(".png", crop)[1].tobytes())
            print(f"{found.label}: {path}")


if __name__ == "__main__":
    main(*rospy.myargv()[1:])
