"""The node's private parameters, checked. launch/aga.launch describes each."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aga_ros.errors import InputError
from aga_ros.io.pictures import read_mask
from aga_ros.io.source import Source, is_compressed
from aga_ros.settings import Settings

_TEXTS = {
    "stereo": "stereo",
    "image": "image_raw",
    "transport": "raw",
    **dict.fromkeys(("rgb", "depth", "masks", "boxes", "ignore"), ""),
    **dict.fromkeys(("ignore_mask", "gallery", "settings", "working_folder"), ""),
    **dict.fromkeys(("models", "trained"), ""),
}


@dataclass(frozen=True)
class Parameters:
    source: Source
    gallery: Path | None
    read_only: bool
    settings: Settings

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any], resolve: Callable[[str], str]) -> Parameters:
        """`resolve` makes a topic's name absolute. Any other key must be one of the settings."""
        rest = dict(values)
        texts = {key: str(rest.pop(key, default)) for key, default in _TEXTS.items()}

        def path(key: str) -> Path | None:
            folder = Path(texts["working_folder"].rstrip("\n")).absolute()
            return folder / Path(texts[key]).expanduser() if texts[key] else None

        rectified = _one_of("rectified", rest.pop("rectified", "auto"), "auto", True, False)
        read_only = _one_of("read_only", rest.pop("read_only", False), True, False)
        baseline, ignore_mask = rest.pop("baseline", 0), path("ignore_mask")
        if not isinstance(baseline, (int, float)):
            raise InputError(f"parameter baseline must be a number of metres, not {baseline!r}")
        topics: dict[str, Any] = {
            role: resolve(topic) for role, topic in _topics(texts).items() if topic
        }
        source = Source(
            **topics,
            rectified=None if rectified == "auto" else rectified,
            baseline=baseline or None,
            ignore_mask=read_mask(ignore_mask) if ignore_mask else None,
        )
        rest.update({key: path(key) for key in ("models", "trained") if texts[key]})
        return cls(source, path("gallery"), read_only, Settings.load(path("settings"), **rest))


def _topics(texts: Mapping[str, str]) -> dict[str, str]:
    topics = {role: texts[role] for role in ("rgb", "depth", "masks", "boxes", "ignore")}
    if not topics["rgb"]:
        left, right = (
            f"{texts['stereo'].rstrip('/')}/{side}/{texts['image']}" for side in ("left", "right")
        )
        topics.update(rgb=left, right="" if topics["depth"] else right)
    if _one_of("transport", texts["transport"], "raw", "compressed") == "compressed":
        for role, suffix in (
            ("rgb", "compressed"),
            ("right", "compressed"),
            ("depth", "compressedDepth"),
        ):
            if topics.get(role) and not is_compressed(topics[role]):
                topics[role] += f"/{suffix}"
    return topics


def _one_of(name: str, value: Any, *allowed: object) -> Any:
    if value not in allowed:
        choices = ", ".join(str(choice).lower() for choice in allowed)
        raise InputError(f"parameter {name} must be one of {choices}, not {value!r}")
    return value
