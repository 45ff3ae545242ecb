"""`track` on real video from a moving camera and of a moving hand, beside OpenCV's CSRT."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from aga_ros.evaluation.baselines import csrt
from aga_ros.evaluation.benchmark.timing import spread, timed
from aga_ros.evaluation.posed_scenes import read_scene
from aga_ros.evaluation.protocols import following, posed
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, region_of


def run(trial: Trial) -> Outcome:
    toy = following.handheld(trial, shifts=()).figures
    ours, theirs = (toy[method]["ms a frame"] for method in (PRODUCT, "CSRT"))
    hand = {"mean": ours, "CSRT": theirs, "found %": toy[PRODUCT]["found %"]}
    rows = {"kitchen, five objects with poses": _kitchen(trial), "handheld, one object": hand}
    for row in rows.values():
        row["times faster"] = row["CSRT"] / row["mean"]
    can = following.coke(replace(trial, with_baselines=False)).figures[PRODUCT]
    rows["coke, one object"] = {"mean": can["ms a frame"], "found %": can["found %"]}
    return Outcome("Real video, ms a frame", rows)


def _kitchen(trial: Trial) -> dict[str, float]:
    """Each object has a CSRT tracker, which runs from its taught frame to the farther end."""
    scene, perceiver, theirs = read_scene(trial.folder("kitchen")), trial.perceiver(), 0.0
    frames, paths = (
        [one.frame for one in scene.frames],
        sorted(trial.folder("kitchen/rgb").iterdir()),
    )
    for name, (shown, mask) in scene.taught.items():
        perceiver.enroll(name, shown.frame, mask=mask)
        first = next(number for number, frame in enumerate(frames) if frame is shown.frame)
        route, box = max(paths[first:], paths[first::-1], key=len), region_of(mask).box
        theirs += csrt.tracked(trial.cache, route, box, trial.settings.threads)[1]
    perceiver.track(frames[0])
    used = time.process_time()
    seconds = np.array([timed(perceiver.track, frame)[0] for frame in frames[1:]])
    cpu = {"CPU time of all threads": 1000 * (time.process_time() - used) / len(seconds)}
    figures = posed.kitchen(trial).figures[PRODUCT]
    right = {key: figures[key] for key in ("found %", "pose right %")}
    return {**spread(seconds), **cpu, "CSRT": 1000 * theirs, **right}
