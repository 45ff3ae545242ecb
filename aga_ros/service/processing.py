"""Tracks one set of synchronised messages. The node and `aga replay` share this path."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from aga_ros.camera.frame import Frame
from aga_ros.camera.scene import Scene
from aga_ros.errors import InputError
from aga_ros.io.images import decode_values
from aga_ros.io.synchronised import SyncedMessages
from aga_ros.io.transforms import IDENTITY, Rigid, TransformError, Transforms, moved
from aga_ros.io.workspace import Workspace
from aga_ros.perceiver import Perceiver
from aga_ros.problems import Effect, Problem
from aga_ros.records import Detection, check_size
from aga_ros.service.localising import localised

MOST_MASKS = 255
_UNSTAMPED = Problem(Effect.NONE, "the stamps are 0, so frames count as 0.1 s apart")


@dataclass(frozen=True, eq=False)
class Outcome:
    """A processed frame. `rigid` takes the camera's points to `frame_id`, if that is known.

    A `workspace` is still to be applied, in the frame that the outcome is first placed in.
    """

    synced: SyncedMessages
    frame: Frame
    scene: Scene
    detections: list[Detection]
    problems: tuple[Problem, ...]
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
            problems = (
                Problem(Effect.NOTHING_REPORTED, "the workspace needs positions"),
                *problems,
            )
        inside = [*compress(self.detections, map(self.workspace.contains, positions))]
        return replace(outcome, detections=inside, problems=problems, workspace=None)

    def _moved_to(self, target: str, transforms: Transforms, patience: float) -> Outcome:
        camera, stamp = self.synced.header.frame_id, self.synced.stamp_ns
        if not self.synced.mounting.has_known_axes:
            return replace(self, frame_id=target, rigid=None)
        try:
            return replace(
                self, frame_id=target, rigid=transforms.between(camera, target, stamp, patience)
            )
        except TransformError as error:
            problems = (*self.problems, Problem.of(Effect.NO_POSES, error))
            return replace(self, frame_id=target, rigid=None, problems=problems)


def process(synced: SyncedMessages, perceiver: Perceiver, target_frame: str = "") -> Outcome:
    """Decodes the messages, tracks their frame, and places its objects in the target frame."""
    frame, map_problem = localised(synced.frame(), synced, perceiver.map)
    masks, boxes = None, None
    if "masks" in synced.messages:
        labels = decode_values(synced.messages["masks"])
        check_size("the masks' image", labels.shape, frame.rgb)
        values = np.unique(labels[labels > 0])
        if len(values) > MOST_MASKS:
            raise InputError(f"the masks' image has more than {MOST_MASKS} different labels")
        masks = [labels == value for value in values]
    if "boxes" in synced.messages:
        boxes = [
            (b.x_offset, b.y_offset, b.width, b.height) for b in synced.messages["boxes"].boxes
        ]
        if len(boxes) > MOST_MASKS:
            raise InputError(f"a frame has more than {MOST_MASKS} boxes")
    detections = perceiver.track(frame, masks=masks, boxes=boxes)
    problems = (
        synced.rig.problem,
        *perceiver.scene.problems,
        *synced.mounting.problems,
        map_problem,
        None if synced.stamp_ns else _UNSTAMPED,
    )
    outcome = Outcome(
        synced,
        frame,
        perceiver.scene,
        detections,
        tuple(filter(None, problems)),
        synced.header.frame_id,
        workspace=synced.rig.source.workspace,
    ).placed_in(target_frame, synced.rig.transforms)
    perceiver.map.exclude({x.track_id for x in detections if x not in outcome.detections})
    return outcome
