"""The map's entries, indexed by their places."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from aga_ros.arrays import Array
from aga_ros.mapping.entries import Entry


class EntryTable:
    """`changed` and `removed` collect the ids that have yet to be saved.

    `revision` rises with every change, and `next_id` is never given out twice.
    """

    def __init__(self) -> None:
        self._rows: dict[int, int] = {}
        self._entries: list[Entry] = []
        self._places = np.empty((64, 2, 3))  # each entry's position and its other place
        self.changed: set[int] = set()
        self.removed: set[int] = set()
        self.revision, self.next_id = 0, 1

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries[:])

    def get(self, entry_id: int) -> Entry | None:
        return self._entries[self._rows[entry_id]] if entry_id in self._rows else None

    def put(self, entry: Entry) -> None:
        """Adds an entry, or notes that it has changed."""
        row = self._rows.setdefault(entry.id, len(self._entries))
        self._entries[row : row + 1] = [entry]
        if row == len(self._places):
            self._places = np.concatenate([self._places, self._places])
        self._places[row] = entry.position, entry.other_place
        self.changed.add(entry.id)
        self.removed.discard(entry.id)
        self.revision, self.next_id = self.revision + 1, max(self.next_id, entry.id + 1)

    def remove(self, entry: Entry) -> None:
        row, last = self._rows.pop(entry.id), self._entries.pop()
        if last is not entry:
            self._rows[last.id], self._entries[row] = row, last
            self._places[row] = self._places[len(self._entries)]
        self.changed.discard(entry.id)
        self.removed.add(entry.id)
        self.revision += 1

    @property
    def places(self) -> Array:
        """Each entry's two possible places, (entries, 2, 3). They differ only after a jump."""
        return self._places[: len(self._entries)]

    def chosen(self, flags: Array) -> list[Entry]:
        """Returns the entries for which either of their (entries, 2) flags is set."""
        return [self._entries[row] for row in np.flatnonzero(flags[:, 0] | flags[:, 1])]

    def near(self, point: Array, radius: float) -> list[Entry]:
        offsets = self.places - point
        return self.chosen(np.einsum("epk,epk->ep", offsets, offsets) < radius**2)
