"""Writes pictures to an MP4 file."""

from __future__ import annotations

from pathlib import Path

import cv2

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.imaging import resized


class Video:
    """It takes the size of its first picture."""

    def __init__(self, path: Path, rate: float) -> None:
        self._path, self._rate = path, round(min(max(rate, 1), 120), 2)
        self._writer = cv2.VideoWriter()
        self._size: tuple[int, int] | None = None

    def add(self, rgb: Array) -> None:
        if self._size is None:
            self._size = rgb.shape[1], rgb.shape[0]
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            if not self._writer.open(str(self._path.absolute()), codec, self._rate, self._size):
                raise InputError(f"cannot write the video {self._path}")
        self._writer.write(cv2.cvtColor(resized(rgb, self._size), cv2.COLOR_RGB2BGR))

    def close(self) -> None:
        self._writer.release()
