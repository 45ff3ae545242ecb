"""Each call of the Python API on a small and a large input, with how often it is right."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Dict, Tuple
from unittest import mock

import cv2
import numpy as np

from aga_ros.camera.frame import Frame
from aga_ros.evaluation.benchmark.timing import perceiver_of, rightness, spread, timed, tracked
from aga_ros.evaluation.benchmark.workloads import Workload
from aga_ros.evaluation.trial import Outcome, Trial, percent
from aga_ros.gallery.archive import export_objects, import_objects
from aga_ros.perceiver import Perceiver
from aga_ros.recognition.posing import Poser
from aga_ros.records import Box

Row = Tuple[str, Dict[str, float]]


def run(trial: Trial, sequences: dict[str, Workload], crowds: dict[str, Workload]) -> Outcome:
    """`sequences` are stereo, and one is named "simulated". `crowds` have many or few objects."""
    simulated = sequences["simulated"]
    rows = [
        *(_detect(trial, *named) for named in sequences.items()),
        *(row for named in crowds.items() for row in _on_masks(trial, *named)),
        _first_pose(trial, simulated),
        *_enroll(trial, simulated),
        _phrase(trial, simulated),
    ]
    return Outcome("Calls, ms", dict(rows))


def _row(calls: Iterable[tuple[float, Any]], is_right: Callable[[Any], object]) -> dict[str, float]:
    seconds, results = zip(*calls)
    return {**spread(np.array(seconds)), "right %": percent([*map(is_right, results)])}


def _detect(trial: Trial, name: str, workload: Workload) -> Row:
    known = [pair for pair in zip(workload.frames, workload.truths) if pair[1]]
    frames, truths = zip(*known[:: len(known) // 6 + 1])
    perceiver = perceiver_of(trial, workload)
    perceiver.detect(frames[0])
    seconds, results = zip(*(timed(perceiver.detect, frame) for frame in frames))
    right = rightness(workload._replace(truths=list(truths)), results)["right label %"]
    return f"detect, {name}", {**spread(np.array(seconds)), "right %": right}


def _on_masks(trial: Trial, name: str, workload: Workload) -> Iterator[Row]:
    perceiver, frame, truth = perceiver_of(trial, workload), workload.frames[0], workload.truths[0]
    found = perceiver.detect(frame, boxes=[box for box, _ in truth.values()])
    masks = [detection.mask for detection in found]
    calls = [timed(perceiver.identify, frame, masks) for _ in range(3)]
    named = [detection.label == label for detection, label in zip(calls[0][1], truth)]
    yield f"identify, {name}", {**_row(calls, bool), "right %": percent(named)}
    ranks = [timed(perceiver.rank, "elongated", frame, found) for _ in range(4)][1:]
    longest = max(found, key=lambda one: max(one.box[2:]) ** 2 / one.region.area)
    yield (
        f"rank, {name}",
        _row(ranks, lambda ranked: longest in [one.detection for one in ranked[: len(found) // 3]]),
    )
    file = trial.scratch / f"{name}.zip"
    export_objects(perceiver.gallery, file)
    other = trial.perceiver().gallery
    yield f"import, {name}", _row([timed(import_objects, other, file)], lambda n: n >= len(truth))
    yield (
        f"recompute, {name}",
        _row(
            [timed(Perceiver, other.folder, trial.settings, networks=trial.networks)],
            lambda new: (
                [x.label for x in new.identify(frame, masks)] == [x.label for x in calls[0][1]]
            ),
        ),
    )


def _first_pose(trial: Trial, workload: Workload) -> Row:
    """Times the search for one object's pose, which is right here if it passes its checks."""
    search, calls = Poser.search, []

    def noted(*arguments: Any) -> Any:
        calls.append(call := timed(search, *arguments))
        return call[1]

    with mock.patch.object(Poser, "search", noted):
        tracked(trial, workload._replace(frames=workload.frames[:12]))
    return "first pose", _row(calls, bool)


def _enroll(trial: Trial, workload: Workload) -> Iterator[Row]:
    """From the frame to the commit on disk, as the gallery fills. No frame is shown twice."""
    perceiver, takes = trial.perceiver(), iter(zip(workload.frames, workload.truths))

    def taught(kind: str, name: str) -> tuple[float, bool]:
        frame, truth = next(takes)
        box, prompt = truth[name][0], {}
        if kind == "main object":
            window = box.grown(max(box[2:]) // 3, frame.rgb.shape)
            frame = Frame(frame.rgb[window.slices])
            box = box._replace(x=box.x - window.x, y=box.y - window.y)
        else:
            prompt[kind] = box if kind == "box" else _middle(perceiver, frame, box)
        seconds, enrolled = timed(perceiver.enroll, f"{name} by {kind}", frame, **prompt)
        return seconds, bool(enrolled.detection and enrolled.detection.box.iou(box) >= 0.5)

    for kind in ("box", "point", "main object"):
        names = [*workload.truths[0]][: len(workload.frames) // 3]
        yield f"enroll, {kind}", _row([taught(kind, name) for name in names], bool)


def _middle(perceiver: Perceiver, frame: Frame, box: Box) -> tuple[int, ...]:
    (found,) = perceiver.detect(frame, boxes=[box])
    return tuple(cv2.minMaxLoc(cv2.distanceTransform(found.mask.view(np.uint8), cv2.DIST_L2, 3))[3])


def _phrase(trial: Trial, workload: Workload) -> Row:
    perceiver, calls = trial.perceiver(), []
    for frame, truth in zip(workload.frames[:5], workload.truths):
        seconds, found = timed(perceiver.find, "the red mug", frame)
        calls.append((seconds, found and found[0].detection.box.iou(truth["mug"][0]) >= 0.5))
    return "find a phrase, simulated", _row(calls[1:], bool)
