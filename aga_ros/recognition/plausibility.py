"""What was taught bounds what is reported: 3D that contradicts the taught size is withheld."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from aga_ros.camera.depth import CONFIG as DEPTH
from aga_ros.camera.scene import Scene
from aga_ros.geometry.boxes import longest_side
from aga_ros.geometry.clouds import points_of
from aga_ros.geometry.lengths import length_in
from aga_ros.problems import Effect, Problem
from aga_ros.recognition.depth_scale import ScaleMonitor
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.picture_fit import picture_fit, relief_of
from aga_ros.recognition.taught_size import TaughtSize
from aga_ros.records import Detection


@dataclass(frozen=True)
class PlausibilityConfig:
    # A share of the taught length. Even a view from the end, or past an occluder, is seldom less.
    too_small: float = 0.25
    other_size: float = 1.3  # times the taught one, or its inverse, from which it is only a copy
    max_scatter: float = 0.06  # of that factor over its surface; with more, the depth is at fault
    # A photo is flat where the object is not. Both are shares of the object's own relief:
    flat: float = 0.3  # the most that is measured of a photo,
    max_depth_error: float = 0.6  # and the most error of a depth that could tell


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
        detections = [self.unless_imitation(scene, detection) for detection in detections]
        return self._bounded(scene, detections, lengths)

    def unless_imitation(self, scene: Scene, found: Detection) -> Detection:
        """Takes the name from a flat photo of an object, and from a copy of another size.

        Such a thing fits the taught picture, but has no pose since its depth contradicts that.
        """
        entry = self._index.by_id.get(found.object_id or "")
        model = self._index.models.of(entry) if entry and found.pose is None else None
        surface = scene.depth.measure(found.region) if scene.depth and found.position else None
        if (
            not (model and surface and model.is_patterned)
            or found.region.reaches_edge
            or self._stream.fault(scene)
        ):
            return found
        # Fitting the picture is costly, so a look at the length and the flatness comes first.
        excess = self._size(found).excess(_lengths(scene, [found])[0])
        is_planar = relief_of(points_of(scene, found.region)) < surface.error
        if not (is_planar or _differs(excess, CONFIG.other_size**0.5)):
            return found
        if not (fit := picture_fit(scene, found, model)):
            return found
        is_measurable = surface.error < CONFIG.max_depth_error * fit.implied_relief
        if is_measurable and fit.measured_relief < CONFIG.flat * fit.implied_relief:
            cause, remedy = "is flat, like a photo", "teach it from this side too"
        elif _differs(fit.scale, CONFIG.other_size) and fit.scatter < CONFIG.max_scatter:
            cause = f"is {fit.scale:.2g} times its taught size"
            remedy = "check `depth_scale` or `baseline`, or teach it again"
        else:
            return found
        problem = f"what looks like {found.label} {cause}", f"if it is {found.label}, {remedy}"
        scene.problems.append(Problem(Effect.NO_NAME, *problem))
        return replace(
            found,
            label=None,
            object_id=None,
            match_source=None,
            viewpoint=None,
            unusual=(),
            score=0.0,
        )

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


def _differs(ratio: float, limit: float) -> bool:
    return bool(ratio > limit or ratio < 1 / limit)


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
