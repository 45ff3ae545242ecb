"""Saves a map to its file in the background, and reads it back. docs/map.md has the format."""

from __future__ import annotations

import json
import sqlite3
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from aga_ros.errors import GalleryError
from aga_ros.gallery.map_files import MapFile
from aga_ros.mapping.config import CONFIG
from aga_ros.mapping.entries import Entry, SeenView
from aga_ros.mapping.localisation import Moment
from aga_ros.mapping.object_map import ObjectMap
from aga_ros.mapping.thumbnails import Thumbnail
from aga_ros.paths import lock_file

_ARRAYS = ("box", "size", "pose", "jump")
_PLAIN = (
    *("first_seen", "thumbnail_merit", "weight", "sightings", "clear_sightings"),
    *("has_jumped", "is_gone", "is_excluded", "gallery_id"),
)


def read_map(path: Path, into: ObjectMap) -> str:
    """Fills an empty map. Returns the fingerprint of the models that made its embeddings."""
    file = MapFile(path)
    try:
        entries = [_entry_of(row) for row in file.read("SELECT * FROM entries")]
    except (ValueError, KeyError, TypeError) as error:
        raise GalleryError(f"the map {path} is damaged: {error!r}") from error
    into.frame_id, next_id, models = next(iter(file.read("SELECT * FROM map")), ("", 1, ""))
    into.restore(entries, next_id)
    return str(models)


class MapWriter:
    """Holds a map's file for itself until `close`. `problem` says why the last save failed.

    Each save is one transaction, so a kill loses only the last second.
    """

    def __init__(self, path: Path, objects: ObjectMap, models: str | None) -> None:
        self.path, self.problem = path, ""
        self._file, self._map, self._held = MapFile(path), objects, ExitStack()
        self._timer: threading.Timer | None = None
        self._saving = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._held.enter_context(lock_file(path.with_name(f"{path.name}.lock")))
        except BlockingIOError as error:
            raise GalleryError(f"another program is using the map {path}; stop it first") from error
        except OSError as error:
            raise GalleryError(f"cannot write the map {path}: {error}") from error
        stored = read_map(path, objects)
        self._models = models or stored
        self.has_other_models = stored not in ("", self._models)

    def save_soon(self) -> None:
        """The timer is no daemon, so a program that ends without `close` still saves."""
        table = self._map.table
        if (table.changed or table.removed) and not (self._timer and self._timer.is_alive()):
            self._timer = threading.Timer(CONFIG.save_delay, self._save_until_done)
            self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        with self._held:
            self.save()

    def save(self) -> None:
        objects, table = self._map, self._map.table
        with self._saving:
            with objects.lock:
                changed, removed = table.changed, table.removed
                table.changed, table.removed = set(), set()
                rows = [_row_of(x, objects) for x in filter(None, map(table.get, changed))]
                about = objects.frame_id, table.next_id, self._models
            try:
                with self._file.writing() as database:
                    database.execute("UPDATE map SET frame_id = ?, next_id = ?, models = ?", about)
                    database.executemany("DELETE FROM entries WHERE id = ?", zip(removed))
                    database.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)", rows)
            except GalleryError:
                with objects.lock:  # so that the next save tries them again
                    table.changed |= changed
                    table.removed |= {key for key in removed if not table.get(key)}
                raise

    def _save_until_done(self) -> None:
        try:
            self.save()
            if self._map.table.changed or self._map.table.removed:  # by a frame meanwhile
                self.save()
            self.problem = ""
        except GalleryError as error:
            self.problem = str(error)


def _row_of(entry: Entry, objects: ObjectMap) -> tuple[Any, ...]:
    record = {
        **{name: getattr(entry, name) for name in (*_ARRAYS, *_PLAIN, "evidence", "neighbours")},
        "points": entry.points.round(4),
        "seen": entry.seen._asdict(),
        "views": [{"direction": view.direction, "match": view.match} for view in entry.views],
    }
    return (
        entry.id,
        objects.names.object_id(entry) or entry.likeliest(objects.names.threshold),
        json.dumps(record, default=lambda values: values.tolist()),
        np.array([view.embedding for view in entry.views], "<f2").tobytes(),
        *entry.thumbnail,
    )


def _entry_of(row: sqlite3.Row) -> Entry:
    record = json.loads(row["record"])
    embeddings = np.frombuffer(row["embeddings"], "<f2").reshape(len(record["views"]), -1)
    seen: dict[str, Any] = {
        key: np.array(x) if isinstance(x, list) else x for key, x in record["seen"].items()
    }
    arrays: dict[str, Any] = {name: record[name] and np.array(record[name]) for name in _ARRAYS}
    return Entry(
        row["id"],
        seen=Moment(**seen),
        thumbnail=Thumbnail(row["picture"], row["mask"]),
        points=np.reshape(record["points"], (-1, 3)),
        neighbours={int(key): np.array(x) for key, x in record["neighbours"].items()},
        views=[
            SeenView(embedding.astype(np.float32), np.array(view["direction"]), view["match"])
            for embedding, view in zip(embeddings, record["views"])
        ],
        evidence={
            key: {int(number): value for number, value in values.items()}
            for key, values in record["evidence"].items()
        },
        **arrays,
        **{name: record[name] for name in _PLAIN},
    )
