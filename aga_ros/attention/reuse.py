"""Keeps a stream's masks for a few frames while the pixels around them stay the same."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cutter import Candidate
from aga_ros.attention.inputs import Picture, cutter_window
from aga_ros.imaging import window

_THUMBNAIL_SIDE = 24
_MOST_CHANGE = 8  # grey levels; a thumbnail's pixel averages the sensor's noise away
_FRAMES_KEPT = 8


class Examined(NamedTuple):
    """A proposal's box, and the object that was cut from it, if there was one."""

    corners: Array
    candidate: Candidate | None


class RecentCuts:
    def __init__(self) -> None:
        self._entries: list[tuple[Examined, Array, int]] = []  # with its thumbnail and last frame
        self._frame = 0
        self._shape: tuple[int, ...] = ()

    def unchanged(self, picture: Picture) -> list[Examined]:
        """Moves on to a new frame, and returns what still holds in it."""
        self._frame += 1
        if picture.rgb.shape != self._shape:
            self._entries, self._shape = [], picture.rgb.shape
        self._entries = [
            (examined, thumbnail, last)
            for examined, thumbnail, last in self._entries
            if self._frame <= last
            and cv2.absdiff(thumbnail, _thumbnail(picture, examined.corners)).max() <= _MOST_CHANGE
        ]
        return [examined for examined, _, _ in self._entries]

    def add(self, picture: Picture, examined: Examined) -> None:
        # Staggered, so that no one frame has to cut everything again.
        last = self._frame + _FRAMES_KEPT + len(self._entries) % _FRAMES_KEPT
        self._entries.append((examined, _thumbnail(picture, examined.corners), last))


def _thumbnail(picture: Picture, corners: Array) -> Array:
    crop = cutter_window(corners)
    ignored: Array = np.zeros((_THUMBNAIL_SIDE,) * 2, np.uint8)
    if picture.ignore is not None:
        ignored = 255 * window(picture.ignore.view(np.uint8), crop, _THUMBNAIL_SIDE, smooth=False)
    return np.dstack([window(picture.rgb, crop, _THUMBNAIL_SIDE), ignored])
