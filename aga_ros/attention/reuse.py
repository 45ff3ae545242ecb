"""Keeps a stream's masks for a few frames while the pixels around them stay the same."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cutter import Candidate
from aga_ros.attention.inputs import Picture
from aga_ros.imaging import resized, sampled, scaled_size
from aga_ros.records import Box

_THUMBNAIL_SIDE = 160
_CHANGE = 12  # grey levels; a thumbnail's pixel averages the sensor's noise away
_FRAMES_KEPT = 8
_DOUBTFUL = 0.5  # objectness


class Examined(NamedTuple):
    """A proposal's box, and the object that was cut from it, if there was one."""

    corners: Array
    candidate: Candidate | None


class _Entry(NamedTuple):
    examined: Examined
    window: Box
    pixels: Array
    last_frame: int


class RecentCuts:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._frame = 0
        self._shape: tuple[int, ...] = ()
        self._thumbnail: Array = np.empty(0)

    def unchanged(self, picture: Picture) -> list[Examined]:
        """Moves on to a new frame, and returns what still holds in it."""
        self._frame += 1
        if picture.rgb.shape != self._shape:
            self._entries, self._shape = [], picture.rgb.shape
        size = scaled_size(self._shape, min(1, _THUMBNAIL_SIDE / max(self._shape)))
        ignored = (
            np.zeros(size[::-1], bool) if picture.ignore is None else sampled(picture.ignore, size)
        )
        self._thumbnail = np.dstack([resized(picture.rgb, size), ignored * np.uint8(255)])
        self._entries = [entry for entry in self._entries if self._holds(entry)]
        return [entry.examined for entry in self._entries]

    def add(self, examined: Examined) -> None:
        """Something examined in the current frame."""
        corners = examined.candidate.region.box.corners if examined.candidate else examined.corners
        left, top, right, bottom = (
            (corners * max(self._thumbnail.shape[:2]) / max(self._shape)).astype(int).tolist()
        )
        window = Box(left, top, right - left, bottom - top).grown(2, self._thumbnail.shape)
        # Staggered, so that no one frame has to cut everything again.
        last = self._frame + _FRAMES_KEPT + len(self._entries) % _FRAMES_KEPT
        self._entries.append(_Entry(examined, window, self._thumbnail[window.slices], last))

    def _holds(self, entry: _Entry) -> bool:
        """What was no object does not become one because something passes a corner of it."""
        candidate = entry.examined.candidate
        tolerance = 0 if candidate and candidate.objectness >= _DOUBTFUL else 0.05
        changed = cv2.absdiff(entry.pixels, self._thumbnail[entry.window.slices]) > _CHANGE
        return self._frame <= entry.last_frame and bool(changed.mean() <= tolerance)
