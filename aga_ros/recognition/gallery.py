"""The gallery on disk: one SQLite file of objects and views. docs/gallery.md has the format."""

from __future__ import annotations

import os
import sqlite3
import time
import unicodedata
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from aga_ros.errors import GalleryError, InputError
from aga_ros.paths import default_gallery
from aga_ros.recognition.views import View

FILE_NAME = "gallery.sqlite3"
SCHEMA_VERSION = 1
MAX_NAME_LENGTH = 200
_APPLICATION_ID = int.from_bytes(b"AGAg", "big")

_SCHEMA = f"""
CREATE TABLE gallery (id TEXT NOT NULL, revision INTEGER NOT NULL);
INSERT INTO gallery VALUES (lower(hex(randomblob(16))), 0);
CREATE TABLE objects (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    description TEXT,
    created REAL NOT NULL,
    deleted REAL
);
CREATE UNIQUE INDEX live_names ON objects (name) WHERE deleted IS NULL;
CREATE TABLE views (
    id TEXT NOT NULL PRIMARY KEY,
    object_id TEXT NOT NULL REFERENCES objects (id),
    created REAL NOT NULL,
    deleted REAL,
    stamp REAL,
    crop_box TEXT NOT NULL,
    frame_size TEXT NOT NULL,
    intrinsics TEXT,
    crop BLOB NOT NULL,
    mask BLOB NOT NULL,
    depth BLOB,
    frame BLOB NOT NULL
);
CREATE INDEX views_by_object ON views (object_id);
CREATE TABLE features (
    view_id TEXT NOT NULL PRIMARY KEY REFERENCES views (id),
    fingerprint TEXT NOT NULL,
    data BLOB NOT NULL
);
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION}
"""


@dataclass(frozen=True)
class GalleryObject:
    """Times are seconds since 1970. An object that was enrolled from words has no views."""

    name: str
    object_id: str
    view_ids: tuple[str, ...]
    description: str | None
    created: float
    deleted: float | None


def clean_name(name: str) -> str:
    """Any printable text will do. Names that look the same are the same."""
    name = unicodedata.normalize("NFC", name).strip()
    if not name:
        raise InputError("an object's name cannot be empty")
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"a name has at most {MAX_NAME_LENGTH} characters, not {len(name)}")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise InputError(f"the name {name!r} contains a control character or is not valid text")
    return name


