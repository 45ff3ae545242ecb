"""The find action. It never waits for the worker, so it keeps its timeout."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from aga_ros import msg
from aga_ros.errors import GalleryError, InputError
from aga_ros.io.moments import Outcome
from aga_ros.perceiver import Perceiver
from aga_ros.ros.action_server import Goal, SingleGoalServer
from aga_ros.ros.conversions import header_of, to_object
from aga_ros.ros.freshness import FRAME_WAIT, after_now
from aga_ros.ros.inbox import Arrival, Inbox
from aga_ros.ros.listener import Listener
from aga_ros.ros.search import Search

_POLL_SECONDS = 0.1
_TF_PATIENCE = 1.0  # seconds; the wait holds up no other frame


@dataclass
class _Request:
    """`last` is the frame that the worker last took for it."""

    object_id: str
    is_new: Callable[[Arrival], bool]
    last: Arrival | None = None


class Finding:
    def __init__(self, perceiver: Perceiver, inbox: Inbox, listener: Listener) -> None:
        self._perceiver, self._inbox, self._listener = perceiver, inbox, listener
        self._request: _Request | None = None
        SingleGoalServer("~find", msg.FindAction, self._find).start()

    def prepare(self, arrival: Arrival) -> None:
        """The worker calls this before it processes a frame."""
        request = self._request
        if not (request and request.is_new(arrival)):
            return
        self._perceiver.index.learn(request.object_id)
        # The first frame must show every instance. After a sighting, a mask that was only carried
        # along would repeat its mistake, and not confirm it.
        if request.last is None or any(
            found.object_id == request.object_id for found in request.last.detections or ()
        ):
            self._perceiver.look_afresh()
        request.last = arrival

    def _find(self, goal: Goal) -> None:
        timeout = goal.request.timeout if goal.request.timeout > 0 else FRAME_WAIT
        deadline = time.monotonic() + timeout
        try:
            object_id = self._perceiver.index.named(goal.request.name).object_id
        except (GalleryError, InputError) as error:
            result = msg.FindResult(msg.FindResult.NOT_ENROLLED, str(error), None, None)
        else:
            self._request = request = _Request(object_id, after_now())
            try:
                with self._inbox.requesting():
                    result = self._result(self._search(goal, request, deadline))
            finally:
                self._request = None
        goal.finish(result, result.outcome == result.FOUND, result.message)

    def _search(self, goal: Goal, request: _Request, deadline: float) -> Search:
        search, target = Search(request.object_id), goal.request.target_frame
        transforms = self._listener.transforms() if target else None
        last: Outcome | None = None

        def is_next(arrival: Arrival) -> bool:
            return request.is_new(arrival) and not (last and arrival.moment is last.moment)

        def at_most(seconds: float) -> float:
            return max(min(seconds, deadline - time.monotonic()), 0)

        while not (search.is_settled or goal.is_cancelled) and time.monotonic() < deadline:
            if outcome := self._inbox.outcome(is_next, at_most(_POLL_SECONDS)):
                last = outcome
                if transforms:
                    is_seen = request.object_id in {found.object_id for found in last.detections}
                    outcome = last.placed_in(target, transforms, at_most(_TF_PATIENCE * is_seen))
                search.add(outcome)
                goal.report(msg.FindFeedback(search.frames))
        return search

    def _result(self, search: Search) -> Any:
        result = msg.FindResult
        if answer := search.answer:
            objects = [to_object(found) for found in answer.instances]
            return result(result.FOUND, answer.message, header_of(answer.outcome), objects)
        if search.transform_problem:
            return result(result.NO_TRANSFORM, search.transform_problem, None, None)
        if search.frames:
            return result(result.NOT_SEEN, f"not in {search.frames} frames", None, None)
        cause = f"no usable frame arrived: {self._inbox.why_silent()}"
        return result(result.NO_CAMERA, cause, None, None)
