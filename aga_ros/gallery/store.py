"""The enrolled objects and their views, on disk."""

from __future__ import annotations

import hashlib
import json
import os
import sqlite3
import time
import unicodedata
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from aga_ros.errors import GalleryError, InputError
from aga_ros.gallery import map_files, object_frames
from aga_ros.gallery.database import GalleryFile
from aga_ros.gallery.object_frames import FrameConflictError, Registration
from aga_ros.gallery.views import View
from aga_ros.paths import default_gallery

FILE_NAME = "gallery.sqlite3"
MAX_NAME_LENGTH = 200
MAX_OBJECTS, MAX_VIEWS, MAX_VIEWS_OF_ONE = 10_000, 20_000, 500
_MAX_PARAMETERS = 900  # SQLite before 3.32 takes 999 in a query
# The owner of an import's views until it commits. It is as long as an id, so that SQLite can
# hand a view over without rewriting its pictures.
_STAGED = "staged".ljust(32, "-")
_NOT = "not-"  # before an object's id, it owns that object's counterexamples
_VIEWS_OF_OBJECTS = (
    f"LEFT JOIN views v ON v.object_id IN (o.id, '{_NOT}' || o.id) AND v.deleted IS NULL"
)
_STAGED_BYTES = 4 * 2**20  # in one transaction


@dataclass(frozen=True)
class GalleryObject:
    """Times are seconds since 1970. An object that was enrolled from words has no views.

    Its counterexamples are views of things that it is not.
    """

    name: str
    object_id: str
    view_ids: tuple[str, ...]
    description: str | None
    created: float
    deleted: float | None
    number: int
    counterexample_ids: tuple[str, ...] = ()

    @property
    def picture_ids(self) -> tuple[str, ...]:
        return self.view_ids + self.counterexample_ids


class Arriving(NamedTuple):
    """An object from another gallery. `rows` yields its views, each with its `id`."""

    name: str
    object_id: str
    description: str | None
    view_ids: tuple[str, ...]
    rows: Iterable[dict[str, Any]]
    counterexample_ids: tuple[str, ...] = ()
    registration: Registration | None = None


