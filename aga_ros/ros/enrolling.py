"""Binds the enroll, reject and forget services, and the clicks. A refusal says why."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import partial
from math import nan
from typing import Any

import rospy
from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import Image

from aga_ros import srv
from aga_ros.errors import AgaError
from aga_ros.perceiver import Perceiver
from aga_ros.ros.callers import CancellableService
from aga_ros.ros.conversions import to_image, to_object, to_png
from aga_ros.service.clicks import Click, click_in_image, click_in_space
from aga_ros.service.enroll import Enroller, EnrollRequest
from aga_ros.service.inbox import Inbox


class Enrolling:
    def __init__(self, perceiver: Perceiver, inbox: Inbox, read_only: bool) -> None:
        taught = rospy.Publisher("~taught", Image, queue_size=1, latch=True)
        self._enroller = Enroller(
            perceiver,
            inbox,
            read_only,
            lambda header, rgb: taught.publish(to_image(copy(header), rgb)),
        )
        rospy.Subscriber("~image_annotated_mouse_left", Point, self._in_image, queue_size=1)
        rospy.Subscriber("~clicked_point", PointStamped, self._in_space, True, queue_size=1)
        # Other nodes use RViz's usual topic too, so it counts only for a request that waits.
        rospy.Subscriber("clicked_point", PointStamped, self._in_space, False, queue_size=1)
        rospy.Subscriber("~include_point", PointStamped, self._correct, True, queue_size=10)
        rospy.Subscriber("~exclude_point", PointStamped, self._correct, False, queue_size=10)
        rospy.Service("~forget", srv.Forget, self._forget)
        CancellableService("~enroll", srv.Enroll, self._enroll)
        CancellableService("~reject", srv.Enroll, partial(self._enroll, is_counterexample=True))
        CancellableService("~enroll_turning", srv.EnrollTurning, self._enroll_turning)

    def _in_image(self, point: Any) -> None:
        self._enroller.clicked(click_in_image(point.x, point.y), is_ours=True)

    def _in_space(self, clicked: Any, is_ours: bool) -> None:
        self._enroller.clicked(_click(clicked), is_ours)

    def _correct(self, clicked: Any, is_included: bool) -> None:
        self._enroller.correct(_click(clicked), is_included)

    def _enroll(
        self, request: Any, is_cancelled: Callable[[], bool], is_counterexample: bool = False
    ) -> Any:
        plain = _plain(
            request,
            description=request.description,
            stamp_ns=request.stamp.to_nsec(),
            is_counterexample=is_counterexample,
        )
        try:
            stored, header = self._enroller.enroll(plain, is_cancelled)
        except AgaError as error:
            return srv.EnrollResponse(message=str(error), object=to_object(None), confusion=nan)
        reply = srv.EnrollResponse(
            success=True,
            message=stored.summary(),
            object=to_object(stored.detection),
            view_id=stored.view_id or "",
            view_count=stored.view_count,
            confused_with=stored.confused_with or "",
            confusion=nan if stored.confusion is None else stored.confusion,
        )
        if stored.detection:
            reply.header, reply.mask = header, to_png(header, stored.detection.mask)
        return reply

    def _enroll_turning(self, request: Any, is_cancelled: Callable[[], bool]) -> Any:
        try:
            stored, header = self._enroller.enroll(
                _plain(request, turn=request.seconds), is_cancelled
            )
        except AgaError as error:
            return srv.EnrollTurningResponse(message=str(error), object=to_object(None))
        assert stored.detection and stored.turned
        return srv.EnrollTurningResponse(
            success=True,
            message=stored.summary(),
            header=header,
            object=to_object(stored.detection),
            mask=to_png(header, stored.detection.mask),
            view_ids=stored.turned.view_ids,
            view_count=stored.view_count,
        )

    def _forget(self, request: Any) -> Any:
        try:
            self._enroller.forget(request.name)
        except AgaError as error:
            return srv.ForgetResponse(False, str(error))
        return srv.ForgetResponse(True, f"forgot {request.name}; `aga gallery restore` undoes it")


def _click(clicked: Any) -> Click:
    point = clicked.point
    return click_in_space(clicked.header.frame_id, (point.x, point.y, point.z))


def _plain(request: Any, **fields: Any) -> EnrollRequest:
    box = request.box
    return EnrollRequest(
        request.name,
        request.prompt,
        (request.point.x, request.point.y),
        (box.x_offset, box.y_offset, box.width, box.height),
        request.track_id,
        dry_run=request.dry_run,
        **fields,
    )
