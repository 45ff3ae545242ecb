"""The options that several commands share. Each group reaches its command as one object."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from aga_ros.camera.calibration import Camera
from aga_ros.errors import InputError
from aga_ros.io.pictures import read_depth, read_mask, read_picture
from aga_ros.io.source import Source
from aga_ros.records import Frame
from aga_ros.settings import BACKBONES, RUNTIMES, Settings

PATH = click.Path(path_type=Path)

gallery_option = click.option(
    "--gallery", type=PATH, metavar="DIR", help="[default: ~/.local/share/aga_ros/gallery]"
)
models_option = click.option("--models", type=PATH, metavar="DIR", help="The backbone's folder.")
backbone_option = click.option(
    "--backbone", type=click.Choice(BACKBONES), help="The network that describes objects."
)


@dataclass(frozen=True)
class PictureOptions:
    """What goes with a picture file."""

    right: Path | None
    depth: Path | None
    calibration: Sequence[Path]

    @property
    def given(self) -> bool:
        return bool(self.right or self.depth or self.calibration)

    def frame(self, path: Path, source: Source) -> Frame:
        if len(self.calibration) > 2 or (self.right and len(self.calibration) != 2):
            raise InputError("a stereo pair takes --calibration LEFT.yaml --calibration RIGHT.yaml")
        camera = None
        if self.calibration:
            camera = Camera.load(
                *self.calibration, rectified=bool(source.rectified), baseline=source.baseline
            )
        return Frame(
            read_picture(path),
            read_picture(self.right) if self.right else None,
            read_depth(self.depth) if self.depth else None,
            camera,
            ignore=source.ignore_mask,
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
    return Settings.load(
        settings, **{key: value for key, value in overrides.items() if value is not None}
    )


def _source(
    rectified: bool | None, baseline: float | None, ignore_mask: Path | None, **topics: str | None
) -> Source:
    source = Source(
        rectified=rectified,
        baseline=baseline,
        ignore_mask=read_mask(ignore_mask) if ignore_mask else None,
    )
    named: dict[str, Any] = {
        key[: -len("_topic")]: "/" + topic.lstrip("/") for key, topic in topics.items() if topic
    }
    return replace(source, **named)


settings_options = _group(
    "settings",
    _settings,
    click.option("--settings", type=PATH, metavar="YAML", help="A file like config/aga.yaml."),
    click.option("--runtime", type=click.Choice(RUNTIMES)),
    click.option("--threshold", type=float, help="The least score that earns a label."),
    models_option,
    backbone_option,
    click.option("--trained", type=PATH, metavar="DIR", help="A folder that aga train wrote."),
)
picture_options = _group(
    "pictures",
    PictureOptions,
    click.option("--right", type=PATH, metavar="IMAGE", help="The right picture of a stereo pair."),
    click.option("--depth", type=PATH, metavar="PNG", help="Aligned depth, in 16-bit millimetres."),
    click.option(
        "--calibration", type=PATH, metavar="YAML", multiple=True, help="Left, then right."
    ),
)
_CAMERA_OPTIONS = (
    click.option(
        "--rectified/--raw", default=None, help="[default: raw, unless the topic says rect]"
    ),
    click.option("--baseline", type=float, metavar="METRES", help="Replaces the calibration's."),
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
    click.option("--depth-topic", metavar="TOPIC", help="Depth, aligned with the image."),
    click.option("--masks-topic", metavar="TOPIC", help="A label image that replaces the search."),
    click.option("--boxes-topic", metavar="TOPIC", help="An aga_ros/BoxArray that replaces it."),
    click.option("--ignore-topic", metavar="TOPIC", help="An ignore mask for each frame."),
)