class Erased(NamedTuple):
    """How many objects and views were removed for good."""

    objects: int
    views: int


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
    """Every change shows whole or not at all, so threads and processes can share a gallery.

    Nothing is created on disk before the first enrollment.
    """

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = (Path(folder).expanduser() if folder else default_gallery()).absolute()
        self.path = self.folder / FILE_NAME
        self._file = GalleryFile(self.path)
        if self.folder.exists() and not self.folder.is_dir():
            raise GalleryError(f"{self.folder} is a file, but a gallery is a folder")
        self.revision()

    def with_lock_timeout(self, seconds: float) -> Gallery:
        """The same gallery, whose calls raise GalleryBusyError after waiting this long."""
        gallery = copy(self)
        gallery._file = GalleryFile(self.path, seconds)
        return gallery

    def revision(self) -> str:
        """Text that changes whenever the objects do."""
        rows = self._file.read("SELECT id || ':' || revision FROM gallery")
        return str(rows[0][0]) if rows else ""

    def objects(self, forgotten: bool = False) -> list[GalleryObject]:
        """The enrolled objects, oldest first, or else the forgotten ones."""
        return self._objects("(o.deleted IS NOT NULL) = ?", forgotten)

    def object_ids(self) -> set[str]:
        """Returns the ids of all objects that are enrolled or forgotten, and not erased."""
        return {row["id"] for row in self._file.read("SELECT id FROM objects")}

    def content_hash(self) -> str:
        """The same for galleries that hold the same objects, on whichever robot."""
        content = sorted(
            (entry.object_id, entry.name, entry.description or "", sorted(entry.picture_ids))
            for entry in self.objects()
        )
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]

    def named(self, name: str) -> GalleryObject:
        return self._named(name, "enrolled", "o.deleted IS NULL")

    def view_row(self, view_id: str) -> dict[str, Any]:
        rows = self._file.read("SELECT * FROM views WHERE id = ?", view_id)
        if not rows:
            raise GalleryError(f"{self.path} has no view {view_id}")
        return dict(rows[0])

    def view(self, view_id: str) -> View:
        try:
            return View.from_row(self.view_row(view_id))
        except ValueError as error:
            raise GalleryError(f"view {view_id} in {self.path} is damaged: {error}") from error

    def add_views(
        self,
        name: str,
        views: Sequence[tuple[Mapping[str, Any], bytes]],
        fingerprint: str,
        are_counterexamples: bool = False,
        registration: Registration | None = None,
    ) -> tuple[str, list[str]]:
        """Takes each `View.to_row`, perhaps with an `id`, and its features. Stores all or none.

        Returns the object's id and the views', once they are on disk. Raises FrameConflictError if
        the registration is not in the frame that the object has by now.
        """
        name, view_ids = clean_name(name), [row.get("id") or uuid.uuid4().hex for row, _ in views]
        with self._file.change() as database:
            if not (object_id := _live_id(database, name)) and are_counterexamples:
                raise GalleryError(f"no enrolled object is named {name!r} in {self.folder}")
            object_id = object_id or _add_object(database, name, uuid.uuid4().hex)
            for view_id, (row, features) in zip(view_ids, views):
                _add_view(database, _NOT * are_counterexamples + object_id, {**row, "id": view_id})
                database.execute(
                    "INSERT INTO features VALUES (?, ?, ?)", (view_id, fingerprint, features)
                )
            _require_room(database)
            if registration and not object_frames.write(database, object_id, registration):
                raise FrameConflictError(f"{name!r} was given another pose frame meanwhile")
        return object_id, view_ids

    def registration(self, object_id: str) -> Registration | None:
        """Returns the object's own frame and its views' poses, once it has a frame."""
        with self._file.transaction(write=False) as database:
            return object_frames.read(database, object_id)

    def register(self, object_id: str, registration: Registration) -> None:
        """Stores the poses that are new. A frame that any view has a pose in is not replaced."""
        with self._file.change(is_visible=False) as database:
            object_frames.write(database, object_id, registration)

    def describe(self, name: str, description: str) -> None:
        """Creates the object, or replaces its description."""
        name = clean_name(name)
        with self._file.change() as database:
            object_id = _live_id(database, name) or _add_object(database, name, uuid.uuid4().hex)
            database.execute(
                "UPDATE objects SET description = ? WHERE id = ?", (description, object_id)
            )
            _require_room(database)

    def forget(self, name: str) -> str:
        """Hides the object and returns its id. Its views are kept, for `restore`."""
        object_id = self.named(name).object_id
        with self._file.change() as database:
            _hide(database, "objects", object_id)
        return object_id

    def remove_view(self, view_id: str) -> None:
        """Hides a counterexample, or one view of an object that has another or a description."""
        owner = next((entry for entry in self.objects() if view_id in entry.picture_ids), None)
        if owner is None:
            raise GalleryError(f"no enrolled object in {self.folder} has the view {view_id!r}")
        if owner.view_ids == (view_id,) and not owner.description:
            raise GalleryError(
                f"that is the only view of {owner.name!r}; forget the object instead"
            )
        with self._file.change() as database:
            _hide(database, "views", view_id)

    def restore_view(self, view_id: str) -> None:
        self.view_row(view_id)
        with self._file.change() as database:
            database.execute("UPDATE views SET deleted = NULL WHERE id = ?", (view_id,))

    def erase(self, name: str | None = None) -> Erased:
        """Removes forgotten objects and removed views from the file for good: all, or a name's.

        Enrolled objects and their other views stay, and no object's number is given out again.
        The objects' entries go from the map files that have used this gallery.
        """
        name = None if name is None else clean_name(name)
        erased = Erased(0, 0)
        if self.revision():
            # The maps go first, so that a call that fails on one can be repeated.
            doomed = [x.object_id for x in self.objects(forgotten=True) if name in (None, x.name)]
            map_files.erase_from_maps(self.folder, doomed)
            with self._file.change() as database:
                erased = _delete_hidden(database, name)
        if name and not any(erased):
            advice = "forget it first" if self._objects("o.name = ?", name) else "check the name"
            raise GalleryError(f"nothing of {name!r} is forgotten in {self.folder}; {advice}")
        try:
            if self.revision():
                self._file.compact()
        except GalleryError as error:
            raise GalleryError(
                f"{error}; older copies of the pictures may remain in its free space, so run "
                "`aga gallery erase` again with room for two more copies of the file"
            ) from error
        return erased

    def merge(self, arrivals: Sequence[Arriving], replace: bool = False) -> int:
        """All or nothing. Returns how many objects changed; what is here already is left alone.

        With `replace`, another object that has an arrival's name is forgotten. The pictures are
        written first, in short transactions, so that others can use the gallery meanwhile.
        """
        known = {entry.object_id: entry for entry in self.objects()}
        news = [entry for entry in arrivals if self._is_news(entry, known.get(entry.object_id))]
        if not news:
            return 0
        staged: list[str] = []
        try:
            self._stage((row for arrival in news for row in arrival.rows), staged)
            with self._file.change() as database:
                database.execute("PRAGMA cache_spill = OFF")  # a spill would lock readers out
                for arrival in news:  # first, so that two arrivals may have swapped their names
                    _hide(database, "objects", arrival.object_id)
                for arrival in news:
                    _admit(database, arrival, replace)
                _require_room(database)
        except BaseException:
            if staged:
                with suppress(GalleryError), self._file.change(is_visible=False) as database:
                    for view_id in staged:
                        _unstage(database, view_id)
            raise
        return len(news)

    def restore(self, name: str) -> None:
        """Brings back the object of this name that was forgotten last."""
        gone = self._named(name, "forgotten", "o.deleted IS NOT NULL")
        with self._file.change() as database:
            _require_free(database, gone.name)
            database.execute("UPDATE objects SET deleted = NULL WHERE id = ?", (gone.object_id,))

    def rename(self, name: str, new_name: str) -> None:
        object_id, new_name = self.named(name).object_id, clean_name(new_name)
        with self._file.change() as database:
            _require_free(database, new_name)
            database.execute("UPDATE objects SET name = ? WHERE id = ?", (new_name, object_id))

    def cached_features(
        self, fingerprint: str, view_ids: Sequence[str] | None = None
    ) -> dict[str, bytes]:
        """The features that are cached for these views, or for all, by view id."""
        query = "SELECT view_id, data FROM features WHERE fingerprint = ?"
        if view_ids is None:
            return {row["view_id"]: row["data"] for row in self._file.read(query, fingerprint)}
        features = {}
        for start in range(0, len(view_ids), _MAX_PARAMETERS):
            batch = view_ids[start : start + _MAX_PARAMETERS]
            places = ", ".join("?" * len(batch))
            rows = self._file.read(f"{query} AND view_id IN ({places})", fingerprint, *batch)
            features.update({row["view_id"]: row["data"] for row in rows})
        return features

    def cache_features(self, fingerprint: str, features: Mapping[str, bytes]) -> None:
        """Caches features by view id, except those of views that were erased meanwhile."""
        with self._file.transaction(write=True) as database:
            database.executemany(
                "INSERT OR REPLACE INTO features SELECT id, ?, ? FROM views WHERE id = ?",
                [(fingerprint, data, view_id) for view_id, data in features.items()],
            )

    def _named(self, name: str, state: str, condition: str) -> GalleryObject:
        """Of several forgotten namesakes, returns the one that was forgotten last."""
        name = clean_name(name)
        if namesakes := self._objects(f"o.name = ? AND {condition}", name):
            return max(namesakes, key=lambda entry: entry.deleted or 0)
        raise GalleryError(f"no {state} object is named {name!r} in {self.folder}")

    def _objects(self, condition: str, *parameters: object) -> list[GalleryObject]:
        rows = self._file.read(
            f"SELECT o.*, v.id AS view_id, v.object_id AS owner FROM objects o {_VIEWS_OF_OBJECTS}"
            f" WHERE {condition} ORDER BY o.number, v.rowid",
            *parameters,
        )
        views: dict[str, list[str]] = defaultdict(list)
        for row in rows:
            views[row["owner"]].append(row["view_id"])
        return [
            GalleryObject(
                row["name"],
                key,
                tuple(views[key]),
                row["description"],
                row["created"],
                row["deleted"],
                row["number"],
                tuple(views[_NOT + key]),
            )
            for key, row in {row["id"]: row for row in rows}.items()
        ]

    def _is_news(self, arrival: Arriving, here: GalleryObject | None) -> bool:
        return (
            here is None
            or here.name != arrival.name
            or arrival.description not in (None, here.description)
            or not {*arrival.view_ids, *arrival.counterexample_ids} <= set(here.picture_ids)
            or bool(arrival.registration and not self.registration(here.object_id))
        )

    def _stage(self, rows: Iterable[dict[str, Any]], staged: list[str]) -> None:
        """Writes views where no reader sees them, and lists their ids in `staged`."""
        for batch in _batches(rows):
            with self._file.change(is_visible=False) as database:
                for row in batch:
                    _unstage(database, row["id"])  # left by an import that was killed
                    if not database.execute(
                        "SELECT 1 FROM views WHERE id = ?", (row["id"],)
                    ).fetchone():
                        staged.append(row["id"])
                        _add_view(database, _STAGED, row)


