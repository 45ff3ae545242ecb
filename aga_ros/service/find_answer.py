"""One request to find an object: which of the frames that show it gives the answer."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

import numpy as np

from aga_ros.records import Detection
from aga_ros.service.config import CONFIG
from aga_ros.service.processing import Outcome


class Answer(NamedTuple):
    """`instances` are those of one frame, the surest first. `doubt` is empty if there is none."""

    outcome: Outcome
    instances: list[Detection]
    doubt: str

    @property
    def message(self) -> str:
        return "; ".join(filter(None, [f"{len(self.instances)} in view", self.doubt]))


class Search:
    """`answer` is the best so far. Once it `is_settled`, further frames would not improve it.

    `transform_problem` says why a frame that showed the object could not be placed. With
    `wants_pose`, only instances with a pose answer, and `unposed` counts the frames without one.
    """

    def __init__(self, object_id: str, wants_pose: bool = False) -> None:
        self._object_id, self._wants_pose, self.unposed = object_id, wants_pose, 0
        self._positioned: deque[Answer] = deque(maxlen=CONFIG.find_frames)
        self.answer: Answer | None = None
        self.frames, self.is_settled, self.transform_problem = 0, False, ""

    def is_seen(self, outcome: Outcome) -> bool:
        return any(found.object_id == self._object_id for found in outcome.detections)

    def add(self, outcome: Outcome) -> None:
        self.frames += 1
        instances = [found for found in outcome.placed if found.object_id == self._object_id]
        if not instances:
            return
        if not outcome.rigid:
            self.transform_problem = outcome.problems[-1]
            return
        if self._wants_pose and not (instances := [x for x in instances if x.pose is not None]):
            self.unposed += 1
            return
        instances.sort(key=lambda found: -(found.score or 0))
        if not self._place(instances[0]):
            if not self._positioned:
                cause = "; ".join(outcome.problems) or "no depth was measured on it"
                self.answer = Answer(outcome, instances, f"no position: {cause}")
                self.is_settled = not _can_measure(outcome)
            return
        self.is_settled = all(
            self._is_confirmed(found, outcome) for found in instances if self._place(found)
        )
        doubt = "" if self.is_settled else "no second frame confirmed the position"
        self.answer = Answer(outcome, instances, doubt)
        self._positioned.append(self.answer)

    def _place(self, found: Detection) -> tuple[float, ...] | None:
        return (
            tuple(found.pose[:3, 3])
            if self._wants_pose and found.pose is not None
            else found.position
        )

    def _is_confirmed(self, detection: Detection, outcome: Outcome) -> bool:
        """True if it was seen there before, or if its last two positions lead there."""
        expected, path = [], []
        for earlier in self._positioned:
            for found in earlier.instances:
                if place := self._place(found):
                    expected.append(np.array(place))
                    if found.track_id == detection.track_id:
                        path.append((earlier.outcome.synced.stamp_ns, expected[-1]))
        if len(path) > 1:
            (first_ns, first), (last_ns, last) = path[-2:]
            steps = (outcome.synced.stamp_ns - last_ns) / ((last_ns - first_ns) or 1) or 1
            expected.append(last + steps * (last - first))
        tolerance = max(
            CONFIG.find_tolerance, CONFIG.find_relative_tolerance * (detection.depth or 0)
        )
        return any(
            np.linalg.norm(place - self._place(detection)) <= tolerance for place in expected
        )


def _can_measure(outcome: Outcome) -> bool:
    """False for a single camera, whose later frames will have no position either."""
    return outcome.frame.right is not None or "depth" in outcome.synced.messages
