"""The files of maps, as far as a gallery must know them: erasing an object reaches its pictures.

docs/map.md has their format.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection
from pathlib import Path

from aga_ros.gallery.database import SqliteFile
from aga_ros.paths import write_atomically

_FOLDER = "maps"  # in a gallery's folder, with one file for each map that has used the gallery


class MapFile(SqliteFile):
    NOUN, APPLICATION_ID, VERSION = "map", int.from_bytes(b"AGAm", "big"), 1
    SCHEMA = """
    CREATE TABLE map (frame_id TEXT NOT NULL, next_id INTEGER NOT NULL, models TEXT NOT NULL);
    INSERT INTO map VALUES ('', 1, '');
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY,
        object_id TEXT,
        record TEXT NOT NULL,
        embeddings BLOB NOT NULL,
        picture BLOB NOT NULL,
        mask BLOB NOT NULL
    )"""


def register(gallery: Path, map_file: Path) -> None:
    """Notes in a gallery's folder that this map holds pictures of its objects."""
    note = _note_for(gallery, map_file)
    if not note.exists():
        write_atomically(note, os.fsencode(map_file))


def erase_from_maps(gallery: Path, object_ids: Collection[str]) -> None:
    """Removes these objects' entries from every map that is registered and still exists."""
    for note in (gallery / _FOLDER).glob("*.path") if object_ids else ():
        path = Path(os.fsdecode(note.read_bytes()))
        # A copy of a gallery has the original's notes, and must leave the original's maps alone.
        if note == _note_for(gallery, path) and path.exists():
            with MapFile(path).writing() as database:
                rows = [(object_id,) for object_id in object_ids]
                database.executemany("DELETE FROM entries WHERE object_id = ?", rows)


def _note_for(gallery: Path, map_file: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(gallery.resolve()) + b"\0" + os.fsencode(map_file))
    return gallery / _FOLDER / f"{digest.hexdigest()[:16]}.path"
