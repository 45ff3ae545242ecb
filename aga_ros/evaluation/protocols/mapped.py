"""The map of objects, after real scenes and along simulated tours."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.optimize import linear_sum_assignment

from aga_ros.arrays import Array
from aga_ros.evaluation.posed_scenes import read_scene
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, percent, share_of
from aga_ros.geometry.rigid import inverse, transformed
from aga_ros.mapping.objects import GONE, MapObject
from aga_ros.records import Detection

if TYPE_CHECKING:
    from aga_ros.evaluation.tours import Placed, Tour, TourFrame

TOURS = 4
_NEAR = 0.05  # metres between a right entry and its object
_AT_PLACE = 0.1  # metres within which an entry counts as being at a place, drift apart
_REACTION = 2.0  # seconds
_SIGHTED = 600  # pixels of an object that count as a sighting
_NO_MAP = "no map"


def map_scenes(trial: Trial) -> Outcome:
    """An object's true place is the centre of the box that it was taught with."""
    outcome = Outcome("The map after a real scene")
    for name in ("kitchen", "shelf"):
        scene, perceiver, truths = read_scene(trial.folder(name)), trial.perceiver(), {}
        for label, (posed, mask) in scene.taught.items():
            taught = perceiver.enroll(label, posed.frame, mask=mask).detection
            assert taught
            truths[label] = transformed(posed.camera_to_upright, np.array(taught.position))
        for posed in scene.frames:
            perceiver.track(replace(posed.frame, camera_pose=posed.camera_to_upright))
        entries = {label: perceiver.where(label) for label in truths}
        errors = {
            label: float(np.linalg.norm(some[0].position - truths[label]))
            for label, some in entries.items()
            if len(some) == 1 and some[0].state != GONE
        }
        outcome.figures[name] = {
            "objects": len(truths),
            "one entry within 5 cm %": percent([errors.get(x, 1) < _NEAR for x in truths]),
            "error cm, median": 100 * float(np.median([*errors.values()])),
            "error cm, largest": 100 * max(errors.values()),
        }
    return outcome


def tours(trial: Trial) -> Outcome:
    from aga_ros.evaluation.tours import Tour  # only this needs the simulator

    outcome = Outcome("The map along simulated tours")
    flags: dict[str, list[bool]] = defaultdict(list)
    for number in range(trial.count(TOURS)):
        tour = Tour(trial, number)
        for key, values in run_tour(trial, tour).items():
            flags[key] += values
        tour.close()
    outcome.figures[PRODUCT] = {
        "entries' precision %": share_of(flags["precision"]),
        "entries' recall %": share_of(flags["recall"]),
        "changes right in 2 s %": share_of(flags["changes"]),
        "hidden marked gone %": share_of(flags["hidden"]),
    }
    for method in (PRODUCT, _NO_MAP) if trial.with_baselines else (PRODUCT,):
        outcome.figures.setdefault(method, {}).update(
            {
                "second lap named %": percent(flags[f"{method} named"]),
                "second lap false labels": sum(flags[f"{method} false"]),
            }
        )
    return outcome


def run_tour(trial: Trial, tour: Tour) -> dict[str, list[bool]]:
    """Returns a flag for each entry, object, change or sighting, by measure."""
    from aga_ros.evaluation.tours import CLOSURE_VISIT, TABLES

    perceiver = trial.perceiver()
    flags: dict[str, list[bool]] = defaultdict(list)
    for name, (frame, mask) in tour.lessons.items():
        perceiver.enroll(name, frame, mask=mask)
    unmapped = trial.perceiver(perceiver.gallery.folder) if trial.with_baselines else None
    path: list[tuple[float, Array]] = []
    judge, last_visit = _ChangeJudge(tour), 0
    for shown in tour.frames():
        frame, is_second = shown.frame, shown.visit >= TABLES
        assert frame.stamp
        if last_visit < shown.visit == TABLES:
            judge.start(perceiver.where())
        found = {PRODUCT: perceiver.track(frame)}
        if last_visit < shown.visit == CLOSURE_VISIT:
            stamps, poses = zip(*path[::5])  # keyframes, a second apart
            perceiver.map.correct(stamps, poses)
        path.append((frame.stamp, shown.true_pose))
        last_visit = shown.visit
        if unmapped and is_second:
            found[_NO_MAP] = unmapped.track(replace(frame, camera_pose=None))
        if is_second:
            judge.add(shown, perceiver.where())
            for method, detections in found.items():
                named, false = _sightings(shown, [*tour.laps[1].values()], detections)
                flags[f"{method} named"] += named
                flags[f"{method} false"] += false
    stamps, poses = zip(*path[::5])
    perceiver.map.correct(stamps, poses)
    entries = [x for x in perceiver.where() if x.label and x.state != GONE]
    flags["precision"], flags["recall"] = _matched(entries, judge.knowable())
    return {**flags, **judge.flags()}


