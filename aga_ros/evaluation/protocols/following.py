"""Holding on to a real object in a hand, and letting go of one that was replaced."""

from __future__ import annotations

import json
import time

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.evaluation.baselines import csrt
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, percent
from aga_ros.io.pictures import read_picture
from aga_ros.records import Box
from aga_ros.training.data.labelled import Instance, folder_instances

_RATE = 30
_BEFORE, _AFTER = 5, 20  # frames around a swap
_CANVAS = (240, 320)


def handheld(trial: Trial) -> Outcome:
    """Each video's object is enrolled from its first box. A slice is each video's beginning."""
    outcome = Outcome("A hand-held object")
    for step, rate in ((1, ""), (3, " at 10 Hz")):
        overlaps: dict[str, list[list[float]]] = {}
        seconds: dict[str, list[float]] = {}
        for video in sorted(trial.folder("handheld").glob("*/")):
            truths = [Box(*box) for box in json.loads((video / "boxes.json").read_bytes())]
            paths = sorted(video.glob("*.jpg"))[: trial.count(len(truths))][::step]
            frames = [
                Frame(read_picture(path), stamp=1 + number * step / _RATE)
                for number, path in enumerate(paths)
            ]
            perceiver = trial.perceiver()
            perceiver.enroll(video.name, frames[0], box=truths[0])
            perceiver.track(frames[0])
            started, found = time.perf_counter(), list(map(perceiver.track, frames[1:]))
            seconds.setdefault(PRODUCT, []).append((time.perf_counter() - started) / len(found))
            for path, frame, truth, seen in zip(paths[1:], frames[1:], truths[step::step], found):
                ious = [detection.box.iou(truth) for detection in seen if detection.label]
                overlaps.setdefault(PRODUCT, []).append(ious)
                outcome.note_failure(1 - min(ious, default=0.3), path.stem, frame.rgb, seen)
            if trial.with_baselines:
                boxes, mean = csrt.tracked(trial.cache, paths, truths[0], trial.settings.threads)
                seconds.setdefault("CSRT", []).append(mean)
                overlaps.setdefault("CSRT", []).extend(
                    [Box(*box).iou(truth)] if box else []
                    for box, truth in zip(boxes, truths[step::step])
                )
        for method, rows in overlaps.items():
            outcome.figures[method + rate] = {
                "found %": percent([max(ious, default=0) >= 0.5 for ious in rows]),
                "false frames": sum(min(ious, default=1) < 0.1 for ious in rows),
                "ms a frame": 1000 * float(np.mean(seconds[method])),
            }
    return outcome


def swaps(trial: Trial) -> Outcome:
    """A tracked COIL object is replaced by the one nearest in colour, which is not enrolled."""
    outcome, rng = Outcome("An object replaced by a look-alike, COIL"), np.random.default_rng(0)
    objects = list(
        {view.name: view for view in folder_instances(trial.folder("coil"))[::-1]}.values()
    )
    colours = np.array([_colours(view) for view in objects])
    nearest = np.argmax(colours @ colours.T - 2 * np.eye(len(objects)), axis=1)
    stale: dict[int, list[int]] = {10: [], 2: []}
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
                if number >= _BEFORE and any(found.label for found in tracked):
                    counts[-1] += not any(found.label for found in perceiver.detect(Frame(rgb)))
            outcome.note_failure(counts[-1], f"{taught.name} at {rate} Hz", rgb, tracked)
    for rate, counts in stale.items():
        outcome.figures[f"{PRODUCT} at {rate} Hz"] = {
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
