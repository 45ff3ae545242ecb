"""Masks of objects that are not enrolled: discovered, or from one click."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.errors import InputError
from aga_ros.evaluation import datasets
from aga_ros.evaluation.baselines.methods import plane_and_clusters
from aga_ros.evaluation.trial import PRODUCT, Outcome, Tally, Trial, region_of
from aga_ros.records import Detection, Region


def discovery(trial: Trial) -> Outcome:
    outcome = Outcome("Discovery, OSD")
    methods = {PRODUCT: trial.perceiver().detect, "plane and clusters": plane_and_clusters}
    tallies = {method: Tally() for method in methods}
    for photo in trial.slice(datasets.osd_photos(trial.folder("osd"))):
        frame, labels = datasets.osd_frame(photo)
        for method, detect in methods.items():
            found = detect(frame)
            errors = _score_frame(found, labels, tallies[method])
            if method == PRODUCT and errors:
                outcome.note_failure(
                    errors, f"{photo.stem}: {errors} missed or false", frame.rgb, found
                )
    outcome.figures = {method: tally.figures() for method, tally in tallies.items()}
    return outcome


def click(trial: Trial) -> Outcome:
    """The click is a random pixel of the object. A refusal counts as an IoU of 0."""
    outcome, perceiver, rng = (
        Outcome("Mask from one click, OSD"),
        trial.perceiver(),
        np.random.default_rng(0),
    )
    ious: dict[str, list[float]] = {PRODUCT: [], f"{PRODUCT} without depth": []}
    for photo in trial.slice(datasets.osd_photos(trial.folder("osd"))):
        frame, labels = datasets.osd_frame(photo)
        for truth in _objects(labels):
            y, x = rng.choice(np.argwhere(truth.full()))
            for method, shown in zip(ious, (frame, Frame(frame.rgb))):
                try:
                    found = [perceiver.describe(shown, point=(x, y))]
                except InputError:
                    found = []
                ious[method].append(
                    sum(truth.iou(region) for region in _labelled_parts(found, labels))
                )
                if method == PRODUCT:
                    iou = ious[method][-1]
                    outcome.note_failure(
                        1 - iou, f"{photo.stem} at {x}, {y}: IoU {iou:.2f}", frame.rgb, found, truth
                    )
    outcome.figures = {
        method: {"mean IoU": float(np.mean(values))} for method, values in ious.items()
    }
    return outcome


def _objects(labels: Array) -> list[Region]:
    return [
        region_of(labels == label)
        for label in np.unique(labels)
        if label >= datasets.OSD_FIRST_OBJECT
    ]


def _labelled_parts(found: Sequence[Detection], labels: Array) -> list[Region]:
    """What lies mostly outside the labelled area counts neither way."""
    parts = [(detection, Region.from_mask(detection.mask & (labels > 0))) for detection in found]
    return [part for detection, part in parts if part and part.area > detection.region.area / 2]


def _score_frame(found: Sequence[Detection], labels: Array, tally: Tally) -> int:
    truth, regions = _objects(labels), _labelled_parts(found, labels)
    hits = sum(any(instance.iou(region) >= 0.5 for region in regions) for instance in truth)
    tally.hits += hits
    tally.false += len(regions) - hits
    tally.missed += len(truth) - hits
    return len(regions) + len(truth) - 2 * hits
