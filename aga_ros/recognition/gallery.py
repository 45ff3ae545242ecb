"""The gallery on disk: one SQLite file of objects and views. docs/gallery.md has the format."""

from __future__ import annotations

import hashlib
import json
import os
import sqlite3
import time
import unicodedata
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from aga_ros.errors import GalleryError, InputError
from aga_ros.paths import default_gallery
from aga_ros.recognition.views import View

FILE_NAME = "gallery.sqlite3"
SCHEMA_VERSION = 1
MAX_NAME_LENGTH = 200
MAX_OBJECTS, MAX_VIEWS, MAX_VIEWS_OF_ONE = 10_000, 20_000, 500
_APPLICATION_ID = int.from_bytes(b"AGAg", "big")
_MAX_PARAMETERS = 900  # SQLite before 3.32 takes 999 in a query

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
class GalleryObject:
    """Times are seconds since 1970. An object that was enrolled from words has no views."""

    name: str
    object_id: str
    view_ids: tuple[str, ...]
    description: str | None
    created: float
    deleted: float | None
    number: int


class Arriving(NamedTuple):
    """An object from another gallery. `rows` yields its views, each with its `id`."""

    name: str
    object_id: str
    description: str | None
    view_ids: tuple[str, ...]
    rows: Iterable[dict[str, Any]]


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
        self._lock_timeout = 10.0
        if self.folder.exists() and not self.folder.is_dir():
            raise GalleryError(f"{self.folder} is a file, but a gallery is a folder")
        self.revision()

    def with_lock_timeout(self, seconds: float) -> Gallery:
        """The same gallery, whose calls raise GalleryBusyError after waiting this long."""
        gallery = copy(self)
        gallery._lock_timeout = seconds
        return gallery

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
                row["number"],
            )
            for key, row in {row["id"]: row for row in rows}.items()
        ]

    def content_hash(self) -> str:
        """The same for galleries that hold the same objects, on whichever robot."""
        content = sorted(
            (one.object_id, one.name, one.description or "", sorted(one.view_ids))
            for one in self.objects()
        )
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]

    def named(self, name: str) -> GalleryObject:
        return self._named(name, self.objects(), "enrolled")

    def view_row(self, view_id: str) -> dict[str, Any]:
        rows = self._read("SELECT * FROM views WHERE id = ?", view_id)
        if not rows:
            raise GalleryError(f"{self.path} has no view {view_id}")
        return dict(rows[0])

    def view(self, view_id: str) -> View:
        try:
            return View.from_row(self.view_row(view_id))
        except ValueError as error:
            raise GalleryError(f"view {view_id} in {self.path} is damaged: {error}") from error

    def add_view(
        self, name: str, row: Mapping[str, Any], fingerprint: str, features: bytes
    ) -> tuple[str, str]:
        """Takes a `View.to_row`. Returns the object's id and the view's, once both are on disk."""
        name, view_id = clean_name(name), uuid.uuid4().hex
        with self._change() as database:
            object_id = _live_id(database, name) or _add_object(database, name, uuid.uuid4().hex)
            _add_view(database, object_id, {**row, "id": view_id})
            database.execute(
                "INSERT INTO features VALUES (?, ?, ?)", (view_id, fingerprint, features)
            )
        return object_id, view_id

    def describe(self, name: str, description: str) -> None:
        """Creates the object, or replaces its description."""
        name = clean_name(name)
        with self._change() as database:
            object_id = _live_id(database, name) or _add_object(database, name, uuid.uuid4().hex)
            database.execute(
                "UPDATE objects SET description = ? WHERE id = ?", (description, object_id)
            )

    def forget(self, name: str) -> str:
        """Hides the object and returns its id. Its views are kept, for `restore`."""
        object_id = self.named(name).object_id
        with self._change() as database:
            _hide(database, "objects", object_id)
        return object_id

    def remove_view(self, view_id: str) -> None:
        """Hides one view of an object that has another, or a description."""
        owner = next((one for one in self.objects() if view_id in one.view_ids), None)
        if owner is None:
            raise GalleryError(f"no enrolled object in {self.folder} has the view {view_id!r}")
        if len(owner.view_ids) == 1 and not owner.description:
            raise GalleryError(
                f"that is the only view of {owner.name!r}; forget the object instead"
            )
        with self._change() as database:
            _hide(database, "views", view_id)

    def restore_view(self, view_id: str) -> None:
        self.view_row(view_id)
        with self._change() as database:
            database.execute("UPDATE views SET deleted = NULL WHERE id = ?", (view_id,))

    def merge(self, arrivals: Sequence[Arriving], replace: bool = False) -> int:
        """All or nothing. Returns how many objects changed; what is here already is left alone.

        With `replace`, another object that has an arrival's name is forgotten.
        """
        known = {one.object_id: one for one in self.objects()}
        news = [one for one in arrivals if _is_news(one, known.get(one.object_id))]
        if not news:
            return 0
        with self._change() as database:
            for one in news:  # first, so that two arrivals may have swapped their names
                _hide(database, "objects", one.object_id)
            for one in news:
                if rival := _live_id(database, one.name):
                    if not replace:
                        raise GalleryError(
                            f"another object is already named {one.name!r}; rename or replace it"
                        )
                    _hide(database, "objects", rival)
                _admit(database, one)
        return len(news)

    def restore(self, name: str) -> None:
        """Brings back the object of this name that was forgotten last."""
        newest_first = sorted(self.objects(forgotten=True), key=lambda gone: -(gone.deleted or 0))
        gone = self._named(name, newest_first, "forgotten")
        with self._change() as database:
            _require_free(database, gone.name)
            database.execute("UPDATE objects SET deleted = NULL WHERE id = ?", (gone.object_id,))

    def rename(self, name: str, new_name: str) -> None:
        object_id, new_name = self.named(name).object_id, clean_name(new_name)
        with self._change() as database:
            _require_free(database, new_name)
            database.execute("UPDATE objects SET name = ? WHERE id = ?", (new_name, object_id))

    def cached_features(
        self, fingerprint: str, view_ids: Sequence[str] | None = None
    ) -> dict[str, bytes]:
        """The features that are cached for these views, or for all, by view id."""
        query = "SELECT view_id, data FROM features WHERE fingerprint = ?"
        if view_ids is None:
            return {row["view_id"]: row["data"] for row in self._read(query, fingerprint)}
        features = {}
        for start in range(0, len(view_ids), _MAX_PARAMETERS):
            batch = view_ids[start : start + _MAX_PARAMETERS]
            places = ", ".join("?" * len(batch))
            rows = self._read(f"{query} AND view_id IN ({places})", fingerprint, *batch)
            features.update({row["view_id"]: row["data"] for row in rows})
        return features

    def cache_features(self, fingerprint: str, features: Mapping[str, bytes]) -> None:
        """Caches features by view id, except those of views that were erased meanwhile."""
        with self._transaction(write=True) as database:
            database.executemany(
                "INSERT OR REPLACE INTO features SELECT id, ?, ? FROM views WHERE id = ?",
                [(fingerprint, data, view_id) for view_id, data in features.items()],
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
        with self._connection(write) as database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield database
            database.execute("COMMIT")

    @contextmanager
    def _connection(self, write: bool) -> Iterator[sqlite3.Connection]:
        try:
            if write:
                self.folder.mkdir(parents=True, exist_ok=True)
            database = sqlite3.connect(self.path, self._lock_timeout, isolation_level=None)
            with closing(database):
                database.row_factory = sqlite3.Row
                # FULL, and the folder is synced too, so that a commit outlives a power cut.
                database.execute("PRAGMA synchronous = EXTRA")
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


def _is_news(arrival: Arriving, here: GalleryObject | None) -> bool:
    return (
        here is None
        or here.name != arrival.name
        or arrival.description not in (None, here.description)
        or not set(arrival.view_ids) <= set(here.view_ids)
    )


def _admit(database: sqlite3.Connection, one: Arriving) -> None:
    if not database.execute("SELECT 1 FROM objects WHERE id = ?", (one.object_id,)).fetchone():
        _add_object(database, one.name, one.object_id)
    database.execute(
        "UPDATE objects SET name = ?, description = coalesce(?, description), deleted = NULL"
        " WHERE id = ?",
        (one.name, one.description, one.object_id),
    )
    for row in one.rows:
        shown = "UPDATE views SET deleted = NULL WHERE id = ? AND object_id = ?"
        if not database.execute(shown, (row["id"], one.object_id)).rowcount:
            _add_view(database, one.object_id, row)


def _add_object(database: sqlite3.Connection, name: str, object_id: str) -> str:
    (count,) = database.execute("SELECT count(*) FROM objects WHERE deleted IS NULL").fetchone()
    if count >= MAX_OBJECTS:
        raise GalleryError(f"a gallery holds at most {MAX_OBJECTS} objects")
    database.execute(
        "INSERT INTO objects (id, name, created) VALUES (?, ?, ?)", (object_id, name, time.time())
    )
    return object_id


def _add_view(database: sqlite3.Connection, object_id: str, row: Mapping[str, Any]) -> None:
    count, own = database.execute(
        "SELECT count(*), total(o.id = ?) FROM views v JOIN objects o ON o.id = v.object_id"
        " WHERE v.deleted IS NULL AND o.deleted IS NULL",
        (object_id,),
    ).fetchone()
    if count >= MAX_VIEWS or own >= MAX_VIEWS_OF_ONE:
        raise GalleryError(
            f"a gallery holds at most {MAX_VIEWS} views, and {MAX_VIEWS_OF_ONE} of one object"
        )
    row = {**row, "object_id": object_id, "created": time.time()}
    places = ", ".join(f":{column}" for column in row)
    database.execute(f"INSERT INTO views ({', '.join(row)}) VALUES ({places})", row)


def _hide(database: sqlite3.Connection, table: str, key: str) -> None:
    database.execute(f"UPDATE {table} SET deleted = ? WHERE id = ?", (time.time(), key))


def _live_id(database: sqlite3.Connection, name: str) -> str | None:
    row = database.execute(
        "SELECT id FROM objects WHERE name = ? AND deleted IS NULL", (name,)
    ).fetchone()
    return str(row["id"]) if row else None


def _require_free(database: sqlite3.Connection, name: str) -> None:
    if _live_id(database, name):
        raise GalleryError(f"another object is already named {name!r}; rename it first")
