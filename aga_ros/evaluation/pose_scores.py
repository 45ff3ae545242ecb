"""Scores poses by where they carry an object's taught points, beside two classic methods."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import chi2

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.evaluation.baselines.registration import by_icp, by_sift
from aga_ros.evaluation.trial import PRODUCT, Trial, percent
from aga_ros.geometry.clouds import points_of
from aga_ros.geometry.rigid import angle_between, transformed
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection, Enrollment, Region

TOLERANCE, _WRONG = 0.015, 0.06  # metres


class Lesson(NamedTuple):
    """An object's first view, its points there, and the pose that teaching reported."""

    scene: Scene
    region: Region
    points: Array
    pose: Array | None

    @classmethod
    def of(cls, perceiver: Perceiver, enrollment: Enrollment) -> Lesson:
        taught, scene = enrollment.detection, perceiver.scene
        assert taught
        return cls(scene, taught.region, points_of(scene, taught.region), taught.pose)


class _Error(NamedTuple):
    """`distance` is the points' mean error, and `shift` that of their centre."""

    distance: float
    is_right: bool
    degrees: float
    shift: float


class PoseScores:
    """A pose is right within a tenth of the points' extent, or the `tolerance` if that is more."""

    def __init__(self, trial: Trial, tolerance: float = TOLERANCE) -> None:
        self._tolerance, self._with_baselines, self._sightings = tolerance, trial.with_baselines, 0
        self._errors: dict[str, list[_Error]] = defaultdict(list, {PRODUCT: []})
        self._ambiguous: list[bool] = []
        self._covered: list[bool] = []

    def add(self, lesson: Lesson, scene: Scene, found: Detection | None, motion: Array) -> float:
        """Takes a sighting with its true 4x4 `motion`. Returns the product's error, or NaN."""
        self._sightings += 1
        if found is None or not len(lesson.points):
            return np.nan
        if self._with_baselines:
            for name, method in (("SIFT and RANSAC", by_sift), ("ICP alone", by_icp)):
                errors, guess = self._errors[name], method(*lesson[:2], scene, found.region)
                errors += [] if guess is None else [self._error(lesson.points, guess, motion)]
        if found.pose is None or found.pose_covariance is None or lesson.pose is None:
            return np.nan
        truth = motion @ lesson.pose
        turn = Rotation.from_matrix(found.pose[:3, :3] @ truth[:3, :3].T).as_rotvec()
        offset = np.concatenate([(found.pose - truth)[:3, 3], turn])
        surprise = offset @ np.linalg.solve(found.pose_covariance, offset)
        self._covered.append(surprise < chi2.ppf(0.95, 6))
        self._ambiguous.append(bool(found.pose_ambiguous))
        error = self._error(lesson.points, found.pose @ np.linalg.inv(lesson.pose), motion)
        self._errors[PRODUCT].append(error)
        return error.distance

    def figures(self) -> dict[str, dict[str, float]]:
        figures = {
            method: {
                "pose right %": 100 * sum(error.is_right for error in errors) / self._sightings,
                "pose wrong %": percent([error.distance > _WRONG for error in errors]),
                "median degrees": float(np.median([error.degrees for error in errors] or np.nan)),
                "median cm": 100 * float(np.median([error.shift for error in errors] or np.nan)),
            }
            for method, errors in self._errors.items()
        }
        figures[PRODUCT]["ambiguous %"] = percent(self._ambiguous)
        figures[PRODUCT]["in 95% ellipsoid %"] = percent(self._covered)
        return figures

    def _error(self, points: Array, guess: Array, truth: Array) -> _Error:
        offsets = transformed(guess, points) - transformed(truth, points)
        distance = float(np.linalg.norm(offsets, axis=1).mean())
        extent = float(np.linalg.norm(np.ptp(points, axis=0)))
        return _Error(
            distance,
            distance <= max(extent / 10, self._tolerance),
            float(np.degrees(angle_between(guess, truth))),
            float(np.linalg.norm(offsets.mean(axis=0))),
        )