class _ChangeJudge:
    """Follows the second lap. A place counts as seen again when the camera is at its table."""

    def __init__(self, tour: Tour) -> None:
        self._tour, (self._before, self._after) = tour, tour.laps
        self._arrivals: dict[int, float] = {}
        self._ids: dict[str, int] = {}
        self._sighted: set[str] = set()
        self._marked_gone: set[str] = set()
        self._is_right: dict[str, bool] = {}

    def start(self, entries: Sequence[MapObject]) -> None:
        """Takes the map of the first lap."""
        for name, placed in self._before.items():
            if placed.label and (own := _at(entries, placed, np.eye(4), 2 * _AT_PLACE)):
                self._ids[name] = own[0].id

    def add(self, shown: TourFrame, entries: Sequence[MapObject]) -> None:
        from aga_ros.evaluation.tours import TABLES

        assert shown.frame.stamp and shown.frame.camera_pose is not None
        now, drift = shown.frame.stamp, shown.frame.camera_pose @ inverse(shown.true_pose)
        areas = np.bincount(shown.drawn.ravel(), minlength=len(self._after) + 1)[1:]
        if shown.is_at_table:
            self._arrivals.setdefault(shown.visit % TABLES, now)
            self._sighted |= {name for name, area in zip(self._after, areas) if area >= _SIGHTED}
        # An entry that is taken for gone may at once be joined with a look-alike's, elsewhere.
        by_id = {entry.id: entry for entry in entries}
        for name, key in self._ids.items():
            if entry := by_id.get(key):
                distance = np.linalg.norm(entry.position - self._before[name].centre)
                if entry.state == GONE or distance > 3 * _AT_PLACE:
                    self._marked_gone.add(name)
        for kind, name in self._tour.changes:
            old, new = self._before[name], self._after.get(name)
            due = max(self._arrivals.get(x.table, np.inf) for x in (old, new or old)) + _REACTION
            if kind != "hidden" and name in self._ids and now >= due - 1e-6:
                has_left = not _at(entries, old, drift) and not _at(entries, old, np.eye(4))
                # An entry at a table that was seen before the loop was closed lies in the true map.
                places = [] if new is None else [_at(entries, new, x) for x in (drift, np.eye(4))]
                has_arrived = new is None or name not in self._sighted or any(places)
                self._is_right.setdefault(name, has_left and has_arrived)

    def knowable(self) -> list[Placed]:
        """Returns the enrolled objects of the end, but for any that was moved behind a screen."""
        return [
            placed
            for name, placed in self._after.items()
            if placed.label and (name in self._sighted or placed is self._before.get(name))
        ]

    def flags(self) -> dict[str, list[bool]]:
        """Every object that has stayed counts as hidden, since each is for a part of the lap."""
        stayed = [name for name in self._ids if self._after.get(name) is self._before[name]]
        return {
            "changes": [*self._is_right.values()],
            "hidden": [name in self._marked_gone for name in stayed],
        }


def _at(
    entries: Sequence[MapObject], placed: Placed, drift: Array, radius: float = _AT_PLACE
) -> list[MapObject]:
    """Returns the entries that say that this object is at its place, the nearest first."""
    place = transformed(drift, placed.centre)
    distances = {x: np.linalg.norm(x.position - place) for x in entries if x.label == placed.label}
    near = [x for x in distances if distances[x] < radius and x.state != GONE]
    return sorted(near, key=distances.__getitem__)


def _matched(entries: Sequence[MapObject], truths: Sequence[Placed]) -> tuple[list[bool], ...]:
    """Matches them one to one, and returns whether each entry and each object has a partner."""
    fits = np.array(
        [
            [x.label == y.label and np.linalg.norm(x.position - y.centre) < _NEAR for y in truths]
            for x in entries
        ]
    ).reshape(len(entries), len(truths))
    pairs = np.zeros_like(fits, bool)
    pairs[linear_sum_assignment(fits, maximize=True)] = True
    return tuple((pairs & fits).any(axis=axis).tolist() for axis in (1, 0))


def _sightings(
    shown: TourFrame, objects: Sequence[Placed], detections: Sequence[Detection]
) -> tuple[list[bool], list[bool]]:
    """Returns whether each enrolled object in view is named, and whether each label is false."""
    labels: Mapping[int, str | None] = {n: x.label for n, x in enumerate(objects, 1)}
    areas, named, false = np.bincount(shown.drawn.ravel(), minlength=len(objects) + 1), set(), []
    for found in (found for found in detections if found.label):
        under = np.bincount(shown.drawn[found.box.slices][found.region.pixels])
        own = [n for n in range(1, len(under)) if labels[n] == found.label]
        false.append(bool(4 * under[own].sum() < found.region.area))
        named |= {n for n in own if 2 * under[n] >= areas[n]}
    seen = [n for n, label in labels.items() if label and areas[n] >= _SIGHTED]
    return [n in named for n in seen] * shown.is_at_table, false