def _batches(rows: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(value) for value in row.values() if isinstance(value, bytes))
        if size >= _STAGED_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _unstage(database: sqlite3.Connection, view_id: str) -> None:
    database.execute("DELETE FROM views WHERE id = ? AND object_id = ?", (view_id, _STAGED))


def _admit(database: sqlite3.Connection, arrival: Arriving, replace: bool) -> None:
    """Shows an arrival whose views are staged, or were here before."""
    name, object_id = arrival.name, arrival.object_id
    if rival := _live_id(database, name):
        if not replace:
            raise GalleryError(f"another object is already named {name!r}; rename or replace it")
        _hide(database, "objects", rival)
    if not database.execute("SELECT 1 FROM objects WHERE id = ?", (object_id,)).fetchone():
        _add_object(database, name, object_id)
    database.execute(
        "UPDATE objects SET name = ?, description = coalesce(?, description), deleted = NULL"
        " WHERE id = ?",
        (name, arrival.description, object_id),
    )
    owners = [(view_id, object_id) for view_id in arrival.view_ids]
    owners += [(view_id, _NOT + object_id) for view_id in arrival.counterexample_ids]
    for view_id, owner in owners:
        if not database.execute(
            "UPDATE views SET object_id = :owner, deleted = NULL"
            " WHERE id = :view AND object_id IN (:owner, :staged)",
            {"owner": owner, "view": view_id, "staged": _STAGED},
        ).rowcount:
            raise GalleryError(
                f"the view {view_id} of {name!r} is another object's, or was erased meanwhile"
            )
    if arrival.registration:
        object_frames.write(database, object_id, arrival.registration)


