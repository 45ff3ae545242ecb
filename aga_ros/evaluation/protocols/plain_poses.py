"""Poses of plain and nearly symmetric objects, from any side, in simulated RGB-D and stereo."""

from __future__ import annotations

import re

import numpy as np

from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, percent
from aga_ros.geometry.pose.symmetries import nearest_equivalent
from aga_ros.geometry.rigid import angle_between, inverse
from aga_ros.records import Region
from aga_ros.training.data.photos import surface_photos
from aga_ros.training.simulation import shapes
from aga_ros.training.simulation.plain_objects import KINDS, plain_object

_GOODS = re.compile(r"_box|_can|bottle|bowl|brick|cup|mug|plate$|shampoo|repellent")
_SEEDS = {"validation": 1001, "test": 1002}  # training has others
_OF_EACH_KIND = 4
_RIGHT_DEGREES, _WRONG_DEGREES = 15, 30


def pose_plain(trial: Trial) -> Outcome:
    """A pose is *sure* if it is not flagged as ambiguous."""
    from aga_ros.training.simulation import pose_lessons  # only this needs the simulator

    trial.folder("meshes")
    seed, outcome = _SEEDS[trial.split], Outcome("Pose of plain and nearly symmetric objects")
    rng, photos = np.random.default_rng(seed), surface_photos(trial.data, held_out=True)
    objects = [
        plain_object(kind, f"{kind}{number}", rng, photos)
        for number, kind in enumerate(KINDS * _OF_EACH_KIND)
    ]
    objects += [x for x in shapes.load_scans(trial.data, trial.split) if _GOODS.search(x.name)]
    named, errors, are_sure = [], [], []
    for name, (first,), later in pose_lessons.lessons(trial.slice(objects), seed):
        perceiver = trial.perceiver()
        taught = perceiver.enroll(name, first.frame, mask=first.labels == 1).detection
        for frame, labels, mesh_pose in later if taught and taught.pose is not None else ():
            if not (truth := Region.from_mask(labels == 1)):
                continue
            hits = [x for x in perceiver.detect(frame) if x.label and x.region.iou(truth) > 0.5]
            named.append(bool(hits))
            if hits and (pose := hits[0].pose) is not None:
                assert taught and taught.pose is not None
                true = mesh_pose @ inverse(first.pose) @ taught.pose
                degrees = np.degrees(
                    angle_between(pose, nearest_equivalent(true, pose, hits[0].symmetries))
                )
                errors.append(float(degrees))
                are_sure.append(not hits[0].pose_ambiguous)
                outcome.note_failure(degrees, f"{name}: {degrees:.0f} deg", frame.rgb, hits, truth)
    are_wrong = np.array(errors) > _WRONG_DEGREES
    outcome.figures[PRODUCT] = {
        "sightings": len(named),
        "named %": percent(named),
        "poses": len(errors),
        "right, of those named %": 100 * sum(x <= _RIGHT_DEGREES for x in errors) / sum(named),
        "ambiguous %": 100 - percent(are_sure),
        "sure and wrong %": percent([*(are_wrong & are_sure)]),
        "wrong beyond its symmetries %": percent([*are_wrong]),
    }
    return outcome
