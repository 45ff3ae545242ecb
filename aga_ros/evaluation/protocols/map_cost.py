"""The time and the memory that the map takes, with a real video's objects."""

from __future__ import annotations

import copy
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import RobotPoses
from aga_ros.camera.scene import Scene
from aga_ros.evaluation.posed_scenes import read_scene
from aga_ros.evaluation.process import Process
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial
from aga_ros.geometry.rigid import matrix_of
from aga_ros.mapping.keeper import MapKeeper
from aga_ros.mapping.object_map import ObjectMap
from aga_ros.mapping.observations import Observation

_ENTRIES, _FLOOR = 1000, 12.0  # and the side, in metres, of the square that they are spread over
_RATE, _MINUTES = 15, (20, 40, 60)


class _Update(NamedTuple):
    scene: Scene
    observations: Sequence[Observation]


def map_cost(trial: Trial) -> Outcome:
    """The hour repeats the video's observations, each time at a new place, without the networks."""
    scene, perceiver = read_scene(trial.folder("kitchen")), trial.perceiver()
    for name, (posed, mask) in scene.taught.items():
        perceiver.enroll(name, posed.frame, mask=mask)
    frames = [replace(x.frame, camera_pose=x.camera_to_upright) for x in scene.frames]
    updates, seconds = [], []
    keep, update = MapKeeper.update, ObjectMap.update

    def timed(*arguments: Any) -> Any:
        started = time.thread_time()
        detections = keep(*arguments)
        seconds.append(time.thread_time() - started)
        return detections

    def noted(objects: ObjectMap, *arguments: Any) -> Any:
        updates.append(_Update(*arguments[:2]))
        return update(objects, *arguments)

    with patch.object(ObjectMap, "update", noted):
        for frame in frames:
            perceiver.track(frame)
    _fill(perceiver.map)
    with patch.object(MapKeeper, "update", timed):
        for frame in frames:
            perceiver.track(frame)
    figures = {
        "entries": len(perceiver.map.table),
        "ms a frame, mean": 1000 * float(np.mean(seconds)),
        "ms a frame, 99th percentile": 1000 * float(np.percentile(seconds, 99)),
        **_memory(trial, updates),
    }
    return Outcome("What the map costs", {PRODUCT: figures})


def _fill(objects: ObjectMap) -> None:
    """Adds copies of the named entries, at random places around the scene."""
    rng, named = np.random.default_rng(0), [x for x in objects.table if objects.names.object_id(x)]
    while len(objects.table) < _ENTRIES:
        entry = copy.deepcopy(named[len(objects.table) % len(named)])
        entry.move(_shift(rng.uniform(-0.5, 0.5, 3) * [_FLOOR, _FLOOR, 1]))
        entry.id, entry.neighbours = objects.table.next_id, {}
        objects.table.put(entry)


def _memory(trial: Trial, updates: Sequence[_Update]) -> dict[str, float]:
    """No object is named, so that it is the bound on unknown ones that keeps the memory flat."""
    objects, figures = ObjectMap(trial.settings.threshold), {}
    for number in range(1, trial.count(_MINUTES[-1]) * 60 * _RATE + 1):
        lap, place = divmod(number, len(updates))
        scene, observations = updates[place]
        assert scene.poses
        camera = _shift(np.array([5.0 * lap, 0, 0])) @ scene.poses.camera
        moved = [
            replace(
                seen,
                detection=replace(seen.detection, track_id=seen.track_id + 1000 * lap),
                camera=camera,
                probabilities={},
            )
            for seen in observations
        ]
        scene = replace(scene, poses=RobotPoses(camera), stamp=number / _RATE)
        objects.update(scene, moved, 1 / _RATE, None)
        if (minute := number / _RATE / 60) in _MINUTES:
            figures[f"MB after {minute:.0f} min"] = Process(os.getpid()).megabytes()
    return figures


def _shift(offset: Array) -> Array:
    return matrix_of(np.eye(3), offset)
