"""Where the subscribers' and services' threads hand their work over to the one worker."""

from __future__ import annotations

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from aga_ros.io.assembly import Assembler
from aga_ros.io.delay_line import DelayLine
from aga_ros.io.synchronised import SyncedMessages
from aga_ros.io.transforms import MOST_GAP_NS, TransformError, Transforms
from aga_ros.perceiver import Perceiver
from aga_ros.problems import Problem
from aga_ros.records import Detection
from aga_ros.service.config import CONFIG
from aga_ros.service.parameters import Parameters
from aga_ros.service.processing import Outcome, process

_POLL = 0.005  # seconds between the worker's looks at the delayed frames
_INFO_WAIT = 0.25  # seconds that a frame waits for the CameraInfo with its own stamp

Result = TypeVar("Result")


class Listener(Protocol):
    """The source of TF. It `is_catching_up` for a moment after it has started to follow again."""

    @property
    def is_catching_up(self) -> bool: ...

    def transforms(self) -> Transforms:
        """Returns the buffer, and keeps it up to date for some seconds."""


@dataclass(eq=False)
class Arrival:
    """`time` is monotonic. `detections` are set once the frame has been processed."""

    synced: SyncedMessages
    time: float
    detections: list[Detection] | None = None


@dataclass(frozen=True)
class Job:
    run: Callable[[], Any]
    result: Future[Any]


