"""The services and the action that only ask: list, rank and find."""

from __future__ import annotations

import time
from math import nan
from typing import Any

import actionlib
import rospy

from aga_ros import msg, srv
from aga_ros.errors import AgaError, GalleryError, InputError
from aga_ros.io.moments import Outcome
from aga_ros.io.transforms import moved
from aga_ros.perceiver import Perceiver
from aga_ros.ros.conversions import header_of, to_object
from aga_ros.ros.enrolling import FRAME_WAIT
from aga_ros.ros.freshness import after_now
from aga_ros.ros.inbox import TF_PATIENCE, Arrival, Inbox
from aga_ros.ros.listener import Listener


class Queries:
    def __init__(self, eye: Perceiver, inbox: Inbox, listener: Listener) -> None:
        self._eye, self._inbox, self._listener = eye, inbox, listener
        rospy.Service("~list", srv.List, self._list)
        rospy.Service("~rank", srv.Rank, self._rank)
        self._action = actionlib.SimpleActionServer("~find", msg.FindAction, self._find, False)
        self._action.start()

    def _list(self, _: Any) -> Any:
        entries = [
            msg.GalleryEntry(one.name, one.object_id, one.view_ids, one.description or "")
            for one in self._eye.gallery.objects()
        ]
        return srv.ListResponse(entries, self._eye.gallery.revision())

    def _rank(self, request: Any) -> Any:
        try:
            self._eye.rankers.require(request.attribute)
            with self._inbox.requesting():
                self._inbox.call(self._eye.look_afresh)
                outcome = self._inbox.outcome(after_now(), FRAME_WAIT)
            if outcome is None:
                raise InputError(f"no frame within {FRAME_WAIT:g} s: {self._inbox.why_silent()}")
            frame, found = outcome.frame, outcome.detections
            ranked = self._inbox.call(lambda: self._eye.rank(request.attribute, frame, found))
        except AgaError as error:
            return srv.RankResponse(message=str(error))
        return srv.RankResponse(
            True,
            ", ".join(one.detection.label or f"#{one.detection.track_id}" for one in ranked),
            header_of(outcome),
            [to_object(moved(one.detection, outcome.rigid)) for one in ranked],
            [nan if one.score is None else one.score for one in ranked],
        )

    def _find(self, goal: Any) -> None:
        try:
            object_id = self._eye.gallery.named(goal.name).object_id
        except (GalleryError, InputError) as error:
            self._action.set_aborted(
                msg.FindResult(msg.FindResult.NOT_ENROLLED, str(error), None, None)
            )
            return
        with self._inbox.requesting():
            result = self._search(goal, object_id)
        if result is None:
            self._action.set_preempted()
        elif result.outcome == result.FOUND:
            self._action.set_succeeded(result, result.message)
        else:
            self._action.set_aborted(result, result.message)

    def _search(self, goal: Any, object_id: str) -> Any:
        """None if it is cancelled."""
        deadline = time.monotonic() + (goal.timeout if goal.timeout > 0 else FRAME_WAIT)
        transforms = self._listener.transforms() if goal.target_frame else None
        result, is_new, frames = (
            msg.FindResult(msg.FindResult.NO_CAMERA, "", None, None),
            after_now(),
            0,
        )
        last: Outcome | None = None

        def is_next(arrival: Arrival) -> bool:
            return (
                is_new(arrival)
                and arrival.time > since
                and not (last and arrival.moment is last.moment)
            )

        self._inbox.call(self._eye.look_afresh)  # so that every instance is in the first frame
        since = time.monotonic()
        while (left := deadline - time.monotonic()) > 0:
            if self._action.is_preempt_requested() or rospy.is_shutdown():
                return None
            if outcome := self._inbox.outcome(is_next, min(left, 0.1)):
                last, frames = outcome, frames + 1
                self._action.publish_feedback(msg.FindFeedback(frames))
                if transforms:
                    outcome = outcome.placed_in(goal.target_frame, transforms, TF_PATIENCE)
                found = sorted(
                    (x for x in outcome.placed if x.object_id == object_id),
                    key=lambda x: -(x.score or 0),
                )
                if found and outcome.rigid:
                    objects = [to_object(one) for one in found]
                    return msg.FindResult(
                        result.FOUND, f"{len(found)} in view", header_of(outcome), objects
                    )
                if found:
                    result.outcome, result.message = result.NO_TRANSFORM, outcome.problems[-1]
                elif result.outcome != result.NO_TRANSFORM:
                    result.outcome, result.message = result.NOT_SEEN, f"not in {frames} frames"
        result.message = result.message or f"no usable frame arrived: {self._inbox.why_silent()}"
        return result
