"""The gallery's names, as the map applies them to its entries."""

from __future__ import annotations

import math
from collections.abc import Sequence

from aga_ros.gallery.store import GalleryObject
from aga_ros.mapping.config import CONFIG
from aga_ros.mapping.entries import Entry
from aga_ros.mapping.table import EntryTable


class Names:
    """An entry stores object ids, so renaming and forgetting need not change it."""

    def __init__(self, table: EntryTable, threshold: float) -> None:
        self._table = table
        self._clearest: dict[str, Entry] = {}  # the best sighted entry of each object id
        self.threshold, self.keeps_unknown = threshold, True
        self.labels: dict[str, str] = {}
        self.with_views: set[str] = set()
        self.gallery_id = ""

    def follow(self, revision: str, objects: Sequence[GalleryObject]) -> None:
        """Takes a gallery's objects, and its revision, which begins with the gallery's own id."""
        self.gallery_id = revision.partition(":")[0]
        self.labels = {entry.object_id: entry.name for entry in objects}
        self.with_views = {
            entry.object_id for entry in objects if entry.view_ids or not entry.description
        }

    def object_id(self, entry: Entry) -> str | None:
        """Returns the id of the enrolled object that an entry is, if it is one."""
        key = entry.likeliest(self.threshold, self.labels) if entry.evidence else None
        return None if key and self._is_outdone(entry, key) else key

    def note(self, entry: Entry) -> None:
        """Takes an entry whose evidence has changed."""
        for key in entry.evidence:
            if entry.best_sighting(key) > self._best_sighting(key):
                self._clearest[key] = entry

    def is_listed(self, entry: Entry) -> bool:
        """Tells whether users are told of an entry. One of a forgotten object stays hidden."""
        if entry.is_excluded:
            return False
        if self.object_id(entry):
            return True
        is_clear = entry.clear_sightings > 1 and entry.size.max() < CONFIG.largest_unknown
        key = entry.likeliest(self.threshold)
        return bool(self.keeps_unknown and is_clear and (not key or key in self.labels))

    def _is_outdone(self, entry: Entry, object_id: str) -> bool:
        """Where the object is known to be elsewhere, a weaker match is usually a look-alike."""
        needed = min(self._best_sighting(object_id) - CONFIG.twin_lead, CONFIG.sure_twin)
        return entry.best_sighting(object_id) < needed

    def _best_sighting(self, object_id: str) -> float:
        entry = self._clearest.get(object_id)
        if not entry or entry.is_gone or self._table.get(entry.id) is not entry:
            return -math.inf
        return entry.best_sighting(object_id)
