"""The services that only ask: list and rank."""

from __future__ import annotations

from math import nan
from typing import Any

import rospy

from aga_ros import msg, srv
from aga_ros.errors import AgaError, InputError
from aga_ros.io.transforms import moved
from aga_ros.perceiver import Perceiver
from aga_ros.ros.conversions import header_of, to_object
from aga_ros.ros.freshness import FRAME_WAIT, after_now
from aga_ros.ros.inbox import Inbox


class Queries:
    def __init__(self, eye: Perceiver, inbox: Inbox) -> None:
        self._eye, self._inbox = eye, inbox
        rospy.Service("~list", srv.List, self._list)
        rospy.Service("~rank", srv.Rank, self._rank)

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
