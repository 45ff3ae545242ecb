"""Finds the files of a ROS 2 recording, even if its folder has lost its metadata.yaml."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from rosbags.highlevel import AnyReader

from aga_ros.io.message_types import ros2_types

_PART = re.compile(r"(.+)_(\d+)\.(db3|mcap)")  # as rosbag2 names the files that it splits into
_MOST_PAUSE_NS = 2 * 10**9  # between the end of one part and the start of the next


def is_ros2_bag(folder: Path) -> bool:
    """Returns whether a folder holds one ROS 2 recording, and not several bags or pictures."""
    return (folder / "metadata.yaml").exists() or bool(_orphaned_parts(folder))


def readable_paths(paths: Sequence[Path]) -> list[Path]:
    """Returns the files or folders to open for the paths that a user has named."""
    found: list[Path] = []
    for path in paths:
        if path.suffix == ".zstd":  # only its folder's metadata says how it was compressed
            found.append(path.parent)
        else:
            found += _orphaned_parts(path) or [path]
    return list(dict.fromkeys(found))


def _orphaned_parts(folder: Path) -> list[Path]:
    """Returns the parts of the one recording in a folder whose metadata is missing or empty.

    Separate runs may be numbered alike, so the parts must bear the folder's name and count from
    0, or else follow each other in time.
    """
    metadata = folder / "metadata.yaml"
    if not folder.is_dir() or (metadata.exists() and metadata.stat().st_size):
        return []
    entries = [
        path
        for path in folder.glob("[!.]*")
        if path.suffix in (".bag", ".db3", ".mcap") or (path / "metadata.yaml").exists()
    ]
    names = [name for name in (_PART.fullmatch(path.name) for path in entries) if name]
    if len(names) < len(entries) or len({name[1] for name in names}) != 1:
        return []
    names.sort(key=lambda name: int(name[2]))
    parts = [folder / name[0] for name in names]
    is_named_so = names[0][1] == folder.resolve().name and int(names[0][2]) == 0
    return parts if is_named_so or (len(parts) > 1 and _follow_each_other(parts)) else []


def _follow_each_other(parts: Sequence[Path]) -> bool:
    spans = []
    for part in parts:
        try:
            with AnyReader([part], default_typestore=ros2_types()) as reader:
                spans.append((reader.start_time, reader.end_time))
        except Exception:  # a damaged file fails in many ways, and is reported when it is replayed
            return False
    return all(
        start < next_start and abs(next_start - end) < _MOST_PAUSE_NS
        for (start, end), (next_start, _) in zip(spans, spans[1:])
    )
