"""Masks of objects that are not enrolled: discovered, or from one click."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.errors import InputError
from aga_ros.evaluation import datasets
from aga_ros.evaluation.baselines.methods import plane_and_clusters
from aga_ros.evaluation.trial import PRODUCT, Outcome, Tally, Trial, region_of, share_of
from aga_ros.io.pictures import read_picture
from aga_ros.records import Detection, Region
from aga_ros.yaml_files import read_mapping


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


def held(trial: Trial) -> Outcome:
    """A carton in a hand, by a click on a random pixel of it and with no prompt."""
    outcome, perceiver, rng = (
        Outcome("Teaching what is held, grocery"),
        trial.perceiver(),
        np.random.default_rng(0),
    )
    outlines = read_mapping(Path(__file__).with_name("held_outlines.yaml"))
    ious: dict[str, list[float]] = {PRODUCT: [], f"{PRODUCT} with no prompt": []}
    for name in trial.slice(list(outlines)):
        frame = Frame(read_picture(trial.folder("grocery") / name))
        polygons = [np.reshape(polygon, (-1, 2)).astype(np.int32) for polygon in outlines[name]]
        truth = region_of(cv2.fillPoly(np.zeros(frame.rgb.shape[:2], np.uint8), polygons, (1,)))
        for method, point in zip(ious, (rng.choice(np.argwhere(truth.full()))[::-1], None)):
            try:
                taken = perceiver.enroll("carton", frame, point=point, dry_run=True).detection
            except InputError:
                taken = None
            ious[method].append(iou := truth.iou(taken.region) if taken else 0.0)
            caption = f"{'no prompt' if point is None else point}: IoU {iou:.2f}"
            outcome.note_failure(1 - iou, caption, frame.rgb, [taken] if taken else [])
    outcome.figures = {
        method: {
            "IoU of 0.8 %": share_of([iou >= 0.8 for iou in values]),
            "mean IoU": float(np.mean(values)),
        }
        for method, values in ious.items()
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
