"""Reads a camera's frames from ROS 1 and ROS 2 bags, without ROS."""

from __future__ import annotations

import logging
import sys
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection

from aga_ros.errors import AgaError, InputError
from aga_ros.io import realsense_sdk
from aga_ros.io.assembly import Assembler
from aga_ros.io.bag_files import readable_paths
from aga_ros.io.discovery import Choice, find_camera, listed
from aga_ros.io.map_frames import NO_FRAME
from aga_ros.io.message_types import ros2_types
from aga_ros.io.mounting import NO_UP_FRAME
from aga_ros.io.rig import Rig
from aga_ros.io.source import CAMERA_TYPES, INFO_TYPE, MILLIMETRE, Source
from aga_ros.io.synchronised import SyncedMessages
from aga_ros.io.tf_topics import tf_namespaces, tf_namespaces_for
from aga_ros.io.trajectories import PATH_TYPE
from aga_ros.io.transforms import MOST_GAP_NS, Transforms

_LEAD_NS = 10**9  # a frame waits this long for its CameraInfo, and for transforms not seen yet
_MOST_WAITING_BYTES = 2**29
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_log = logging.getLogger(__name__)


class Bag:
    """One bag, or the parts of a split one. Use it in a `with` block.

    `types` holds each topic's type. `undecodable` counts by topic the messages that were skipped.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths, self.name = paths, ", ".join(map(str, paths))
        self.undecodable: Counter[str] = Counter()
        for path in paths:
            if not path.exists():
                raise InputError(f"{path} does not exist")
        with self._reading():
            store = ros2_types() if paths[0].suffix != ".bag" else None
            self._reader = AnyReader(readable_paths(paths), default_typestore=store)
            self._reader.open()
        self.types = {
            _topic(connection): str(connection.msgtype).replace("/msg/", "/")
            for connection in self._reader.connections
        }

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    @property
    def is_ros2(self) -> bool:
        return bool(self._reader.is2)

    @property
    def seconds(self) -> float:
        return float(self._reader.duration / 1e9)

    def count(self, topic: str) -> int:
        return sum(
            connection.msgcount
            for connection in self._reader.connections
            if _topic(connection) == topic
        )

    def messages(self, *topics: str) -> Iterator[tuple[str, int, Any]]:
        """Each with its topic, and the time at which it was recorded."""
        connections = [
            connection for connection in self._reader.connections if _topic(connection) in topics
        ]
        with self._reading():
            for connection, time, data in self._reader.messages(connections) if connections else ():
                try:
                    message = self._deserialized(connection, data)
                except Exception:  # the generated decoders fail in many ways
                    self.undecodable[_topic(connection)] += 1
                else:
                    yield _topic(connection), time, message

    def firsts(self, *topics: str) -> dict[str, Any]:
        """Returns the first message that can be decoded, for each topic that has one."""
        found = (next(self.messages(topic), None) for topic in topics)
        return {topic: message for topic, _, message in filter(None, found)}

    def _deserialized(self, connection: Connection, data: bytes) -> Any:
        if self._reader.is2 and data[:4] == _ZSTD_MAGIC:  # only its folder's metadata says so
            data = _decompressed(data)
        return realsense_sdk.deserialized(
            _topic(connection), data, lambda raw: self._reader.deserialize(raw, connection.msgtype)
        )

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
    """A bag's camera. `transforms` holds TF around the frame that `synced_messages` gave last.

    `choice` says which topics are used. `path` is the latest message on the source's `path`.
    """

    def __init__(self, paths: Sequence[Path], source: Source | None = None) -> None:
        super().__init__(paths)
        self._now = 0
        self.path: Any = None
        self._moving_tf: dict[str, int] = {}  # each topic's rank
        try:
            self.choice = self._surveyed(source or Source())
        except InputError:
            self._reader.close()
            raise
        self.source = self.choice.source
        self.rig = Rig(self.source, self.transforms)
        self.dropped: Counter[str] = Counter()
        self._unreadable, self._was_played = self.why_undecodable(), False

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *failure: object) -> None:
        """Says which topics were played. That waits until now, so that an error stays one line."""
        super().__exit__()
        if self._was_played and not any(failure):
            _log.info("%s: %s", self.name, self.choice)
            if self._unreadable:
                _log.warning("%s: %s", self.name, self._unreadable)

    @property
    def frame_count(self) -> int:
        return self.count(self.source.rgb)

    @property
    def rate(self) -> float:
        """Frames a second, on average."""
        return max(self.frame_count - 1, 1) / max(self.seconds, 0.1)

    def synced_messages(self, with_transforms: bool = False) -> Iterator[SyncedMessages]:
        """Ask for it `with_transforms` to have /tf read even where the camera needs none of it."""
        self._was_played = True
        return self._synced_messages(with_transforms)

    def _synced_messages(self, with_transforms: bool = False) -> Iterator[SyncedMessages]:
        source, info_topics = self.source, self.source.info_topics
        images = {topic: role for role, topic in source.streams.items()}
        infos = [topic for topic in info_topics.values() if self.types.get(topic) == INFO_TYPE]
        needs_tf = with_transforms or source.depth or source.up_frame != NO_UP_FRAME
        needs_tf = needs_tf or source.map_frame not in ("", NO_FRAME)
        tf = self._moving_tf if needs_tf else {}
        assembler, clock = Assembler(source, self.transforms, self.choice.infos), _Clock()
        waiting: deque[tuple[int, SyncedMessages]] = deque()  # since when

        def hold(frames: list[SyncedMessages]) -> None:
            for synced in frames:
                waiting.append((self._now, synced.at(clock.seconds(synced.stamp_ns, self._now))))

        def is_due(since: int, synced: SyncedMessages) -> bool:
            """Returns whether the frame's CameraInfo and transforms have had time to come."""
            if not synced.stamp_ns or len(waiting) * synced.size > _MOST_WAITING_BYTES:
                return True
            if tf and self.transforms.is_behind(synced.stamp_ns):
                return self._now - since >= MOST_GAP_NS
            return self._now - since >= _LEAD_NS or not (tf or assembler.is_info_behind(synced))

        self.rig = assembler.rig
        self.undecodable.clear()
        self.transforms.forget_motion()
        for topic, time, message in self.messages(
            *images, *infos, *tf, *filter(None, [source.path])
        ):
            self._now = time
            if topic == source.path:
                self.path = message
            elif topic in tf:
                self.transforms.add(message, False, tf[topic])
            elif topic in images:
                hold(assembler.add(images[topic], message))
            else:
                for role in (role for role in info_topics if info_topics[role] == topic):
                    assembler.add_info(role, message)
            while waiting and is_due(*waiting[0]):
                yield assembler.with_own_infos(waiting.popleft()[1])
        hold(assembler.finish())
        yield from (assembler.with_own_infos(synced) for _, synced in waiting)
        if not assembler.pairer.paired:
            cause = self.why_undecodable() or assembler.why_unpaired()
            raise InputError(f"{self.name} has no whole frame: {cause}")
        self.dropped["a partner with the same stamp is missing"] = assembler.pairer.unpaired
        for cause, count in assembler.lost_video().items():
            self.dropped[cause] = count
        for topic, count in self.undecodable.items():
            self.dropped[f"a message on {topic} is damaged, and cannot be decoded"] = count

    def read_transforms(self, until: int) -> None:
        """Fills `transforms` for the frames that were recorded up to a time."""
        self.transforms.forget_motion()
        for topic, time, message in self.messages(*self._moving_tf):
            if time > until + MOST_GAP_NS:
                break
            self._now = time
            self.transforms.add(message, False, self._moving_tf[topic])

    def why_undecodable(self) -> str:
        """Names the topics whose messages could not be decoded so far, if there are any."""
        if not self.undecodable:
            return ""
        return (
            f"messages on {listed(self.undecodable)} cannot be decoded; they are damaged, or "
            "differ from their type's definition"
        )

    def synced_at(self, seconds: float) -> SyncedMessages:
        """The frame nearest to a time that counts from the first frame."""
        synced_messages = self._synced_messages()
        before = next(synced_messages)
        for synced in synced_messages:
            if 0 <= seconds <= synced.offset:
                return synced if synced.offset - seconds < seconds - before.offset else before
            before = synced
        if 0 <= seconds <= before.offset + 0.5 / self.rate:
            return before
        raise InputError(
            f"{self.name} has frames from 0 to {before.offset:.2f} s, and none at {seconds:g} s"
        )

    def _surveyed(self, given: Source) -> Choice:
        descriptions = self.firsts(*filter(realsense_sdk.is_description, self.types))
        namespaces = tf_namespaces(self.types)
        self._start_transforms(namespaces, descriptions)
        firsts = self.firsts(
            *(topic for topic in self.types if self.types[topic] in (*CAMERA_TYPES, INFO_TYPE))
        )
        counts = {topic: self.count(topic) for topic in firsts}
        try:
            choice = find_camera(self.types, firsts, self.transforms, given, counts)
        except InputError as error:
            causes = filter(None, (self.why_undecodable(), str(error)))
            raise InputError(f"{self.name}: {'; '.join(causes)}") from error
        source = choice.source
        if source.path and self.types.get(source.path) != PATH_TYPE:
            raise InputError(f"{self.name} has no {PATH_TYPE} on {source.path}")
        if (own := tf_namespaces_for(source.rgb, self.types)) != namespaces:
            self._start_transforms(own, descriptions)  # another robot may use the same frame ids
        if source.depth_scale == MILLIMETRE:
            stated = realsense_sdk.depth_scale(source.depth, firsts.get(source.depth), descriptions)
            source = replace(source, depth_scale=stated or MILLIMETRE)
        return choice._replace(source=source)

    def _start_transforms(self, namespaces: Sequence[str], descriptions: dict[str, Any]) -> None:
        """Reads the TF at the recording's start. A later namespace overrules an earlier one."""
        self.transforms = Transforms(lambda: self._now)
        static, self._moving_tf = (
            {
                f"{namespace}/{name}": rank
                for rank, namespace in enumerate(namespaces)
                if f"{namespace}/{name}" in self.types
            }
            for name in ("tf_static", "tf")
        )
        # A static transform may have been recorded after the first image.
        for topic, _, message in self.messages(*static):
            self.transforms.add(message, True, static[topic])
        self.read_transforms(until=self._reader.start_time)
        realsense_sdk.add_extrinsics(descriptions, self.transforms)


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


def _decompressed(data: bytes) -> bytes:
    """Uses the zstd module that rosbags has brought for this version of Python."""
    for name in ("compression.zstd", "backports.zstd"):
        with suppress(ImportError):
            return import_module(name).decompress(data)
    return import_module("zstandard").decompress(data)


def _topic(connection: Connection) -> str:
    """`rosbag record camera/image` stores the name without its leading slash."""
    return "/" + str(connection.topic).lstrip("/")
