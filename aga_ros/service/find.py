"""The find request. It never waits for the worker, so it keeps its timeout."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import NamedTuple

from aga_ros.errors import AgaError, GalleryError, InputError, ModelError
from aga_ros.gallery.database import GalleryBusyError
from aga_ros.perceiver import Perceiver
from aga_ros.service.config import CONFIG
from aga_ros.service.find_answer import Answer, Search
from aga_ros.service.find_phrase import PhraseSearch
from aga_ros.service.inbox import Arrival, Inbox
from aga_ros.service.processing import Outcome

_POLL_SECONDS = 0.1


class Verdict(Enum):
    """The values are the action's outcomes."""

    FOUND = "found"
    NO_POSE = "no_pose"
    NOT_SEEN = "not_seen"
    NO_CAMERA = "no_camera"
    NO_TRANSFORM = "no_transform"
    NOT_ENROLLED = "not_enrolled"


class FindResult(NamedTuple):
    verdict: Verdict
    message: str
    answer: Answer | None = None


@dataclass(eq=False)
class _Request:
    """`last` is the frame that the worker last took for it. `failure` says why a frame failed."""

    object_id: str
    is_new: Callable[[Arrival], bool]
    last: Arrival | None = None
    failure: str = ""


class FindService:
    """Each request runs in its caller's thread."""

    def __init__(self, perceiver: Perceiver, inbox: Inbox) -> None:
        self._perceiver, self._inbox = perceiver, inbox
        self._requests: list[_Request] = []

    def prepare(self, arrival: Arrival) -> None:
        """The worker calls this before it processes a frame."""
        for request in [request for request in self._requests[:] if request.is_new(arrival)]:
            self._perceiver.index.learn(request.object_id)
            # The first frame must show every instance. After a sighting, a mask that was only
            # propagated would repeat its mistake, and not confirm it.
            if request.last is None or any(
                found.object_id == request.object_id for found in request.last.detections or ()
            ):
                self._perceiver.look_afresh()
            request.last = arrival

    def report_failure(self, arrival: Arrival, cause: str) -> None:
        """The worker calls this when it could not process a frame."""
        for request in self._requests[:]:
            if request.is_new(arrival):
                request.failure = cause

    def find(
        self,
        name: str,
        timeout: float,
        target_frame: str = "",
        is_cancelled: Callable[[], bool] = bool,
        report: Callable[[int], object] = int,
        wants_pose: bool = False,
    ) -> FindResult:
        """Searches frames that are newer than the call. `report` hears how many it has searched.

        A `name` that is not enrolled is taken as a phrase.
        """
        seconds, is_new = timeout if timeout > 0 else CONFIG.frame_wait, self._inbox.after_now()
        try:
            entry = self._perceiver.index.named(name)
            object_id, search = entry.object_id, Search(entry.object_id, wants_pose)
            if not entry.view_ids:
                self._perceiver.networks.describer([])
        except ModelError as error:
            cause = f"{name} has only a description, which cannot be matched"
            return FindResult(Verdict.NOT_ENROLLED, f"{cause}: {error}")
        except (GalleryError, InputError) as error:
            if wants_pose or isinstance(error, GalleryBusyError):
                return FindResult(Verdict.NOT_ENROLLED, str(error))
            try:
                object_id, search = "", PhraseSearch(self._perceiver, name)
                self._perceiver.networks.describer([])  # loads it here, and not in the worker
            except AgaError as other:
                return FindResult(Verdict.NOT_ENROLLED, f"{error}; as a phrase: {other}")
        self._requests.append(request := _Request(object_id, is_new))
        try:
            with self._inbox.requesting():
                self._search(search, is_new, seconds, target_frame, is_cancelled, report)
        except (InputError, ModelError) as error:
            return FindResult(Verdict.NO_CAMERA, f"the frame cannot be searched: {error}")
        finally:
            self._requests.remove(request)
        return self._result(search, request)

    def _search(
        self,
        search: Search,
        is_new: Callable[[Arrival], bool],
        seconds: float,
        target_frame: str,
        is_cancelled: Callable[[], bool],
        report: Callable[[int], object],
    ) -> None:
        deadline = time.monotonic() + seconds
        last: Outcome | None = None

        def is_next(arrival: Arrival) -> bool:
            return is_new(arrival) and not (last and arrival.synced is last.synced)

        def at_most(seconds: float) -> float:
            return max(min(seconds, deadline - time.monotonic()), 0)

        while not (search.is_settled or is_cancelled()) and time.monotonic() < deadline:
            if not (outcome := self._inbox.outcome(is_next, at_most(_POLL_SECONDS))):
                continue
            last = outcome
            if isinstance(search, PhraseSearch):
                matching = self._inbox.submit(partial(search.matched, outcome))
                if not wait([matching], at_most(seconds)).done:
                    return
                outcome = matching.result()
            if target_frame:
                patience = at_most(CONFIG.find_tf_wait * search.is_seen(outcome))
                outcome = outcome.placed_in(target_frame, self._inbox.transforms(), patience)
            search.add(outcome)
            report(search.frames)

    def _result(self, search: Search, request: _Request) -> FindResult:
        if answer := search.answer:
            return FindResult(Verdict.FOUND, answer.message, answer)
        if search.transform_problem:
            return FindResult(Verdict.NO_TRANSFORM, search.transform_problem)
        if search.unposed:
            cause = "that needs a calibrated camera, and this side taught with depth"
            return FindResult(
                Verdict.NO_POSE, f"seen in {search.unposed} frames, with no pose: {cause}"
            )
        if search.frames:
            objects = self._perceiver.map
            entries = objects.objects(request.object_id)[:1] if request.object_id else []
            places = [x.summary(objects.frame_id, objects.localisation.now.stamp) for x in entries]
            message = "; ".join([f"not in {search.frames} frames", *places])
            return FindResult(Verdict.NOT_SEEN, message)
        cause = request.failure or self._inbox.why_silent()
        return FindResult(Verdict.NO_CAMERA, f"no usable frame arrived: {cause}")
