"""What was taught bounds what is reported: 3D that contradicts the taught size is withheld."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from aga_ros.camera.depth import CONFIG as DEPTH
from aga_ros.camera.scene import Scene
from aga_ros.geometry.boxes import longest_side
from aga_ros.geometry.lengths import length_in
from aga_ros.problems import Effect, Problem
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.taught_size import TaughtSize
from aga_ros.records import Detection


@dataclass(frozen=True)
class PlausibilityConfig:
    """Each is a multiple of the taught length."""

    too_small: float = 0.25  # even a view from the end, or past an occluder, is seldom shorter
    wrong_scale: float = 1.7  # several objects that are off by this show a fault of the camera
    wrong_scale_alone: float = 3.5  # and so does one that is this much too long
    agreement: float = 1.3  # how far apart those objects' own multiples may be


CONFIG = PlausibilityConfig()


class _WrongScale(NamedTuple):
    """How many times too large a camera's depths are, and the objects that showed it."""

    factor: float
    witnesses: frozenset[str]
    camera: object

    @property
    def problem(self) -> Problem:
        return Problem(
            Effect.NO_DEPTH,
            f"objects measure {self.factor:.2g} times their taught size, so the depth's unit or "
            "the baseline is wrong",
            "correct `depth_scale` (0.0001 for units of 0.1 mm) or `baseline`, or teach them again "
            "if it was wrong then",
        )


class SizeCheck:
    """A stream's wrong scale is remembered until an object shows the right one."""

    def __init__(self, index: GalleryIndex) -> None:
        self._index = index
        self._wrong_scale: _WrongScale | None = None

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
        wrong_scale = _wrong_scale(excesses, scene.camera)
        if in_stream:
            if wrong_scale or any(map(_is_right_scale, excesses.values())):
                self._wrong_scale = wrong_scale
            wrong_scale = self._remembered(scene)
        if wrong_scale:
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
        if wrong_scale := self._remembered(scene):
            scene.withhold_depth(wrong_scale.problem)

    def _remembered(self, scene: Scene) -> _WrongScale | None:
        """Forgetting the objects that showed it ends it: their views may have been the fault."""
        fault = self._wrong_scale
        holds = fault and fault.camera == scene.camera
        return fault if fault and holds and fault.witnesses & self._index.by_id.keys() else None


def _wrong_scale(excesses: Mapping[Detection, float], camera: object) -> _WrongScale | None:
    if not excesses or any(map(_is_right_scale, excesses.values())):
        return None
    factor = float(np.exp(np.median(np.log(list(excesses.values())))))
    witnesses = frozenset(
        str(detection.object_id)
        for detection, excess in excesses.items()
        if abs(np.log(excess / factor)) < np.log(CONFIG.agreement)
    )
    is_shown = len(witnesses) > 1 or (witnesses and factor > CONFIG.wrong_scale_alone)
    return _WrongScale(factor, witnesses, camera) if is_shown else None


def _is_right_scale(excess: float) -> bool:
    return 1 / CONFIG.wrong_scale < excess < CONFIG.wrong_scale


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
