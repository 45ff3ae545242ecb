"""The benchmark's live part: the real node under roslaunch, fed raw 640x480 pairs at 30 Hz."""

from __future__ import annotations

import os
import re
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from xmlrpc.client import ServerProxy

import numpy as np
import rosgraph
import rospy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from aga_ros.camera.model import Camera
from aga_ros.evaluation.benchmark import workloads
from aga_ros.evaluation.trial import Outcome, Trial
from aga_ros.msg import ObjectArray
from aga_ros.perceiver import Perceiver
from aga_ros.ros.conversions import to_image
from aga_ros.ros.local_graph import LocalGraph
from aga_ros.settings import Settings

_RATE, _IDLE_SECONDS, _PARTS, _SIDES = 30, 30, 4, ("left", "right")


class Process:
    """A node, as Linux accounts for it."""

    def __init__(self, node: str) -> None:
        api: Any = ServerProxy(rosgraph.Master("/aga_bench").lookupNode(node))
        self.pid: int = api.getPid("/aga_bench")[2]

    def megabytes(self) -> float:
        return (
            int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0])
            / 1024
        )

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run(seconds: float, data: Path) -> Outcome:
    """At default settings, with 100 objects. The conveyor runs forwards and backwards."""
    outcome = Outcome(f"Live at {_RATE} Hz for {seconds:g} s")
    with tempfile.TemporaryDirectory() as scratch, LocalGraph(Path(scratch)) as graph:
        trial = Trial(data, Path(scratch), Settings(), Perceiver(scratch).networks)
        workload = workloads.enlarged(trial, workloads.real(trial, 120), 100)
        rospy.init_node("aga_bench", argv=[], disable_signals=True)
        camera, started = _Camera(workload), time.monotonic()
        graph.start(
            "roslaunch",
            "aga_ros",
            "aga.launch",
            "image:=image_rect",
            f"gallery:={workload.gallery}",
        )
        rospy.wait_for_service("/aga/enroll", 120)
        outcome.figures["roslaunch until ready"] = {"seconds": time.monotonic() - started}
        node = Process("/aga")
        outcome.figures["no subscriber"] = camera.play(_IDLE_SECONDS, node, warm_up=2)
        delays: list[float] = []
        rospy.Subscriber(
            "/aga/objects",
            ObjectArray,
            lambda array: delays.append((rospy.Time.now() - array.header.stamp).to_sec()),
            tcp_nodelay=True,
        )
        camera.play(2, node)
        for part in range(1, _PARTS + 1):
            delays.clear()
            load = camera.play(seconds / _PARTS, node)
            median, worst = 1000 * np.percentile(delays, [50, 99])
            outcome.figures[f"quarter {part}"] = {
                **load,
                "frames a second": len(delays) * _PARTS / seconds,
                "median delay, ms": median,
                "99th percentile, ms": worst,
            }
        rospy.signal_shutdown("done")
    return outcome


class _Camera:
    def __init__(self, workload: workloads.Workload) -> None:
        frames = workload.frames
        pairs = [
            [to_image(None, image) for image in (frame.rgb, frame.right) if image is not None]
            for frame in frames
        ]
        self._pairs = cycle([*pairs, *pairs[-2:0:-1]])
        self._infos = [_info(frames[0].camera, side) for side in range(2)]
        self._topics = [
            rospy.Publisher(f"/stereo/{side}/{name}", kind, queue_size=2, tcp_nodelay=True)
            for name, kind in (("camera_info", CameraInfo), ("image_rect", Image))
            for side in _SIDES
        ]

    def play(self, seconds: float, node: Process, warm_up: float = 0) -> dict[str, float]:
        if warm_up:
            self.play(warm_up, node)
        used, started = node.cpu_seconds(), time.monotonic()
        for number, pair in enumerate(islice(self._pairs, round(seconds * _RATE))):
            time.sleep(max(started + number / _RATE - time.monotonic(), 0))
            now = rospy.Time.now()
            for topic, message in zip(self._topics, (*self._infos, *pair)):
                message.header = Header(0, now, "camera")
                topic.publish(message)
        share = (node.cpu_seconds() - used) / (time.monotonic() - started)
        return {"% of a core": 100 * share, "memory, MB": node.megabytes()}


def _info(camera: Camera | None, side: int) -> Any:
    assert camera and camera.baseline
    fx, fy, cx, cy = camera.intrinsics
    first = [fx, 0, cx + side * camera.disparity_offset, -side * fx * camera.baseline]
    return CameraInfo(width=640, height=480, P=[*first, 0, fy, cy, 0, 0, 0, 1, 0])
