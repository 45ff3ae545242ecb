"""What a node published into a bag, to compare a replay with."""

from __future__ import annotations

import json
from typing import Any

from aga_ros.errors import InputError
from aga_ros.io.bags import Bag
from aga_ros.io.footage import Footage
from aga_ros.io.pairing import stamp_ns
from aga_ros.perceiver import Perceiver
from aga_ros.records import Box
from aga_ros.service.processing import Outcome
from aga_ros.service.state import state_of

_SAME_BOX, _SAME_DEPTH = 0.5, 0.05
_NO_EFFECT = ("models", "trained", "threads", "max_rate")  # or one that the fingerprint covers


def decisive(state: dict[str, Any]) -> dict[str, Any]:
    """Flat, and less what may differ between two robots that give the same results."""
    settings = {key: value for key, value in state["settings"].items() if key not in _NO_EFFECT}
    return {**settings, **{key: state[key] for key in ("version", "models", "gallery_hash")}}


class Recorded:
    """`objects` holds the labelled ones of each frame that the node processed, by its stamp."""

    def __init__(self, bag: Bag | Footage) -> None:
        if isinstance(bag, Footage):
            raise InputError("--as-recorded needs a bag that holds a node's objects")
        topics = [topic for topic, kind in bag.types.items() if kind == "aga_ros/ObjectArray"]
        if len(topics) != 1:
            raise InputError(
                f"--as-recorded needs one node's objects topic, and {bag.name} has {len(topics)}; "
                "record /aga/objects and /aga/state with the camera's topics"
            )
        self.objects = {
            stamp_ns(array): [
                (detection.label, _box(detection.box), detection.depth)
                for detection in array.objects
                if detection.label
            ]
            for _, _, array in bag.messages(*topics)
        }
        state = topics[0].rpartition("/")[0] + "/state"
        try:
            self.states = [decisive(json.loads(x.data)) for _, _, x in bag.messages(state)]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"{state} in {bag.name} is not a node's state") from error

    def changes(self, perceiver: Perceiver) -> list[str]:
        """Between how the node was set up at any time, and this replay."""
        now = decisive(state_of(perceiver))
        lines = (
            f"{key} was {state.get(key)}, and is now {value}"
            for state in self.states
            for key, value in now.items()
            if state.get(key) != value
        )
        return list(dict.fromkeys(lines)) if self.states else ["the node's state was not recorded"]

    def differences(self, outcome: Outcome) -> list[str]:
        replayed, lines = [detection for detection in outcome.detections if detection.label], []
        for label, box, depth in self.objects[outcome.synced.stamp_ns]:
            same = (
                outcome
                for outcome in replayed
                if outcome.label == label and outcome.box.iou(box) >= _SAME_BOX
            )
            if found := next(same, None):
                replayed.remove(found)
                both = [value if value and value > 0 else 0 for value in (depth, found.depth)]
                if max(both) - min(both) > _SAME_DEPTH * max(both):
                    lines.append("{}: depth was {:.2f} m, and is now {:.2f} m".format(label, *both))
            else:
                lines.append(f"{label}: only the node found it")
        return lines + [f"{outcome.label}: only the replay found it" for outcome in replayed]


def _box(roi: Any) -> Box:
    return Box(roi.x_offset, roi.y_offset, roi.width, roi.height)
