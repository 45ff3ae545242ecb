"""Binds the enroll, reject and forget services, and the clicks. A refusal says why."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from math import nan
from typing import Any

from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import Image

from aga_ros import srv
from aga_ros.errors import AgaError
from aga_ros.io.pairing import nanoseconds
from aga_ros.node.conversions import restamped, to_image, to_object, to_png
from aga_ros.node.middleware import Fields, Middleware
from aga_ros.perceiver import Perceiver
from aga_ros.service.clicks import Click, click_in_image, click_in_space
from aga_ros.service.enroll import Enrolled, Enroller, EnrollRequest
from aga_ros.service.inbox import Inbox


class Enrolling:
    def __init__(
        self, ros: Middleware, perceiver: Perceiver, inbox: Inbox, read_only: bool
    ) -> None:
        taught = ros.publisher("~taught", Image, latch=True)
        self._enroller = enroller = Enroller(
            perceiver,
            inbox,
            read_only,
            lambda header, rgb: taught.publish(to_image(restamped(header), rgb)),
        )
        self._one_click = threading.Lock()
        ros.subscribe(
            "~image_annotated_mouse_left",
            Point,
            lambda at: self._aside(enroller.clicked, click_in_image(at.x, at.y), True),
        )
        for topic, act, flag in (
            ("~clicked_point", enroller.clicked, True),
            # Other nodes use RViz's usual topic too, so it counts only for a request that waits.
            ("clicked_point", enroller.clicked, False),
            ("~include_point", enroller.correct, True),
            ("~exclude_point", enroller.correct, False),
        ):
            ros.subscribe(topic, PointStamped, partial(self._in_space, act, flag), depth=10)
        ros.serve("~forget", srv.Forget, self._forget)
        ros.serve("~reject", srv.Enroll, partial(self._enroll, is_counterexample=True))
        ros.serve("~enroll_turning", srv.EnrollTurning, self._enroll_turning)
        ros.serve("~enroll", srv.Enroll, self._enroll)

    def _in_space(self, act: Callable[[Click, bool], None], flag: bool, clicked: Any) -> None:
        at = clicked.point
        self._aside(act, click_in_space(clicked.header.frame_id, (at.x, at.y, at.z)), flag)

    def _aside(self, act: Callable[[Click, bool], None], click: Click, flag: bool) -> None:
        """A click waits for a frame, which may have to come through the thread that heard it."""

        def in_turn() -> None:
            with self._one_click:
                act(click, flag)

        threading.Thread(target=in_turn, daemon=True).start()

    def _enroll(
        self, request: Any, is_cancelled: Callable[[], bool], is_counterexample: bool = False
    ) -> Fields:
        plain = _plain(
            request,
            description=request.description,
            stamp_ns=nanoseconds(request.stamp),
            is_counterexample=is_counterexample,
        )
        try:
            enrolled = self._enroller.enroll(plain, is_cancelled)
        except AgaError as error:
            return {**_refusal(error), "confusion": nan}
        stored = enrolled.enrollment
        return {
            **_reply(enrolled),
            "view_id": stored.view_id or "",
            "confused_with": stored.confused_with or "",
            "confusion": nan if stored.confusion is None else stored.confusion,
        }

    def _enroll_turning(self, request: Any, is_cancelled: Callable[[], bool]) -> Fields:
        try:
            enrolled = self._enroller.enroll(_plain(request, turn=request.seconds), is_cancelled)
        except AgaError as error:
            return _refusal(error)
        assert enrolled.enrollment.turned
        return {**_reply(enrolled), "view_ids": list(enrolled.enrollment.turned.view_ids)}

    def _forget(self, request: Any, _is_cancelled: object) -> Fields:
        try:
            self._enroller.forget(request.name)
        except AgaError as error:
            return {"message": str(error)}
        message = f"forgot {request.name}; `aga gallery restore` undoes it"
        return {"success": True, "message": message}


def _refusal(error: AgaError) -> Fields:
    return {"message": str(error), "object": to_object(None)}


def _reply(enrolled: Enrolled) -> Fields:
    stored, header = enrolled
    found = stored.detection
    return {
        "success": True,
        "message": stored.summary(),
        "object": to_object(found),
        "view_count": stored.view_count,
        **({"header": header, "mask": to_png(header, found.mask)} if found else {}),
    }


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
