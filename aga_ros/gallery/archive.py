"""Carries objects between galleries in a ZIP file. docs/gallery.md has the format.

Nothing in it is ever unpacked to a path or run: its entries are read by name, and checked.
"""

from __future__ import annotations

import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from aga_ros.attributes.phrases import phrase_of
from aga_ros.errors import GalleryError, InputError
from aga_ros.gallery.object_frames import ObjectFrame, Registration, checked_pose
from aga_ros.gallery.store import MAX_OBJECTS, Arriving, Gallery, clean_name
from aga_ros.gallery.views import View
from aga_ros.paths import new_file

FORMAT = 2
_MANIFEST = "objects.json"
_BLOBS = {"crop": "crop.png", "mask": "mask.png", "depth": "depth.zlib", "frame": "frame.jpg"}
_FIELDS = ("id", "stamp", "crop_box", "frame_size", "intrinsics")
_MOST_BYTES = 32 * 2**20  # of one entry
# What a damaged archive, or a manifest of another shape, can raise.
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, LookupError, TypeError,
    ValueError,
)  # fmt: skip


def export_objects(
    gallery: Gallery, path: str | os.PathLike[str], names: Sequence[str] = ()
) -> int:
    """Writes the named objects, or all, to a new file. Returns how many."""
    objects = list(dict.fromkeys(map(gallery.named, names))) or gallery.objects()
    if not objects:
        raise GalleryError(f"nothing is enrolled in {gallery.folder}")
    if Path(path).exists():
        raise InputError(f"{path} exists already")
    with new_file(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
        entries = [
            {
                "id": entry.object_id,
                "name": entry.name,
                "description": entry.description,
                "views": _written(archive, gallery, entry.view_ids),
                "counterexamples": _written(archive, gallery, entry.counterexample_ids),
                "frame": _frame(gallery.registration(entry.object_id), entry.view_ids),
            }
            for entry in objects
        ]
        needed = max(map(_format_needed, entries))
        archive.writestr(_MANIFEST, json.dumps({"format": needed, "objects": entries}, indent=1))
    return len(objects)


def import_objects(gallery: Gallery, path: str | os.PathLike[str], replace: bool = False) -> int:
    """See `Gallery.merge`."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(_entry(archive, _MANIFEST))
            if manifest["format"] > FORMAT:
                raise ValueError(f"it has format {manifest['format']}; upgrade aga_ros")
            if len(manifest["objects"]) > MAX_OBJECTS:
                raise ValueError(f"a gallery holds at most {MAX_OBJECTS} objects")
            arrivals = [_arriving(archive, entry) for entry in manifest["objects"]]
            for field in ("name", "object_id"):
                if len({getattr(arrival, field) for arrival in arrivals}) < len(arrivals):
                    raise ValueError("it holds an object twice")
            return gallery.merge(arrivals, replace)
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"cannot import {path}: {cause}") from error


def _format_needed(entry: dict[str, Any]) -> int:
    """Returns the oldest format whose readers understand all of an object's entry.

    A reader of format 1 would silently drop counterexamples and frames, and it knows no nouns.
    """
    has_noun = entry["description"] and phrase_of(entry["description"]).noun
    return 2 if entry["counterexamples"] or entry["frame"] or has_noun else 1


def _written(archive: zipfile.ZipFile, gallery: Gallery, view_ids: Sequence[str]) -> list[Any]:
    """Writes the views' pictures, and returns their other fields."""
    views = []
    for row in map(gallery.view_row, view_ids):
        views.append({field: row[field] for field in _FIELDS})
        for column, name in _BLOBS.items():
            if row[column] is not None:
                archive.writestr(f"{row['id']}/{name}", row[column])
    return views


def _frame(registration: Registration | None, view_ids: Sequence[str]) -> dict[str, Any] | None:
    if registration is None:
        return None
    poses = {key: pose for key in view_ids if (pose := registration.poses.get(key)) is not None}
    return {**registration.frame.to_json(), "views": {key: poses[key].tolist() for key in poses}}


def _registration(frame: Any) -> Registration:
    poses = dict(frame["views"])
    return Registration(
        ObjectFrame.from_json(frame), {key: checked_pose(poses[key]) for key in poses}
    )


def _arriving(archive: zipfile.ZipFile, entry: Any) -> Arriving:
    words, views = entry["description"], entry["views"]
    counterexamples = entry.get("counterexamples", [])
    if not (words or views):
        raise ValueError("an object in it has neither a view nor a description")
    return Arriving(
        clean_name(entry["name"]),
        _checked_id(entry["id"]),
        phrase_of(str(words)).description if words else None,
        tuple(_checked_id(view["id"]) for view in views),
        _rows(archive, [*views, *counterexamples]),
        tuple(_checked_id(view["id"]) for view in counterexamples),
        _registration(entry["frame"]) if entry.get("frame") else None,
    )


def _rows(archive: zipfile.ZipFile, views: Sequence[Any]) -> Iterator[dict[str, Any]]:
    for view in views:
        row = {field: view[field] for field in _FIELDS}
        for column, name in _BLOBS.items():
            entry = f"{view['id']}/{name}"
            is_absent = column == "depth" and entry not in archive.NameToInfo
            row[column] = None if is_absent else _entry(archive, entry)
        yield {**row, "stamp": View.from_row(row).stamp, "intrinsics": row["intrinsics"] or None}


def _checked_id(text: str) -> str:
    if not re.fullmatch("[0-9a-f]{32}", text):
        raise ValueError("an id in it is not 32 hexadecimal digits")
    return text


def _entry(archive: zipfile.ZipFile, name: str) -> bytes:
    info = archive.NameToInfo[name]
    if info.file_size > _MOST_BYTES or info.compress_type > zipfile.ZIP_DEFLATED:
        raise ValueError(f"its {name} is too large, or is packed in an unusual way")
    with archive.open(info) as entry:
        return entry.read(_MOST_BYTES)
