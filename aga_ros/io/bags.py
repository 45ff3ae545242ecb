"""Reads a camera's frames from ROS 1 and ROS 2 bags, without ROS."""

from __future__ import annotations

import sys
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_typestore

from aga_ros.errors import AgaError, InputError
from aga_ros.io.moments import Moment
from aga_ros.io.pairing import Pairer
from aga_ros.io.rig import Rig
from aga_ros.io.source import IMAGE_TYPES, Source, find_camera
from aga_ros.io.transforms import Transforms

_STREAM_TYPES = (*IMAGE_TYPES, "aga_ros/BoxArray", "sensor_msgs/CameraInfo")
_TF_LEAD_NS = 10**9  # a frame waits this long for the transforms around its stamp


class Bag:
    """One bag, or the parts of a split one. Use it in a `with` block.

    `types` holds each topic's type. `damaged` counts the messages that could not be read.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths, self.name, self.damaged = paths, ", ".join(map(str, paths)), 0
        for path in paths:
            if not path.exists():
                raise InputError(f"{path} does not exist")
        with self._reading():
            store = get_typestore(Stores.ROS2_HUMBLE) if paths[0].suffix != ".bag" else None
            self._reader = AnyReader(list(paths), default_typestore=store)
            self._reader.open()
        self.types = {
            _topic(x): str(x.msgtype).replace("/msg/", "/") for x in self._reader.connections
        }

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    @property
    def seconds(self) -> float:
        return float(self._reader.duration / 1e9)

    def count(self, topic: str) -> int:
        return sum(one.msgcount for one in self._reader.connections if _topic(one) == topic)

    def messages(self, *topics: str) -> Iterator[tuple[str, int, Any]]:
        """Each with its topic, and the time at which it was recorded."""
        connections = [one for one in self._reader.connections if _topic(one) in topics]
        with self._reading():
            for connection, time, data in self._reader.messages(connections) if connections else ():
                try:
                    message = self._reader.deserialize(data, connection.msgtype)
                except Exception:  # the generated decoders fail in many ways
                    self.damaged += 1
                else:
                    yield _topic(connection), time, message

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except AgaError:
            raise
        except Exception as error:  # a damaged file fails in whichever decoder meets the damage
            cause = str(error).rstrip(".") or type(error).__name__
            tool = "rosbag" if self.paths[0].suffix == ".bag" else "ros2 bag"
            advice = f"if the recording was cut short, run `{tool} reindex` on a copy"
            if tool != "rosbag" and sys.version_info < (3, 10):
                advice += "; before Python 3.10, only the folders of older ROS 2 bags can be read"
            raise InputError(f"cannot read {self.name} as a bag: {cause}; {advice}") from error


class Recording(Bag):
    """A bag's camera. `transforms` holds TF around the frame that `moments` gave last."""

    def __init__(self, paths: Sequence[Path], source: Source | None = None) -> None:
        super().__init__(paths)
        try:
            self.source = find_camera(self.types, source or Source())
        except InputError as error:
            self._reader.close()
            held = ", ".join(sorted(self.types)) or "none"
            raise InputError(f"{self.name}: {error} (its topics: {held})") from error
        self.rig, self.transforms = Rig(self.source), Transforms()
        self.dropped: Counter[str] = Counter()

    def __enter__(self) -> Recording:
        return self

    @property
    def frame_count(self) -> int:
        return self.count(self.source.rgb)

    @property
    def rate(self) -> float:
        """Frames a second, on average."""
        return max(self.frame_count - 1, 1) / max(self.seconds, 0.1)

    def moments(self, with_transforms: bool = False) -> Iterator[Moment]:
        source = self.source
        images = {topic: role for role, topic in source.streams.items()}
        calibrations = {topic: role for role, topic in source.calibrations.items()}
        topics = [x for x in (*images, *calibrations) if self.types.get(x) in _STREAM_TYPES]
        # A CameraInfo or a static transform may have been recorded after the first image.
        firsts = (next(self.messages(topic), None) for topic in calibrations if topic in topics)
        infos = {calibrations[first[0]]: first[2] for first in firsts if first}
        for _, _, message in self.messages("/tf_static") if with_transforms else ():
            self.transforms.add(message, is_static=True)
        pairer, clock = Pairer(source.streams, source.pair_by_arrival), _Clock()
        waiting: deque[tuple[int, Moment]] = deque()
        for topic, time, message in self.messages(*topics, *["/tf"] * with_transforms):
            if topic == "/tf":
                self.transforms.add(message, is_static=False)
            elif topic in calibrations:
                infos = {**infos, calibrations[topic]: message}
            elif messages := pairer.add(images[topic], message):
                moment = Moment(messages, infos, self.rig)
                waiting.append((time, moment.at(clock.seconds(moment.stamp_ns, time))))
            while waiting and waiting[0][0] + with_transforms * _TF_LEAD_NS <= time:
                yield waiting.popleft()[1]
        yield from (moment for _, moment in waiting)
        if not pairer.paired:
            raise InputError(
                f"{self.name} has no whole frame: {pairer.why_unpaired(source.streams)}"
            )
        self.dropped["a partner with the same stamp is missing"] = pairer.unpaired
        self.dropped["a message in the bag is damaged"] = self.damaged

    def moment_at(self, seconds: float) -> Moment:
        """The frame nearest to a time that counts from the first frame."""
        moments = self.moments()
        before = next(moments)
        for moment in moments:
            if 0 <= seconds <= moment.offset:
                return moment if moment.offset - seconds < seconds - before.offset else before
            before = moment
        if 0 <= seconds <= before.offset + 0.5 / self.rate:
            return before
        raise InputError(
            f"{self.name} has frames from 0 to {before.offset:.2f} s, and none at {seconds:g} s"
        )


class _Clock:
    """Counts from the first frame by the stamps, and by the recording where they do not advance."""

    def __init__(self) -> None:
        self._last: tuple[int, int] | None = None
        self._elapsed = 0

    def seconds(self, stamp: int, recorded: int) -> float:
        if self._last:
            step = stamp - self._last[0]
            self._elapsed += step if step > 0 else recorded - self._last[1]
        self._last = stamp, recorded
        return self._elapsed / 1e9


def _topic(connection: Connection) -> str:
    """`rosbag record camera/image` stores the name without its leading slash."""
    return "/" + str(connection.topic).lstrip("/")
