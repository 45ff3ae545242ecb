"""Scores poses by where they carry an object's taught points, beside two classic methods."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import chi2

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.evaluation.baselines.registration import by_icp, by_sift
from aga_ros.evaluation.trial import PRODUCT, Trial, percent
from aga_ros.geometry.clouds import points_of
from aga_ros.geometry.rigid import angle_between, matrix_of, transformed
from aga_ros.imaging import unit
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection, Enrollment, Region

TOLERANCE, _WRONG = 0.015, 0.06  # metres
_RIGHT_DEGREES, _WRONG_DEGREES = 15, 30
# Metres and radians along each axis. The kitchen's camera poses are good to 1 or 2 cm.
_REAL_TRUTH_ERRORS = 0.01, 0.01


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
    """`distance` is the points' mean error, `extent` their size, `shift` their centre's error."""

    distance: float
    extent: float
    degrees: float
    shift: float


class PoseScores:
    """A pose is right within a tenth of the points' extent, or the `tolerance` if that is more.

    If the scene `is_real`, its true poses have an error too, which the ellipsoid allows for.
    """

    def __init__(self, trial: Trial, tolerance: float = TOLERANCE, is_real: bool = False) -> None:
        self._truth_covariance = np.diag(np.repeat(_REAL_TRUTH_ERRORS, 3) ** 2) * is_real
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
                errors += [] if guess is None else [_error(lesson.points, guess, motion)]
        if found.pose is None or found.pose_covariance is None or lesson.pose is None:
            return np.nan
        truth = self._true_pose(motion, lesson.pose, found)
        turn = Rotation.from_matrix(found.pose[:3, :3] @ truth[:3, :3].T).as_rotvec()
        offset = np.concatenate([(found.pose - truth)[:3, 3], turn])
        surprise = offset @ np.linalg.solve(found.pose_covariance + self._truth_covariance, offset)
        self._covered.append(surprise < chi2.ppf(0.95, 6))
        self._ambiguous.append(bool(found.pose_ambiguous))
        to_object = np.linalg.inv(lesson.pose)
        error = _error(lesson.points, found.pose @ to_object, truth @ to_object)
        self._errors[PRODUCT].append(error)
        return error.distance

    def figures(self) -> dict[str, dict[str, float]]:
        figures = {
            method: {
                "pose right %": 100 * sum(map(self._is_right, errors)) / self._sightings,
                "pose wrong %": percent(list(map(self._is_wrong, errors))),
                "median degrees": float(np.median([error.degrees for error in errors] or np.nan)),
                "median cm": 100 * float(np.median([error.shift for error in errors] or np.nan)),
            }
            for method, errors in self._errors.items()
        }
        figures[PRODUCT]["ambiguous %"] = percent(self._ambiguous)
        figures[PRODUCT]["in 95% ellipsoid %"] = percent(self._covered)
        return figures

    def _true_pose(self, motion: Array, taught: Array, found: Detection) -> Array:
        return motion @ taught

    def _is_right(self, error: _Error) -> bool:
        return error.distance <= max(error.extent / 10, self._tolerance)

    def _is_wrong(self, error: _Error) -> bool:
        return error.distance > _WRONG


class BoxPoseScores(PoseScores):
    """Judges the poses of a plain box by their rotation alone.

    A pose that says that it is ambiguous may be off by a half turn about the upright axis. `up`
    is that axis in the frame of the camera that the box was taught by.
    """

    def __init__(self, trial: Trial, up: Array) -> None:
        super().__init__(trial, is_real=True)
        self._half_turn = Rotation.from_rotvec(np.pi * unit(up)).as_matrix()

    def _true_pose(self, motion: Array, taught: Array, found: Detection) -> Array:
        turned = matrix_of(self._half_turn @ taught[:3, :3], taught[:3, 3])
        if found.pose is None or not found.pose_ambiguous:
            return motion @ taught
        return min(motion @ taught, motion @ turned, key=partial(angle_between, found.pose))

    def _is_right(self, error: _Error) -> bool:
        return error.degrees <= _RIGHT_DEGREES

    def _is_wrong(self, error: _Error) -> bool:
        return error.degrees > _WRONG_DEGREES


def _error(points: Array, guess: Array, truth: Array) -> _Error:
    offsets = transformed(guess, points) - transformed(truth, points)
    return _Error(
        float(np.linalg.norm(offsets, axis=1).mean()),
        float(np.linalg.norm(np.ptp(points, axis=0))),
        float(np.degrees(angle_between(guess, truth))),
        float(np.linalg.norm(offsets.mean(axis=0))),
    )
