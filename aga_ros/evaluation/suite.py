"""Runs protocols, and writes their tables and the pictures of their worst failures."""

from __future__ import annotations

import json
import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.evaluation import identification, ranging, search, segmentation, streams
from aga_ros.evaluation.trial import TILE_SIDE, Outcome, Trial
from aga_ros.io.drawing import write
from aga_ros.io.pictures import encode_picture
from aga_ros.perceiver import Perceiver
from aga_ros.settings import Settings

PROTOCOLS: dict[str, Callable[[Trial], Outcome]] = {
    "conveyor": streams.conveyor,
    "search": search.search,
    "twins": search.twins,
    "photos": search.photos,
    "discovery": segmentation.discovery,
    "click": segmentation.click,
    "depth": ranging.depth,
    "solids": ranging.solids,
    "tracking": streams.tracking,
    "coil": identification.coil,
    "lmo": identification.lmo,
    "strangers": identification.strangers,
}
_COLUMNS = 4


def run(
    names: Sequence[str], data: Path, out: Path, settings: Settings, share: float, validation: bool
) -> Iterator[str]:
    """Yields each protocol's table, once NAME.md, NAME.json and NAME.png are in `out`."""
    for name in set(names) - set(PROTOCOLS):
        raise InputError(f"unknown protocol {name!r}; known: {', '.join(PROTOCOLS)}")
    with tempfile.TemporaryDirectory() as scratch:
        networks = Perceiver(scratch, settings).networks
        trial = Trial(
            data, Path(scratch), settings, networks, share, "validation" if validation else "test"
        )
        for name in names or PROTOCOLS:
            outcome = PROTOCOLS[name](trial)
            text = table(outcome)
            out.mkdir(parents=True, exist_ok=True)
            (out / f"{name}.json").write_text(json.dumps(outcome.figures, indent=1))
            picture = f"\n![The worst failures]({name}.png)\n" if outcome.failures else ""
            (out / f"{name}.md").write_text(text + picture)
            if outcome.failures:
                (out / f"{name}.png").write_bytes(encode_picture(_contact_sheet(outcome), ".png"))
            yield text


def table(outcome: Outcome) -> str:
    columns = list(dict.fromkeys(name for figures in outcome.figures.values() for name in figures))
    rows = [["", *columns], ["---"] * (len(columns) + 1)]
    for method, figures in outcome.figures.items():
        rows.append(
            [method, *(f"{figures[name]:.3g}" if name in figures else "" for name in columns)]
        )
    return f"## {outcome.title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _contact_sheet(outcome: Outcome) -> Array:
    rows = math.ceil(len(outcome.failures) / _COLUMNS)
    sheet = np.zeros((rows * TILE_SIDE, _COLUMNS * TILE_SIDE, 3), np.uint8)
    for place, (_, caption, tile) in enumerate(outcome.failures):
        write(tile, caption, (0, 0), (255, 255, 255))
        y, x = (TILE_SIDE * index for index in divmod(place, _COLUMNS))
        sheet[y : y + TILE_SIDE, x : x + TILE_SIDE] = tile
    return sheet
