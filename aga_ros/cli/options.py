"""The options that several commands share. Each group reaches its command as one object."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click
import cv2

from aga_ros.camera.frame import Frame
from aga_ros.camera.model import Camera
from aga_ros.errors import InputError
from aga_ros.io.pictures import read_depth, read_mask, read_picture
from aga_ros.io.source import MILLIMETRE, Source
from aga_ros.io.workspace import Workspace
from aga_ros.settings import BACKBONES, MATCHERS, RUNTIMES, SEARCH_FEATURES, Settings

PATH = click.Path(path_type=Path)

_log = logging.getLogger(__name__)

gallery_option = click.option(
    "--gallery", type=PATH, metavar="DIR", help="[default: ~/.local/share/aga_ros/gallery]"
)
models_option = click.option(
    "--models", type=PATH, metavar="DIR", help="The published weights' folder."
)
search_features_option = click.option(
    "--search-features", type=click.Choice(SEARCH_FEATURES), help="The teacher's are for a GPU."
)
backbone_option = click.option(
    "--backbone", type=click.Choice(BACKBONES), help="The network that describes objects."
)


def new_picture(_context: object, option: click.Parameter, path: Path | None) -> Path | None:
    if path and (path.exists() or not path.parent.is_dir()):
        raise InputError(f"{option.opts[0]} needs a new file in an existing folder, not {path}")
    return path


turn_option = click.option(
    "--turn", type=float, metavar="SECONDS", help="Follow it while it is turned, for several views."
)
not_option = click.option(
    "--not", "is_counterexample", is_flag=True, help="This is not NAME: store a counterexample."
)
preview_option = click.option(
    "--preview", type=PATH, metavar="PNG", callback=new_picture, help="Draw what was enrolled."
)


@dataclass(frozen=True)
class Prompt:
    """Which object of a picture is meant."""

    box: tuple[float, ...] | None = None
    point: tuple[float, ...] | None = None
    mask: Path | None = None
    include: Sequence[tuple[float, ...]] = ()
    exclude: Sequence[tuple[float, ...]] = ()

    def arguments(self) -> dict[str, Any]:
        """Returns it as arguments of `Perceiver.enroll` and `describe`."""
        return {**vars(self), "mask": read_mask(self.mask) if self.mask else None}


@dataclass(frozen=True)
class PictureOptions:
    """What goes with a picture file."""

    right: Path | None = None
    depth: Path | None = None
    intrinsics: tuple[float, float, float, float] | None = None

    def frames(self, paths: Sequence[Path], source: Source) -> Iterator[tuple[Path, Frame]]:
        """Mistakes in the arguments are raised at once, and the pictures are read in turn."""
        if len(paths) > 1 and (self.right or self.depth):
            raise InputError("--right and --depth go with a single IMAGE")
        for path in paths:
            if not path.is_file():
                raise InputError(f"{path} does not exist, or is not a file")
        return ((path, self.frame(path, source)) for path in paths)

    def frame(self, path: Path, source: Source) -> Frame:
        camera = self._camera(source)
        return Frame(
            read_picture(path),
            read_picture(self.right) if self.right else None,
            read_depth(self.depth, source.depth_scale) if self.depth else None,
            camera,
            ignore=source.ignore_mask,
        )

    def _camera(self, source: Source) -> Camera | None:
        if self.intrinsics:
            if source.calibrations or source.rectified is False:
                raise InputError(
                    "--intrinsics is for rectified pictures, and goes with neither --calibration "
                    "nor --raw"
                )
            if self.right and source.baseline is None:
                raise InputError("a stereo pair with --intrinsics also takes --baseline METRES")
            return Camera.pinhole(*self.intrinsics, source.baseline if self.right else None)
        calibrations = source.calibrations[: 2 if self.right else 1]
        if self.right and len(calibrations) != 2:
            raise InputError("a stereo pair takes --calibration LEFT.yaml --calibration RIGHT.yaml")
        if not calibrations:
            if self.depth:
                _log.warning("no 3D: --depth also needs --intrinsics FX FY CX CY, or --calibration")
            return None
        rectified = bool(source.rectified)
        return Camera.from_calibrations(
            *calibrations, rectified=rectified, baseline=source.baseline
        )


def _group(
    name: str, build: Callable[..., object], *options: Callable[[Any], Any]
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A decorator that passes `build(**these options)` to the command as `name`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def bundled(**values: Any) -> None:
            values[name] = build(**{key: values.pop(key) for key in keys})
            command(**values)

        for option in reversed(options):
            option(bundled)
        keys = [parameter.name for parameter in vars(bundled)["__click_params__"][-len(options) :]]
        return bundled

    return decorate


def _settings(settings: Path | None, **overrides: Any) -> Settings:
    given = {key: value for key, value in overrides.items() if value is not None}
    loaded = Settings.load(settings, **given)
    cv2.setNumThreads(loaded.threads)
    return loaded


def _source(ignore_mask: Path | None, workspace: object = None, **values: Any) -> Source:
    topics = {key: values.pop(key) for key in list(values) if key.endswith("_topic")}
    named = {key.rpartition("_")[0]: "/" + x.lstrip("/") for key, x in topics.items() if x}
    box = Workspace.parse(workspace) if workspace else None
    return Source(**{**values, **named}, ignore_file=ignore_mask, workspace=box)


prompt_options = _group(
    "prompt",
    Prompt,
    click.option(
        "--box", type=float, nargs=4, metavar="X Y W H", help="Around the object; may be loose."
    ),
    click.option("--point", type=float, nargs=2, metavar="X Y", help="On the object."),
    click.option("--mask", type=PATH, metavar="PNG", help="White on the object."),
    click.option(
        "--include", type=float, nargs=2, multiple=True, metavar="X Y", help="Add the part here."
    ),
    click.option(
        "--exclude", type=float, nargs=2, multiple=True, metavar="X Y", help="Cut the part here."
    ),
)
settings_options = _group(
    "settings",
    _settings,
    click.option("--settings", type=PATH, metavar="YAML", help="A file like config/aga.yaml."),
    click.option("--runtime", type=click.Choice(RUNTIMES)),
    click.option("--threshold", type=float, help="The least score that earns a label."),
    click.option("--threads", type=int, help="CPU threads."),
    click.option("--matcher", type=click.Choice(MATCHERS)),
    models_option,
    backbone_option,
    search_features_option,
    click.option("--trained", type=PATH, metavar="DIR", help="A folder that aga train wrote."),
)
picture_options = _group(
    "pictures",
    PictureOptions,
    click.option("--right", type=PATH, metavar="IMAGE", help="The right picture of a stereo pair."),
    click.option("--depth", type=PATH, metavar="PNG", help="Aligned 16-bit depth."),
    click.option(
        "--intrinsics",
        type=float,
        nargs=4,
        metavar="FX FY CX CY",
        help="Of a rectified picture, in pixels. It replaces --calibration.",
    ),
)
_CAMERA_OPTIONS = (
    click.option(
        "--calibration",
        type=PATH,
        metavar="FILE",
        multiple=True,
        help="One, or left and then right.",
    ),
    click.option(
        "--rectified/--raw", default=None, help="[default: raw, unless the topic says rect]"
    ),
    click.option("--baseline", type=float, metavar="METRES", help="Replaces the calibration's."),
    click.option(
        "--depth-scale",
        type=float,
        default=MILLIMETRE,
        metavar="METRES",
        help="One unit of an integer depth image. [default: 0.001]",
    ),
    click.option(
        "--ignore-mask", type=PATH, metavar="PNG", help="Report nothing where it is white."
    ),
)
camera_options = _group("source", _source, *_CAMERA_OPTIONS)
bag_options = _group(
    "source",
    _source,
    *_CAMERA_OPTIONS,
    click.option("--rgb-topic", metavar="TOPIC", help="The left or only image. [default: found]"),
    click.option("--right-topic", metavar="TOPIC", help="The right image."),
    click.option("--depth-topic", metavar="TOPIC", help="Depth, aligned with the image or not."),
    click.option("--rgb-info-topic", metavar="TOPIC", help="The image's CameraInfo."),
    click.option("--right-info-topic", metavar="TOPIC", help="The right image's CameraInfo."),
    click.option("--depth-info-topic", metavar="TOPIC", help="The depth's CameraInfo."),
    click.option(
        "--depth-is-range/--depth-is-z",
        default=None,
        help="The depth is the distance along each ray. [default: if the topic says so]",
    ),
    click.option("--side-by-side", is_flag=True, help="The image holds the left and the right."),
    click.option("--masks-topic", metavar="TOPIC", help="A label image that replaces the search."),
    click.option("--boxes-topic", metavar="TOPIC", help="An aga_ros/BoxArray that replaces it."),
    click.option("--ignore-topic", metavar="TOPIC", help="An ignore mask for each frame."),
    click.option("--pair-by-arrival", is_flag=True, help="For a camera whose stamps are all 0."),
    click.option(
        "--up-frame",
        default="",
        metavar="FRAME",
        help="The TF frame whose z is up, or none. [default: map, odom, world or base_link]",
    ),
    click.option(
        "--map-frame",
        default="",
        metavar="FRAME",
        help="The TF frame of the map of objects, or none. [default: map, odom or world]",
    ),
    click.option(
        "--base-frame",
        default="",
        metavar="FRAME",
        help="The robot's own TF frame, or none. [default: base_link or base_footprint]",
    ),
    click.option("--path-topic", metavar="TOPIC", help="SLAM's corrected poses of that frame."),
    click.option(
        "--workspace",
        type=float,
        nargs=6,
        metavar="X0 Y0 Z0 X1 Y1 Z1",
        help="Report nothing outside this box in the target frame.",
    ),
)


@contextmanager
def needing_ros() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is missing; source your workspace's setup.bash") from error


def require_one_picture(is_counterexample: bool, turn: float | None, words: str | None) -> None:
    if is_counterexample and (turn is not None or words is not None):
        raise InputError("--not takes one picture, and goes with neither --turn nor --description")
