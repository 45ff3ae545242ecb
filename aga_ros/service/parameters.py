"""The node's private parameters, checked. launch/aga.launch describes each."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aga_ros.errors import InputError
from aga_ros.io.source import MILLIMETRE, Source, is_compressed
from aga_ros.io.workspace import Workspace
from aga_ros.settings import Settings

_TOPICS = (
    "rgb",
    "right",
    "depth",
    "masks",
    "boxes",
    "ignore",
    "rgb_info",
    "right_info",
    "depth_info",
    "path",
)
_TEXTS = {
    "stereo": "stereo",
    "image": "image_raw",
    "transport": "raw",
    **dict.fromkeys(_TOPICS, ""),
    **dict.fromkeys(("calibration", "right_calibration", "target_frame", "view_frame"), ""),
    **dict.fromkeys(("ignore_mask", "gallery", "settings", "working_folder"), ""),
    **dict.fromkeys(("models", "trained", "up_frame", "workspace"), ""),
    **dict.fromkeys(("map_frame", "map_file", "base_frame"), ""),
}
_OWN_WRITING = ("groups", "object_names")  # found again after a respawn


@dataclass(frozen=True)
class Parameters:
    source: Source
    gallery: Path | None
    read_only: bool
    settings: Settings
    target_frame: str
    view_frame: str
    tf: bool
    watchdog: float
    map_file: Path | None = None

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any], resolve: Callable[[str], str]) -> Parameters:
        """`resolve` makes a topic's name absolute. Any other key must be one of the settings."""
        rest = {key: value for key, value in values.items() if key not in _OWN_WRITING}
        texts = {key: str(rest.pop(key, default)) for key, default in _TEXTS.items()}

        def path(key: str) -> Path | None:
            folder = Path(texts["working_folder"].rstrip("\n")).absolute()
            return folder / Path(texts[key]).expanduser() if texts[key] else None

        rectified = _one_of("rectified", rest.pop("rectified", "auto"), "auto", True, False)
        is_range = _one_of(
            "depth_is_range", rest.pop("depth_is_range", "auto"), "auto", True, False
        )
        read_only, tf, by_arrival, side_by_side = (
            _one_of(key, rest.pop(key, key == "tf"), True, False)
            for key in ("read_only", "tf", "pair_by_arrival", "side_by_side")
        )
        watchdog = rest.pop("watchdog", 60)
        if not (isinstance(watchdog, (int, float)) and 0 < watchdog < 1e6):
            raise InputError(f"parameter watchdog must be seconds above 0, not {watchdog!r}")
        topics: dict[str, Any] = {
            role: resolve(topic) for role, topic in _topics(texts, side_by_side).items() if topic
        }
        source = Source(
            **topics,
            rectified=None if rectified == "auto" else rectified,
            baseline=_metres("baseline", rest.pop("baseline", 0)) or None,
            pair_by_arrival=by_arrival,
            calibration=tuple(filter(None, map(path, ("calibration", "right_calibration")))),
            ignore_file=path("ignore_mask"),
            side_by_side=side_by_side,
            depth_scale=_metres("depth_scale", rest.pop("depth_scale", MILLIMETRE)),
            depth_is_range=None if is_range == "auto" else is_range,
            up_frame=texts["up_frame"],
            map_frame=texts["map_frame"],
            base_frame=texts["base_frame"],
            workspace=Workspace.parse(texts["workspace"]) if texts["workspace"] else None,
        )
        rest.update({key: path(key) for key in ("models", "trained") if texts[key]})
        settings, frames = (
            Settings.load(path("settings"), **rest),
            (texts["target_frame"], texts["view_frame"]),
        )
        return cls(
            source, path("gallery"), read_only, settings, *frames, tf, watchdog, path("map_file")
        )


def _topics(texts: Mapping[str, str], side_by_side: bool) -> dict[str, str]:
    topics = {role: texts[role] for role in _TOPICS}
    if side_by_side and not topics["rgb"]:
        topics["rgb"] = f"{texts['stereo'].rstrip('/')}/{texts['image']}"
    if not topics["rgb"]:
        left, right = (
            f"{texts['stereo'].rstrip('/')}/{side}/{texts['image']}" for side in ("left", "right")
        )
        topics.update(rgb=left, right="" if topics["depth"] else right)
    transport = _one_of("transport", texts["transport"], "raw", "compressed", "ffmpeg", "foxglove")
    if topics["depth"] == topics["rgb"]:  # an RGBD bundle
        topics["depth"] = ""
    if transport != "raw":
        for role, suffix in (
            ("rgb", transport),
            ("right", transport),
            ("depth", "compressedDepth"),
        ):
            if topics.get(role) and not is_compressed(topics[role]):
                topics[role] += f"/{suffix}"
    return topics


def _metres(name: str, value: object) -> float:
    if not isinstance(value, (int, float)):
        raise InputError(f"parameter {name} must be a number of metres, not {value!r}")
    return value


def _one_of(name: str, value: Any, *allowed: object) -> Any:
    if value not in allowed:
        choices = ", ".join(str(choice).lower() for choice in allowed)
        raise InputError(f"parameter {name} must be one of {choices}, not {value!r}")
    return value