class Gallery:
    """Every call is one transaction, so threads and processes can share a gallery.

    Nothing is created on disk before the first enrollment.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = (Path(folder).expanduser() if folder else default_gallery()).absolute()
        self.path = self.folder / FILE_NAME
        if self.folder.exists() and not self.folder.is_dir():
            raise GalleryError(f"{self.folder} is a file, but a gallery is a folder")
        self.revision()

    def revision(self) -> str:
        """Text that changes whenever the objects do."""
        rows = self._read("SELECT id || ':' || revision FROM gallery")
        return str(rows[0][0]) if rows else ""

    def objects(self, forgotten: bool = False) -> list[GalleryObject]:
        """The enrolled objects, oldest first, or else the forgotten ones."""
        rows = self._read(
            "SELECT o.*, v.id AS view_id FROM objects o"
            " LEFT JOIN views v ON v.object_id = o.id AND v.deleted IS NULL"
            " WHERE (o.deleted IS NOT NULL) = ? ORDER BY o.number, v.rowid",
            forgotten,
        )
        views: dict[str, list[str]] = {row["id"]: [] for row in rows}
        for row in rows:
            views[row["id"]] += [row["view_id"]] if row["view_id"] else []
        return [
            GalleryObject(
                row["name"],
                key,
                tuple(views[key]),
                row["description"],
                row["created"],
                row["deleted"],
            )
            for key, row in {row["id"]: row for row in rows}.items()
        ]

    def view(self, view_id: str) -> View:
        rows = self._read("SELECT * FROM views WHERE id = ?", view_id)
        if not rows:
            raise GalleryError(f"{self.path} has no view {view_id}")
        try:
            return View.from_row(dict(rows[0]))
        except ValueError as error:
            raise GalleryError(f"view {view_id} in {self.path} is damaged: {error}") from error

    def add_view(self, name: str, view: View, fingerprint: str, features: bytes) -> tuple[str, str]:
        """Returns the object's id and the view's, once both are safely on disk."""
        name, view_id, now = clean_name(name), uuid.uuid4().hex, time.time()
        row = view.to_row()
        with self._change() as database:
            object_id = _live_id(database, name)
            if object_id is None:
                object_id = uuid.uuid4().hex
                database.execute(
                    "INSERT INTO objects (id, name, created) VALUES (?, ?, ?)",
                    (object_id, name, now),
                )
            row.update(id=view_id, object_id=object_id, created=now)
            places = ", ".join(f":{column}" for column in row)
            database.execute(f"INSERT INTO views ({', '.join(row)}) VALUES ({places})", row)
            database.execute(
                "INSERT INTO features VALUES (?, ?, ?)", (view_id, fingerprint, features)
            )
        return object_id, view_id

    def forget(self, name: str) -> str:
        """Hides the object and returns its id. Its views are kept, for `restore`."""
        object_id = self._named(name, self.objects(), "enrolled").object_id
        with self._change() as database:
            database.execute(
                "UPDATE objects SET deleted = ? WHERE id = ?", (time.time(), object_id)
            )
        return object_id

    def restore(self, name: str) -> None:
        """Brings back the object of this name that was forgotten last."""
        newest_first = sorted(self.objects(forgotten=True), key=lambda gone: -(gone.deleted or 0))
        gone = self._named(name, newest_first, "forgotten")
        with self._change() as database:
            _require_free(database, gone.name)
            database.execute("UPDATE objects SET deleted = NULL WHERE id = ?", (gone.object_id,))

    def rename(self, name: str, new_name: str) -> None:
        object_id, new_name = (
            self._named(name, self.objects(), "enrolled").object_id,
            clean_name(new_name),
        )
        with self._change() as database:
            _require_free(database, new_name)
            database.execute("UPDATE objects SET name = ? WHERE id = ?", (new_name, object_id))

    def cached_features(self, fingerprint: str) -> dict[str, bytes]:
        rows = self._read("SELECT view_id, data FROM features WHERE fingerprint = ?", fingerprint)
        return {row["view_id"]: row["data"] for row in rows}

    def cache_features(self, fingerprint: str, features: Mapping[str, bytes]) -> None:
        with self._transaction(write=True) as database:
            database.executemany(
                "INSERT OR REPLACE INTO features VALUES (?, ?, ?)",
                [(view_id, fingerprint, data) for view_id, data in features.items()],
            )

    def _named(self, name: str, objects: list[GalleryObject], state: str) -> GalleryObject:
        name = clean_name(name)
        for candidate in objects:
            if candidate.name == name:
                return candidate
        raise GalleryError(f"no {state} object is named {name!r} in {self.folder}")

    def _read(self, query: str, *parameters: object) -> list[sqlite3.Row]:
        if not self.path.exists():
            return []
        with self._transaction(write=False) as database:
            return (
                database.execute(query, parameters).fetchall() if self._has_schema(database) else []
            )

    @contextmanager
    def _change(self) -> Iterator[sqlite3.Connection]:
        with self._transaction(write=True) as database:
            if not self._has_schema(database):
                for statement in _SCHEMA.split(";"):
                    database.execute(statement)
            yield database
            database.execute("UPDATE gallery SET revision = revision + 1")

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[sqlite3.Connection]:
        try:
            if write:
                self.folder.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=10, isolation_level=None)) as database:
                database.row_factory = sqlite3.Row
                # FULL, and the folder is synced too, so that a commit outlives a power cut.
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            action = "write" if write else "read"
            raise GalleryError(f"cannot {action} the gallery {self.path}: {error}") from error

    def _has_schema(self, database: sqlite3.Connection) -> bool:
        """False for the empty file that an interrupted first enrollment leaves."""
        if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return False
        if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
            raise GalleryError(f"{self.path} is a database, but not an aga_ros gallery")
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > SCHEMA_VERSION:
            raise GalleryError(
                f"{self.path} has format {version}, and this aga_ros reads up to "
                f"{SCHEMA_VERSION}; upgrade aga_ros"
            )
        return True


def _live_id(database: sqlite3.Connection, name: str) -> str | None:
    row = database.execute(
        "SELECT id FROM objects WHERE name = ? AND deleted IS NULL", (name,)
    ).fetchone()
    return str(row["id"]) if row else None


def _require_free(database: sqlite3.Connection, name: str) -> None:
    if _live_id(database, name):
        raise GalleryError(f"another object is already named {name!r}; rename it first")
