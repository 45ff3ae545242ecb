"""Runs protocols, and writes their tables and the pictures of their worst failures."""

from __future__ import annotations

import json
import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.evaluation import manual, measured
from aga_ros.evaluation.protocols import (
    described,
    following,
    grouping,
    identification,
    look_alikes,
    mapped,
    panning,
    plain_poses,
    posed,
    poses,
    ranging,
    ranked,
    search,
    segmentation,
    streams,
    viewpoints,
)
from aga_ros.evaluation.trial import TILE_SIDE, Figure, Outcome, Trial
from aga_ros.io.drawing import write
from aga_ros.io.pictures import encode_picture
from aga_ros.perceiver import Perceiver
from aga_ros.settings import Settings

PROTOCOLS: dict[str, Callable[[Trial], Outcome]] = {
    "demo": streams.demo,
    "conveyor": streams.conveyor,
    "search": search.search,
    "more_views": search.more_views,
    "twins": search.twins,
    "photos": search.photos,
    "grocery": look_alikes.grocery,
    "grocery_photo": look_alikes.grocery_photo,
    "toys": look_alikes.toys,
    "discovery": segmentation.discovery,
    "click": segmentation.click,
    "held": segmentation.held,
    "depth": ranging.depth,
    "solids": ranging.solids,
    "shelf": posed.shelf,
    "kitchen": posed.kitchen,
    "cabinet": posed.cabinet,
    "pose": poses.pose,
    "pose_turned": poses.pose_turned,
    "pose_plain": plain_poses.pose_plain,
    "tracking": streams.tracking,
    "handheld": following.handheld,
    "coke": following.coke,
    "swaps": following.swaps,
    "panning": panning.panning,
    "map_scenes": mapped.map_scenes,
    "tours": mapped.tours,
    "coil": identification.coil,
    "lmo": identification.lmo,
    "strangers": identification.strangers,
    "harsh": identification.harsh,
    "galleries": identification.galleries,
    "viewpoint": viewpoints.viewpoint,
    "synthesis": viewpoints.synthesis,
    "estimated": ranging.estimated,
    "attributes": described.attributes,
    "words": described.words,
    "phrases": described.phrases,
    "unusual": described.unusual,
    "ranking": ranked.ranking,
    "musl": grouping.grouping,
    "matchers": grouping.matchers,
}
_COLUMNS = 4
# These run only by name, from these modules, and no test guards them. `map_cost` measures time,
# and `augmentation` repeats `harsh` three times. The others refit the models, which needs torch.
BY_NAME = {
    "map_cost": "map_cost",
    "augmentation": "augmentation",
    "masking": "ablation",
    "ablation": "ablation",
    "selection": "selection",
    "frozen": "ranked",
}


def run(
    names: Sequence[str],
    data: Path,
    out: Path,
    settings: Settings,
    record: bool = False,
    **options: Any,
) -> Iterator[str]:
    """Yields each protocol's table, once NAME.md, NAME.json and NAME.png are in `out`.

    With `record`, the figures also go into the checkout's file of figures and into its manual.
    `options` are fields of Trial.
    """
    for name in set(names) - {*PROTOCOLS, *BY_NAME}:
        known = ", ".join([*PROTOCOLS, *BY_NAME])
        raise InputError(f"unknown protocol {name!r}; known: {known}")
    with tempfile.TemporaryDirectory() as scratch:
        networks = Perceiver(scratch, settings).networks
        trial = Trial(data, Path(scratch), settings, networks, **options)
        if record:
            _check_recordable(trial)
        for name in names or PROTOCOLS:
            if name in BY_NAME:
                outcome = getattr(
                    import_module(f"aga_ros.evaluation.protocols.{BY_NAME[name]}"), name
                )(trial)
            else:
                outcome = PROTOCOLS[name](trial)
            yield written(outcome, out, name)
            if record:
                entry, rows = measured.entry_name(name, trial.share), _plain(outcome)
                measured.record_figures(measured.CHECKOUT, entry, rows, not trial.with_baselines)
                manual.write_pages(measured.CHECKOUT)


def _check_recordable(trial: Trial) -> None:
    if not (measured.CHECKOUT / measured.MEASURED).is_file():
        raise InputError(
            "--record needs aga_ros to run from its checkout: pip install --editable ."
        )
    is_default = replace(trial.settings, runtime="auto", models="", threads=1) == Settings(
        threads=1
    )
    if not (is_default and trial.networks.is_on_cpu and trial.split == "test"):
        raise InputError(
            "--record takes only the test objects at default settings, with --runtime onnxruntime"
        )


def table(outcome: Outcome) -> str:
    columns = list(dict.fromkeys(name for figures in outcome.figures.values() for name in figures))
    rows = [["", *columns], ["---"] * (len(columns) + 1)]
    for method, figures in outcome.figures.items():
        rows.append(
            [method, *(_text(figures[name]) if name in figures else "" for name in columns)]
        )
    return f"## {outcome.title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _text(value: float) -> str:
    if not isinstance(value, Figure):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    places = 2 if abs(value) < 2 else 1
    return "{:.{places}f} ({:.{places}f} to {:.{places}f})".format(
        value, *value.ends, places=places
    )


def _plain(outcome: Outcome) -> measured.Rows:
    """Returns the figures with each interval as an entry of its own."""
    return {
        method: {
            **measures,
            **{
                measured.INTERVAL.format(key): figure.ends
                for key, figure in measures.items()
                if isinstance(figure, Figure)
            },
        }
        for method, measures in outcome.figures.items()
    }


def written(outcome: Outcome, out: Path, name: str) -> str:
    """Returns its table."""
    out.mkdir(parents=True, exist_ok=True)
    (out / f"{name}.json").write_text(json.dumps(_plain(outcome), indent=1))
    text, picture = table(outcome), outcome.plot
    if outcome.failures:
        picture = encode_picture(_contact_sheet(outcome), ".png")
    if picture:
        (out / f"{name}.png").write_bytes(picture)
        text += f"\n![{'The worst failures' if outcome.failures else 'A plot'}]({name}.png)\n"
    (out / f"{name}.md").write_text(text)
    return table(outcome)


def _contact_sheet(outcome: Outcome) -> Array:
    rows = math.ceil(len(outcome.failures) / _COLUMNS)
    sheet = np.zeros((rows * TILE_SIDE, _COLUMNS * TILE_SIDE, 3), np.uint8)
    for place, (_, caption, tile) in enumerate(outcome.failures):
        write(tile, caption, (0, 0), (255, 255, 255))
        y, x = (TILE_SIDE * index for index in divmod(place, _COLUMNS))
        sheet[y : y + TILE_SIDE, x : x + TILE_SIDE] = tile
    return sheet
