"""Poses of asymmetric objects that were moved to another table and turned, in simulated stereo."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from aga_ros.evaluation.pose_scores import Lesson, PoseScores
from aga_ros.evaluation.simulated import SimulatedScenes
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial

_MOVES = 5


def pose(trial: Trial) -> Outcome:
    return _measure(trial, "Pose from one view, simulated stereo", 26, False)


def pose_turned(trial: Trial) -> Outcome:
    return _measure(trial, "Pose from any side after turning, simulated", 13, True)


def _measure(trial: Trial, title: str, lessons: int, is_turned: bool) -> Outcome:
    outcome, stereo = Outcome(title), PoseScores(trial)
    mono = PoseScores(replace(trial, with_baselines=False))
    with SimulatedScenes(trial) as stage:
        for number in trial.slice(range(lessons)):
            shown, moved = stage.moved_object(number, _MOVES, is_turned)
            perceiver, (taught,) = trial.perceiver(), shown[0].objects
            frames = [take.frame for take in shown]
            enrollment = perceiver.enroll_turning("it", frames, box=taught.region.box)
            lesson = Lesson.of(perceiver, enrollment)
            for frame, (truth, *_) in moved:
                motion = truth.pose @ np.linalg.inv(taught.pose)
                for scores, seen in ((mono, replace(frame, right=None)), (stereo, frame)):
                    named = (found for found in perceiver.detect(seen) if found.label)
                    hit = next((x for x in named if x.box.iou(truth.region.box) > 0.3), None)
                    distance = scores.add(lesson, perceiver.scene, hit, motion)
                caption = "no pose" if np.isnan(distance) else f"{100 * distance:.1f} cm"
                outcome.note_failure(
                    np.nan_to_num(distance, nan=0.03),
                    f"{taught.name}: {caption}",
                    frame.rgb,
                    [hit] if hit else [],
                    truth.region,
                )
    outcome.figures = {**stereo.figures(), f"{PRODUCT}, one camera": mono.figures()[PRODUCT]}
    return outcome
