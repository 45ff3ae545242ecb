"""What every part of the benchmark measures with."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from aga_ros.arrays import Array
from aga_ros.evaluation.benchmark.workloads import Workload
from aga_ros.evaluation.trial import Trial, percent
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection

Result = TypeVar("Result")


def timed(
    work: Callable[..., Result], *arguments: object, **options: object
) -> tuple[float, Result]:
    """Returns its seconds and its result."""
    started = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - started, result


def perceiver_of(trial: Trial, workload: Workload) -> Perceiver:
    return Perceiver(workload.gallery, trial.settings, networks=trial.networks)


def tracked(trial: Trial, workload: Workload) -> tuple[Array, list[list[Detection]]]:
    """Returns each frame's seconds and detections."""
    perceiver = perceiver_of(trial, workload)
    seconds, results = zip(*(timed(perceiver.track, frame) for frame in workload.frames))
    return np.array(seconds), list(results)


def rightness(workload: Workload, results: Sequence[Sequence[Detection]]) -> dict[str, float]:
    labels, depths, false = [], [], 0
    for truth, found in zip(workload.truths, results):
        for name, (box, depth) in truth.items():
            hits = [one for one in found if one.label == name and one.box.iou(box) >= 0.5]
            labels.append(hits)
            depths += [abs((hit.depth or 0) / depth - 1) <= 0.05 for hit in hits if depth]
        false += sum(detection.label not in (None, *truth) for detection in found) if truth else 0
    return {
        "right label %": percent(labels),
        "depth within 5%": percent(depths),
        "false labels": false,
    }


def spread(seconds: Array) -> dict[str, float]:
    """In milliseconds."""
    median, worst = 1000 * np.percentile(seconds, [50, 99])
    return {"mean": 1000 * float(seconds.mean()), "median": median, "99th percentile": worst}