class Inbox:
    """`requests` counts the callers that wait for processed frames.

    `clock_ns` gives the time by which the camera stamps its images.
    """

    def __init__(
        self, parameters: Parameters, listener: Listener, clock_ns: Callable[[], int]
    ) -> None:
        self._clock_ns = clock_ns
        source, self._target, self._listener = parameters.source, parameters.target_frame, listener
        self._assembler = Assembler(source, listener.transforms())
        self._rig, self._pairer = self._assembler.rig, self._assembler.pairer
        self._delayed = DelayLine(self._is_ready, MOST_GAP_NS / 1e9)
        self._changed = threading.Condition()
        self._refusals: dict[str, str] = {}
        self._jobs: deque[Job] = deque()
        self._history: deque[Arrival] = deque()
        self._held_bytes, self._most_delayed = 0, 1
        self._newest: Arrival | None = None
        self._finished: tuple[Arrival, Outcome] | None = None
        self._first_time = 0.0
        self._dropped: Counter[str] = Counter()
        self.is_wanted: Callable[[], bool] = lambda: True
        self.last_time: float | None = None
        self.requests = 0

    @property
    def has_other_clock(self) -> bool:
        """Whether the last frame's stamp was far from ROS's time, as an old bag's is."""
        with self._changed:
            if not self._history:
                return False
            last = self._history[-1]
        age = (self._clock_ns() - last.synced.stamp_ns) / 1e9
        return not -CONFIG.same_clock < age < time.monotonic() - last.time + CONFIG.same_clock

    def add_info(self, message: Any, role: str) -> None:
        with self._changed:
            self._assembler.add_info(role, message)
            if self._delayed:
                self._release()

    def add_message(self, message: Any, role: str) -> None:
        if is_wanted := bool(self.requests or self.is_wanted()):
            self._listener.transforms()
        for image in self._assembler.decoded(role, message):  # video takes too long for the lock
            with self._changed:
                self._refusals.pop(role, None)
                if synced := self._assembler.paired(role, image):
                    self._admit(synced, is_wanted)

    def refuse(self, role: str, cause: str) -> bool:
        """Notes why a role's topic cannot be received. Returns whether this cause is new."""
        with self._changed:
            is_new = self._refusals.get(role) != cause
            self._refusals[role] = cause
            return is_new

    def call(self, run: Callable[[], Result]) -> Result:
        """Runs it in the worker, and waits."""
        return self.submit(run).result()

    def submit(self, run: Callable[[], Result]) -> Future[Result]:
        job = Job(run, Future())
        with self._changed:
            self._jobs.append(job)
            self._changed.notify_all()
        return job.result

    def take(self, timeout: float, takes_frames: bool = True) -> tuple[Job | None, Arrival | None]:
        """One job and the newest frame, so that neither kind of work can starve the other."""
        with self._changed:
            deadline = time.monotonic() + timeout
            self._release()
            while not (self._jobs or (takes_frames and self._newest)):
                if (left := deadline - time.monotonic()) <= 0:
                    break
                self._changed.wait(min(left, _POLL) if self._delayed else left)
                self._release()
            job, newest = self._jobs.popleft() if self._jobs else None, None
            if takes_frames:
                newest, self._newest = self._newest, None
            return job, newest

    def process(self, arrival: Arrival, perceiver: Perceiver) -> Outcome:
        """Tracks a frame in the worker, and wakes the requests that wait for it."""
        outcome = process(arrival.synced, perceiver, self._target)
        with self._changed:
            arrival.detections, self._finished = outcome.detections, (arrival, outcome)
            self._changed.notify_all()
        return outcome

    def drop(self, cause: str) -> bool:
        """Counts a frame that could not be used. True if this cause is new."""
        with self._changed:
            if cause not in self._dropped and len(self._dropped) >= CONFIG.drop_causes:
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

    def transforms(self) -> Transforms:
        """Returns the TF buffer, and keeps it up to date for some seconds."""
        return self._listener.transforms()

    def after_now(self) -> Callable[[Arrival], bool]:
        """Returns a test for the frames that are newer than this call.

        A frame that was still on its way was taken too early, so its stamp counts as well, unless
        it is far from the clock's time, as an old bag's is.
        """
        asked, asked_ns = time.monotonic(), self._clock_ns()

        def is_new(arrival: Arrival) -> bool:
            is_early = 0 < asked_ns - arrival.synced.stamp_ns < CONFIG.same_clock * 1e9
            has_looped = self._clock_ns() < asked_ns
            return arrival.time > asked and (has_looped or not is_early)

        return is_new

    def wait_for(self, suits: Callable[[Arrival], bool], timeout: float) -> Arrival | None:
        """The newest frame that suits, among the recent ones and those still to come."""
        with self._changed:
            return self._changed.wait_for(
                lambda: next(filter(suits, reversed(self._history)), None), timeout
            )

    def following(self, last: Arrival, gap: float, timeout: float) -> Arrival | None:
        """The first frame that came at least `gap` seconds after this one, once there is one."""
        with self._changed:
            return self._changed.wait_for(
                lambda: next((new for new in self._history if new.time >= last.time + gap), None),
                timeout,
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
            others = Counter({"no partner with the same stamp": unpaired})
            return dict(+self._dropped + others + self._assembler.lost_video())

    def calibration_problem(self) -> Problem | None:
        with self._changed:
            messages = self._history[-1].synced.messages if self._history else {}
            infos = self._assembler.infos
        return self._rig.foreseen_problem(messages, infos)

    def why_silent(self) -> str:
        with self._changed:
            if self._pairer.paired and not self._pairer.is_stuck:
                return f"nothing more arrives on {self._rig.source.rgb}"
            return "; ".join([*self._refusals.values(), self._assembler.why_unpaired()])

    def _admit(self, synced: SyncedMessages, is_wanted: bool) -> None:
        """Delays a new frame until it is ready, or only remembers it if nobody wants it."""
        self.last_time = now = time.monotonic()
        self._first_time = self._first_time or now
        is_described = synced.infos.keys() >= self._rig.source.needed_info_topics.keys()
        if not is_described and now - self._first_time < CONFIG.calibration_wait:
            self._dropped["waiting for CameraInfo"] += 1
            return
        arrival = Arrival(synced, now)
        self._most_delayed = CONFIG.delayed_bytes // max(synced.size, 1)
        if is_wanted:
            self._delayed.add(arrival, now)
            self._changed.notify_all()
        self._release()
        if not is_wanted:
            self._remember(arrival)

    def _is_ready(self, arrival: Arrival) -> bool:
        synced, now = arrival.synced, time.monotonic()
        if (
            now - self._first_time < CONFIG.depth_info_wait
            and self._assembler.infos.keys() < self._rig.source.info_topics.keys()
        ):
            return False
        if now - arrival.time < _INFO_WAIT and self._assembler.is_info_awaited(synced):
            return False
        return not any(
            self._rig.transforms.is_awaited(*frames, synced.stamp_ns)
            for frames in synced.needed_transforms(self._target)
        )

    def _release(self) -> None:
        """Passes on the frames whose transforms have come, or will not come."""
        for arrival in self._delayed.due(time.monotonic(), self._most_delayed):
            if self._listener.is_catching_up and self._misses_a_transform(arrival.synced):
                self._dropped["waiting for TF"] += 1
                continue
            arrival.synced = self._assembler.with_own_infos(arrival.synced)
            self._remember(arrival)
            self._dropped["a newer frame arrived"] += self._newest is not None
            self._newest = arrival
            self._changed.notify_all()

    def _misses_a_transform(self, synced: SyncedMessages) -> bool:
        transforms = self._rig.transforms
        try:
            for frames in synced.needed_transforms(self._target):
                if transforms.connects(*frames):
                    transforms.between(*frames, synced.stamp_ns)
        except TransformError:
            return True
        return False

    def _remember(self, arrival: Arrival) -> None:
        self._history.append(arrival)
        self._held_bytes += arrival.synced.size
        while len(self._history) > CONFIG.history_frames or (
            self._held_bytes > CONFIG.history_bytes and len(self._history) > 2
        ):
            self._held_bytes -= self._history.popleft().synced.size
