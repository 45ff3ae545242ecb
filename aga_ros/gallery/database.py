"""The SQLite files of galleries and maps: their transactions, and the gallery's schema.

docs/gallery.md has that format.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from aga_ros.errors import GalleryError

SCHEMA_VERSION = 1

_SCHEMA = """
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
)
"""


class GalleryBusyError(GalleryError):
    """Another process kept the gallery locked for too long."""


@dataclass(frozen=True)
class SqliteFile:
    """Each call has its own connection, and waits `lock_timeout` seconds for other writers."""

    NOUN: ClassVar[str]
    APPLICATION_ID: ClassVar[int]
    VERSION: ClassVar[int]
    SCHEMA: ClassVar[str]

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
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A write that creates the tables if need be."""
        with self.transaction(write=True) as database:
            if not self._has_schema(database):
                for statement in self.SCHEMA.split(";"):
                    database.execute(statement)
                database.execute(f"PRAGMA application_id = {self.APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {self.VERSION}")
            yield database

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
            raise kind(f"cannot {action} the {self.NOUN} {self.path}: {error}") from error

    def _has_schema(self, database: sqlite3.Connection) -> bool:
        """False for the empty file that an interrupted first write leaves."""
        if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return False
        if database.execute("PRAGMA application_id").fetchone()[0] != self.APPLICATION_ID:
            raise GalleryError(f"{self.path} is a database, but not an aga_ros {self.NOUN}")
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > self.VERSION:
            raise GalleryError(
                f"{self.path} has format {version}, and this aga_ros reads up to "
                f"{self.VERSION}; upgrade aga_ros"
            )
        return True


class GalleryFile(SqliteFile):
    NOUN, APPLICATION_ID = "gallery", int.from_bytes(b"AGAg", "big")
    VERSION, SCHEMA = SCHEMA_VERSION, _SCHEMA

    @contextmanager
    def change(self, is_visible: bool = True) -> Iterator[sqlite3.Connection]:
        """A write. A visible one raises the revision."""
        with self.writing() as database:
            yield database
            if is_visible:
                database.execute("UPDATE gallery SET revision = revision + 1")
