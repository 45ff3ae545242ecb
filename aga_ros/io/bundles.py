"""Unpacks a message that holds a whole frame: RealSense's RGBD, or RTAB-Map's RGBDImage."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

from aga_ros.io.images import RTABMAP_DEPTH, is_jpeg
from aga_ros.io.source import Source


class Bundle(NamedTuple):
    """The images and the CameraInfo of one message, each by its role."""

    images: dict[str, Any]
    infos: dict[str, Any]


def is_bundle(message: Any) -> bool:
    return hasattr(message, "rgb_camera_info")


def unpacked(message: Any) -> Bundle:
    """Returns the colour image with its depth, or with the right image of a stereo pair."""
    images, infos = {"rgb": _image(message, "rgb")}, {"rgb": message.rgb_camera_info}
    second = _image(message, "depth")
    if len(second.data):
        role = "right" if _is_right_image(second, message.depth_camera_info) else "depth"
        if role == "depth" and "compressedDepth" not in getattr(
            second, "format", "compressedDepth"
        ):
            second = SimpleNamespace(header=second.header, format=RTABMAP_DEPTH, data=second.data)
        images[role], infos[role] = second, message.depth_camera_info
    return Bundle(images, infos)


def described(source: Source, message: Any, bundle: Bundle) -> Source:
    """Returns the source as if each part of the bundle on its `rgb` topic had a topic too."""
    names: dict[str, Any] = {"rgb_info": f"{source.rgb}.rgb_camera_info"}
    for role in bundle.images.keys() - {"rgb"}:
        names.update(
            {role: f"{source.rgb}.depth", f"{role}_info": f"{source.rgb}.depth_camera_info"}
        )
    if source.rectified is None and hasattr(message, "key_points"):
        names["rectified"] = True  # RTAB-Map works on rectified images, with the raw CameraInfo
    return replace(source, **{key: getattr(source, key) or names[key] for key in names})


def _image(message: Any, name: str) -> Any:
    """Returns the raw image of this name, or else the compressed one, with a full header."""
    image = getattr(message, name)
    if not len(image.data):
        image = getattr(message, f"{name}_compressed", image)
    image = copy(image)
    frame_id = image.header.frame_id or message.header.frame_id
    image.header = copy(message.header)
    image.header.frame_id = frame_id
    return image


def _is_right_image(image: Any, info: Any) -> bool:
    if not hasattr(image, "format"):
        return image.encoding not in ("16UC1", "mono16", "32FC1")
    has_baseline = (info.P if hasattr(info, "P") else info.p)[3] != 0
    return is_jpeg(image.data) or (has_baseline and "compressedDepth" not in image.format)
