"""`aga bench`: speed and memory on this machine, beside what a user would otherwise run."""

from __future__ import annotations

import json
import pickle
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from aga_ros.camera.frame import Frame
from aga_ros.evaluation.benchmark import arrivals, calls, commands, videos, workloads
from aga_ros.evaluation.benchmark.stopwatch import ENDS, NETWORKS, Stopwatch
from aga_ros.evaluation.benchmark.timing import rightness, spread, timed, tracked
from aga_ros.evaluation.benchmark.workloads import Workload
from aga_ros.evaluation.trial import Outcome, Trial
from aga_ros.perceiver import Perceiver
from aga_ros.settings import Settings

_WHOLE, _REPEATS = "whole frame", 3
# In a process of its own: prints its seconds until it is ready, and its peak megabytes.
_FRESH_START = """
import json, pickle, re, sys, time
from aga_ros import Perceiver, Settings
from aga_ros.geometry.pose import alignment
from aga_ros.tracking import body
perceiver = Perceiver(sys.argv[1], Settings(**json.loads(sys.argv[2])))
body.load_kernels()
alignment.load_kernels()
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
        yield "videos", videos.run(trial)
        yield "arrivals", arrivals.run(trial)
        sequences = {"real": real, "real at 1280x960": workloads.real(trial, count, 1280)}
        sequences["simulated"] = simulated
        crowds = {f"{size} in view": workloads.crowd(trial, size, count) for size in (3, 30)}
        sizes = (100, 1000 if count > 40 else 150)
        larger = {
            f"simulated, {n:,} enrolled": workloads.enlarged(trial, simulated, n) for n in sizes
        }
        larger["simulated, 10 views of each"] = workloads.retaught(trial, simulated, 10)
        yield "scaling", _scaling(trial, {**sequences, **larger, **crowds})
        yield "calls", calls.run(trial, sequences, crowds)
        yield "commands", commands.run(trial, real)


def _stages(trial: Trial, name: str, workload: Workload) -> tuple[Outcome, dict[str, float]]:
    """The passes take turns, so that a machine whose speed drifts treats them alike."""
    watch, laps, stock = Stopwatch(), [], []
    whole: list[float] = []
    firsts: list[float] = []
    for repeat in range(_REPEATS):
        stock += [timed(_stock_stack, frame)[0] for frame in workload.frames[repeat::4]]
        seconds, results = tracked(trial, workload)
        whole, firsts = [*whole, *seconds[1:]], [*firsts, seconds[0]]
        with watch.on_stages():
            networks, watch.keeps_calls = watch.on(trial.networks), False
            perceiver = Perceiver(workload.gallery, trial.settings, networks=networks)
            perceiver.track(workload.frames[0])
            watch.keeps_calls = not repeat
            for frame in workload.frames[1:]:
                watch.lap = defaultdict(float)
                perceiver.track(frame)
                laps.append(watch.lap.copy())
    parts = {key: np.array([lap.get(key, 0) for lap in laps]) for key in set().union(*laps)}
    rows = {}
    for end in ENDS:
        stages = {f"{end}: {key[1]}": parts[key] for key in sorted(parts) if key[0] == end}
        rows.update({**stages, end: sum(stages.values(), np.zeros(len(laps)))})
    rows.update({_WHOLE: np.array(whole), "a stream's first frame": np.array(firsts)})
    rows["stock stack"] = np.array(stock)
    figures = {
        "times faster than the stock stack": np.mean(stock) / np.mean(whole),
        **{f"{end}, ms": 1000 * rows[end].mean() for end in ENDS},
        "networks, ms": 1000 * sum(parts[key].mean() for key in parts if key[1] in NETWORKS),
        **_eager(trial, watch.calls, len(workload.frames) - 1),
        **rightness(workload, results),
    }
    title = f"{name.title()} 640x480 stereo, {workloads.ENROLLED} enrolled, ms"
    return Outcome(title, {stage: spread(row) for stage, row in rows.items()}), figures


def _scaling(trial: Trial, cases: dict[str, Workload]) -> Outcome:
    outcome = Outcome("Scaling")
    passes = [[tracked(trial, workload) for workload in cases.values()] for _ in range(2)]
    for (name, workload), runs in zip(cases.items(), zip(*passes)):
        start, memory = _fresh_start(trial, workload)
        outcome.figures[name] = {
            "frame, ms": 1000 * float(np.mean([seconds[1:] for seconds, _ in runs])),
            "start-up, s": start,
            "peak memory, MB": memory,
            **rightness(workload, runs[0][1]),
        }
    return outcome


def _stock_stack(frame: Frame) -> None:
    """OpenCV's default SGBM at 128 disparities, and SIFT."""
    assert frame.right is not None
    left, right = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (frame.rgb, frame.right))
    cv2.StereoSGBM.create(numDisparities=128).compute(left, right)
    cv2.SIFT.create().detectAndCompute(left, np.full_like(left, 255))


def _eager(trial: Trial, made: Sequence[tuple[str, Any]], frames: int) -> dict[str, float]:
    """The very calls that the frames made, on the GPU if the runtime uses it."""
    if not find_spec("timm"):
        return {}
    from aga_ros.training.torch_runner import eager_networks

    on_gpu = not trial.networks.is_on_cpu
    with eager_networks(trial.settings, trial.networks.weights, on_gpu) as networks:
        for _ in ("to warm up", "to time"):
            seconds = sum(timed(networks[task], *arguments)[0] for task, arguments in made)
    return {"the same in eager PyTorch, ms": 1000 * seconds / frames}


def _fresh_start(trial: Trial, workload: Workload) -> tuple[float, float]:
    path = trial.scratch / "frames.pickle"
    path.write_bytes(b"".join(map(pickle.dumps, workload.frames[-40:])))
    arguments = [str(workload.gallery), json.dumps(asdict(trial.settings)), str(path)]
    started = time.time()
    printed = subprocess.check_output([sys.executable, "-c", _FRESH_START, *arguments])
    ready, memory = map(float, printed.split())
    return ready - started, memory
