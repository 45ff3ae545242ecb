"""Puts what the RealSense SDK records into ROS's terms.

Its bags have no frame ids, no /tf_static, their own names for distortion models, and a depth unit
after each image, which the message definition leaves out.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from aga_ros.io.transforms import Rigid, Transforms

_STREAM = re.compile(r"/(device_\d+)/sensor_\d+/(\w+)/(image/data|info/camera_info|tf/\d+)")
_UNIT_OPTION = re.compile(r"/device_\d+/sensor_\d+/option/Depth.Units/value")
_UNIT = struct.Struct("<f")
# The SDK's own ROS driver publishes the same coefficients under these names.
_MODELS = {"Brown Conrady": "plumb_bob", "Kannala Brandt4": "equidistant"}


def is_description(topic: str) -> bool:
    """Whether a topic holds a stream's extrinsics or a sensor's depth unit."""
    stream = _STREAM.fullmatch(topic)
    return bool(stream[3].startswith("tf") if stream else _UNIT_OPTION.fullmatch(topic))


def deserialized(topic: str, data: bytes, deserialize: Callable[[bytes], Any]) -> Any:
    """Decodes a message of any topic. An SDK image gains `depth_units`, if it has them."""
    stream = _STREAM.fullmatch(topic)
    if not stream or stream[3].startswith("tf"):
        return deserialize(data)
    try:
        message = SimpleNamespace(**vars(deserialize(data)))
    except Exception:  # the generated decoders fail in many ways
        message = SimpleNamespace(**vars(deserialize(data[: -_UNIT.size])))
        (message.depth_units,) = _UNIT.unpack(data[-_UNIT.size :])
    message.header.frame_id = _frame_of(stream)
    if stream[3].startswith("info"):
        models = (ros for sdk, ros in _MODELS.items() if message.distortion_model.endswith(sdk))
        message.distortion_model = next(models, message.distortion_model)
    return message


def add_extrinsics(descriptions: dict[str, Any], transforms: Transforms) -> None:
    """`tf/N` takes points from the device's reference N into the stream's frame."""
    for topic, message in descriptions.items():
        if stream := _STREAM.fullmatch(topic):
            reference = f"{stream[1]}_{stream[3].replace('tf/', 'reference_')}"
            transforms.mount(reference, _frame_of(stream), Rigid.of(message).inverse())


def depth_scale(topic: str, image: Any, descriptions: dict[str, Any]) -> float | None:
    """Returns the metres in one unit of a depth topic, if the recording states them."""
    sensor = "/".join(topic.split("/")[:3])
    options = [
        message.data
        for name, message in descriptions.items()
        if name.startswith(f"{sensor}/option")
    ]
    units = (getattr(image, "depth_units", 0), *options)
    return next((float(f"{unit:.6g}") for unit in units if 0 < unit <= 1), None)


def _frame_of(stream: re.Match[str]) -> str:
    return f"{stream[1]}_{stream[2].lower()}_optical_frame"
