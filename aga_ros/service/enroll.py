"""The requests that change the gallery: enroll or reject, by a prompt or a click, and forget."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from aga_ros.arrays import Array
from aga_ros.errors import AgaError, InputError
from aga_ros.gallery.store import clean_name
from aga_ros.io.drawing import annotated_scene
from aga_ros.io.synchronised import SyncedMessages
from aga_ros.perceiver import Perceiver, Turning
from aga_ros.records import Detection, Enrollment
from aga_ros.service.click_waiter import ClickWaiter, require_wanted
from aga_ros.service.clicks import Click
from aga_ros.service.config import CONFIG
from aga_ros.service.inbox import Arrival, Inbox
from aga_ros.tracking.turning import checked_seconds

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EnrollRequest:
    """The fields of the enroll service, where 0 or empty means not given."""

    name: str
    prompt: str = ""
    point: Sequence[float] = (0, 0)
    box: Sequence[float] = (0, 0, 0, 0)
    track_id: int = 0
    description: str = ""
    stamp_ns: int = 0
    dry_run: bool = False
    turn: float | None = None  # seconds for which the object is followed
    is_counterexample: bool = False

    def arguments(self) -> dict[str, Any]:
        """Returns its region or words as arguments of `Perceiver.enroll`."""
        kind = self.prompt or "main"
        values: dict[str, Sequence[object]] = {
            "point": self.point,
            "box": self.box,
            "track": (self.track_id,),
            "description": self.description,
        }
        if kind == "find":  # its phrase comes in the same field
            values[kind] = values.pop("description")
        if kind not in ("main", "click", *values):
            raise InputError(
                f"prompt must be main, point, box, track, click, find or description, not {kind!r}"
            )
        # Or a forgotten `prompt` would enroll whatever is most prominent.
        for other, numbers in values.items():
            if other != kind and any(numbers):
                cause = f"a {other} is given, but the prompt is {kind}"
                raise InputError(cause, f"add `prompt: {other}`")
        if kind in values and not any(values[kind]):
            raise InputError(f"the prompt is {kind}, but no {kind} is given: it is empty or all 0")
        if self.turn is not None and checked_seconds(self.turn) and kind == "description":
            raise InputError("a description cannot be turned")
        if self.is_counterexample and kind == "description":
            raise InputError("a counterexample is a picture, not a description")
        if self.track_id < 0:
            raise InputError(f"track ids start at 1, so there is no track {self.track_id}")
        return {kind: values[kind]} if kind in ("point", "box", "description") else {}

    def track_in(self, arrival: Arrival) -> Detection | None:
        tracked = (found for found in arrival.detections or () if found.track_id == self.track_id)
        return next(tracked, None)


class Enrolled(NamedTuple):
    """`header` is that of the frame, unless words were enrolled."""

    enrollment: Enrollment
    header: Any = None


class _Taught(NamedTuple):
    """The last view that was stored, and how. `time` is monotonic."""

    name: str
    view_id: str
    synced: SyncedMessages
    arguments: dict[str, Any]
    is_counterexample: bool
    time: float


class Enroller:
    """`show` gets the header and the picture of each view, with its mask drawn."""

    def __init__(
        self,
        perceiver: Perceiver,
        inbox: Inbox,
        read_only: bool,
        show: Callable[[Any, Array], object],
    ) -> None:
        self._perceiver, self._inbox = perceiver, inbox
        self._read_only, self._show = read_only, show
        self._clicks: ClickWaiter[Click] = ClickWaiter()
        self._last: _Taught | None = None

    def enroll(
        self,
        request: EnrollRequest,
        is_cancelled: Callable[[], bool] = bool,
        click: Click | None = None,
    ) -> Enrolled:
        """Raises an AgaError that says why nothing was stored."""
        try:
            enrolled = self._enrolled(request, is_cancelled, click)
        except AgaError as error:
            _log.warning("%.200r is not enrolled: %s", request.name, error)
            raise
        _log.info("%s", enrolled.enrollment.summary())
        return enrolled

    def clicked(self, click: Click, is_ours: bool) -> None:
        """A click that no request waits for teaches a new object, if it `is_ours`."""
        if self._clicks.offer(click) or not is_ours:
            return
        taken = {entry.name for entry in self._perceiver.gallery.objects()}
        name = next(name for name in map("object {}".format, count(1)) if name not in taken)
        with suppress(AgaError):  # it is logged, and nobody waits for a reply
            self.enroll(EnrollRequest(name, "click"), click=click)

    def correct(self, click: Click, is_included: bool) -> None:
        """Adds the clicked part to the last taught mask, or cuts it, and replaces that view."""

        def in_worker(point: tuple[float, float]) -> None:
            last, key = self._correctable(), "include" if is_included else "exclude"
            arguments = {**last.arguments, key: [*last.arguments.get(key, ()), point]}
            stored = self._stored(last.name, last.synced, arguments, last.is_counterexample)
            self._perceiver.gallery.remove_view(last.view_id)
            _log.info("corrected the last view of %s", stored.name)

        try:
            point = click(self._correctable().synced)
            self._inbox.call(lambda: in_worker(point))
        except AgaError as error:
            _log.warning("the mask is not corrected: %s", error)

    def forget(self, name: str) -> None:
        self._require_writable()
        self._inbox.call(lambda: self._perceiver.forget(name))

    def _enrolled(
        self, request: EnrollRequest, is_cancelled: Callable[[], bool], click: Click | None
    ) -> Enrolled:
        if not request.dry_run:
            self._require_writable()
        name, arguments, arrival = clean_name(request.name), request.arguments(), None
        if request.prompt == "click" and not click:
            _log.info("waiting for a click on %s", name)
            click = self._clicks.wait(is_cancelled)
        if request.prompt != "description":
            arrival = self._frame_for(request)
            if click:
                arguments["point"] = click(arrival.synced)
            if tracked := request.track_in(arrival):
                arguments["mask"] = tracked.mask
            if request.prompt == "find":
                arguments["mask"] = self._inbox.call(partial(self._found, request, arrival)).mask
            if request.turn:
                with self._inbox.requesting():
                    return self._turned(request, arrival, arguments, is_cancelled)

        def in_worker() -> Enrolled:
            require_wanted(is_cancelled)
            if not arrival:
                return Enrolled(self._perceiver.enroll(name, dry_run=request.dry_run, **arguments))
            stored = self._stored(
                name, arrival.synced, arguments, request.is_counterexample, request.dry_run
            )
            assert stored.detection
            detection = replace(stored.detection, track_id=request.track_id or None)
            return Enrolled(replace(stored, detection=detection), arrival.synced.header)

        return self._inbox.call(in_worker)

    def _found(self, request: EnrollRequest, arrival: Arrival) -> Detection:
        if matches := self._perceiver.find(request.description, arrival.synced.frame()):
            return matches[0].detection
        raise InputError(f"nothing in view fits {request.description!r}")

    def _turned(
        self,
        request: EnrollRequest,
        first: Arrival,
        arguments: dict[str, Any],
        is_cancelled: Callable[[], bool],
    ) -> Enrolled:
        """Each frame is a job of its own, so the worker keeps publishing meanwhile."""

        def started() -> Turning:
            turning = self._perceiver.start_turning(first.synced.frame(), **arguments)
            scene = self._perceiver.scene
            self._show(first.synced.header, annotated_scene(scene, [Detection(turning.region)]))
            return turning

        def add(arrival: Arrival) -> None:
            require_wanted(is_cancelled)
            turning.add(arrival.synced.frame())

        turning, last, self._last = self._inbox.call(started), first, None
        while last.time < first.time + (request.turn or 0):
            if not (
                arrival := self._inbox.following(last, CONFIG.turning_period, CONFIG.frame_wait)
            ):
                raise InputError(f"the frames stopped while turning: {self._inbox.why_silent()}")
            self._inbox.call(partial(add, last := arrival))
        require_wanted(is_cancelled)
        stored = self._inbox.call(partial(turning.finish, request.name, request.dry_run))
        return Enrolled(stored, first.synced.header)

    def _stored(
        self,
        name: str,
        synced: SyncedMessages,
        arguments: dict[str, Any],
        is_counterexample: bool,
        dry_run: bool = False,
    ) -> Enrollment:
        store = self._perceiver.reject if is_counterexample else self._perceiver.enroll
        stored = store(name, synced.frame(), dry_run=dry_run, **arguments)
        assert stored.detection
        self._show(synced.header, annotated_scene(self._perceiver.scene, [stored.detection]))
        view_id = stored.view_id
        self._last = (
            _Taught(name, view_id, synced, arguments, is_counterexample, time.monotonic())
            if view_id
            else None
        )
        return stored

    def _correctable(self) -> _Taught:
        last = self._last
        if last is None or time.monotonic() - last.time > CONFIG.click_wait:
            raise InputError(f"nothing was taught in the last {CONFIG.click_wait:g} s")
        if last.view_id not in self._perceiver.gallery.named(last.name).picture_ids:
            raise InputError(f"the last view of {last.name} has been removed")
        return last

    def _require_writable(self) -> None:
        if self._read_only:
            raise InputError(
                "the node was started with read_only, so its gallery cannot be changed"
            )

    def _frame_for(self, request: EnrollRequest) -> Arrival:
        stamp, is_new = request.stamp_ns, self._inbox.after_now()

        def is_timely(arrival: Arrival) -> bool:
            return arrival.synced.stamp_ns == stamp if stamp else is_new(arrival)

        def suits(arrival: Arrival) -> bool:
            return is_timely(arrival) and bool(not request.track_id or request.track_in(arrival))

        with self._inbox.requesting():
            if arrival := self._inbox.wait_for(suits, CONFIG.frame_wait):
                return arrival
        if self._inbox.wait_for(is_timely, 0):
            raise InputError(f"track {request.track_id} is not in view")
        if stamp:
            raise InputError("no recent frame has the stamp {}.{:09}".format(*divmod(stamp, 10**9)))
        silence = self._inbox.why_silent()
        raise InputError(f"no frame arrived within {CONFIG.frame_wait:g} s: {silence}")
