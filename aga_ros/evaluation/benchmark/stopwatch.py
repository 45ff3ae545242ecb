"""Times the stages of a frame from outside, by wrapping their functions for a while."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any
from unittest import mock

from aga_ros import detector, perceiver
from aga_ros.attention import search
from aga_ros.camera import stereo
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import PER_FRAME_TASKS
from aga_ros.networks.threads import Workers
from aga_ros.recognition import reporting, verification
from aga_ros.tracking import back_end, camera_motion, novelty, poses, recovery, track, tracker

NETWORKS = tuple(PER_FRAME_TASKS)
ENDS = FRONT_END, BACK_END = "front end", "back end"
_STAGES = (
    ("the rest", perceiver.Perceiver, "track"),
    ("rectify", perceiver, "observe"),
    ("pyramid", tracker, "Pyramid"),
    ("camera motion", camera_motion.CameraMotion, "advance"),
    ("camera motion", camera_motion.CameraMotion, "set_keyframe"),
    ("align tracks", track.Track, "align"),
    ("align tracks", track.Track, "catch_up"),
    ("follow by appearance", recovery.Recovery, "step"),
    ("watch for changes", novelty.NoveltyMap, "advance"),
    ("report", perceiver, "detection_of"),
    ("the rest", back_end.Job, "run"),
    ("stereo matcher", stereo, "bare_match"),
    ("decode masks", search, "candidates_at"),
    ("features, attributes", detector.Detector, "describe"),
    ("match", detector.Detector, "judged"),
    ("verify", verification.Verifier, "verified"),
    ("depth, boxes, surfels", back_end, "measure"),
    ("poses", poses, "renewed"),
    ("poses", poses, "fitted"),
    ("report", reporting.Reporter, "report"),
)


class _TakingTurns(ThreadPoolExecutor):
    """Holds up the front end while a job runs, so that neither's times include the other's."""

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        future = super().submit(work, *arguments, **options)
        wait([future])
        return future


class Stopwatch:
    """`lap` holds the seconds of each end's stages, less those of the stages within them.

    The thread that creates the stopwatch is the front end, and any other is the back end.
    """

    def __init__(self) -> None:
        self.lap: dict[tuple[str, str], float] = defaultdict(float)
        self.calls: list[tuple[str, Any]] = []  # of the networks, if `keeps_calls`
        self.keeps_calls = False
        self._inner, self._front_end = 0.0, threading.current_thread()

    def on(self, networks: Networks) -> Networks:
        """Returns networks that are timed, and that work on one object at a time."""
        timed: dict[str, Any] = {
            task: self._timed(task, getattr(networks, task)) for task in NETWORKS
        }
        return replace(networks, workers=Workers(1), **timed)

    @contextmanager
    def on_stages(self) -> Iterator[None]:
        """Times the stages of a perceiver that is created within the block."""
        with ExitStack() as stack:
            stack.enter_context(mock.patch.object(tracker, "ThreadPoolExecutor", _TakingTurns))
            for stage, owner, name in _STAGES:
                stack.enter_context(
                    mock.patch.object(owner, name, self._timed(stage, getattr(owner, name)))
                )
            yield

    def _timed(self, stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapped(*arguments: Any, **options: Any) -> Any:
            if self.keeps_calls and stage in NETWORKS:
                self.calls.append((stage, arguments))
            end = FRONT_END if threading.current_thread() is self._front_end else BACK_END
            outer, self._inner, started = self._inner, 0.0, time.perf_counter()
            try:
                return function(*arguments, **options)
            finally:
                whole = time.perf_counter() - started
                self.lap[end, stage] += whole - self._inner
                self._inner = outer + whole

        return wrapped
