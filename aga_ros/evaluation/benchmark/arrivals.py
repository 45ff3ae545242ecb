"""The time from an object's appearing in a stream to its name, in the stream's own seconds.

ETH-80's objects are pasted into COCO's photos. Only the public API is used, so that this file
also measures other releases.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros import Frame, Perceiver
from aga_ros.arrays import Array
from aga_ros.evaluation.trial import Outcome, Trial, percent
from aga_ros.io.pictures import read_mask, read_picture
from aga_ros.records import Box

WAYS = POPS_UP, SLIDES_IN, IS_PANNED_TO = "pops up", "slides in", "is panned to"
_RATE, _WIDTH, _HEIGHT = 30, 640, 480
_ROOM = 320  # pixels of the photo that lie to the right of the first frame
_PATIENCE = 4.0  # seconds, after which an object counts as never named
_ENROLLED, _TAUGHT_VIEW, _SHOWN_VIEW = 10, "090-045", "090-068"


class Arrival(NamedTuple):
    """One object and how it comes into a photo.

    It starts to come at frame `start`, at `speed` pixels a frame, and ends up in `box`.
    """

    way: str
    folder: Path
    photo: Path
    box: Box
    start: int
    speed: int


def run(trial: Trial, cases: int = 6) -> Outcome:
    """Runs so many cases of each way to appear."""
    delays = dict(measured(trial, cases))
    groups = {way: [delays[one] for one in delays if one.way == way] for way in WAYS}
    rows = {
        way: {
            "median": float(np.median(seconds)),
            "worst that is named": max(filter(math.isfinite, seconds), default=math.nan),
            "named %": percent([*map(math.isfinite, seconds)]),
        }
        for way, seconds in {**groups, "all": [*delays.values()]}.items()
    }
    return Outcome("From an object's appearing to its name, seconds of the stream", rows)


def measured(trial: Trial, cases: int) -> Iterator[tuple[Arrival, float]]:
    """Yields each case with its delay, which is infinite if the object is never named."""
    folders = sorted(path for path in trial.folder("eth80").iterdir() if path.is_dir())
    folders = folders[:: len(folders) // _ENROLLED]
    photos, teacher = sorted(trial.folder("coco/val2017").iterdir()), trial.perceiver()
    for folder in folders:
        rgb, mask = _view(folder, _TAUGHT_VIEW)
        teacher.enroll(folder.name, Frame(rgb), mask=mask)
    rng = np.random.default_rng(0)
    for number in range(cases * len(WAYS)):
        way, side = WAYS[number % len(WAYS)], int(rng.integers(110, 170))
        x, y = rng.integers([_WIDTH // 2, 0], [_WIDTH - side, _HEIGHT - side]).tolist()
        arrival = Arrival(
            way,
            folders[number % len(folders)],
            photos[number % len(photos)],
            Box(x + _ROOM * (way == IS_PANNED_TO), y, side, side),
            start=int(rng.integers(_RATE // 2, 2 * _RATE)),
            speed=int(rng.integers(4, 13)),
        )
        perceiver = Perceiver(teacher.gallery.folder, trial.settings, networks=trial.networks)
        yield arrival, delay_of(perceiver, arrival)


def delay_of(perceiver: Perceiver, arrival: Arrival) -> float:
    """Counts from the first frame that shows half of the object, to the first that names it."""
    waited = 0
    for frame, box, shown_share in frames_of(arrival):
        named = [found for found in perceiver.track(frame) if found.label == arrival.folder.name]
        if shown_share < 0.5:
            continue
        if any(found.box.iou(box) >= 0.5 for found in named):
            return waited / _RATE
        if (waited := waited + 1) > _PATIENCE * _RATE:
            break
    return math.inf


def frames_of(arrival: Arrival) -> Iterator[tuple[Frame, Box, float]]:
    """Yields frames without end, each with the object's visible box and its visible share."""
    way, folder, path, end, start, speed = arrival
    photo = cv2.resize(read_picture(path), (_WIDTH + _ROOM, _HEIGHT))
    rgb, mask = _view(folder, _SHOWN_VIEW)
    rgb, mask = cv2.resize(rgb, end[2:]), cv2.resize(mask.view(np.uint8), end[2:]) > 0
    # Each frame takes another part of this, as a sensor's noise.
    noise = np.random.default_rng(0).integers(0, 6, (2 * _HEIGHT, _WIDTH, 3), np.uint8)
    for number in count():
        moved = speed * max(number - start, 0)
        left = min(moved, _ROOM) if way == IS_PANNED_TO else 0
        place = end._replace(x=max(_WIDTH - moved, end.x)) if way == SLIDES_IN else end
        world, covered = photo.copy(), np.zeros(photo.shape[:2], np.uint8)
        if way != POPS_UP or number >= start:
            world[place.slices][mask], covered[place.slices] = rgb[mask], mask
        columns, row = slice(left, left + _WIDTH), 7 * number % _HEIGHT
        picture = cv2.add(world[:, columns], noise[row : row + _HEIGHT])
        visible = covered[:, columns]
        frame = Frame(picture, stamp=1 + number / _RATE)
        yield frame, Box(*cv2.boundingRect(visible)), np.count_nonzero(visible) / mask.sum()


def _view(folder: Path, name: str) -> tuple[Array, Array]:
    return read_picture(folder / f"{name}.jpg"), read_mask(folder / f"{name}.mask.png")
