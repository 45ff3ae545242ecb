"""`aga bench`: speed and memory on this machine, beside what a user would otherwise run."""

from __future__ import annotations

import json
import pickle
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.evaluation.benchmark import workloads
from aga_ros.evaluation.benchmark.stopwatch import BARE_CALLS, NETWORKS, Stopwatch
from aga_ros.evaluation.benchmark.workloads import Workload
from aga_ros.evaluation.trial import Outcome, Trial, percent
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection
from aga_ros.settings import Settings

_WHOLE, _REPEATS = "whole frame", 3
# In a process of its own: prints its seconds until it is ready, and its peak megabytes.
_FRESH_START = """
import json, pickle, re, sys, time
from aga_ros import Perceiver, Settings
perceiver = Perceiver(sys.argv[1], Settings(**json.loads(sys.argv[2])))
ready = time.time()
with open(sys.argv[3], "rb") as frames:
    while frames.peek(1):
        perceiver.track(pickle.load(frames))
print(ready, int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024)
"""


def run(data: Path, settings: Settings, count: int) -> Iterator[tuple[str, Outcome]]:
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(data, Path(scratch), settings, Perceiver(scratch, settings).networks)
        real, simulated = workloads.real(trial, count), workloads.simulated(trial, count)
        summary = Outcome(f"Summary: {trial.networks.runtime}")
        for name, workload in (("real", real), ("simulated", simulated)):
            stages, summary.figures[name] = _stages(trial, name, workload)
            yield name, stages
        yield "summary", summary
        yield "scaling", _scaling(trial, real, simulated, count)
        yield "enrolling", _enrolling(trial, simulated)


def _stages(trial: Trial, name: str, workload: Workload) -> tuple[Outcome, dict[str, float]]:
    """The passes take turns, so that a machine whose speed drifts treats them alike."""
    watch, laps, stock = Stopwatch(), [], []
    whole: list[float] = []
    firsts: list[float] = []
    for repeat in range(_REPEATS):
        stock += [_seconds(_stock_stack, frame) for frame in workload.frames[repeat::4]]
        seconds, results = _tracked(trial, workload)
        whole, firsts = whole + seconds[1:], [*firsts, seconds[0]]
        # The networks keep their threads, but proposals run in line, so that no stages overlap.
        in_line = replace(trial.settings, threads=1)
        perceiver = Perceiver(workload.gallery, in_line, networks=watch.on(trial.networks))
        watch.keeps_calls = False
        perceiver.track(workload.frames[0])
        watch.lap, watch.keeps_calls = defaultdict(float), not repeat
        with watch.on_stages():
            for frame in workload.frames[1:]:
                watch.timed("the rest", perceiver.track)(frame)
                lap, watch.lap = watch.lap, defaultdict(float)
                laps.append(lap)
    stages = [*BARE_CALLS, *sorted({stage for lap in laps for stage in lap} - set(BARE_CALLS))]
    rows = {stage: np.array([lap.get(stage, 0) for lap in laps]) for stage in stages}
    bare = np.sum([rows[stage] for stage in BARE_CALLS], axis=0)
    outside = np.sum(list(rows.values()), axis=0) - bare
    rows.update({"bare calls": bare, "outside the bare calls": outside, _WHOLE: np.array(whole)})
    rows.update({"a stream's first frame": np.array(firsts), "stock stack": np.array(stock)})
    figures = {
        "times faster than the stock stack": np.mean(stock) / np.mean(whole),
        "outside the bare calls, % of the stock stack": 100 * outside.mean() / np.mean(stock),
        "networks, ms": 1000 * sum(rows[stage].mean() for stage in NETWORKS),
        **_eager(trial, watch.calls, len(workload.frames) - 1),
        **_rightness(workload, results),
    }
    title = f"{name.title()} 640x480 stereo, {workloads.ENROLLED} enrolled, ms"
    return Outcome(title, {stage: _spread(row) for stage, row in rows.items()}), figures


