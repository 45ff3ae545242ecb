"""The files that a replay leaves."""

from __future__ import annotations

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from aga_ros.errors import InputError
from aga_ros.io.bags import Bag
from aga_ros.io.drawing import annotated_scene
from aga_ros.io.video import Video
from aga_ros.paths import lock_file
from aga_ros.replay.detection_bags import TOPIC, mcap_file, ros1_bag
from aga_ros.service.processing import Outcome

FILE_NAMES = ("detections.jsonl", "detections.bag", "annotated.mp4", "report.html", "summary.json")
_MCAP = "detections.mcap"  # for a ROS 2 bag
MAP = "map.json"  # for a recording that has the camera's poses
_HEAD_BYTES = 8192  # a bag names its first topic within them


def is_result_bag(path: Path) -> bool:
    """Whether a replay wrote this bag, whatever it is called now."""
    if path.stem == "partial.detections" and path.with_suffix(".jsonl").exists():
        return True  # an interrupted one may be unreadable
    try:
        with path.open("rb") as file:
            if TOPIC.encode() not in file.read(_HEAD_BYTES):  # opening a large bag takes long
                return False
        with Bag([path]) as bag:
            return list(bag.types) == [TOPIC]
    except (OSError, InputError):
        return False


def require_room(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but results go into a folder")
    if not overwrite and any((folder / name).exists() for name in (*FILE_NAMES, _MCAP, MAP)):
        raise InputError(f"{folder} already holds results; choose another folder or --overwrite")


class Results:
    """Use it in a `with` block. Files are named `partial.*` until that block ends without error.

    Nothing is created before the first frame. From then on, the folder is locked.
    """

    def __init__(
        self, folder: Path, rate: float, overwrite: bool = False, is_ros2: bool = False
    ) -> None:
        # The summary comes last, since it marks a folder as finished.
        names = [*[_MCAP] * is_ros2, *FILE_NAMES]
        self._drafts = {name: folder / f"partial.{name}" for name in names}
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
                for name in (_MCAP, MAP):  # an earlier replay's
                    (self._folder / name).unlink(missing_ok=True)
                for name, draft in self._drafts.items():
                    draft.replace(self._folder / name)

    def attach(self, name: str, text: str) -> None:
        if name not in self._drafts:
            self._drafts = {name: self._folder / f"partial.{name}", **self._drafts}
        self._drafts[name].write_text(text, "utf-8", "replace")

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
        for add in self._bags:
            add(outcome)
        self._video.add(annotated_scene(outcome.scene, detections))
        self.frames += 1

    def _open(self) -> None:
        lines, bag, video = (self._drafts[name] for name in FILE_NAMES[:3])
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.enter_context(lock_file(self._folder / "partial.lock"))
        except BlockingIOError as error:
            cause = f"another replay is writing to {self._folder}"
            raise InputError(f"{cause}; wait for it, or choose another folder") from error
        require_room(self._folder, self._overwrite)  # another may have finished meanwhile
        self._lines = self._files.enter_context(lines.open("w", encoding="utf-8"))
        self._bags = [self._files.enter_context(ros1_bag(bag))]
        if _MCAP in self._drafts:
            self._bags.append(self._files.enter_context(mcap_file(self._drafts[_MCAP])))
        self._video = self._files.enter_context(Video(video, self._rate))
