"""The search with one part changed: synthesis beside none, and beside copies of the picture."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from unittest import mock

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import scan
from aga_ros.attention.search import search
from aga_ros.camera.frame import Frame
from aga_ros.camera.picture import Picture
from aga_ros.evaluation import datasets
from aga_ros.evaluation.protocols.search import verdicts
from aga_ros.evaluation.trial import PRODUCT, Figure, Outcome, Trial, region_of
from aga_ros.gallery.views import View
from aga_ros.imaging import window
from aga_ros.io.pictures import read_picture
from aga_ros.networks.runtime import Networks
from aga_ros.recognition import view_filters
from aga_ros.recognition.synthesis import change
from aga_ros.records import Region
from aga_ros.training.data.augment import changed
from aga_ros.training.data.labelled import Instance, bop_instances

_EPISODES, _FRAMES, _RESAMPLES = 4, 24, 500
_LEAST_SCORE = 0.02
_CONTEXT_SIDE = 160  # pixels around an object of the taught length


def picture_copies(networks: Networks, view: View, *_: Array) -> list[tuple[Array, Array]]:
    """Returns the cells of the same changes, made of the pixels and not of the features."""
    box, views = view.region.box, []
    half = max(box[2:]) * _CONTEXT_SIDE / view_filters.TAUGHT_LENGTH / 2
    square = np.concatenate([box.centre - half, box.centre + half])
    rgb, mask = (
        window(image, square, _CONTEXT_SIDE) for image in (view.rgb, view.mask * np.uint8(255))
    )
    for wish in view_filters.changes_for(view):
        side = 32 * int(3 * np.exp(-wish[3]) + 1.5)
        copy, warp = changed(rgb, wish, side)
        if region := Region.from_mask(cv2.warpAffine(mask, warp, (side, side)) > 100):
            cells = scan(networks.proposal_network, Picture(copy), 1)
            views.append((cells.features, cells.cover(region) ** 2))
    return views


ARMS: dict[str, Callable[..., Any]] = {
    PRODUCT: view_filters.unseen_views,
    "no synthesis": lambda *_: [],
    "copies of the picture": picture_copies,
}


class Searched(NamedTuple):
    """A frame, every mask that the search gave for it, and its objects that are half visible."""

    rgb: Array
    regions: list[Region]
    truths: list[Instance]


def searched_episodes(trial: Trial) -> Iterator[tuple[list[Instance], list[Searched]]]:
    for taught, asked in _episodes(trial):
        perceiver, frames = trial.perceiver(), []
        for instance in taught:
            perceiver.enroll(instance.name, instance.frame(), mask=instance.mask())
        for rgb, truths in asked:
            found = search(trial.networks, Picture(rgb), perceiver.index.filters)
            visible = [truth for truth in truths if truth.visibility >= 0.5]
            frames.append(Searched(rgb, [candidate.region for candidate in found], visible))
        yield taught, frames


def _episodes(trial: Trial) -> Iterator[tuple[list[Instance], list[tuple[Array, list[Instance]]]]]:
    """Yields a view of each LM-O object, and other frames with their objects."""
    instances = bop_instances(trial.folder("lmo"))
    photos = {instance.photo for instance in instances}
    for episode in range(trial.count(_EPISODES)):
        clear = [instance for instance in instances if instance.visibility > 0.85]
        taught = datasets.one_view_each(np.random.default_rng(episode), clear)
        unseen = sorted(photos - {instance.photo for instance in taught})
        asked = [
            (read_picture(photo), [instance for instance in instances if instance.photo == photo])
            for photo in trial.slice(unseen[episode::_EPISODES][:_FRAMES])
        ]
        yield taught, asked


def search_synthesis(trial: Trial) -> Outcome:
    """Each object is taught from a frame that is shrunk to a half or a third, and rolled."""
    outcome, rng = Outcome("Synthesis in search, LM-O"), np.random.default_rng(0)
    frames: dict[str, list[Array]] = {arm: [] for arm in ARMS}
    seconds: dict[str, list[float]] = {arm: [] for arm in ARMS}
    present = []
    for taught, asked in _episodes(trial):
        views = [(instance.name, *_shrunk_and_rolled(rng, instance)) for instance in taught]
        present += [sum(truth.visibility >= 0.5 for truth in truths) for _, truths in asked]
        for arm, unseen_views in ARMS.items():
            perceiver = trial.perceiver()
            perceiver.adjust(threshold=_LEAST_SCORE)
            with mock.patch.object(view_filters, "unseen_views", unseen_views):
                for name, rgb, mask in views:
                    view = View.capture(rgb, region_of(mask), None, None, None)
                    started = time.perf_counter()
                    perceiver.index.store(name, [view.to_row()])
                    seconds[arm].append(time.perf_counter() - started)
            for rgb, truths in asked:
                labelled = [found for found in perceiver.detect(Frame(rgb)) if found.label]
                frames[arm].append(np.reshape(verdicts(labelled, truths), (-1, 2)))
    samples = [
        np.arange(len(present)),
        *rng.integers(len(present), size=(_RESAMPLES, len(present))),
    ]
    precisions = {
        arm: np.array(
            [
                _average_precision([rows[n] for n in sample], np.take(present, sample).sum())
                for sample in samples
            ]
        )
        for arm, rows in frames.items()
    }
    for arm, values in precisions.items():
        outcome.figures[arm] = {
            "AP": _with_interval(values),
            "storing a view, ms": 1000 * float(np.mean(seconds[arm])),
        }
        if arm != PRODUCT:
            outcome.figures[arm]["synthesis's gain"] = _with_interval(precisions[PRODUCT] - values)
    return outcome


def _shrunk_and_rolled(rng: np.random.Generator, instance: Instance) -> tuple[Array, Array]:
    rgb, wish = instance.frame().rgb, change(range=rng.uniform(0.7, 1.1), roll=rng.uniform(0, 360))
    side = round(1.3 * max(rgb.shape) * np.exp(-wish[3]))
    small, warp = changed(rgb, wish, side)
    # What lies beyond the frame is blank, or its mirror image would show the object again.
    inside = cv2.warpAffine(np.ones(rgb.shape[:2], np.uint8), warp, (side, side))
    mask = cv2.warpAffine(instance.mask().astype(np.float32), warp, (side, side)) > 0.5
    return np.where(inside[..., None], small, np.uint8(120)), mask


def _average_precision(frames: Sequence[Array], present: int) -> float:
    """Each frame has a row of score and rightness for each label."""
    rows = np.vstack(frames)
    hits = rows[np.argsort(-rows[:, 0]), 1]
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(100 * np.maximum.accumulate(precision[::-1])[::-1] @ hits / max(present, 1))


def _with_interval(values: Array) -> Figure:
    """The first value is that of the frames themselves, and the others of resamples of them."""
    return Figure(values[0], *np.percentile(values[1:], [2.5, 97.5]))
