"""Still objects and a camera whose poses are known: every position should be the same one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.evaluation.cost import counted_networks
from aga_ros.evaluation.pose_scores import BoxPoseScores, Lesson, PoseScores
from aga_ros.evaluation.posed_scenes import PosedFrame, PosedScene, read_scene
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, percent
from aga_ros.perceiver import Perceiver
from aga_ros.records import Detection

_IN_VIEW, _FOUND, _FALSE = 0.9, 0.5, 0.1  # shares of an object's points
_KITCHEN_TOLERANCE = 0.03  # metres; its true poses are good to 1 or 2 cm
_UPRIGHT = np.cos(np.radians(30))


@dataclass
class _Tally:
    """`found` and `placed` have an entry for each sighting, the others for each position."""

    found: list[bool] = field(default_factory=list)
    placed: list[bool] = field(default_factory=list)
    upright: list[bool] = field(default_factory=list)
    spreads: list[float] = field(default_factory=list)
    false: int = 0
    cost: Counter[str] = field(default_factory=Counter)

    def figures(self) -> dict[str, float]:
        median, worst = 100 * np.percentile(self.spreads or [np.nan], [50, 95])
        return {
            "sightings": len(self.found),
            "found %": percent(self.found),
            "placed %": percent(self.placed),
            "false labels": self.false,
            "upright %": percent(self.upright),
            "spread cm, median": median,
            "spread cm, 95th percentile": worst,
            **self.cost,
        }


def shelf(trial: Trial) -> Outcome:
    """With `--validation`, the shelves are simulated."""
    if trial.split == "test":
        title, scenes = "Posed scene: shelf", iter([read_scene(trial.folder("shelf"))])
    else:
        from aga_ros.evaluation.shelves import simulated_shelves  # only this needs the simulator

        title, scenes = "Posed scenes: simulated shelves", simulated_shelves(trial)
    return _measure(
        trial, title, scenes, "detect", PoseScores(trial, is_real=trial.split == "test")
    )


def kitchen(trial: Trial) -> Outcome:
    scene, poses = (
        read_scene(trial.folder("kitchen")),
        PoseScores(trial, _KITCHEN_TOLERANCE, is_real=True),
    )
    return _measure(trial, "Posed scene: kitchen", [scene], "track", poses)


def cabinet(trial: Trial) -> Outcome:
    """The camera goes around a plain box, whose sides look alike, by `detect` and by `track`."""
    outcome, scene = Outcome("Posed scene: cabinet"), read_scene(trial.folder("cabinet"))
    ((taught, _),) = scene.taught.values()
    for method in ("detect", "track"):
        poses = BoxPoseScores(trial, np.array(taught.frame.up))
        part = _measure(trial, outcome.title, [scene], method, poses)
        outcome.figures.update({f"{row}, by {method}": x for row, x in part.figures.items()})
        outcome.failures += part.failures
    return outcome


def _measure(
    trial: Trial, title: str, scenes: Iterable[PosedScene], method: str, poses: PoseScores
) -> Outcome:
    outcome, tally = Outcome(title), _Tally()
    for scene in scenes:
        hits: dict[str, list[tuple[PosedFrame, Detection, Array]]] = {}
        perceiver = trial.perceiver()
        lessons = {
            name: Lesson.of(perceiver, perceiver.enroll(name, posed.frame, mask=mask))
            for name, (posed, mask) in scene.taught.items()
        }
        with counted_networks() as cost:
            for name, posed, hit in _sightings(perceiver, scene, method, tally):
                taught = scene.taught[name][0]
                motion = np.linalg.solve(posed.camera_to_world, taught.camera_to_world)
                poses.add(lessons[name], perceiver.scene, hit, motion)
                tally.found.append(hit is not None)
                tally.placed.append(bool(hit and hit.position))
                if hit and hit.position:
                    box_z = Rotation.from_quat(hit.orientation).as_matrix()[:, 2]
                    tally.upright.append(box_z @ posed.frame.up >= _UPRIGHT)
                    position = posed.to_world(np.array(hit.position))
                    hits.setdefault(name, []).append((posed, hit, position))
        tally.cost.update(cost)
        for name, placed in hits.items():
            middle = np.median([position for *_, position in placed], axis=0)
            for posed, hit, position in placed:
                spread = float(np.linalg.norm(position - middle))
                tally.spreads.append(spread)
                caption = f"{name}: {100 * spread:.1f} cm"
                outcome.note_failure(spread, caption, posed.frame.rgb, [hit], hit.region)
    outcome.figures.update(poses.figures())
    outcome.figures[PRODUCT] = {**tally.figures(), **outcome.figures[PRODUCT]}
    return outcome


def _sightings(
    perceiver: Perceiver, scene: PosedScene, method: str, tally: _Tally
) -> Iterator[tuple[str, PosedFrame, Detection | None]]:
    """Yields each sighting with the detection that found it, and counts the false labels."""
    points = {name: posed.points_under(mask) for name, (posed, mask) in scene.taught.items()}
    for posed in scene.frames:
        detections = getattr(perceiver, method)(posed.frame)
        for name in (name for name in points if scene.taught[name][0] is not posed):
            pixels = posed.pixels_of(points[name])
            in_view = len(pixels[0]) / len(points[name])
            named = [detection for detection in detections if detection.label == name]
            covers = [int(detection.mask[pixels].sum()) / len(points[name]) for detection in named]
            if in_view >= _IN_VIEW or not in_view:
                tally.false += sum(cover < _FALSE for cover in covers)
            if in_view >= _IN_VIEW:
                is_found = max(covers, default=0) >= _FOUND
                yield name, posed, named[int(np.argmax(covers))] if is_found else None
