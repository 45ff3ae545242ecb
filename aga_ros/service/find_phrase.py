"""One request to find what fits a phrase. The first frame that shows it gives the answer."""

from __future__ import annotations

from dataclasses import replace

from aga_ros.attributes.phrases import phrase_of
from aga_ros.io.transforms import moved
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection
from aga_ros.service.find_answer import Answer, Search
from aga_ros.service.processing import Outcome

_SAME_OBJECT = 0.5  # the IoU at which a match takes a track's id


class PhraseSearch(Search):
    """Raises InputError for what is no phrase."""

    def __init__(self, perceiver: Perceiver, text: str) -> None:
        super().__init__("")
        self._perceiver, self._text, self._phrase = perceiver, text, phrase_of(text)

    def matched(self, outcome: Outcome) -> Outcome:
        """Returns the outcome with just the objects that fit. It must run in the worker."""
        is_given = {"masks", "boxes"} & outcome.synced.messages.keys()
        matches = self._perceiver.find(
            self._text, outcome.frame, outcome.detections if is_given else None
        )
        found = [_tracked(match.detection, outcome.detections) for match in matches]
        if workspace := outcome.synced.rig.source.workspace:
            found = [one for one in found if workspace.contains(moved(one, outcome.rigid).position)]
        return replace(outcome, detections=found)

    def is_seen(self, outcome: Outcome) -> bool:
        return bool(outcome.detections)

    def add(self, outcome: Outcome) -> None:
        self.frames += 1
        if outcome.detections and not outcome.rigid:
            self.transform_problem = outcome.problems[-1]
        elif outcome.detections:
            remark = f"not enrolled, so taken as a phrase: {self._phrase}"
            self.answer, self.is_settled = Answer(outcome, outcome.placed, remark), True


def _tracked(match: Detection, tracked: list[Detection]) -> Detection:
    same = (found for found in tracked if found.region.iou(match.region) > _SAME_OBJECT)
    return replace(match, track_id=next((found.track_id for found in same), None))
