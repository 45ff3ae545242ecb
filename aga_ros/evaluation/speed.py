"""How long things take on this machine."""

from __future__ import annotations

import json
import time

import cv2
import numpy as np

from aga_ros.evaluation.trial import Outcome, Trial
from aga_ros.io.bags import Recording
from aga_ros.paths import DEMO_BAG, DEMO_PROMPTS


def enrolling(trial: Trial) -> Outcome:
    """From the demo's 640x480 stereo frame to the commit on disk, as the gallery fills."""
    outcome, eye = Outcome("Enrolling, seconds"), trial.perceiver()
    with Recording([DEMO_BAG]) as recording:
        frame = next(iter(recording.moments())).frame()
    boxes = list(json.loads(DEMO_PROMPTS.read_bytes()).values())
    masks = [found.mask.view(np.uint8) for found in eye.detect(frame, boxes=boxes)]
    middles = [cv2.minMaxLoc(cv2.distanceTransform(mask, cv2.DIST_L2, 3))[3] for mask in masks]
    for kind in ("box", "point", "main object"):
        seconds = []
        for number in range(trial.count(20)):
            box, point = boxes[number % len(boxes)], middles[number % len(boxes)]
            started = time.perf_counter()
            eye.enroll(
                f"{kind} {number}",
                frame,
                box=box if kind == "box" else None,
                point=point if kind == "point" else None,
            )
            seconds.append(time.perf_counter() - started)
        outcome.figures[kind] = {"median": float(np.median(seconds)), "slowest": max(seconds)}
    return outcome
