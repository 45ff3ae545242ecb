"""The files that a replay leaves."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rosbags.rosbag1 import Writer

from aga_ros.errors import InputError
from aga_ros.io.bags import Bag
from aga_ros.io.drawing import annotated_scene
from aga_ros.io.message_types import ros1_types
from aga_ros.io.object_messages import object_message
from aga_ros.io.video import Video
from aga_ros.paths import lock_file
from aga_ros.records import Detection
from aga_ros.service.processing import Outcome

FILE_NAMES = ("detections.jsonl", "detections.bag", "annotated.mp4", "report.html", "summary.json")
_TOPIC, _ARRAY_TYPE = "/aga/objects", "aga_ros/msg/ObjectArray"
_HEAD_BYTES = 8192  # a bag names its first topic within them


def is_result_bag(path: Path) -> bool:
    """Whether a replay wrote this bag, whatever it is called now."""
    if path.name == "partial.detections.bag" and path.with_suffix(".jsonl").exists():
        return True  # an interrupted one may be unreadable
    try:
        with path.open("rb") as file:
            if _TOPIC.encode() not in file.read(_HEAD_BYTES):  # opening a large bag takes long
                return False
        with Bag([path]) as bag:
            return list(bag.types) == [_TOPIC]
    except (OSError, InputError):
        return False


def require_room(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but results go into a folder")
    if not overwrite and any((folder / name).exists() for name in FILE_NAMES):
        raise InputError(f"{folder} already holds results; choose another folder or --overwrite")


class Results:
    """Use it in a `with` block. Files are named `partial.*` until that block ends without error.

    Nothing is created before the first frame. From then on, the folder is locked.
    """

    def __init__(self, folder: Path, rate: float, overwrite: bool = False) -> None:
        self._paths = [folder / name for name in FILE_NAMES]
        self._drafts = [folder / f"partial.{name}" for name in FILE_NAMES]
        self._folder, self._rate, self._overwrite = folder, rate, overwrite
        self._files, self._lock = ExitStack(), ExitStack()
        self.frames = 0
        require_room(folder, overwrite)

    def __enter__(self) -> Results:
        return self

    def __exit__(self, *failure: Any) -> None:
        with self._lock:
            self._files.__exit__(*failure)
            if failure[0] is None and self.frames:
                for draft, path in zip(self._drafts, self._paths):
                    draft.replace(path)

    def attach(self, name: str, text: str) -> None:
        self._drafts[FILE_NAMES.index(name)].write_text(text, "utf-8", "replace")

    def add(self, outcome: Outcome) -> None:
        synced, detections = outcome.synced, outcome.placed
        if not self.frames:
            self._open()
        line = {
            "stamp": synced.stamp_ns / 1e9,
            "stamp_ns": synced.stamp_ns,
            "frame_id": outcome.frame_id,
            "objects": [detection.to_json() for detection in detections],
        }
        self._lines.write(json.dumps(line, allow_nan=False) + "\n")
        data = ros1_types().serialize_ros1(_object_array(outcome, detections), _ARRAY_TYPE)
        # `rosbag play` refuses a message that was recorded at time 0.
        self._bag.write(self._connection, max(synced.stamp_ns, 1), data)
        self._video.add(annotated_scene(outcome.scene, detections))
        self.frames += 1

    def _open(self) -> None:
        lines, bag, video = self._drafts[:3]
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.enter_context(lock_file(self._folder / "partial.lock"))
        except BlockingIOError as error:
            cause = f"another replay is writing to {self._folder}"
            raise InputError(f"{cause}; wait for it, or choose another folder") from error
        require_room(self._folder, self._overwrite)  # another may have finished meanwhile
        bag.unlink(missing_ok=True)
        self._lines = self._files.enter_context(lines.open("w", encoding="utf-8"))
        self._bag = self._files.enter_context(Writer(bag))
        self._connection = self._bag.add_connection(_TOPIC, _ARRAY_TYPE, typestore=ros1_types())
        self._video = self._files.enter_context(Video(video, self._rate))


def _object_array(outcome: Outcome, detections: Sequence[Detection]) -> Any:
    synced = outcome.synced

    def type_named(package: str, name: str) -> Any:
        return ros1_types().types[f"{package}/msg/{name}"]

    stamp = type_named("builtin_interfaces", "Time")(*divmod(synced.stamp_ns, 10**9))
    header = type_named("std_msgs", "Header")(
        getattr(synced.header, "seq", 0), stamp, outcome.frame_id
    )
    objects = [object_message(type_named, detection) for detection in detections]
    return type_named("aga_ros", "ObjectArray")(header, objects)
