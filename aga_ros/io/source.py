"""Which topics make up a frame, and what the user says about their camera."""

from __future__ import annotations

import math
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path

from aga_ros.arrays import Array
from aga_ros.camera.calibration import Calibration
from aga_ros.camera.calibration_files import read_calibrations
from aga_ros.errors import InputError
from aga_ros.io.pictures import read_mask
from aga_ros.io.workspace import Workspace

IMAGE_TYPES = (
    "sensor_msgs/Image",
    "sensor_msgs/CompressedImage",
    "ffmpeg_image_transport_msgs/FFMPEGPacket",
    "foxglove_msgs/CompressedVideo",
)
BUNDLE_TYPES = ("realsense2_camera_msgs/RGBD", "rtabmap_msgs/RGBDImage", "rtabmap_ros/RGBDImage")
CLOUD_TYPE, DISPARITY_TYPE = "sensor_msgs/PointCloud2", "stereo_msgs/DisparityImage"
CAMERA_TYPES = (*IMAGE_TYPES, *BUNDLE_TYPES, CLOUD_TYPE, DISPARITY_TYPE)
# The message types that each role's topic may have, the usual one first.
TYPES_BY_ROLE: dict[str, tuple[str, ...]] = {
    "rgb": (*IMAGE_TYPES, *BUNDLE_TYPES),
    "right": IMAGE_TYPES,
    "depth": (*IMAGE_TYPES[:2], *BUNDLE_TYPES, CLOUD_TYPE, DISPARITY_TYPE),
    "masks": IMAGE_TYPES[:2],
    "boxes": ("aga_ros/BoxArray",),
    "ignore": IMAGE_TYPES[:2],
}
INFO_TYPE = "sensor_msgs/CameraInfo"
MILLIMETRE = 0.001
_TRANSPORT = re.compile(r"(?<=.)/(compressed(Depth)?|ffmpeg|foxglove|zstd)$")
_RANGE = re.compile("depth_?perspective|distance_to_camera|radial", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Source:
    """Topic names, empty where unused, and what overrides the camera's own description.

    `rgb` is the left image, or both if they are `side_by_side`. `rectified` is None to go by that
    topic's name. A CameraInfo topic that is not named lies beside its image. An empty `up_frame`
    is the first of the usual ones that TF connects to the camera. `depth_is_range` says that a
    depth image holds distances along each pixel's ray, and is None to go by that topic's name.

    An empty `map_frame` or `base_frame` is the first usual one too. `path` is the topic on which
    SLAM gives the base's corrected trajectory.
    """

    rgb: str = ""
    right: str = ""
    depth: str = ""
    masks: str = ""
    boxes: str = ""
    ignore: str = ""
    rectified: bool | None = None
    baseline: float | None = None
    pair_by_arrival: bool = False
    calibration: tuple[Path, ...] = ()
    ignore_file: Path | None = None
    calibrations: tuple[Calibration, ...] = field(default=(), repr=False)
    ignore_mask: Array | None = field(default=None, repr=False)
    rgb_info: str = ""
    right_info: str = ""
    depth_info: str = ""
    side_by_side: bool = False
    depth_scale: float = MILLIMETRE
    up_frame: str = ""
    workspace: Workspace | None = None
    depth_is_range: bool | None = None
    map_frame: str = ""
    base_frame: str = ""
    path: str = ""

    def __post_init__(self) -> None:
        if self.masks and self.boxes:
            raise InputError("give a topic of masks or one of boxes, not both")
        if self.side_by_side and self.right:
            raise InputError("a side-by-side image holds the right one too; name no right topic")
        if not 0 < self.depth_scale < math.inf:
            raise InputError(f"depth_scale must be metres above 0, not {self.depth_scale}")
        if len(self.calibration) > 2:
            raise InputError("a calibration is one file, or two")
        if self.calibration and not self.calibrations:
            object.__setattr__(self, "calibrations", tuple(read_calibrations(self.calibration)))
        if self.ignore_file and self.ignore_mask is None:
            object.__setattr__(self, "ignore_mask", read_mask(self.ignore_file))

    def options(self) -> list[str]:
        """The same, as the command line takes it."""
        words = [word for role, x in self.streams.items() for word in (f"--{role}-topic", x)]
        for role in ("rgb", "right", "depth"):
            if topic := getattr(self, f"{role}_info"):
                words += [f"--{role}-info-topic", topic]
        words += {None: [], True: ["--rectified"], False: ["--raw"]}[self.rectified]
        words += ["--baseline", str(self.baseline)] if self.baseline else []
        words += ["--pair-by-arrival"] if self.pair_by_arrival else []
        words += ["--side-by-side"] if self.side_by_side else []
        words += ["--depth-scale", str(self.depth_scale)] if self.depth_scale != MILLIMETRE else []
        words += {None: [], True: ["--depth-is-range"], False: ["--depth-is-z"]}[
            self.depth_is_range
        ]
        words += ["--up-frame", self.up_frame] if self.up_frame else []
        words += ["--map-frame", self.map_frame] if self.map_frame else []
        words += ["--base-frame", self.base_frame] if self.base_frame else []
        words += ["--path-topic", self.path] if self.path else []
        if self.workspace:
            words += ["--workspace", *map(str, self.workspace.low + self.workspace.high)]
        words += ["--ignore-mask", str(self.ignore_file.absolute())] if self.ignore_file else []
        return words + [
            word for path in self.calibration for word in ("--calibration", str(path.absolute()))
        ]

    @property
    def streams(self) -> dict[str, str]:
        """By role, the topics whose messages are paired by their stamps."""
        topics = {role: getattr(self, role) for role in TYPES_BY_ROLE if getattr(self, role)}
        if self.depth == self.rgb:  # an RGBD bundle, which is received once
            topics.pop("depth", None)
        return topics

    @property
    def is_pair(self) -> bool:
        return bool(self.right or self.side_by_side)

    @property
    def info_topics(self) -> dict[str, str]:
        """By role, every CameraInfo topic to listen to. The two sides of a pair may share one."""
        topics = {role: info_beside(getattr(self, role)) for role in ("rgb", "right", "depth")}
        if self.side_by_side:
            topics["rgb"], topics["right"] = (
                self.rgb_info or f"{namespace_of(self.rgb)}/{side}/camera_info"
                for side in ("left", "right")
            )
        topics = {role: getattr(self, f"{role}_info") or topics[role] for role in topics}
        is_used = {
            "rgb": not self.calibrations
            or self.depth,  # to tell whether the depth's is a copy of it
            "right": self.is_pair and not self.calibrations,
            "depth": self.depth and topics["depth"] != topics["rgb"],
        }
        return {role: topic for role, topic in topics.items() if is_used[role]}

    @property
    def needed_info_topics(self) -> dict[str, str]:
        """The CameraInfo topics that 3D cannot do without, unless files replace them."""
        topics = {} if self.calibrations else self.info_topics
        return {role: topic for role, topic in topics.items() if role != "depth"}

    @property
    def is_rectified(self) -> bool:
        return is_named_rectified(self.rgb) if self.rectified is None else self.rectified

    @property
    def has_range_depth(self) -> bool:
        return bool(
            _RANGE.search(self.depth) if self.depth_is_range is None else self.depth_is_range
        )


def is_compressed(topic: str) -> bool:
    return _TRANSPORT.search(topic) is not None


def is_named_rectified(topic: str) -> bool:
    if without_transport(topic).endswith("color/image_rect_raw"):
        return False  # a RealSense D405's older drivers give this name to distorted colour
    return re.search(r"(^|[/_])rect(ified)?($|[/_])", topic) is not None


def without_transport(topic: str) -> str:
    return _TRANSPORT.sub("", topic)


def namespace_of(topic: str) -> str:
    """Returns an image topic's namespace, which its transports share."""
    return posixpath.dirname(without_transport(topic)).rstrip("/")


def info_beside(topic: str) -> str:
    return f"{namespace_of(topic)}/camera_info"
