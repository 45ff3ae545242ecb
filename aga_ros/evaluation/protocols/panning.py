"""Real objects that come into view and leave it, as a window circles over their photos."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, percent
from aga_ros.records import Region
from aga_ros.training.data.photos import coco_scenes

_FRAMES, _RATE = 60, 15
_WINDOW = np.array([0.62, 0.55])  # of the photo's height and width
_MIN_AREA, _MAX_SIDE = 2500, 200  # pixels of an object
_IN_VIEW, _FOUND, _FALSE = 0.8, 0.5, 0.05


def panning(trial: Trial) -> Outcome:
    """The photos are training data, so it serves to tune tracking."""
    outcome, perceiver = Outcome("Panning over COCO's photos"), trial.perceiver()
    shown = {str(number): pair for number, pair in enumerate(trial.slice([*_objects(trial)]))}
    for name, (rgb, mask) in shown.items():
        darker = cv2.convertScaleAbs(_squeezed(rgb), alpha=0.85)
        perceiver.enroll(name, Frame(darker), mask=_squeezed(mask.view(np.uint8)) > 0)
    methods = {PRODUCT: (perceiver.track, 1)}
    if trial.with_baselines:
        methods["detect, in every fifth frame"] = perceiver.detect, 5
    for method, (perceive, step) in methods.items():
        overlaps, false = [], []
        for name, (rgb, mask) in shown.items():
            # Each photo's stamps go back, which starts the tracks anew.
            for number, window in [*enumerate(_windows(mask.shape, start=int(name)))][::step]:
                frame, truth = Frame(rgb[window].copy(), stamp=1 + number / _RATE), mask[window]
                named = [found for found in perceive(frame) if found.label]
                region = Region.from_mask(truth)
                ious = [x.region.iou(region) if region and x.label == name else 0.0 for x in named]
                false.append(min(ious, default=1) < _FALSE)
                if truth.sum() > _IN_VIEW * mask.sum():
                    overlaps.append(max(ious, default=0.0))
                if method == PRODUCT and not number % 10 and truth.sum() == mask.sum():
                    outcome.note_failure(1 - overlaps[-1], name, frame.rgb, named)
        outcome.figures[method] = {
            "found %": percent([iou > _FOUND for iou in overlaps]),
            "mean IoU": float(np.mean(overlaps)),
            "false frames %": percent(false),
        }
    return outcome


def _objects(trial: Trial) -> Iterator[tuple[Array, Array]]:
    """Yields each photo with the mask of its largest object that fits in the window."""
    trial.folder("coco")
    for scene in [*coco_scenes(trial.data, True), *coco_scenes(trial.data, False)]:
        for label in range(1, len(scene.names) + 1):
            region = Region.from_mask(scene.labels == label)
            if region and region.area > _MIN_AREA and max(region.box[2:]) < _MAX_SIDE:
                yield scene.rgb, region.full()
                break


def _squeezed(image: Array) -> Array:
    return cv2.resize(image, None, fx=0.9, fy=0.75)


def _windows(shape: tuple[int, ...], start: float) -> Iterator[tuple[slice, slice]]:
    size = (_WINDOW * shape).astype(int)
    for angle in start + 2 * np.pi * np.arange(_FRAMES) / _FRAMES:
        top, left = ((shape - size) * (1 + np.array([np.sin(angle), np.cos(angle)])) / 2).astype(
            int
        )
        yield slice(top, top + size[0]), slice(left, left + size[1])
