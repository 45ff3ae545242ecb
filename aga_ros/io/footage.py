"""Reads a video file or a folder of pictures as the frames of one camera."""

from __future__ import annotations

import math
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.errors import InputError
from aga_ros.io.bag_files import is_ros2_bag
from aga_ros.io.bags import Recording
from aga_ros.io.images import BitDepth
from aga_ros.io.pictures import PICTURE_SUFFIXES, read_picture
from aga_ros.io.rig import Rig
from aga_ros.io.source import Source
from aga_ros.io.synchronised import SyncedMessages
from aga_ros.io.transforms import Transforms
from aga_ros.problems import Effect, Problem

DEFAULT_RATE = 10.0
FRAME_ID = "camera_optical"
_VIDEO_SUFFIX = re.compile(r"\.(mp4|m4v|mov|avi|mkv|webm|mj?pe?g|h26[45]|m?ts|wmv|flv|ogv)", re.I)
# Those that cannot be decoded here count as dropped frames, and so do not vanish.
_FRAME_SUFFIXES = (*PICTURE_SUFFIXES, ".ppm", ".pgm", ".jp2", ".gif", ".heic", ".heif", ".avif")


def open_recording(
    paths: Sequence[Path], source: Source, rate: float | None = None
) -> Recording | Footage:
    """Opens a bag, the parts of a split one, a video, or a folder of pictures."""
    if not any(map(is_footage, paths)):
        if rate is not None:
            raise InputError("--rate is for a video or a folder of pictures; a bag has stamps")
        return Recording(paths, source)
    if len(paths) > 1:
        raise InputError("give one video, or one folder of pictures")
    return (_Pictures if paths[0].is_dir() else _Video)(paths[0], source, rate)


def is_footage(path: Path) -> bool:
    if path.is_dir():
        return not is_ros2_bag(path) and bool(_pictures_in(path))
    return bool(_VIDEO_SUFFIX.fullmatch(path.suffix))


class Footage(ABC):
    """Serves where a `Recording` does. Its frames are stamped from 0, at an even `rate`."""

    def __init__(self, path: Path, source: Source, rate: float, frame_count: int) -> None:
        if source.streams:
            raise InputError(f"{path} has no topics, so leave out the --*-topic options")
        if not 0 < rate < math.inf:
            raise InputError(f"--rate must be frames a second, above 0, not {rate}")
        self.name, self.source, self.rate, self.frame_count = str(path), source, rate, frame_count
        self.rig = Rig(source) if source.calibrations else _UncalibratedRig(source)
        self.transforms = Transforms()
        self.dropped: Counter[str] = Counter()

    def __enter__(self) -> Footage:
        return self

    def __exit__(self, *_: object) -> None:
        return None  # nothing stays open between readings

    def synced_messages(self, with_transforms: bool = False) -> Iterator[SyncedMessages]:
        return (self._moment(*frame) for frame in self._frames(0))

    def synced_at(self, seconds: float) -> SyncedMessages:
        """Returns the frame nearest to a time that counts from the first frame."""
        wanted = round(seconds * self.rate) if 0 <= seconds < math.inf else -1
        if wanted >= 0 and (frame := next(self._frames(wanted), None)) and frame[0] == wanted:
            return self._moment(*frame)
        raise InputError(
            f"{self.name} has {self.frame_count} frames, {self.rate:g} a second, "
            f"and none that can be read at {seconds:g} s"
        )

    @abstractmethod
    def _frames(self, first: int) -> Iterator[tuple[int, Array]]:
        """Yields each readable frame from the `first` on, with its number."""

    def _moment(self, number: int, rgb: Array) -> SyncedMessages:
        offset = number / self.rate
        seconds, nanoseconds = divmod(max(round(offset * 1e9), 1), 10**9)  # 0 would mean no stamp
        stamp = SimpleNamespace(sec=seconds, nanosec=nanoseconds)
        image = SimpleNamespace(
            header=SimpleNamespace(seq=number, stamp=stamp, frame_id=FRAME_ID),
            height=rgb.shape[0],
            width=rgb.shape[1],
            encoding="rgb8",
            is_bigendian=False,
            step=rgb[0].nbytes,
            data=rgb.ravel(),
        )
        return SyncedMessages({"rgb": image}, {}, self.rig, offset)


