"""Writes pictures to an MP4 file."""

from __future__ import annotations

from pathlib import Path

import cv2

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.imaging import resized, scaled_size

_LONGEST_SIDE = 4096  # the codec refuses the largest photos, and players well before it


class Video:
    """It takes the size of its first picture. Close it, or use it in a `with` block."""

    def __init__(self, path: Path, rate: float) -> None:
        self._path, self._rate = path, round(min(max(rate, 1), 120), 2)
        self._writer = cv2.VideoWriter()
        self._size: tuple[int, int] | None = None
        self._frames = 0

    def __enter__(self) -> Video:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self._writer.release()
        else:
            self.close()

    def add(self, rgb: Array) -> None:
        if self._size is None:
            self._size = scaled_size(rgb.shape, min(_LONGEST_SIDE / max(rgb.shape), 1))
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            if not self._writer.open(str(self._path.absolute()), codec, self._rate, self._size):
                raise self._unwritable()
        self._writer.write(cv2.cvtColor(resized(rgb, self._size), cv2.COLOR_RGB2BGR))
        self._frames += 1

    def close(self) -> None:
        """OpenCV reports no failed write, so the last frame is read back."""
        self._writer.release()
        if self._frames:
            written = cv2.VideoCapture(str(self._path.absolute()), cv2.CAP_FFMPEG)
            is_whole = written.get(cv2.CAP_PROP_FRAME_COUNT) == self._frames
            written.set(cv2.CAP_PROP_POS_FRAMES, self._frames - 1)
            is_whole = is_whole and written.grab()
            written.release()
            if not is_whole:
                raise self._unwritable()

    def _unwritable(self) -> InputError:
        return InputError(f"cannot write the video {self._path}; is the disk full, or read-only?")
