"""Times the stages of a frame from outside, by wrapping their functions for a while."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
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
from aga_ros.recognition import print_search, reporting, verification
from aga_ros.tracking import motion, propagation, tracker

NETWORKS = tuple(PER_FRAME_TASKS)
BARE_CALLS = (*NETWORKS, "stereo matcher")
_STAGES = (
    ("stereo matcher", stereo, "bare_match"),
    ("rectify, coarse depth", perceiver, "observe"),
    ("camera motion", motion.CameraMotion, "step"),
    ("propagate masks", propagation.MaskPropagator, "find"),
    ("propose", search, "propose"),
    ("top-down search", search, "top_down"),
    ("print search", print_search.PrintSearch, "added"),
    ("follow", tracker, "follow"),
    ("decode masks", search, "candidates_at"),
    ("features, attributes", detector.Detector, "describe"),
    ("match", tracker, "settled"),
    ("verify", verification.Verifier, "verified"),
    ("assign tracks", tracker, "associate"),
    ("update tracks", tracker.Tracker, "_updated"),
    ("depth, boxes", tracker.Tracker, "locations"),
    ("poses", tracker.Tracker, "pose"),
    ("report", reporting.Reporter, "report"),
    ("semantic attributes", reporting.semantic, "probabilities"),  # type: ignore[attr-defined]
)


class Stopwatch:
    """`lap` holds each stage's seconds, less those of the stages within it."""

    def __init__(self) -> None:
        self.lap: dict[str, float] = defaultdict(float)
        self.calls: list[tuple[str, Any]] = []  # of the networks, if `keeps_calls`
        self.keeps_calls = False
        self._inner = 0.0

    def timed(self, stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapped(*arguments: Any, **options: Any) -> Any:
            if self.keeps_calls and stage in NETWORKS:
                self.calls.append((stage, arguments))
            outer, self._inner, started = self._inner, 0.0, time.perf_counter()
            try:
                return function(*arguments, **options)
            finally:
                whole = time.perf_counter() - started
                self.lap[stage] += whole - self._inner
                self._inner = outer + whole

        return wrapped

    def on(self, networks: Networks) -> Networks:
        timed: dict[str, Any] = {
            task: self.timed(task, getattr(networks, task)) for task in NETWORKS
        }
        return replace(networks, workers=Workers(1), **timed)

    @contextmanager
    def on_stages(self) -> Iterator[None]:
        with ExitStack() as stack:
            for stage, owner, name in _STAGES:
                stack.enter_context(
                    mock.patch.object(owner, name, self.timed(stage, getattr(owner, name)))
                )
            yield
