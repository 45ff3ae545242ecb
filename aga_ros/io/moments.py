"""From a set of paired messages to a Frame. The node and `aga replay` share this path."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from aga_ros.errors import InputError
from aga_ros.io.depth_alignment import camera_frames
from aga_ros.io.images import decode_values
from aga_ros.io.mounting import Mounting, mounting_of, optical_frame, up_frames
from aga_ros.io.pairing import stamp_ns
from aga_ros.io.rig import Rig
from aga_ros.io.transforms import IDENTITY, Rigid, TransformError, Transforms, moved
from aga_ros.io.workspace import Workspace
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

    @cached_property
    def header(self) -> Any:
        """The image's header, with the optical frame where the driver stamped a body frame."""
        header = copy(self.messages["rgb"].header)
        header.frame_id = self._optical_frame()
        return header

    @cached_property
    def mounting(self) -> Mounting:
        frames = self.messages["rgb"].header.frame_id, self.header.frame_id
        return mounting_of(self.rig.transforms, *frames, self.stamp_ns, self.rig.source.up_frame)

    @property
    def stamp_ns(self) -> int:
        return stamp_ns(self.messages["rgb"])

    @property
    def size(self) -> int:
        """Bytes held."""
        return sum(len(getattr(message, "data", b"")) for message in self.messages.values())

    def needed_transforms(self, target: str) -> list[tuple[str, str]]:
        """Returns the pairs of frames that its depth, its up direction and its poses depend on."""
        source, transforms, camera = self.rig.source, self.rig.transforms, self._optical_frame()
        others = [*up_frames(transforms, camera, source.up_frame), target]
        if "depth" in self.messages:
            others += camera_frames(self.messages, source, transforms)[:1]
        return [(camera, other) for other in others if other]

    def frame(self) -> Frame:
        messages, ignore = self.messages, self.rig.source.ignore_mask
        if "ignore" in messages:
            moving = decode_values(messages["ignore"]) != 0
            if ignore is not None:
                check_size("the ignore mask", ignore.shape, moving)
            ignore = moving if ignore is None else moving | ignore
        left, right = self.rig.pictures(messages)
        frame = Frame(left, right, stamp=self.stamp_ns / 1e9, ignore=ignore, up=self.mounting.up)
        frame = self.rig.calibrated(frame, self.infos)
        return self.rig.with_depth(frame, messages, self.infos) if "depth" in messages else frame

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
            *self.mounting.problems,
            "" if self.stamp_ns else "the stamps are 0, so frames count as 0.1 s apart",
        )
        return Outcome(
            self,
            frame,
            eye.scene,
            detections,
            tuple(filter(None, problems)),
            self.header.frame_id,
            workspace=self.rig.source.workspace,
        )

    def _optical_frame(self) -> str:
        stamped = self.messages["rgb"].header.frame_id
        return optical_frame(self.rig.transforms, stamped, self.rig.source.rgb)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A processed frame. `rigid` takes the camera's points to `frame_id`, if that is known.

    A `workspace` is still to be applied, in the frame that the outcome is first placed in.
    """

    moment: Moment
    frame: Frame
    scene: Scene
    detections: list[Detection]
    problems: tuple[str, ...]
    frame_id: str
    rigid: Rigid | None = IDENTITY
    workspace: Workspace | None = None

    @property
    def placed(self) -> list[Detection]:
        """The detections, with their poses in `frame_id`."""
        return [moved(found, self.rigid) for found in self.detections]

    def placed_in(self, target: str, transforms: Transforms, patience: float = 0) -> Outcome:
        """Returns it with poses in the target frame, if one is named, and within the workspace."""
        outcome = self._moved_to(target, transforms, patience) if target else self
        if not self.workspace:
            return outcome
        positions, problems = [found.position for found in outcome.placed], outcome.problems
        if positions and not any(positions):
            problems = ("nothing is reported: the workspace needs positions", *problems)
        inside = [*compress(self.detections, map(self.workspace.contains, positions))]
        return replace(outcome, detections=inside, problems=problems, workspace=None)

    def _moved_to(self, target: str, transforms: Transforms, patience: float) -> Outcome:
        camera, stamp = self.moment.header.frame_id, self.moment.stamp_ns
        if not self.moment.mounting.has_known_axes:
            return replace(self, frame_id=target, rigid=None)
        try:
            return replace(
                self, frame_id=target, rigid=transforms.between(camera, target, stamp, patience)
            )
        except TransformError as error:
            problems = (*self.problems, f"no poses: {error}")
            return replace(self, frame_id=target, rigid=None, problems=problems)
