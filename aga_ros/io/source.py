"""Which topics make up a frame, and how to find them among those of a bag."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from aga_ros.arrays import Array
from aga_ros.camera.calibration_files import read_lenses
from aga_ros.camera.lens import Lens
from aga_ros.errors import InputError
from aga_ros.io.pictures import read_mask

IMAGE_TYPES = ("sensor_msgs/Image", "sensor_msgs/CompressedImage")
_NO_CAMERA = re.compile("depth|disparity|confidence|annotated|/instances$|/taught$")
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
    pair_by_arrival: bool = False
    calibration: tuple[Path, ...] = ()
    ignore_file: Path | None = None
    lenses: tuple[Lens, ...] = field(default=(), repr=False)
    ignore_mask: Array | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.masks and self.boxes:
            raise InputError("give a topic of masks or one of boxes, not both")
        if len(self.calibration) > 2:
            raise InputError("a calibration is one file, or two")
        if self.calibration and not self.lenses:
            object.__setattr__(self, "lenses", tuple(read_lenses(self.calibration)))
        if self.ignore_file and self.ignore_mask is None:
            object.__setattr__(self, "ignore_mask", read_mask(self.ignore_file))

    def options(self) -> list[str]:
        """The same, as the command line takes it."""
        words = [word for role, x in self.streams.items() for word in (f"--{role}-topic", x)]
        words += {None: [], True: ["--rectified"], False: ["--raw"]}[self.rectified]
        words += ["--baseline", str(self.baseline)] if self.baseline else []
        words += ["--pair-by-arrival"] if self.pair_by_arrival else []
        words += ["--ignore-mask", str(self.ignore_file.absolute())] if self.ignore_file else []
        return words + [
            word for x in self.calibration for word in ("--calibration", str(x.absolute()))
        ]

    @property
    def streams(self) -> dict[str, str]:
        """By role, the topics whose messages are paired by their stamps."""
        roles = ("rgb", "right", "depth", "masks", "boxes", "ignore")
        return {role: getattr(self, role) for role in roles if getattr(self, role)}

    @property
    def calibrations(self) -> dict[str, str]:
        """The CameraInfo topic of each camera, unless files replace them."""
        images = {} if self.lenses else {"rgb": self.rgb, "right": self.right}
        return {role: f"{_namespace(topic)}/camera_info" for role, topic in images.items() if topic}

    @property
    def is_rectified(self) -> bool:
        by_name = re.search(r"(^|[/_])rect(ified)?($|[/_])", self.rgb) is not None
        return by_name if self.rectified is None else self.rectified


def is_compressed(topic: str) -> bool:
    return _TRANSPORT.search(topic) is not None


def find_camera(types: Mapping[str, str], given: Source) -> Source:
    """Fills in the camera's topics from the type of each topic. What was given stands."""
    for role, topic in given.streams.items():
        wanted = ("aga_ros/BoxArray",) if role == "boxes" else IMAGE_TYPES
        if types.get(topic) not in wanted:
            raise InputError(f"it has no {wanted[0]} topic named {topic}")
    taken = (given.masks, given.ignore, given.right, given.depth)
    images = sorted(x for x in types if types[x] in IMAGE_TYPES and x not in taken)
    cameras = [given.rgb] if given.rgb else [x for x in images if not _NO_CAMERA.search(x)]
    cameras = [x for x in cameras if x not in {_depth_of(other, images) for other in cameras}]
    if not cameras:
        raise InputError("it holds no camera images")
    options = [replace(given, rgb=topic) for topic in cameras]
    if not (given.right or given.depth):
        rgbd = [replace(one, depth=_depth_of(one.rgb, images)) for one in options]
        pairs = [replace(one, right=_right_of(one.rgb)) for one in options]
        solid = [*(x for x in rgbd if x.depth), *(x for x in pairs if x.right in images)]
        options = solid or options
    if len({_device(one.rgb) for one in options}) > 1:
        raise InputError("it holds several cameras; choose one with --rgb-topic")
    return max(options, key=_preference)


def _preference(source: Source) -> tuple[bool, ...]:
    """Colour with the driver's depth goes before a pair, which may show a projector's dots."""
    name = source.rgb
    is_right = "right" in name or "infra2" in name
    return (
        bool(source.depth),
        not is_right,
        "infra" not in name,
        "color" in name or "raw" in name,
        "rect" in name,
        not is_compressed(name),
    )


def _depth_of(rgb: str, images: Sequence[str]) -> str:
    """Depth that is not aligned with the image would put objects in the wrong place."""
    sensor, device = posixpath.basename(_namespace(rgb)), re.escape(_device(rgb))
    names = {
        "color": "aligned_depth_to_color/",
        "rgb": "(depth/)?depth_registered|stereo/image_raw",
        "left": "depth/depth_registered",
    }
    found = (x for x in images if sensor in names and re.match(f"{device}/({names[sensor]})", x))
    return next(found, "")


def _device(topic: str) -> str:
    return re.sub(r"/(left|right|color|rgb|infra[12])(_raw)?$", "", _namespace(topic))


def _namespace(topic: str) -> str:
    return posixpath.dirname(_TRANSPORT.sub("", topic)).rstrip("/")


def _right_of(topic: str) -> str:
    right = topic.replace("left", "right").replace("infra1", "infra2")
    return right if right != topic else ""
