"""What was taught bounds what is reported: 3D that contradicts the taught size is withheld."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aga_ros.camera.depth import CONFIG as DEPTH
from aga_ros.camera.scene import Scene
from aga_ros.geometry.boxes import longest_side
from aga_ros.geometry.lengths import length_in
from aga_ros.problems import Effect, Problem
from aga_ros.recognition.depth_scale import ScaleMonitor
from aga_ros.recognition.imitations import imitation
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.taught_size import TaughtSize
from aga_ros.records import Detection


@dataclass(frozen=True)
class PlausibilityConfig:
    # A share of the taught length. Even a view from the end, or past an occluder, is seldom less.
    too_small: float = 0.25


CONFIG = PlausibilityConfig()


class SizeCheck:
    """Compares named objects with their taught sizes, and remembers a stream's wrong scale."""

    def __init__(self, index: GalleryIndex) -> None:
        self._index = index
        self._stream = ScaleMonitor(index)

    def checked(self, scene: Scene, detections: Sequence[Detection]) -> list[Detection]:
        """Returns a single frame's detections less their implausible 3D."""
        lengths = _lengths(scene, detections)
        excesses = self._excesses(detections, lengths)
        if wrong_scale := ScaleMonitor(self._index).update(scene, detections, excesses):
            scene.withhold_depth(wrong_scale.problem)
            return [_without_3d(detection) for detection in detections]
        problems = [self.imitation(scene, detection) for detection in detections]
        scene.problems += filter(None, problems)
        detections = [x.without_name() if bad else x for x, bad in zip(detections, problems)]
        return self._bounded(scene, detections, lengths)

    def imitation(self, scene: Scene, found: Detection) -> Problem | None:
        """Returns why a named detection is only a photo or a copy of its object, if it is one."""
        entry = self._index.by_id.get(found.object_id or "")
        model = self._index.models.of(entry) if entry and found.pose is None else None
        if not model or self._stream.fault(scene):
            return None
        excess = self._size(found).excess(_lengths(scene, [found])[0])
        return imitation(scene, found, model, excess)

    def watch(self, scene: Scene, detections: Sequence[Detection]) -> None:
        """Checks a stream's depth scale on one of its keyframes."""
        excesses = self._excesses(detections, _lengths(scene, detections))
        self._stream.update(scene, detections, excesses)

    def checked_in_stream(
        self, scene: Scene, detections: Sequence[Detection], lengths: Sequence[float]
    ) -> list[Detection]:
        """Returns a stream's detections less their implausible 3D, given their lengths."""
        if self.recall(scene):
            return [_without_3d(detection) for detection in detections]
        return self._bounded(scene, detections, lengths)

    def recall(self, scene: Scene) -> bool:
        """Withholds the scene's depth if its stream has a wrong scale, and says whether it has."""
        if wrong_scale := self._stream.fault(scene):
            scene.withhold_depth(wrong_scale.problem)
        return wrong_scale is not None

    def _size(self, detection: Detection) -> TaughtSize:
        return TaughtSize.of(self._index.templates_of(detection.object_id or ""))

    def _excesses(
        self, detections: Sequence[Detection], lengths: Sequence[float]
    ) -> dict[Detection, float]:
        """Returns how many times its taught length each whole, named object appears."""
        return {
            detection: excess
            for detection, length in zip(detections, lengths)
            if detection.object_id and not detection.region.reaches_edge
            if np.isfinite(excess := self._size(detection).excess(length))
        }

    def _bounded(
        self, scene: Scene, detections: Sequence[Detection], lengths: Sequence[float]
    ) -> list[Detection]:
        """Withholds the 3D that contradicts a taught size, and adds each cause to the scene."""
        excesses = self._excesses(detections, lengths)
        doubted = [
            detection
            for detection in detections
            if detection.object_id and detection.pose is None
            if max(detection.size or [0]) > longest_side(self._size(detection).diameter)
            or excesses.get(detection, 1) < CONFIG.too_small
        ]
        scene.problems += [
            Problem(
                Effect.NO_POSITION,
                f"what is seen of {label} contradicts its taught size",
                f"if that is {label}, teach it from this side too",
            )
            for label in dict.fromkeys(detection.label for detection in doubted)
        ]
        return [_without_3d(found) if found in doubted else found for found in detections]


def _lengths(scene: Scene, detections: Sequence[Detection]) -> list[float]:
    return [
        length_in(scene, found.region, DEPTH.min_coverage) if found.object_id else np.nan
        for found in detections
    ]


def _without_3d(detection: Detection) -> Detection:
    return replace(
        detection.without_pose(),
        depth=None,
        depth_source=None,
        position=None,
        covariance=None,
        orientation=None,
        yaw_ambiguous=None,
        size=None,
    )
