"""Detections and pictures as rospy messages."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from sensor_msgs.msg import CompressedImage, Image

from aga_ros.arrays import Array
from aga_ros.io.object_messages import object_message
from aga_ros.io.pictures import encode_picture
from aga_ros.msg import ObjectArray
from aga_ros.records import Detection


def to_object(detection: Detection | None) -> Any:
    return object_message(
        lambda package, name: getattr(importlib.import_module(f"{package}.msg"), name), detection
    )


def to_object_array(header: Any, detections: Sequence[Detection]) -> Any:
    # Copied, because rospy overwrites `seq` in a header that it publishes.
    return ObjectArray(copy(header), [to_object(detection) for detection in detections])


def to_image(header: Any, rgb: Array) -> Any:
    height, width = rgb.shape[:2]
    return Image(copy(header), height, width, "rgb8", False, 3 * width, rgb.tobytes())


def to_png(header: Any, mask: Array) -> Any:
    return CompressedImage(header, "png", encode_picture(mask.astype(np.uint8) * 255, ".png"))
