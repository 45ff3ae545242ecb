"""Depth against real ground truth, and oriented boxes against the simulator's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import chi2

from aga_ros.arrays import Array
from aga_ros.evaluation import datasets
from aga_ros.evaluation.baselines.methods import sgbm_depth
from aga_ros.evaluation.simulated import SimulatedScenes, Truth
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, percent
from aga_ros.records import Detection

_RADIUS, _GRID = 24, 50
_ELONGATED = 1.5


def depth(trial: Trial) -> Outcome:
    outcome, perceiver = Outcome("Depth, Middlebury"), trial.perceiver()
    errors: dict[str, list[float]] = {PRODUCT: [], "SGBM median": []}
    for folder in trial.slice(sorted(trial.folder("middlebury").iterdir())):
        frame, true_depth, seen = datasets.middlebury_pair(folder)
        masks, stock = list(discs(true_depth, seen)), sgbm_depth(frame)
        for mask, found in zip(masks, perceiver.identify(frame, masks)):
            truth, matched = np.median(true_depth[mask & seen]), stock[mask & np.isfinite(stock)]
            answers = found.depth or np.nan, np.median(matched) if matched.size else np.nan
            for method, answer in zip(errors, answers):
                errors[method].append(abs(answer / truth - 1))
            caption = f"{folder.name}: {answers[0]:.2f} m for {truth:.2f} m"
            outcome.note_failure(
                np.nan_to_num(errors[PRODUCT][-1], nan=0.1),
                caption,
                frame.rgb,
                [found],
                found.region,
            )
    for method, values in errors.items():
        outcome.figures[method] = {
            "within 3%": percent([error <= 0.03 for error in values]),
            "over 10% off": percent([error > 0.1 for error in values]),
            "no answer": percent([np.isnan(error) for error in values]),
        }
    return outcome


def discs(true_depth: Array, seen: Array) -> Iterator[Array]:
    """Those that both cameras see and that span under 15% in depth."""
    rows, columns = np.indices(seen.shape)
    for y in range(_RADIUS + 1, seen.shape[0] - _RADIUS, _GRID):
        for x in range(_RADIUS + 1, seen.shape[1] - _RADIUS, _GRID):
            disc = (columns - x) ** 2 + (rows - y) ** 2 <= _RADIUS**2
            depths = true_depth[disc & seen]
            if depths.size > 0.95 * disc.sum() and np.ptp(depths) < 0.15 * np.median(depths):
                yield disc


def solids(trial: Trial) -> Outcome:
    """The product's own masks and stereo, on objects at 0.4 to 1.5 m that are half visible."""
    outcome, perceiver = Outcome("Oriented boxes, simulated stereo"), trial.perceiver()
    errors, located = [], []
    with SimulatedScenes(trial) as stage:
        for number in range(trial.count(60)):
            shot = stage.table_scene(number)
            detections = [found for found in perceiver.detect(shot.frame) if found.position]
            for truth in shot.objects:
                if truth.visibility < 0.5 or not 0.4 <= truth.centre[2] <= 1.5:
                    continue
                matches = [found for found in detections if found.region.iou(truth.region) >= 0.5][
                    :1
                ]
                located.append(matches)
                for found in matches:
                    errors.append(box_errors(found, truth))
                    caption = "{}: {:.0f} cm, {:.0f}%".format(truth.name, *errors[-1])
                    outcome.note_failure(
                        errors[-1][0], caption, shot.frame.rgb, [found], truth.region
                    )
    *columns, surprises = np.transpose(errors)
    names = ("centre cm", "size %", "long axis degrees")
    for row, level in ((PRODUCT, 50), (f"{PRODUCT}, 95th percentile", 95)):
        outcome.figures[row] = {
            name: float(np.nanpercentile(values, level)) for name, values in zip(names, columns)
        }
    outcome.figures[PRODUCT]["located %"] = percent(located)
    outcome.figures[PRODUCT]["in 95% ellipsoid %"] = percent(list(surprises < chi2.ppf(0.95, 3)))
    return outcome


def estimated(trial: Trial) -> Outcome:
    """The object is enrolled in stereo, and then seen by one camera, turned and among others."""
    outcome, pairs = Outcome("Depth from the enrolled size, simulated"), []
    with SimulatedScenes(trial) as stage:
        for number in range(trial.count(40)):
            portrait, clutter = stage.twin_scenes(number)
            perceiver = trial.perceiver()
            perceiver.enroll("twin", portrait.frame, mask=portrait.objects[0].region.full())
            for found in perceiver.detect(replace(clutter.frame, right=None)):
                pairs += [
                    (found.depth, truth.centre[2])
                    for truth in clutter.objects[:2]
                    if found.depth and found.box.iou(truth.region.box) >= 0.5
                ]
    estimates, truths = np.transpose(pairs)
    for method, guess in ((PRODUCT, estimates), ("a constant", np.median(truths))):
        errors = 100 * np.abs(guess / truths - 1)
        outcome.figures[method] = {
            f"{name} error %": float(np.percentile(errors, level))
            for name, level in (("median", 50), ("90th percentile", 90))
        }
    outcome.figures[PRODUCT]["answered %"] = 100 * len(pairs) / (2 * trial.count(40))
    return outcome


def box_errors(found: Detection, truth: Truth) -> tuple[float, float, float, float]:
    """Centre, mean of the extents, long axis, and the centre's squared Mahalanobis distance."""
    offset, size = np.subtract(found.position or (), truth.centre), np.array(found.size)
    extents = np.abs(np.sort(size) / np.sort(truth.size) - 1).mean()
    angle = np.nan
    if truth.size.max() > _ELONGATED * np.median(truth.size):
        axis = Rotation.from_quat(found.orientation).as_matrix()[:, np.argmax(size)]
        angle = np.degrees(np.arccos(min(abs(axis @ truth.axes[:, np.argmax(truth.size)]), 1)))
    surprise = offset @ np.linalg.solve(np.reshape(found.covariance or (), (3, 3)), offset)
    return 100 * float(np.linalg.norm(offset)), 100 * extents, angle, surprise
