"""Reads a camera's frames from bags, without ROS."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_typestore

from aga_ros.errors import AgaError, InputError
from aga_ros.io.moments import Moment, camera_from_info
from aga_ros.io.pairing import Pairer
from aga_ros.io.source import Source, find_camera

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_BOXES_TYPES = ("aga_ros/msg/BoxArray",)
_INFO_TYPE = "sensor_msgs/msg/CameraInfo"

_log = logging.getLogger(__name__)


class Recording:
    """One bag, or the parts of a split one, as a single stream. Use it in a `with` block."""

    def __init__(self, paths: Sequence[Path], source: Source | None = None) -> None:
        self.name = ", ".join(map(str, paths))
        for path in paths:
            if not path.exists():
                raise InputError(f"{path} does not exist")
        with self._reading():
            self._reader = AnyReader(
                list(paths), default_typestore=get_typestore(Stores.ROS2_HUMBLE)
            )
            self._reader.open()
        try:
            self.source = self._resolved(source or Source())
        except InputError as error:
            held = ", ".join(sorted({_topic(one) for one in self._reader.connections})) or "none"
            self._reader.close()
            raise InputError(f"{self.name}: {error} (its topics: {held})") from error

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    @property
    def frame_count(self) -> int:
        return sum(one.msgcount for one in self._connections(self.source.rgb))

    @property
    def rate(self) -> float:
        """Frames a second, on average."""
        return float(max(self.frame_count - 1, 1) / max(self._reader.duration / 1e9, 0.1))

    def moments(self) -> Iterator[Moment]:
        source = self.source
        images = {topic: role for role, topic in source.streams.items()}
        calibrations = {topic: role for role, topic in source.calibrations.items()}
        # A CameraInfo may have been recorded after its first image.
        infos = {
            role: info for topic, role in calibrations.items() for _, info in self._first(topic)
        }
        pairer, paired, explained = Pairer(source.streams), False, ""
        for topic, message in self._messages(self._connections(*images, *calibrations)):
            if topic in calibrations:
                infos[calibrations[topic]] = message
            elif messages := pairer.add(images[topic], message):
                camera, problem = camera_from_info(infos, source)
                if problem and problem != explained:
                    _log.warning("%s", explained := problem)
                paired = True
                yield Moment(messages, camera, source)
        if not paired:
            raise InputError(
                f"{self.name} has no whole frame: {pairer.why_unpaired(source.streams)}"
            )

    def moment_at(self, seconds: float) -> Moment:
        """The frame nearest to a time that counts from the first frame."""
        moments = self.moments()
        before = next(moments)
        start, offset = before.stamp_ns, 0.0
        for moment in moments:
            last_offset, offset = offset, (moment.stamp_ns - start) / 1e9
            if 0 <= seconds <= offset:
                return moment if offset - seconds < seconds - last_offset else before
            before = moment
        if 0 <= seconds <= offset + 0.5 / self.rate:
            return before
        raise InputError(
            f"{self.name} has frames from 0 to {offset:.2f} s, and none at {seconds:g} s"
        )

    def _resolved(self, given: Source) -> Source:
        types = {_topic(one): one.msgtype for one in self._reader.connections}
        for role, topic in given.streams.items():
            wanted = _BOXES_TYPES if role == "boxes" else _IMAGE_TYPES
            if types.get(topic) not in wanted:
                raise InputError(f"it has no {wanted[0].replace('/msg', '')} topic named {topic}")
        return find_camera(sorted(topic for topic in types if types[topic] in _IMAGE_TYPES), given)

    def _connections(self, *topics: str) -> list[Connection]:
        usable = (*_IMAGE_TYPES, *_BOXES_TYPES, _INFO_TYPE)
        return [
            one
            for one in self._reader.connections
            if _topic(one) in topics and one.msgtype in usable
        ]

    def _first(self, topic: str) -> list[tuple[str, Any]]:
        connections = self._connections(topic)
        first = next(self._messages(connections), None) if connections else None
        return [first] if first else []

    def _messages(self, connections: Sequence[Connection]) -> Iterator[tuple[str, Any]]:
        with self._reading():
            for connection, _, data in self._reader.messages(connections):
                yield _topic(connection), self._reader.deserialize(data, connection.msgtype)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except AgaError:
            raise
        except Exception as error:  # a damaged file fails in whichever decoder meets the damage
            cause = str(error).rstrip(".") or type(error).__name__
            raise InputError(
                f"cannot read {self.name} as a bag: {cause}; "
                "if the recording was cut short, run `rosbag reindex` on a copy"
            ) from error


def _topic(connection: Connection) -> str:
    """`rosbag record camera/image` stores the name without its leading slash."""
    return "/" + str(connection.topic).lstrip("/")
