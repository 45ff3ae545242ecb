"""The enroll, forget and list services. A refusal is a reply that says why, not an exception."""

from __future__ import annotations

import time
from math import nan
from typing import Any

import rospy

from aga_ros import msg, srv
from aga_ros.errors import AgaError, InputError
from aga_ros.perceiver import Perceiver
from aga_ros.recognition.gallery import clean_name
from aga_ros.records import Detection, Enrollment
from aga_ros.ros.conversions import to_object, to_png
from aga_ros.ros.inbox import Arrival, Inbox

FRAME_WAIT = 5.0  # seconds


class Services:
    def __init__(self, eye: Perceiver, inbox: Inbox, read_only: bool) -> None:
        self._eye, self._inbox, self._read_only = eye, inbox, read_only
        rospy.Service("~forget", srv.Forget, self._forget)
        rospy.Service("~list", srv.List, self._list)
        rospy.Service("~enroll", srv.Enroll, self._enroll)

    def _enroll(self, request: Any) -> Any:
        try:
            if not request.dry_run:
                self._require_writable()
            name, prompt = clean_name(request.name), _prompt(request)
            arrival = self._frame_for(request)
            if tracked := _tracked(arrival, request):
                prompt["mask"] = tracked.mask
            job = self._inbox.submit(
                lambda: self._eye.enroll(
                    name, arrival.moment.frame(), dry_run=request.dry_run, **prompt
                )
            )
            enrolled: Enrollment = job.result()
        except AgaError as error:
            return srv.EnrollResponse(message=str(error), object=to_object(None), confusion=nan)
        rospy.loginfo("%s", enrolled.summary())
        header, stored = arrival.moment.header, to_object(enrolled.detection)
        if tracked:
            stored.track_id = tracked.track_id
        return srv.EnrollResponse(
            success=True,
            message=enrolled.summary(),
            header=header,
            object=stored,
            mask=to_png(header, enrolled.detection.mask),
            view_id=enrolled.view_id or "",
            view_count=enrolled.view_count,
            confused_with=enrolled.confused_with or "",
            confusion=nan if enrolled.confusion is None else enrolled.confusion,
        )

    def _forget(self, request: Any) -> Any:
        try:
            self._require_writable()
            self._inbox.submit(lambda: self._eye.forget(request.name)).result()
        except AgaError as error:
            return srv.ForgetResponse(False, str(error))
        return srv.ForgetResponse(True, f"forgot {request.name}; `aga gallery restore` undoes it")

    def _list(self, _: Any) -> Any:
        entries = [
            msg.GalleryEntry(one.name, one.object_id, one.view_ids, one.description or "")
            for one in self._eye.gallery.objects()
        ]
        return srv.ListResponse(entries, self._eye.gallery.revision())

    def _require_writable(self) -> None:
        if self._read_only:
            raise InputError(
                "the node was started with read_only, so its gallery cannot be changed"
            )

    def _frame_for(self, request: Any) -> Arrival:
        asked, stamp = time.monotonic(), request.stamp.to_nsec()

        def is_timely(arrival: Arrival) -> bool:
            return bool(arrival.moment.stamp_ns == stamp if stamp else arrival.time > asked)

        def suits(arrival: Arrival) -> bool:
            return is_timely(arrival) and (
                request.prompt != "track" or bool(_tracked(arrival, request))
            )

        if arrival := self._inbox.wait_for(suits, FRAME_WAIT):
            return arrival
        if self._inbox.wait_for(is_timely, 0):
            raise InputError(f"track {request.track_id} is not in view")
        if stamp:
            raise InputError(
                f"no recent frame has the stamp {request.stamp.secs}.{request.stamp.nsecs:09}"
            )
        raise InputError(f"no frame arrived within {FRAME_WAIT:g} s: {self._inbox.why_silent()}")


def _tracked(arrival: Arrival, request: Any) -> Detection | None:
    wanted = request.track_id if request.prompt == "track" else 0
    return next((found for found in arrival.detections or () if found.track_id == wanted), None)


def _prompt(request: Any) -> dict[str, Any]:
    """The request's region as arguments of `Perceiver.enroll`."""
    box, kind = request.box, request.prompt or "main"
    values = {
        "point": (request.point.x, request.point.y),
        "box": (box.x_offset, box.y_offset, box.width, box.height),
        "track": (request.track_id,),
        "description": (request.description,),
    }
    if kind not in ("main", *values):
        raise InputError(f"prompt must be main, point, box or track, not {kind!r}")
    # Or a forgotten `prompt` would enroll whatever is most prominent.
    for other, numbers in values.items():
        if other != kind and any(numbers):
            raise InputError(f"a {other} is given, but the prompt is {kind}; add `prompt: {other}`")
    if kind == "description":
        raise InputError("this version enrolls from a view only, not from a description")
    return {kind: values[kind]} if kind in ("point", "box") else {}
