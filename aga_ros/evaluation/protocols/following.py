"""Holding on to a real object in a hand, and letting go of one that was replaced."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.evaluation.baselines import csrt
from aga_ros.evaluation.cost import counted_networks
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, percent
from aga_ros.io.pictures import read_picture
from aga_ros.records import Box
from aga_ros.training.data.labelled import Instance, folder_instances

_RATE = 30
# Ten shifts of a first box, in pixels: to its eight neighbours, and two further sideways.
_SHIFTS = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y] + [(-2, 0), (2, 0)]
_BEFORE, _AFTER = 5, 20  # frames around a swap
_CANVAS = (240, 320)


class _Video(NamedTuple):
    """The pictures of one object, with its true box in each, and the seconds between two."""

    name: str
    paths: list[Path]
    truths: list[Box]
    period: float


class _Run(NamedTuple):
    """A tracker's boxes in each picture after the first, and the figures of what that cost."""

    boxes: list[list[Box]]
    cost: dict[str, float]


def handheld(trial: Trial, shifts: Sequence[tuple[int, int]] = _SHIFTS) -> Outcome:
    return _followed(trial, "A toy in a hand, behind a plant", "handheld/tiger", shifts)


def coke(trial: Trial) -> Outcome:
    return _followed(trial, "A can that is carried into a lamp's light", "coke", _SHIFTS)


def _followed(trial: Trial, title: str, name: str, shifts: Sequence[tuple[int, int]]) -> Outcome:
    """Enrolls the video's object from its first box, and tracks it. A slice is the beginning.

    One run says little, since a first box that differs by a pixel can change it widely. With the
    baselines, each tracker therefore also starts from each shifted box, and a row gives the mean.
    """
    outcome, folder = Outcome(title), trial.folder(name)
    truths = [Box(*box) for box in json.loads((folder / "boxes.json").read_bytes())]
    paths, first = sorted(folder.glob("*.jpg"))[: trial.count(len(truths))], truths[0]
    shifted = [first._replace(x=first.x + x, y=first.y + y) for x, y in shifts]
    for step, rate in ((1, ""), (3, " at 10 Hz")):
        video = _Video(folder.name, paths[::step], truths[::step], step / _RATE)
        outcome.figures[PRODUCT + rate] = _figures(video, _by_product(trial, video, first, outcome))
        if not trial.with_baselines:
            continue
        outcome.figures["CSRT" + rate] = _figures(video, _by_csrt(trial, video, first))
        for method, follow in ((PRODUCT, _by_product), ("CSRT", _by_csrt)):
            if rows := [_figures(video, follow(trial, video, box)) for box in shifted]:
                outcome.figures[f"{method}{rate}, shifted boxes"] = {
                    measure: float(np.mean([row[measure] for row in rows])) for measure in rows[0]
                }
    return outcome


def _by_product(trial: Trial, video: _Video, first: Box, outcome: Outcome | None = None) -> _Run:
    """The worst frames are noted in `outcome`, if one is given."""
    frames = [
        Frame(read_picture(path), stamp=1 + number * video.period)
        for number, path in enumerate(video.paths)
    ]
    perceiver = trial.perceiver()
    perceiver.enroll(video.name, frames[0], box=first)
    with counted_networks() as cost:
        perceiver.track(frames[0])
        started, found = time.perf_counter(), list(map(perceiver.track, frames[1:]))
        seconds = (time.perf_counter() - started) / len(found)
    boxes = [[detection.box for detection in seen if detection.label] for seen in found]
    if outcome:
        for number, (seen, named) in enumerate(zip(found, boxes), 1):
            worst = min((box.iou(video.truths[number]) for box in named), default=0.3)
            outcome.note_failure(1 - worst, video.paths[number].stem, frames[number].rgb, seen)
    return _Run(boxes, {"ms a frame": 1000 * seconds, **cost})


def _by_csrt(trial: Trial, video: _Video, first: Box) -> _Run:
    boxes, seconds = csrt.tracked(trial.cache, video.paths, first, trial.settings.threads)
    return _Run([[Box(*box)] if box else [] for box in boxes], {"ms a frame": 1000 * seconds})


def _figures(video: _Video, run: _Run) -> dict[str, float]:
    rows = [[box.iou(truth) for box in boxes] for boxes, truth in zip(run.boxes, video.truths[1:])]
    return {
        "found %": percent([max(ious, default=0) >= 0.5 for ious in rows]),
        "false frames": sum(min(ious, default=1) < 0.1 for ious in rows),
        **run.cost,
    }


def swaps(trial: Trial) -> Outcome:
    """A tracked COIL object is replaced by the one nearest in colour, which is not enrolled."""
    outcome, rng = Outcome("An object replaced by a look-alike, COIL"), np.random.default_rng(0)
    objects = list(
        {view.name: view for view in folder_instances(trial.folder("coil"))[::-1]}.values()
    )
    colours = np.array([_colours(view) for view in objects])
    nearest = np.argmax(colours @ colours.T - 2 * np.eye(len(objects)), axis=1)
    stale: dict[int, list[int]] = {10: [], 2: []}
    named: dict[int, list[bool]] = {rate: [] for rate in stale}
    for row in trial.slice(range(len(objects))):
        taught, perceiver = objects[row], trial.perceiver()
        perceiver.enroll(
            taught.name, Frame(_placed(taught.frame().rgb)), mask=_placed(taught.mask())
        )
        shown = [taught] * _BEFORE + [objects[nearest[row]]] * _AFTER
        pictures = [_noisy(rng, _placed(view.frame().rgb)) for view in shown]
        for rate, counts in stale.items():
            counts.append(0)
            for number, rgb in enumerate(pictures[: _BEFORE + 2 * rate]):
                # Each rate's stamps go back, which starts the tracks anew.
                tracked = perceiver.track(Frame(rgb, stamp=1 + number / rate))
                if number == _BEFORE - 1:
                    named[rate].append(any(found.label for found in tracked))
                if number >= _BEFORE and any(found.label for found in tracked):
                    counts[-1] += not any(found.label for found in perceiver.detect(Frame(rgb)))
            outcome.note_failure(counts[-1], f"{taught.name} at {rate} Hz", rgb, tracked)
    for rate, counts in stale.items():
        outcome.figures[f"{PRODUCT} at {rate} Hz"] = {
            "named before the swap %": percent(named[rate]),
            "most frames with the old name": max(counts),
            "swaps with any": int(np.count_nonzero(counts)),
            "swaps": len(counts),
        }
    return outcome


def _colours(view: Instance) -> Array:
    mask = view.mask().view(np.uint8)
    counts = cv2.calcHist([view.frame().rgb], [0, 1, 2], mask, [8] * 3, [0, 256] * 3)
    return np.sqrt(counts.ravel() / counts.sum())


def _placed(image: Array) -> Array:
    """Returns it in the middle of a larger picture, whose rest is like its corner."""
    canvas = np.full((*_CANVAS, *image.shape[2:]), image[0, 0], image.dtype)
    top, left = np.subtract(_CANVAS, image.shape[:2]) // 2
    canvas[top : top + image.shape[0], left : left + image.shape[1]] = image
    return canvas


def _noisy(rng: np.random.Generator, rgb: Array) -> Array:
    return np.clip(rgb + rng.normal(0, 2, rgb.shape), 0, 255).astype(np.uint8)