def _delete_hidden(database: sqlite3.Connection, name: str | None) -> Erased:
    """With no name, what a killed import left goes too."""
    named = "SELECT id FROM objects WHERE name = coalesce(:name, name)"
    forgotten = f"{named} AND deleted IS NOT NULL"
    owner = f"replace(object_id, '{_NOT}', '')"
    hidden = (
        f"SELECT id FROM views WHERE {owner} IN ({forgotten})"
        f" OR (deleted IS NOT NULL AND {owner} IN ({named}))"
        " OR (:name IS NULL AND object_id = :staged)"
    )
    values = {"name": name, "staged": _STAGED}
    database.execute(f"DELETE FROM features WHERE view_id IN ({hidden})", values)
    views = database.execute(f"DELETE FROM views WHERE id IN ({hidden})", values).rowcount
    objects = database.execute(f"DELETE FROM objects WHERE id IN ({forgotten})", values).rowcount
    object_frames.delete_orphans(database)
    return Erased(objects, views)


def _add_object(database: sqlite3.Connection, name: str, object_id: str) -> str:
    database.execute(
        "INSERT INTO objects (id, name, created) VALUES (?, ?, ?)", (object_id, name, time.time())
    )
    return object_id


def _add_view(database: sqlite3.Connection, object_id: str, row: Mapping[str, Any]) -> None:
    row = {**row, "object_id": object_id, "created": time.time()}
    places = ", ".join(f":{column}" for column in row)
    database.execute(f"INSERT INTO views ({', '.join(row)}) VALUES ({places})", row)


def _require_room(database: sqlite3.Connection) -> None:
    """Refuses a transaction that has overfilled the gallery."""
    objects, views, most_of_one = database.execute(
        "SELECT count(*), total(views), max(views) FROM (SELECT count(v.id) AS views FROM objects o"
        f" {_VIEWS_OF_OBJECTS} WHERE o.deleted IS NULL GROUP BY o.id)"
    ).fetchone()
    if objects > MAX_OBJECTS:
        raise GalleryError(f"a gallery holds at most {MAX_OBJECTS} objects")
    if views > MAX_VIEWS or most_of_one > MAX_VIEWS_OF_ONE:
        raise GalleryError(
            f"a gallery holds at most {MAX_VIEWS} views, and {MAX_VIEWS_OF_ONE} of one object"
        )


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