def _scaling(trial: Trial, real: Workload, simulated: Workload, count: int) -> Outcome:
    outcome = Outcome("Scaling")
    cases = {
        "simulated, 10 enrolled": simulated,
        "simulated, 100 enrolled": workloads.enlarged(trial, simulated, 100),
        "simulated, 1,000 enrolled": workloads.enlarged(
            trial, simulated, 1000 if count > 40 else 150
        ),
        "real, 640x480": real,
        "real, 1280x960": workloads.real(trial, count, 1280),
    }
    passes = [[_tracked(trial, workload) for workload in cases.values()] for _ in range(_REPEATS)]
    for (name, workload), runs in zip(cases.items(), zip(*passes)):
        start, memory = _fresh_start(trial, workload)
        outcome.figures[name] = {
            "frame, ms": 1000 * float(np.mean([seconds[1:] for seconds, _ in runs])),
            "start-up, s": start,
            "peak memory, MB": memory,
            **_rightness(workload, runs[0][1]),
        }
    return outcome


def _enrolling(trial: Trial, workload: Workload) -> Outcome:
    """From the frame to the commit on disk, as the gallery fills."""
    outcome, perceiver, frame = Outcome("Enrolling, ms"), trial.perceiver(), workload.frames[0]
    boxes = [box for box, _ in workload.truths[0].values()]
    masks = [found.mask.view(np.uint8) for found in perceiver.detect(frame, boxes=boxes)]
    middles = [cv2.minMaxLoc(cv2.distanceTransform(mask, cv2.DIST_L2, 3))[3] for mask in masks]
    for kind, values in (("box", boxes), ("point", middles), ("main object", [None] * 5)):
        prompts = [{kind: value} if value else {} for value in [*values, *values]]
        seconds = [
            _seconds(perceiver.enroll, f"{kind} {n}", frame, **x) for n, x in enumerate(prompts)
        ]
        outcome.figures[kind] = _spread(np.array(seconds))
    return outcome


def _tracked(trial: Trial, workload: Workload) -> tuple[list[float], list[list[Detection]]]:
    perceiver = Perceiver(workload.gallery, trial.settings, networks=trial.networks)
    results: list[list[Detection]] = []
    seconds = [
        _seconds(lambda x: results.append(perceiver.track(x)), frame) for frame in workload.frames
    ]
    return seconds, results


def _stock_stack(frame: Frame) -> None:
    """OpenCV's default SGBM at 128 disparities, and SIFT."""
    assert frame.right is not None
    left, right = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (frame.rgb, frame.right))
    cv2.StereoSGBM.create(numDisparities=128).compute(left, right)
    cv2.SIFT.create().detectAndCompute(left, np.full_like(left, 255))


def _eager(trial: Trial, calls: Sequence[tuple[str, Any]], frames: int) -> dict[str, float]:
    """The very calls that the frames made, on the GPU if the runtime uses it."""
    if not find_spec("timm"):
        return {}
    from aga_ros.training.torch_runner import eager_networks

    on_gpu = not trial.networks.is_on_cpu
    with eager_networks(trial.settings, trial.networks.weights, on_gpu) as networks:
        for _ in ("to warm up", "to time"):
            seconds = sum(_seconds(networks[task], *arguments) for task, arguments in calls)
    return {"the same in eager PyTorch, ms": 1000 * seconds / frames}


def _rightness(workload: Workload, results: Sequence[Sequence[Detection]]) -> dict[str, float]:
    labels, depths, false = [], [], 0
    for truth, found in zip(workload.truths, results):
        for name, (box, depth) in truth.items():
            hits = [
                detection
                for detection in found
                if detection.label == name and detection.box.iou(box) >= 0.5
            ]
            labels.append(hits)
            depths += [abs((hit.depth or 0) / depth - 1) <= 0.05 for hit in hits]
        false += sum(detection.label not in (None, *truth) for detection in found) if truth else 0
    return {
        "right label %": percent(labels),
        "depth within 5%": percent(depths),
        "false labels": false,
    }


def _fresh_start(trial: Trial, workload: Workload) -> tuple[float, float]:
    path = trial.scratch / "frames.pickle"
    path.write_bytes(b"".join(map(pickle.dumps, workload.frames[-40:])))
    arguments = [str(workload.gallery), json.dumps(asdict(trial.settings)), str(path)]
    started = time.time()
    printed = subprocess.check_output([sys.executable, "-c", _FRESH_START, *arguments])
    ready, memory = map(float, printed.split())
    return ready - started, memory


def _seconds(function: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def _spread(seconds: Array) -> dict[str, float]:
    median, worst = 1000 * np.percentile(seconds, [50, 99])
    return {"mean": 1000 * float(seconds.mean()), "median": median, "99th percentile": worst}
