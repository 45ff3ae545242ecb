"""What a camera's topic holds, as far as its name and its first message show."""

from __future__ import annotations

import re
from dataclasses import dataclass

from aga_ros.io.source import namespace_of, without_transport

INFRARED = re.compile(r"(^|[/_])(ir|infra(red)?\d?|thermal|amplitude|intensity|mono)($|[/_])")
BUNDLE, CLOUD, DISPARITY = "bundle", "cloud", "disparity"  # in place of an encoding
ONE_HOUSING = 0.25  # metres between two sensors of a camera


@dataclass(frozen=True)
class Stream:
    """An image topic, as its first message shows it. `info` is its CameraInfo's topic, if any.

    Of two streams with the same content, the one with the higher `fidelity` has lost less of it.
    """

    topic: str
    encoding: str
    frame: str
    width: int | None
    info: str = ""
    fidelity: int = 0

    @property
    def base(self) -> str:
        """The topic's name without its transport."""
        return without_transport(self.topic)

    @property
    def is_named_depth(self) -> bool:
        return is_named_depth(self.topic)

    @property
    def is_depth(self) -> bool:
        if self.encoding in ("16UC1", "32FC1"):
            return self.is_named_depth or not INFRARED.search(self.topic.lower())
        return self.is_named_depth and self.encoding in ("mono16", "png")

    @property
    def is_colour(self) -> bool:
        return not re.match(r"mono|\d+\wC1", self.encoding)


def is_named_depth(topic: str) -> bool:
    """The first of several namespaces names the whole camera, as in /depth_camera/rgb/image."""
    is_nested = namespace_of(topic).count("/") > 1
    return "depth" in (topic.split("/", 2)[2] if is_nested else topic).lower()
