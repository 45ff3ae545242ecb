"""One picture of a gallery: each object's views, and the pairs that are easily confused."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.io.drawing import portrait, write
from aga_ros.perceiver import Perceiver

_SIDE, _COLUMNS, _CAPTION = 128, 8, 18
_LEAST_CONFUSION, _MOST_PAIRS = 0.1, 20
_WHITE = (255, 255, 255)


class Confusion(NamedTuple):
    """The score that a view of `name` would get for `other`, if only the others were enrolled."""

    score: float
    name: str
    other: str
    view_id: str


def confusions(perceiver: Perceiver) -> list[Confusion]:
    """The worst first, each pair once."""
    found = sorted(
        Confusion(*rival) for rival in perceiver.rivals() if rival[0] >= _LEAST_CONFUSION
    )
    worst = {frozenset(confusion[1:3]): confusion for confusion in found}
    return sorted(worst.values(), reverse=True)[:_MOST_PAIRS]


def sheet(perceiver: Perceiver, pairs: Sequence[Confusion]) -> Array:
    objects = {entry.name: entry for entry in perceiver.gallery.objects()}

    def tile(view_id: str | None, name: str, note: str) -> Array:
        picture = np.full((_SIDE + 2 * _CAPTION, _SIDE + 8, 3), 255, np.uint8)
        if view_id:
            view = perceiver.gallery.view(view_id)
            picture[_CAPTION:-_CAPTION, :_SIDE] = portrait(view.rgb, view.region, _SIDE)
        write(picture, name[:18], (0, _CAPTION - 1), _WHITE)
        write(picture, note[:20], (0, len(picture) - 3), _WHITE, 0.35)
        return picture

    views = [
        tile(view, entry.name, view[:8] if view else "by description")
        for entry in objects.values()
        for view in entry.view_ids or [None]
    ]
    views += [
        tile(view, f"not {entry.name}", view[:8])
        for entry in objects.values()
        for view in entry.counterexample_ids
    ]
    rows = _rows("Enrolled views, with the start of their ids", views)
    tiles = [
        picture
        for pair in pairs
        for picture in (
            tile(pair.view_id, pair.name, f"scores {pair.score:.2f} as"),
            tile(objects[pair.other].view_ids[0], pair.other, ""),
        )
    ]
    return np.vstack([*rows, *_rows("Easily confused" + ("" if tiles else ": none"), tiles)])


def _rows(title: str, tiles: list[Array]) -> list[Array]:
    heading = np.full((36, _COLUMNS * (_SIDE + 8), 3), 255, np.uint8)
    write(heading, title, (0, 30), _WHITE, 0.6)
    filled = tiles + [np.full_like(tile, 255) for tile in tiles[:1]] * (-len(tiles) % _COLUMNS)
    return [
        heading,
        *(np.hstack(filled[at : at + _COLUMNS]) for at in range(0, len(filled), _COLUMNS)),
    ]