class _Pictures(Footage):
    def __init__(self, folder: Path, source: Source, rate: float | None) -> None:
        self._paths = _pictures_in(folder)
        super().__init__(folder, source, DEFAULT_RATE if rate is None else rate, len(self._paths))

    def _frames(self, first: int) -> Iterator[tuple[int, Array]]:
        bit_depth = BitDepth()
        for number, path in enumerate(self._paths[first:], first):
            try:
                yield number, read_picture(path, bit_depth)
            except InputError as error:
                self.dropped[str(error)] += 1


class _Video(Footage):
    """OpenCV reads the file's header. PyAV decodes it, since OpenCV 4.2 gives no frame's time."""

    def __init__(self, path: Path, source: Source, rate: float | None) -> None:
        if not path.is_file():
            raise InputError(f"{path} does not exist")
        video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
        if not video.isOpened():
            raise InputError(f"{path} is not a video, is damaged, or has an unknown codec")
        self._path, self._own_rate = path, max(video.get(cv2.CAP_PROP_FPS), 0) or DEFAULT_RATE
        has_rotation = hasattr(cv2, "CAP_PROP_ORIENTATION_META")  # a phone's; OpenCV 4.2 lacks it
        self._turns = -round(video.get(cv2.CAP_PROP_ORIENTATION_META) / 90) if has_rotation else 0
        count = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        super().__init__(path, source, self._own_rate if rate is None else rate, count)

    def _frames(self, first: int) -> Iterator[tuple[int, Array]]:
        """Counts the frames that cannot be decoded as dropped.

        A decoder reorders frames, and may lose several to one failure. So after a failure, the
        next gap in the video's own times says which frames are missing.
        """
        number, last_time, lost, unplaced = 0, -1 / self._own_rate, 0, 0
        for decoded in _decoded(self._path):  # from the start, as seeking may land on another frame
            if decoded is None:
                unplaced += 1
                continue
            time, frame = decoded
            if unplaced and (gap := round((time - last_time) * self._own_rate) - 1) > 0:
                number, lost, unplaced = number + gap, lost + gap, 0
            if lost or unplaced:
                self.dropped["a frame of the video is damaged"] = lost + unplaced
            if number >= first:
                yield number, np.rot90(frame.to_ndarray(format="rgb24"), self._turns)
            number, last_time = number + 1, time
        cause = "the video ends before the length that it states; is it cut short, or damaged?"
        self.dropped[cause] = max(self.frame_count - number, 0)


def _decoded(path: Path) -> Iterator[tuple[float, Any] | None]:
    """Yields each frame with its seconds since the start, and None for each damaged packet."""
    import av  # late, since it takes time and memory that a bag does not need

    # The versions that take this option refuse, by default, a file whose tags are not UTF-8.
    is_strict = hasattr(av.container.Container, "metadata_errors")
    options: dict[str, Any] = {"metadata_errors": "ignore"} if is_strict else {}
    try:
        with av.open(str(path.absolute()), "r", **options) as file:
            stream = file.streams.video[0]
            start = float((stream.start_time or 0) * (stream.time_base or 0))
            for packet in file.demux(stream):
                try:
                    frames = stream.decode(packet)
                except av.FFmpegError:
                    yield None
                else:
                    yield from (((frame.time or 0) - start, frame) for frame in frames)
    except av.FFmpegError:  # the rest cannot be read, so its frames count as missing
        return


class _UncalibratedRig(Rig):
    def calibrated(self, frame: Frame, infos: Mapping[str, Any]) -> Frame:
        self.problem = Problem(
            Effect.NO_3D, "pictures and videos hold no calibration", "give --calibration FILE"
        )
        return frame


def _pictures_in(folder: Path) -> list[Path]:
    """In natural order: 2.png comes before 10.png, and a stamp 7.25.png before 7.5.png."""

    def order(path: Path) -> tuple[list[str | Decimal], str]:
        is_stamp = re.fullmatch(r"\d+\.\d+", path.stem)
        parts = ["", path.stem, ""] if is_stamp else re.split(r"(\d+)", path.stem.casefold())
        return [Decimal(part) if n % 2 else part for n, part in enumerate(parts)], path.name

    paths = (path for path in folder.glob("[!.]*") if path.suffix.lower() in _FRAME_SUFFIXES)
    return sorted(filter(Path.is_file, paths), key=order)
