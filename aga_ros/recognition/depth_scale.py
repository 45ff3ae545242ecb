"""Checks a camera's depth against the taught objects, to find a wrong baseline or depth unit.

An object's apparent length changes by half or more with the viewpoint, so it shows only a gross
error. A pose that is fitted to the picture alone gives the true distance to a few percent.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aga_ros.camera.depth import CONFIG as DEPTH
from aga_ros.camera.scene import Scene
from aga_ros.geometry.lengths import length_in
from aga_ros.problems import Effect, Problem
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.object_model import ObjectModel
from aga_ros.recognition.picture_fit import picture_fit
from aga_ros.records import Detection


@dataclass(frozen=True)
class Tolerance:
    """How far one way of measuring the scale can be trusted. Each value is a ratio above 1."""

    right: float  # an object that measures within this votes for the right scale
    wrong: float  # objects that are off by this vote for a fault of the camera, if they agree
    agreement: float  # how far those objects' measurements may be from their median


_BY_POSE = Tolerance(right=1.05, wrong=1.11, agreement=1.08)
_BY_LENGTH = Tolerance(right=1.7, wrong=1.7, agreement=1.3)


@dataclass(frozen=True)
class DepthScaleConfig:
    by_pose: Tolerance = _BY_POSE
    by_length: Tolerance = _BY_LENGTH
    lead: int = 2  # votes that settle the matter; one alone may be a poor fit or a smaller copy
    wrong_alone: float = 3.5  # a single object that is this many times too large shows a fault too
    length_change: float = 1.07  # a stream fits an object again when its length changes by this


CONFIG = DepthScaleConfig()


class WrongScale(NamedTuple):
    """How many times too large a camera's depths are, and the ids of the objects that showed it."""

    factor: float
    witnesses: frozenset[str]

    @property
    def problem(self) -> Problem:
        return Problem(
            Effect.NO_DEPTH,
            f"objects measure {self.factor:.2g} times their taught size, so the depth's unit or "
            "the baseline is wrong",
            "correct `depth_scale` (the metres in one unit of the depth image) or `baseline`, or "
            "teach them again if it was wrong then",
        )


class _Fit(NamedTuple):
    """The `scale` that an object's pose gave, or NaN, and the object's apparent length then."""

    scale: float
    length: float


class ScaleMonitor:
    """Judges the frames of one stream. A wrong scale holds until objects show the right one."""

    def __init__(self, index: GalleryIndex) -> None:
        self._index = index
        self._camera: object = None
        self._fault: WrongScale | None = None
        self._fits: dict[ObjectModel, _Fit] = {}

    def fault(self, scene: Scene) -> WrongScale | None:
        """Returns the wrong scale that earlier frames of this scene's camera showed, if any.

        Forgetting the objects that showed it ends it, since their views may have been the cause.
        """
        fault = self._fault if scene.camera == self._camera else None
        return fault if fault and fault.witnesses & self._index.by_id.keys() else None

    def update(
        self, scene: Scene, detections: Iterable[Detection], excesses: Mapping[Detection, float]
    ) -> WrongScale | None:
        """Returns the wrong scale, if any, that holds after this frame.

        `excesses` say how many times its taught length each whole, named object appears.
        """
        if not (scene.depth and scene.camera):
            return None
        if scene.camera != self._camera:
            self._camera, self._fault, self._fits = scene.camera, None, {}
        fault = self.fault(scene)
        precise = self._scales_by_pose(scene, detections, fewest=1 if fault else CONFIG.lead)
        rough = {**excesses, **precise}
        if _lead_of_right_scale(precise.values(), CONFIG.by_pose) > 0:
            fault = None
        elif shown := _agreed(precise, CONFIG.by_pose) or _agreed(rough, CONFIG.by_length):
            fault = shown
        elif fault and not _is_within(fault.factor, CONFIG.by_length.right):
            fault = None if _lead_of_right_scale(rough.values(), CONFIG.by_length) > 0 else fault
        self._fault = fault
        return fault

    def _scales_by_pose(
        self, scene: Scene, detections: Iterable[Detection], fewest: int
    ) -> dict[Detection, float]:
        """Measures the objects that can have a pose, if there are at least `fewest` of them.

        A fit is costly, so earlier ones are reused, and the work ends once the scale is right.
        """
        largest: dict[ObjectModel, Detection] = {}
        for found in sorted(detections, key=lambda found: -found.region.area):
            entry = self._index.by_id.get(found.object_id or "")
            if entry and (model := self._index.models.of(entry)):
                largest.setdefault(model, found)
        lengths = {
            model: length_in(scene, found.region, DEPTH.min_coverage)
            for model, found in largest.items()
        }
        self._fits = fits = {
            model: fit
            for model, fit in self._fits.items()
            if _is_within(lengths.get(model, np.nan) / fit.length, CONFIG.length_change)
        }
        for model, found in largest.items() if len(largest) >= fewest else ():
            scales = (fit.scale for fit in fits.values() if np.isfinite(fit.scale))
            if _lead_of_right_scale(scales, CONFIG.by_pose) >= CONFIG.lead:
                break
            if model not in fits and np.isfinite(lengths[model]):
                fit = picture_fit(scene, found, model)
                fits[model] = _Fit(fit.scale if fit else np.nan, lengths[model])
        return {largest[model]: fit.scale for model, fit in fits.items() if np.isfinite(fit.scale)}


def _agreed(scales: Mapping[Detection, float], tolerance: Tolerance) -> WrongScale | None:
    """Returns the wrong scale that the objects agree on, if they outvote the right one."""
    if not scales:
        return None
    factor = float(np.exp(np.median(np.log([*scales.values()]))))
    witnesses = frozenset(
        str(found.object_id)
        for found, scale in scales.items()
        if _is_within(scale / factor, tolerance.agreement)
        and not _is_within(scale, tolerance.wrong)
    )
    lead = len(witnesses) - sum(_is_within(scale, tolerance.right) for scale in scales.values())
    needed = 1 if factor > CONFIG.wrong_alone else CONFIG.lead
    return WrongScale(factor, witnesses) if lead >= needed else None


def _lead_of_right_scale(scales: Iterable[float], tolerance: Tolerance) -> int:
    """Returns how many more of the measurements are clearly right than clearly wrong."""
    return sum(
        int(_is_within(scale, tolerance.right)) - (not _is_within(scale, tolerance.wrong))
        for scale in scales
    )


def _is_within(ratio: float, limit: float) -> bool:
    return bool(1 / limit < ratio < limit)
