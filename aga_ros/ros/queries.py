"""Binds the requests that only ask: list, rank and find."""

from __future__ import annotations

from functools import partial
from math import nan
from typing import Any

import rospy

from aga_ros import msg, srv
from aga_ros.errors import AgaError
from aga_ros.perceiver import Perceiver
from aga_ros.ros.action_server import Goal, SingleGoalServer
from aga_ros.ros.conversions import header_of, to_object, to_object_poses
from aga_ros.service.find import FindService
from aga_ros.service.inbox import Inbox
from aga_ros.service.rank import rank


class Queries:
    def __init__(self, perceiver: Perceiver, inbox: Inbox, find_service: FindService) -> None:
        self._perceiver, self._inbox, self._find_service = perceiver, inbox, find_service
        rospy.Service("~list", srv.List, self._list)
        rospy.Service("~rank", srv.Rank, self._rank)
        SingleGoalServer("~find", msg.FindAction, self._find).start()
        SingleGoalServer(
            "~find_pose", msg.FindPoseAction, partial(self._find, wants_pose=True)
        ).start()

    def _list(self, _: Any) -> Any:
        entries = [
            msg.GalleryEntry(entry.name, entry.object_id, entry.view_ids, entry.description or "")
            for entry in self._perceiver.gallery.objects()
        ]
        return srv.ListResponse(entries, self._perceiver.gallery.revision())

    def _rank(self, request: Any) -> Any:
        try:
            outcome, ranked = rank(self._perceiver, self._inbox, request.attribute)
        except AgaError as error:
            return srv.RankResponse(message=str(error))
        detections = [entry.detection for entry in ranked]
        return srv.RankResponse(
            True,
            ", ".join(found.label or f"#{found.track_id}" for found in detections),
            header_of(outcome),
            [to_object(found) for found in detections],
            [nan if entry.score is None else entry.score for entry in ranked],
        )

    def _find(self, goal: Goal, wants_pose: bool = False) -> None:
        feedback = msg.FindPoseFeedback if wants_pose else msg.FindFeedback
        verdict, message, answer = self._find_service.find(
            goal.request.name,
            goal.request.timeout,
            goal.request.target_frame,
            lambda: goal.is_cancelled,
            lambda frames: goal.report(feedback(frames)),
            wants_pose,
        )
        instances = answer.instances if answer else []
        result = (
            msg.FindPoseResult(poses=to_object_poses(instances))
            if wants_pose
            else msg.FindResult(objects=[to_object(found) for found in instances])
        )
        result.outcome, result.message = verdict.value, message
        if answer:
            result.header = header_of(answer.outcome)
        goal.finish(result, answer is not None, message)
