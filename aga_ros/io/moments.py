"""From a set of paired messages to a Frame. The node and `aga replay` share this path."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aga_ros.errors import InputError
from aga_ros.io.images import decode_colour, decode_depth, decode_values
from aga_ros.io.pairing import stamp_ns
from aga_ros.io.rig import Rig
from aga_ros.io.transforms import IDENTITY, Rigid, TransformError, Transforms, moved
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection, Frame, check_size
from aga_ros.scene import Scene

MOST_MASKS = 255


@dataclass(frozen=True, eq=False)
class Moment:
    """Messages and CameraInfo by role. They stay undecoded until needed: a busy node skips most.

    `offset` is the seconds since a recording's first frame.
    """

    messages: Mapping[str, Any]
    infos: Mapping[str, Any]
    rig: Rig
    offset: float = 0.0

    def at(self, offset: float) -> Moment:
        return replace(self, offset=offset)

    @property
    def header(self) -> Any:
        return self.messages["rgb"].header

    @property
    def stamp_ns(self) -> int:
        return stamp_ns(self.messages["rgb"])

    @property
    def size(self) -> int:
        """Bytes held."""
        return sum(len(getattr(message, "data", b"")) for message in self.messages.values())

    def frame(self) -> Frame:
        messages, ignore = self.messages, self.rig.source.ignore_mask
        rgb = decode_colour(messages["rgb"])
        if "ignore" in messages:
            moving = decode_values(messages["ignore"]) != 0
            if ignore is not None:
                check_size("the ignore mask", ignore.shape, moving)
            ignore = moving if ignore is None else moving | ignore
        frame = Frame(
            rgb,
            decode_colour(messages["right"]) if "right" in messages else None,
            decode_depth(messages["depth"]) if "depth" in messages else None,
            stamp=self.stamp_ns / 1e9,
            ignore=ignore,
        )
        return self.rig.calibrated(frame, self.infos)

    def track(self, eye: Perceiver) -> Outcome:
        frame, masks, boxes = self.frame(), None, None
        if "masks" in self.messages:
            labels = decode_values(self.messages["masks"])
            check_size("the masks' image", labels.shape, frame.rgb)
            values = np.unique(labels[labels > 0])
            if len(values) > MOST_MASKS:
                raise InputError(f"the masks' image has more than {MOST_MASKS} different labels")
            masks = [labels == value for value in values]
        if "boxes" in self.messages:
            boxes = [
                (b.x_offset, b.y_offset, b.width, b.height) for b in self.messages["boxes"].boxes
            ]
            if len(boxes) > MOST_MASKS:
                raise InputError(f"a frame has more than {MOST_MASKS} boxes")
        detections = eye.track(frame, masks=masks, boxes=boxes)
        problems = (
            self.rig.problem,
            *eye.scene.problems,
            "" if self.stamp_ns else "the stamps are 0, so frames count as 0.1 s apart",
        )
        frame_id = self.header.frame_id
        return Outcome(self, frame, eye.scene, detections, tuple(filter(None, problems)), frame_id)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A processed frame. `rigid` takes the camera's points to `frame_id`, if that is known."""

    moment: Moment
    frame: Frame
    scene: Scene
    detections: list[Detection]
    problems: tuple[str, ...]
    frame_id: str
    rigid: Rigid | None = IDENTITY

    @property
    def placed(self) -> list[Detection]:
        """The detections, with their poses in `frame_id`."""
        return [moved(found, self.rigid) for found in self.detections]

    def placed_in(self, target: str, transforms: Transforms, patience: float = 0) -> Outcome:
        if not target:
            return self
        own, stamp = self.moment.header.frame_id, self.moment.stamp_ns
        try:
            return replace(
                self, frame_id=target, rigid=transforms.between(own, target, stamp, patience)
            )
        except TransformError as error:
            problems = (*self.problems, f"no poses: {error}")
            return replace(self, frame_id=target, rigid=None, problems=problems)
