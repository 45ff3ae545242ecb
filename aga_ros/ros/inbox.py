"""Where the subscribers' and services' threads hand their work over to the one worker."""

from __future__ import annotations

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from aga_ros.io.moments import Moment, Outcome
from aga_ros.io.pairing import Pairer
from aga_ros.io.rig import Rig, camera_from_info
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection
from aga_ros.ros.listener import Listener
from aga_ros.ros.parameters import Parameters

TF_PATIENCE = 0.2  # seconds that a transform may lag behind its image
HISTORY_BYTES, HISTORY_FRAMES = 80 * 2**20, 300
_CALIBRATION_WAIT = 1.0  # seconds after the first frame; then frames are processed in 2D
_MOST_CAUSES = 20

Result = TypeVar("Result")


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
    """`requests` counts the callers that wait for processed frames."""

    def __init__(self, parameters: Parameters, listener: Listener) -> None:
        source, self._target, self._listener = parameters.source, parameters.target_frame, listener
        if self._target:
            listener.transforms()
        self._rig, self._pairer = Rig(source), Pairer(source.streams, source.pair_by_arrival)
        self._changed = threading.Condition()
        self._infos: dict[str, Any] = {}
        self._jobs: deque[Job] = deque()
        self._history: deque[Arrival] = deque()
        self._held_bytes = 0
        self._newest: Arrival | None = None
        self._finished: tuple[Arrival, Outcome] | None = None
        self._first_time: float | None = None
        self._dropped: Counter[str] = Counter()
        self.is_wanted: Callable[[], bool] = lambda: True
        self.last_time: float | None = None
        self.requests = 0

    def add_info(self, message: Any, role: str) -> None:
        with self._changed:
            self._infos = {**self._infos, role: message}

    def add_message(self, message: Any, role: str) -> None:
        with self._changed:
            messages = self._pairer.add(role, message)
            if not messages:
                return
            self.last_time = now = time.monotonic()
            self._first_time = self._first_time or now
            is_described = len(self._infos) == len(self._rig.source.calibrations)
            if not is_described and now - self._first_time < _CALIBRATION_WAIT:
                self._dropped["waiting for CameraInfo"] += 1
                return
            arrival = Arrival(Moment(messages, self._infos, self._rig), now)
            self._remember(arrival)
            if self.requests or self.is_wanted():
                self._dropped["a newer frame arrived"] += self._newest is not None
                self._newest = arrival
                self._changed.notify_all()

    def call(self, run: Callable[[], Result]) -> Result:
        """Runs it in the worker, and waits."""
        job = Job(run, Future())
        with self._changed:
            self._jobs.append(job)
            self._changed.notify_all()
        return job.result.result()

    def take(self, timeout: float, takes_frames: bool = True) -> tuple[Job | None, Arrival | None]:
        """One job and the newest frame, so that neither kind of work can starve the other."""
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or (takes_frames and self._newest), timeout)
            job, newest = self._jobs.popleft() if self._jobs else None, None
            if takes_frames:
                newest, self._newest = self._newest, None
            return job, newest

    def process(self, arrival: Arrival, eye: Perceiver) -> Outcome:
        """Tracks a frame in the worker, and wakes the requests that wait for it."""
        outcome = arrival.moment.track(eye)
        if self._target:
            outcome = outcome.placed_in(self._target, self._listener.transforms(), TF_PATIENCE)
        with self._changed:
            arrival.detections, self._finished = outcome.detections, (arrival, outcome)
            self._changed.notify_all()
        return outcome

    def drop(self, cause: str) -> bool:
        """Counts a frame that could not be used. True if this cause is new."""
        with self._changed:
            if cause not in self._dropped and len(self._dropped) >= _MOST_CAUSES:
                cause = "other causes"
            self._dropped[cause] += 1
            return self._dropped[cause] == 1

    @contextmanager
    def requesting(self) -> Iterator[None]:
        """Frames are processed meanwhile, even if nobody subscribes."""
        with self._changed:
            self.requests += 1
        try:
            yield
        finally:
            with self._changed:
                self.requests -= 1

    def wait_for(self, suits: Callable[[Arrival], bool], timeout: float) -> Arrival | None:
        """The newest frame that suits, among the recent ones and those still to come."""
        with self._changed:
            return self._changed.wait_for(
                lambda: next(filter(suits, reversed(self._history)), None), timeout
            )

    def outcome(self, suits: Callable[[Arrival], bool], timeout: float) -> Outcome | None:
        """Of the last processed frame, once that suits."""
        with self._changed:
            found = self._changed.wait_for(
                lambda: self._finished and suits(self._finished[0]) and self._finished, timeout
            )
            return found[1] if found else None

    def dropped(self) -> dict[str, int]:
        with self._changed:
            unpaired = max(self._pairer.unpaired - 1, 0)  # the last may still get its partner
            return dict(+self._dropped + Counter({"no partner with the same stamp": unpaired}))

    def calibration_problem(self) -> str:
        return camera_from_info(self._infos, self._rig.source)[1]

    def why_silent(self) -> str:
        with self._changed:
            if self._pairer.paired and not self._pairer.is_stuck:
                return f"nothing more arrives on {self._rig.source.rgb}"
            return self._pairer.why_unpaired(self._rig.source.streams)

    def _remember(self, arrival: Arrival) -> None:
        self._history.append(arrival)
        self._held_bytes += arrival.moment.size
        while len(self._history) > HISTORY_FRAMES or (
            self._held_bytes > HISTORY_BYTES and len(self._history) > 2
        ):
            self._held_bytes -= self._history.popleft().moment.size
