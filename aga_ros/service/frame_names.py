"""Which TF frame each recognised object gets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple
from urllib.parse import quote

from aga_ros.records import Detection
from aga_ros.tracking.config import CONFIG as TRACKING


class _Holder(NamedTuple):
    track_id: int | None
    seen: float


class FrameNames:
    """NAME, and NAME/2 and so on for more of a kind. Those in view together keep their frames.

    A new track takes the first frame that nothing in view has, since it may be the same object
    in another place. The last one of several becomes NAME once that frame's track has ended.
    """

    def __init__(self) -> None:
        self._holders: dict[tuple[str, int], _Holder] = {}  # by label and number

    def assign(self, detections: Sequence[Detection], now: float) -> dict[str, Detection]:
        """Returns the detections that get a frame, by its name. `now` is in seconds."""
        self._holders = {
            key: holder
            for key, holder in self._holders.items()
            if 0 <= now - holder.seen <= TRACKING.timeout
        }
        by_label, frames = defaultdict(list), {}
        for detection in sorted(detections, key=lambda detection: detection.track_id or 0):
            if detection.label and detection.match_source == "view":
                by_label[detection.label].append(detection)
        for label, instances in by_label.items():
            for number, detection in sorted(self._numbered(label, instances).items()):
                self._holders[label, number] = _Holder(detection.track_id, now)
                if _is_placed(detection):
                    frames[quote(label, safe="") + f"/{number}" * (number > 1)] = detection
        return frames

    def _numbered(self, label: str, instances: Sequence[Detection]) -> dict[int, Detection]:
        held = {
            holder.track_id: number
            for (name, number), holder in self._holders.items()
            if name == label
        }
        if len(instances) == 1 and 1 not in held.values():
            self._holders = {key: self._holders[key] for key in self._holders if key[0] != label}
            return {1: instances[0]}
        numbered = {held[found.track_id]: found for found in instances if found.track_id in held}
        free = (number for number in count(1) if number not in numbered)
        for detection in instances:
            if detection.track_id not in held and _is_placed(detection):
                numbered[next(free)] = detection
        return numbered


def _is_placed(detection: Detection) -> bool:
    return bool(detection.position) or detection.pose is not None
