"""The rank request."""

from __future__ import annotations

from aga_ros.errors import InputError
from aga_ros.io.transforms import moved
from aga_ros.perceiver import Perceiver
from aga_ros.records import Ranked
from aga_ros.service.config import CONFIG
from aga_ros.service.inbox import Inbox
from aga_ros.service.processing import Outcome


def rank(perceiver: Perceiver, inbox: Inbox, attribute: str) -> tuple[Outcome, list[Ranked]]:
    """Returns a new frame, and its objects in the target frame with the most first."""
    perceiver.rankers.require(attribute)
    with inbox.requesting():
        inbox.call(perceiver.look_afresh)
        outcome = inbox.outcome(inbox.after_now(), CONFIG.frame_wait)
    if outcome is None:
        raise InputError(f"no frame within {CONFIG.frame_wait:g} s: {inbox.why_silent()}")
    ranked = inbox.call(lambda: perceiver.rank(attribute, outcome.frame, outcome.detections))
    return outcome, [
        entry._replace(detection=moved(entry.detection, outcome.rigid)) for entry in ranked
    ]
