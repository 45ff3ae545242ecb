"""The benchmark's live part: the real node, on either ROS, fed raw 640x480 pairs at 30 Hz."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from aga_ros import srv
from aga_ros.camera.model import Camera
from aga_ros.evaluation.benchmark import workloads
from aga_ros.evaluation.benchmark.timing import tracked
from aga_ros.evaluation.process import Process
from aga_ros.evaluation.trial import Outcome, Trial, percent
from aga_ros.io.pairing import stamp_ns
from aga_ros.msg import ObjectArray
from aga_ros.node import binding
from aga_ros.node.conversions import to_image, to_roi
from aga_ros.node.middleware import Graph, Middleware
from aga_ros.perceiver import Perceiver
from aga_ros.settings import Settings

_RATE, _IDLE_SECONDS, _PARTS, _SIDES = 30, 10, 4, ("left", "right")
_DEMO_FRAMES = 48
_REQUESTS = 3  # of each kind, after one to warm up


def run(seconds: float, data: Path) -> Outcome:
    """At default settings, with 100 objects. The demo, which shows five, runs to and fro."""
    outcome = Outcome(f"Live at {_RATE} Hz for {seconds:g} s")
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(data, Path(scratch), Settings(), Perceiver(scratch).networks)
        workload = workloads.enlarged(trial, workloads.simulated(trial, _DEMO_FRAMES), 100)
        tracked(trial, workload._replace(frames=workload.frames[:2]))  # it fills Numba's cache
        graph: Graph = binding("local_graph").LocalGraph(Path(scratch))
        with graph, closing(binding("middleware").join("aga_bench")) as ros:
            camera, started = _Camera(ros, workload), time.monotonic()
            process = graph.start_node(image="image_rect", gallery=workload.gallery)
            ros.wait_for_service("/aga/enroll", srv.Enroll, 120)
            outcome.figures["until ready"] = {"seconds": time.monotonic() - started}
            node = Process(graph.pid_of(process, "/aga"))
            camera.play(2, node)
            outcome.figures["no subscriber"] = camera.play(_IDLE_SECONDS, node)
            outcome.figures.update(_stream(ros, camera, node, seconds))
            outcome.figures.update(_requests(ros, camera, node, workload))
    return outcome


def _stream(
    ros: Middleware, camera: _Camera, node: Process, seconds: float
) -> dict[str, dict[str, float]]:
    """Returns a row for each quarter of the time, which would show a drift, and one for all."""
    heard: dict[int, tuple[float, set[str]]] = {}  # by stamp: the delay in periods, and the labels

    def hear(array: Any) -> None:
        delay = (ros.now_ns() - stamp_ns(array)) / 1e9 * _RATE
        heard[stamp_ns(array)] = delay, {found.label for found in array.objects}

    def figures(stamps: Sequence[int]) -> dict[str, float]:
        answered = [stamp for stamp in stamps if stamp in heard]
        median, worst = np.percentile([heard[x][0] for x in answered] or [np.nan], [50, 99])
        return {
            "frames processed %": 100 * len(answered) / len(stamps),
            "median delay, periods": median,
            "99th percentile, periods": worst,
            "right %": percent([name in heard[x][1] for x in answered for name in camera.shown[x]]),
        }

    ros.subscribe("/aga/objects", ObjectArray, hear, None)
    camera.play(2, node)
    camera.shown.clear()
    loads = [camera.play(seconds / _PARTS, node) for _ in range(_PARTS)]
    stamps = [*camera.shown]
    camera.play(1, node)  # so that the last answers arrive
    rows = {
        f"quarter {number}": {**load, **figures(part.tolist())}
        for number, (load, part) in enumerate(zip(loads, np.array_split(stamps, _PARTS)), 1)
    }
    rows["whole stream"] = {
        "% of a core": float(np.mean([load["% of a core"] for load in loads])),
        "memory, MB": max(load["memory, MB"] for load in loads),
        **figures(stamps),
    }
    return rows


def _requests(
    ros: Middleware, camera: _Camera, node: Process, workload: workloads.Workload
) -> dict[str, dict[str, float]]:
    """The camera stands still on its first frame."""
    box = to_roi(workload.truths[0]["mug"][0])
    camera.stand_still(0)

    def found(topic: str, action: str, name: str) -> bool:
        result = ros.send_goal(topic, action, name=name, timeout=10.0).result(60)
        return bool(result and result.outcome == "found")

    def succeeds(service: str, kind: Any, **request: Any) -> bool:
        return bool(ros.call(f"/aga/{service}", kind, **request).success)

    requests: dict[str, Callable[[], bool]] = {
        "find": lambda: found("/aga/find", "Find", "mug"),
        "find_pose": lambda: found("/aga/find_pose", "FindPose", "mug"),
        "find a phrase": lambda: found("/aga/find", "Find", "the red mug"),
        "rank": lambda: succeeds("rank", srv.Rank, attribute="boxy"),
        "enroll": lambda: succeeds("enroll", srv.Enroll, name="mug", prompt="box", box=box),
    }

    def timed(request: Callable[[], bool]) -> dict[str, float]:
        request()
        started, answers = time.monotonic(), [request() for _ in range(_REQUESTS)]
        return {"seconds": (time.monotonic() - started) / _REQUESTS, "right %": percent(answers)}

    rows = {}
    with ThreadPoolExecutor(1) as caller:
        for name, request in requests.items():
            answer = caller.submit(timed, request)
            while not answer.done():
                camera.play(0.2, node)
            rows[name] = {**answer.result(), "memory, MB": node.megabytes()}
    return rows


class _Camera:
    def __init__(self, ros: Middleware, workload: workloads.Workload) -> None:
        frames, self._ros = workload.frames, ros
        self._takes = [
            (
                [to_image(Header(), x) for x in (frame.rgb, frame.right) if x is not None],
                [*truth],
            )
            for frame, truth in zip(frames, workload.truths)
        ]
        self._next = cycle([*self._takes, *self._takes[-2:0:-1]])
        self._infos = [_info(frames[0].camera, side) for side in range(2)]
        self._topics = [
            ros.publisher(f"/stereo/{side}/{name}", kind, 2)
            for name, kind in (("camera_info", CameraInfo), ("image_rect", Image))
            for side in _SIDES
        ]
        self.shown: dict[int, list[str]] = {}  # the enrolled objects in each frame, by its stamp

    def stand_still(self, number: int) -> None:
        self._next = cycle([self._takes[number]])

    def play(self, seconds: float, node: Process) -> dict[str, float]:
        used, started, count = node.cpu_seconds(), time.monotonic(), round(seconds * _RATE)
        for number, (pair, names) in enumerate(islice(self._next, count), 1):
            time.sleep(max(started + number / _RATE - time.monotonic(), 0))
            now = self._ros.now_ns()
            self.shown[now] = names
            for topic, message in zip(self._topics, (*self._infos, *pair)):
                message.header = Header(stamp=self._ros.time(now), frame_id="camera")
                topic.publish(message)
        share = (node.cpu_seconds() - used) / (time.monotonic() - started)
        return {"% of a core": 100 * share, "memory, MB": node.megabytes()}


def _info(camera: Camera | None, side: int) -> Any:
    assert camera and camera.baseline
    fx, fy, cx, cy = camera.intrinsics
    first = [fx, 0, cx + side * camera.disparity_offset, -side * fx * camera.baseline]
    projection = np.array([*first, 0, fy, cy, 0, 0, 0, 1, 0], float)
    return CameraInfo(
        width=640, height=480, **{"P" if hasattr(CameraInfo, "P") else "p": projection}
    )
