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

    def checked(
        self, scene: Scene, detections: Sequence[Detection], in_stream: bool = False
    ) -> list[Detection]:
        """Returns the detections less their implausible 3D, and adds each cause to the scene."""
        sizes = {
            detection: TaughtSize.of(self._index.templates_of(detection.object_id))
            for detection in detections
            if detection.object_id
        }
        excesses = {
            detection: excess
            for detection, size in sizes.items()
            if not detection.region.reaches_edge
            and np.isfinite(
                excess := size.excess(length_in(scene, detection.region, DEPTH.min_coverage))
            )
        }
        monitor = self._stream if in_stream else ScaleMonitor(self._index)
        if wrong_scale := monitor.update(scene, detections, excesses):
            scene.withhold_depth(wrong_scale.problem)
            return [_without_3d(detection) for detection in detections]
        doubted = [
            detection
            for detection, size in sizes.items()
            if detection.pose is None
            and (
                max(detection.size or [0]) > longest_side(size.diameter)
                or excesses.get(detection, 1) < CONFIG.too_small
            )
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

    def recall(self, scene: Scene) -> None:
        """Withholds the scene's depth if its camera's stream has a wrong scale."""
        if wrong_scale := self._stream.fault(scene):
            scene.withhold_depth(wrong_scale.problem)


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
