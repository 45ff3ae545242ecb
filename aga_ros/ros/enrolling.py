"""The services that change the gallery. A refusal is a reply that says why, not an exception."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from itertools import count
from math import nan
from typing import Any

import rospy
from sensor_msgs.msg import Image

from aga_ros import srv
from aga_ros.errors import AgaError, InputError
from aga_ros.io.drawing import annotated
from aga_ros.perceiver import Perceiver
from aga_ros.recognition.gallery import clean_name
from aga_ros.records import Detection, Enrollment
from aga_ros.ros.callers import CancellableService
from aga_ros.ros.click_waiter import require_wanted
from aga_ros.ros.clicks import Click, Clicks
from aga_ros.ros.conversions import to_image, to_object, to_png
from aga_ros.ros.freshness import FRAME_WAIT, after_now
from aga_ros.ros.inbox import Arrival, Inbox
from aga_ros.ros.listener import Listener


class Enrolling:
    def __init__(self, eye: Perceiver, inbox: Inbox, listener: Listener, read_only: bool) -> None:
        self._eye, self._inbox, self._read_only = eye, inbox, read_only
        self._clicks = Clicks(listener, self._enroll_unnamed)
        self._taught = rospy.Publisher("~taught", Image, queue_size=1, latch=True)
        rospy.Service("~forget", srv.Forget, self._forget)
        CancellableService("~enroll", srv.Enroll, self._enroll)

    def _enroll(
        self, request: Any, is_cancelled: Callable[[], bool], click: Click | None = None
    ) -> Any:
        def in_worker(enroll: Callable[[], Enrollment]) -> Enrollment:
            def unless_cancelled() -> Enrollment:
                require_wanted(is_cancelled)
                return enroll()

            return self._inbox.call(unless_cancelled)

        try:
            if not request.dry_run:
                self._require_writable()
            name, prompt = clean_name(request.name), _prompt(request)
            if "description" in prompt:
                told = in_worker(lambda: self._eye.enroll(name, dry_run=request.dry_run, **prompt))
                return _reply(told)
            if request.prompt == "click" and not click:
                rospy.loginfo("waiting for a click on %s", name)
                click = self._clicks.waiter.wait(is_cancelled)
            arrival = self._frame_for(request)
            if click:
                prompt["point"] = click(arrival.moment)
            if tracked := _tracked(arrival, request):
                prompt["mask"] = tracked.mask
            enrolled = in_worker(lambda: self._stored(name, arrival, request.dry_run, prompt))
        except AgaError as error:
            rospy.logwarn("%.200r is not enrolled: %s", request.name, error)
            return srv.EnrollResponse(message=str(error), object=to_object(None), confusion=nan)
        reply = _reply(enrolled, arrival.moment.header)
        if tracked:
            reply.object.track_id = tracked.track_id
        return reply

    def _stored(
        self, name: str, arrival: Arrival, dry_run: bool, prompt: dict[str, Any]
    ) -> Enrollment:
        enrolled = self._eye.enroll(name, arrival.moment.frame(), dry_run=dry_run, **prompt)
        assert enrolled.detection
        picture = annotated(self._eye.scene.picture.rgb, [enrolled.detection])
        self._taught.publish(to_image(copy(arrival.moment.header), picture))
        return enrolled

    def _enroll_unnamed(self, click: Click) -> None:
        taken = {one.name for one in self._eye.gallery.objects()}
        name = next(name for name in map("object {}".format, count(1)) if name not in taken)
        self._enroll(srv.EnrollRequest(name=name, prompt="click"), lambda: False, click)

    def _forget(self, request: Any) -> Any:
        try:
            self._require_writable()
            self._inbox.call(lambda: self._eye.forget(request.name))
        except AgaError as error:
            return srv.ForgetResponse(False, str(error))
        return srv.ForgetResponse(True, f"forgot {request.name}; `aga gallery restore` undoes it")

    def _require_writable(self) -> None:
        if self._read_only:
            raise InputError(
                "the node was started with read_only, so its gallery cannot be changed"
            )

    def _frame_for(self, request: Any) -> Arrival:
        stamp, is_new = request.stamp.to_nsec(), after_now()
        is_timely: Callable[[Arrival], bool] = (
            (lambda arrival: arrival.moment.stamp_ns == stamp) if stamp else is_new
        )

        def suits(arrival: Arrival) -> bool:
            return is_timely(arrival) and (
                request.prompt != "track" or bool(_tracked(arrival, request))
            )

        with self._inbox.requesting():
            if arrival := self._inbox.wait_for(suits, FRAME_WAIT):
                return arrival
        if self._inbox.wait_for(is_timely, 0):
            raise InputError(f"track {request.track_id} is not in view")
        if stamp:
            raise InputError(
                f"no recent frame has the stamp {request.stamp.secs}.{request.stamp.nsecs:09}"
            )
        raise InputError(f"no frame arrived within {FRAME_WAIT:g} s: {self._inbox.why_silent()}")


def _reply(enrolled: Enrollment, header: Any = None) -> Any:
    rospy.loginfo("%s", enrolled.summary())
    reply = srv.EnrollResponse(
        success=True,
        message=enrolled.summary(),
        object=to_object(enrolled.detection),
        view_id=enrolled.view_id or "",
        view_count=enrolled.view_count,
        confused_with=enrolled.confused_with or "",
        confusion=nan if enrolled.confusion is None else enrolled.confusion,
    )
    if enrolled.detection:
        reply.header, reply.mask = header, to_png(header, enrolled.detection.mask)
    return reply


def _tracked(arrival: Arrival, request: Any) -> Detection | None:
    wanted = request.track_id if request.prompt == "track" else 0
    return next((found for found in arrival.detections or () if found.track_id == wanted), None)


def _prompt(request: Any) -> dict[str, Any]:
    """The request's region or words as arguments of `Perceiver.enroll`."""
    box, kind = request.box, request.prompt or "main"
    values = {
        "point": (request.point.x, request.point.y),
        "box": (box.x_offset, box.y_offset, box.width, box.height),
        "track": (request.track_id,),
        "description": request.description,
    }
    if kind not in ("main", "click", *values):
        raise InputError(
            f"prompt must be main, point, box, track, click or description, not {kind!r}"
        )
    # Or a forgotten `prompt` would enroll whatever is most prominent.
    for other, numbers in values.items():
        if other != kind and any(numbers):
            raise InputError(f"a {other} is given, but the prompt is {kind}; add `prompt: {other}`")
    if kind in values and not any(values[kind]):
        raise InputError(f"the prompt is {kind}, but no {kind} is given: it is empty or all 0")
    if request.track_id < 0:
        raise InputError(f"track ids start at 1, so there is no track {request.track_id}")
    return {kind: values[kind]} if kind in ("point", "box", "description") else {}
