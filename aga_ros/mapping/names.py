"""The gallery's names, as the map applies them to its entries."""

from __future__ import annotations

from collections.abc import Sequence

from aga_ros.gallery.store import GalleryObject
from aga_ros.mapping.config import CONFIG
from aga_ros.mapping.entries import Entry


class Names:
    """An entry stores object ids, so renaming and forgetting need not change it."""

    def __init__(self, threshold: float) -> None:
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
        return entry.likeliest(self.threshold, self.labels) if entry.evidence else None

    def is_listed(self, entry: Entry) -> bool:
        """Tells whether users are told of an entry. One of a forgotten object stays hidden."""
        if entry.is_excluded:
            return False
        if self.object_id(entry):
            return True
        is_clear = entry.clear_sightings > 1 and entry.size.max() < CONFIG.largest_unknown
        return bool(self.keeps_unknown and is_clear and not entry.likeliest(self.threshold))
