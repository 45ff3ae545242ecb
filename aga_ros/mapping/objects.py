"""An object in the map, as users get it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from aga_ros.arrays import Array
from aga_ros.mapping.thumbnails import Thumbnail

VISIBLE, REMEMBERED, GONE = STATES = "visible", "remembered", "gone"


@dataclass(frozen=True, eq=False)
class MapObject:
    """All 3D is in the map frame. docs/map.md defines each field."""

    id: int
    label: str | None
    object_id: str | None
    score: float | None
    state: str
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    size: tuple[float, ...]
    last_seen: float
    pose: Array | None = field(repr=False)
    seen_from: Array = field(repr=False)
    thumbnail: Thumbnail = field(repr=False)

    @property
    def picture(self) -> Array:
        """A small RGB picture of it, decoded on each call."""
        return self.thumbnail.rgb

    @property
    def mask(self) -> Array:
        """Its mask in `picture`."""
        return self.thumbnail.mask

    def to_json(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name != "thumbnail"}
        pose = None if self.pose is None else self.pose.tolist()
        return {**values, "pose": pose, "seen_from": self.seen_from.tolist()}

    def summary(self, frame: str, now: float | None = None) -> str:
        """Returns one line for a person to read. `now` is a time on the camera's clock."""
        place = " ".join(f"{value:.2f}" for value in self.position)
        verb = {VISIBLE: "is in view", REMEMBERED: "was last seen", GONE: "is gone from its place"}
        line = f"{self.label or f'unknown object {self.id}'} {verb[self.state]} at {place}"
        line += f" in {frame}" if frame else ""
        if self.state != VISIBLE and now is not None and now >= self.last_seen:
            line += f", {'seen ' * (self.state == GONE)}{_duration(now - self.last_seen)} ago"
        return line


def _duration(seconds: float) -> str:
    for name, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {name}"
    return f"{seconds:.0f} s"
