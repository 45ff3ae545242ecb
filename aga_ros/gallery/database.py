"""The SQLite file behind a gallery: its schema and transactions. docs/gallery.md has the format."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from aga_ros.errors import GalleryError

SCHEMA_VERSION = 1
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


class GalleryBusyError(GalleryError):
    """Another process kept the gallery locked for too long."""


@dataclass(frozen=True)
class GalleryFile:
    """Each call has its own connection, and waits `lock_timeout` seconds for other writers."""

    path: Path
    lock_timeout: float = 10.0

    def read(self, query: str, *parameters: object) -> list[sqlite3.Row]:
        if not self.path.exists():
            return []
        with self.transaction(write=False) as database:
            return (
                database.execute(query, parameters).fetchall() if self._has_schema(database) else []
            )

    @contextmanager
    def change(self, is_visible: bool = True) -> Iterator[sqlite3.Connection]:
        """A write that creates the tables if need be. A visible one raises the revision."""
        with self.transaction(write=True) as database:
            if not self._has_schema(database):
                for statement in _SCHEMA.split(";"):
                    database.execute(statement)
            yield database
            if is_visible:
                database.execute("UPDATE gallery SET revision = revision + 1")

    def compact(self) -> None:
        """Rewrites the file, so that its free pages keep nothing of deleted rows."""
        with self._connection(write=True) as database:
            database.execute("VACUUM")

    @contextmanager
    def transaction(self, write: bool) -> Iterator[sqlite3.Connection]:
        with self._connection(write) as database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield database
            database.execute("COMMIT")

    @contextmanager
    def _connection(self, write: bool) -> Iterator[sqlite3.Connection]:
        try:
            if write:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            database = sqlite3.connect(self.path, self.lock_timeout, isolation_level=None)
            with closing(database):
                database.row_factory = sqlite3.Row
                # FULL, and the folder is synced too, so that a commit outlives a power cut.
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("PRAGMA secure_delete = ON")
                yield database
        except (sqlite3.Error, OSError) as error:
            # Python before 3.11 does not give SQLite's error code.
            kind = GalleryBusyError if str(error) == "database is locked" else GalleryError
            action = "write" if write else "read"
            raise kind(f"cannot {action} the gallery {self.path}: {error}") from error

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
