"""Where the subscribers' and services' threads hand their work over to the one worker."""

from __future__ import annotations

import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from aga_ros.io.moments import Moment, camera_from_info
from aga_ros.io.pairing import Pairer
from aga_ros.io.source import Source
from aga_ros.records import Detection

HISTORY_BYTES, HISTORY_FRAMES = 128 * 2**20, 300
_CALIBRATION_WAIT = 1.0  # seconds after the first frame; then frames are processed in 2D


@dataclass(eq=False)
class Arrival:
    """`time` is monotonic. `detections` are set once the frame has been processed."""

    moment: Moment
    time: float
    detections: list[Detection] | None = None


@dataclass(frozen=True)
class Job:
    run: Callable[[], Any]
    result: Future[Any]


class Inbox:
    def __init__(self, source: Source) -> None:
        self._source, self._pairer = source, Pairer(source.streams)
        self._changed = threading.Condition()
        self._infos: dict[str, Any] = {}
        self._jobs: deque[Job] = deque()
        self._history: deque[Arrival] = deque()
        self._newest: Arrival | None = None
        self._first_time: float | None = None
        self._dropped: Counter[str] = Counter()
        self.calibration_problem = ""
        self.last_time: float | None = None

    def add_info(self, message: Any, role: str) -> None:
        with self._changed:
            self._infos[role] = message

    def add_message(self, message: Any, role: str) -> None:
        with self._changed:
            messages = self._pairer.add(role, message)
            if not messages:
                return
            self.last_time = now = time.monotonic()
            self._first_time = self._first_time or now
            is_described = len(self._infos) == len(self._source.calibrations)
            if not is_described and now - self._first_time < _CALIBRATION_WAIT:
                self._dropped["waiting for CameraInfo"] += 1
                return
            if self._newest:
                self._dropped["a newer frame arrived"] += 1
            camera, self.calibration_problem = camera_from_info(self._infos, self._source)
            self._newest = Arrival(Moment(messages, camera, self._source), now)
            self._remember(self._newest)
            self._changed.notify_all()

    def submit(self, run: Callable[[], Any]) -> Future[Any]:
        job = Job(run, Future())
        with self._changed:
            self._jobs.append(job)
            self._changed.notify_all()
        return job.result

    def take(self, timeout: float) -> tuple[Job | None, Arrival | None]:
        """One job and the newest frame, so that neither kind of work can starve the other."""
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._newest, timeout)
            newest, self._newest = self._newest, None
            return self._jobs.popleft() if self._jobs else None, newest

    def finish(self, arrival: Arrival, detections: list[Detection]) -> None:
        with self._changed:
            arrival.detections = detections
            self._changed.notify_all()

    def drop(self, cause: str) -> bool:
        """Counts a frame that could not be used. True if this cause is new."""
        with self._changed:
            self._dropped[cause] += 1
            return self._dropped[cause] == 1

    def wait_for(self, suits: Callable[[Arrival], bool], timeout: float) -> Arrival | None:
        """The newest frame that suits, among the recent ones and those still to come."""
        with self._changed:
            return self._changed.wait_for(
                lambda: next(filter(suits, reversed(self._history)), None), timeout
            )

    def dropped(self) -> dict[str, int]:
        with self._changed:
            return dict(self._dropped)

    def why_silent(self) -> str:
        with self._changed:
            return self._pairer.why_unpaired(self._source.streams)

    def _remember(self, arrival: Arrival) -> None:
        self._history.append(arrival)
        held = sum(one.moment.size for one in self._history)
        while len(self._history) > HISTORY_FRAMES or (
            held > HISTORY_BYTES and len(self._history) > 2
        ):
            held -= self._history.popleft().moment.size
