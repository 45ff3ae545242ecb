"""Binds the requests that only ask: list, rank and find."""

from __future__ import annotations

from functools import partial
from math import nan
from typing import Any

from aga_ros import msg, srv
from aga_ros.errors import AgaError
from aga_ros.node.conversions import header_of, to_object, to_object_poses
from aga_ros.node.middleware import Fields, Goal, Middleware
from aga_ros.perceiver import Perceiver
from aga_ros.service.find import FindService
from aga_ros.service.inbox import Inbox
from aga_ros.service.rank import rank


class Queries:
    def __init__(
        self, ros: Middleware, perceiver: Perceiver, inbox: Inbox, find_service: FindService
    ) -> None:
        self._perceiver, self._inbox, self._find_service = perceiver, inbox, find_service
        ros.serve("~list", srv.List, self._list)
        ros.serve("~rank", srv.Rank, self._rank)
        ros.serve_goals("~find", "Find", self._find)
        ros.serve_goals("~find_pose", "FindPose", partial(self._find, wants_pose=True))

    def _list(self, *_: object) -> Fields:
        entries = [
            msg.GalleryEntry(
                name=entry.name,
                object_id=entry.object_id,
                view_ids=list(entry.view_ids),
                description=entry.description or "",
            )
            for entry in self._perceiver.gallery.objects()
        ]
        return {"objects": entries, "revision": self._perceiver.gallery.revision()}

    def _rank(self, request: Any, _is_cancelled: object) -> Fields:
        try:
            outcome, ranked = rank(self._perceiver, self._inbox, request.attribute)
        except AgaError as error:
            return {"message": str(error)}
        detections = [entry.detection for entry in ranked]
        return {
            "success": True,
            "message": ", ".join(found.label or f"#{found.track_id}" for found in detections),
            "header": header_of(outcome),
            "objects": [*map(to_object, detections)],
            "scores": [nan if entry.score is None else entry.score for entry in ranked],
        }

    def _find(self, goal: Goal, wants_pose: bool = False) -> None:
        verdict, message, answer = self._find_service.find(
            goal.request.name,
            goal.request.timeout,
            goal.request.target_frame,
            lambda: goal.is_cancelled,
            lambda frames: goal.report({"frames": frames}),
            wants_pose,
        )
        result: Fields = {"outcome": verdict.value, "message": message}
        if answer and wants_pose:
            result.update(header=header_of(answer.outcome), poses=to_object_poses(answer.instances))
        elif answer:
            result.update(
                header=header_of(answer.outcome), objects=[*map(to_object, answer.instances)]
            )
        goal.finish(result, answer is not None, message)
