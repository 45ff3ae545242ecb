"""How the node is doing. It keeps monotonic time, which a paused clock cannot stop."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from aga_ros.problems import Effect, Problem
from aga_ros.service.config import CONFIG
from aga_ros.service.inbox import Inbox

_log = logging.getLogger(__name__)


class Level(IntEnum):
    """The values are those of diagnostic_msgs."""

    OK = 0
    WARN = 1
    ERROR = 2


class Status(NamedTuple):
    """`kind` stays the same while only the figures in the message change."""

    level: Level
    message: str
    kind: object = None


class Health:
    """`facts` are shown as they are. `starting` says what the node waits for, until it runs.

    `graph_problem` returns what is wrong with the middleware, if anything is.
    """

    def __init__(self, inbox: Inbox, graph_problem: Callable[[], str] = str) -> None:
        self._inbox, self._graph_problem = inbox, graph_problem
        self._recent: deque[tuple[float, float]] = deque(maxlen=100)  # when done, and the latency
        self._processed, self._failure, self._failed_at = 0, "", 0.0
        self._problems: Sequence[Problem] = ()
        self._started = time.monotonic()
        self._explained: object = None
        self.facts: dict[str, object] = {}
        self.starting, self.warning, self.is_paused = "loading the models", "", False
        self.pending_views, self.gallery_problem = 0, ""

    def report_start(self, step: str) -> None:
        """The step is empty once the node runs."""
        self.starting, self._started = step, time.monotonic()
        if step:
            _log.info("%s", step)

    def processed(self, arrived: float, problems: Sequence[Problem]) -> None:
        now = time.monotonic()
        self._recent.append((now, now - arrived))
        self._processed, self._failure, self._problems = self._processed + 1, "", problems

    def failed(self, cause: str) -> None:
        self._failure, self._failed_at = cause, time.monotonic()

    def check(self) -> Status:
        """Returns the status, and logs it if it is a new kind of trouble."""
        status = self._status()
        if status.kind != self._explained and time.monotonic() - self._started > CONFIG.silence:
            self._explained = status.kind
            if status.kind is not None:
                _log.warning("%s", status.message)
        return status

    def values(self) -> dict[str, object]:
        now = time.monotonic()
        recent = [entry for entry in self._recent.copy() if now - entry[0] < CONFIG.silence]
        span = recent[-1][0] - recent[0][0] if recent else 0
        faults = [
            problem
            for problem in self._current_problems()
            if problem.effect in (Effect.NO_3D, Effect.NO_DEPTH)
        ]
        return {
            **self.facts,
            "views left to learn": self.pending_views,
            "calibration": "; ".join(faults) or "ok",
            "frames processed": self._processed,
            "rate (Hz)": f"{(len(recent) - 1) / span:.1f}" if span else "0.0",
            "latency (ms)": f"{1000 * max(latency for _, latency in recent):.0f}" if recent else "",
            **{f"dropped: {cause}": count for cause, count in self._inbox.dropped().items()},
        }

    def _status(self) -> Status:
        now, last = time.monotonic(), self._inbox.last_time
        if self.starting:
            return Status(Level.WARN, f"starting: {self.starting}")
        if last is None or now - last > CONFIG.silence:
            return Status(Level.ERROR, f"no frames: {self._inbox.why_silent()}", "silent")
        if self._failure and now - self._failed_at < CONFIG.silence:
            return Status(Level.ERROR, f"frames cannot be used: {self._failure}", "failing")
        left = self.pending_views
        warnings: dict[object, str] = {
            **{problem.kind: problem for problem in self._current_problems()},
            "graph": self._graph_problem(),
            "learning": f"learning: {left} stored views are left" if left else "",
            "gallery": self.gallery_problem,
            "runtime": self.warning,
        }
        if kinds := [kind for kind, text in warnings.items() if text]:
            return Status(Level.WARN, "; ".join(warnings[kind] for kind in kinds), kinds[0])
        if self.is_paused:
            return Status(Level.OK, "paused")
        return Status(Level.OK, "running" if self._inbox.is_wanted() else "idle: no subscriber")

    def _current_problems(self) -> Sequence[Problem]:
        if self._recent and time.monotonic() - self._recent[-1][0] < CONFIG.silence:
            return self._problems
        problem = self._inbox.calibration_problem()
        return [problem] if problem else []
