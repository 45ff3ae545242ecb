"""The one loop that owns the networks. It takes frames and requests in turn."""

from __future__ import annotations

import logging
import time
import traceback
from collections.abc import Callable
from typing import Any, Protocol

from aga_ros.errors import AgaError, FatalError
from aga_ros.perceiver import Perceiver
from aga_ros.service.config import CONFIG
from aga_ros.service.find import FindService
from aga_ros.service.health import Health
from aga_ros.service.inbox import Arrival, Inbox, Job
from aga_ros.service.processing import Outcome
from aga_ros.service.state import state_of
from aga_ros.service.watchdog import back_end_watched, watched

_log = logging.getLogger(__name__)


class Outputs(Protocol):
    """What a binding publishes."""

    def publish(self, outcome: Outcome) -> None:
        """Publishes a processed frame."""

    def announce(self, state: dict[str, Any], perceiver: Perceiver) -> None:
        """Publishes a changed state. Raises OSError if the middleware is out of reach."""


class Worker:
    """The process exits if a frame, a request or a back-end job takes over `watchdog` seconds."""

    def __init__(
        self, perceiver: Perceiver, inbox: Inbox, health: Health, outputs: Outputs, watchdog: float
    ) -> None:
        self._perceiver, self._inbox, self._health = perceiver, inbox, health
        self._outputs, self._watchdog = outputs, watchdog
        self._announced: tuple[object, ...] = ()
        self._is_stopped: Callable[[], bool] = bool
        self.find_service = FindService(perceiver, inbox)

    def run(self, is_stopped: Callable[[], bool]) -> None:
        self._is_stopped, index = is_stopped, self._perceiver.index
        started = learn_at = 0.0
        while not is_stopped():
            rate, now = self._perceiver.settings.max_rate, time.monotonic()
            rest = started + 1 / rate - now if rate else 0
            wait = min(rest, CONFIG.idle) if rest > 0 else CONFIG.idle
            if index.pending_views:
                wait = min(wait, max(learn_at - now, 0))
            with back_end_watched(self._perceiver.busy_seconds, self._watchdog):
                job, arrival = self._inbox.take(wait, rest <= 0)
            if arrival:
                started = time.monotonic()
            self._catch_up()
            with watched(self._watchdog):
                if arrival:
                    self._process(arrival)
                if job:
                    _run(job)
                if index.pending_views and time.monotonic() >= learn_at:
                    learn_at = self._learn(last_frame=started)

    def _learn(self, last_frame: float) -> float:
        """Learns one stored view, and returns when the next is due: flowing frames get as long."""
        started = time.monotonic()
        self._perceiver.index.learn()
        ended = time.monotonic()
        return ended + (ended - started if started - last_frame < CONFIG.idle else 0)

    def _catch_up(self) -> None:
        """Not watched, since it may wait for the middleware or for a slow disk."""
        perceiver, health = self._perceiver, self._health
        try:
            if (current := (perceiver.refresh(), perceiver.settings)) != self._announced:
                self._announced, state = current, state_of(perceiver)
                revision, content = state["gallery_revision"], state["gallery_hash"]
                health.facts = {
                    **health.facts,
                    "gallery revision": revision,
                    "gallery hash": content,
                }
                self._outputs.announce(state, perceiver)
        except FatalError:
            raise
        except (AgaError, OSError) as error:
            health.failed(str(error))
        health.pending_views = perceiver.index.pending_views
        health.gallery_problem = perceiver.index.problem

    def _process(self, arrival: Arrival) -> None:
        try:
            self.find_service.prepare(arrival)
            outcome = self._inbox.process(arrival, self._perceiver)
            self._outputs.publish(outcome)
            self._health.processed(arrival.time, outcome.problems)
        except FatalError:
            raise
        except Exception as error:  # the worker outlives any bad frame
            is_expected = isinstance(error, AgaError)
            cause = str(error) if is_expected else type(error).__name__
            self._health.failed(cause)
            self.find_service.report_failure(arrival, cause)
            if self._inbox.drop(cause) and not self._is_stopped():
                _log.error("skipping a frame: %s", cause if is_expected else traceback.format_exc())


def _run(job: Job) -> None:
    try:
        job.result.set_result(job.run())
    except Exception as error:  # raised again in the request's thread
        job.result.set_exception(error)
        if isinstance(error, FatalError):
            raise
