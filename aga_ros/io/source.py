"""Which topics make up a frame, and how to find them among those of a bag."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from aga_ros.arrays import Array
from aga_ros.errors import InputError

_TRANSPORT = re.compile(r"/compressed(Depth)?$")


@dataclass(frozen=True, eq=False)
class Source:
    """Topic names, empty where unused, and what overrides the camera's own description.

    `rgb` is the left image. `rectified` is None to go by that topic's name.
    """

    rgb: str = ""
    right: str = ""
    depth: str = ""
    masks: str = ""
    boxes: str = ""
    ignore: str = ""
    rectified: bool | None = None
    baseline: float | None = None
    ignore_mask: Array | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.masks and self.boxes:
            raise InputError("give a topic of masks or one of boxes, not both")

    @property
    def streams(self) -> dict[str, str]:
        """By role, the topics whose messages are paired by their stamps."""
        roles = ("rgb", "right", "depth", "masks", "boxes", "ignore")
        return {role: getattr(self, role) for role in roles if getattr(self, role)}

    @property
    def calibrations(self) -> dict[str, str]:
        """The CameraInfo topic of each camera."""
        images = {"rgb": self.rgb, "right": self.right}
        return {role: f"{_namespace(topic)}/camera_info" for role, topic in images.items() if topic}

    @property
    def is_rectified(self) -> bool:
        by_name = re.search(r"(^|[/_])rect(ified)?($|[/_])", self.rgb) is not None
        return by_name if self.rectified is None else self.rectified


def is_compressed(topic: str) -> bool:
    return _TRANSPORT.search(topic) is not None


def find_camera(images: Sequence[str], given: Source) -> Source:
    """Fills in the camera's topics from a bag's image topics. What was given stands."""
    images = [topic for topic in images if topic not in (given.masks, given.ignore, given.right)]
    cameras = [topic for topic in images if not re.search("depth|disparity|annotated", topic)]
    lefts = [topic for topic in cameras if _right_of(topic) in cameras]
    options = [given.rgb] if given.rgb else lefts or cameras
    if not options:
        raise InputError("it holds no camera images")
    if len({_namespace(topic) for topic in options}) > 1:
        raise InputError("it holds several cameras; choose one with --rgb-topic")
    rgb = max(options, key=lambda topic: ("color" in topic or "raw" in topic, "rect" in topic))
    if given.right or given.depth:
        return replace(given, rgb=rgb)
    if rgb in lefts:
        return replace(given, rgb=rgb, right=_right_of(rgb))
    # Depth that is not aligned with the image would put objects in the wrong place.
    rig = posixpath.dirname(_namespace(rgb)) + "/"
    depths = [
        topic
        for topic in images
        if topic.startswith(rig) and re.search("aligned_depth_to_color|depth_registered", topic)
    ]
    return replace(given, rgb=rgb, depth=depths[0] if depths and "infra" not in rgb else "")


def _namespace(topic: str) -> str:
    return posixpath.dirname(_TRANSPORT.sub("", topic)).rstrip("/")


def _right_of(topic: str) -> str:
    right = topic.replace("left", "right").replace("infra1", "infra2")
    return right if right != topic else ""
