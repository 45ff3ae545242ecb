"""What the map knows of one physical object."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.rigid import inverse, matrix_of, quaternion_of, transformed, yaw_rotation
from aga_ros.imaging import logit, sigmoid
from aga_ros.mapping.config import CONFIG
from aga_ros.mapping.localisation import Moment
from aga_ros.mapping.objects import MapObject
from aga_ros.mapping.observations import Observation
from aga_ros.mapping.thumbnails import Thumbnail

_LEAST_EVIDENCE, _MOST_PROBABILITY = 0.3, 0.995  # of a sighting
_SIZE_NOISE = 0.015  # metres
_ODD_WEIGHT = 0.3  # of a sighting of another size, whose mask may be a part or a merge
_CUT_WEIGHT = 0.1  # of a sighting that the picture's edge cuts
_POSED_WEIGHT = 3.0  # of one with a pose, whose box takes in the hidden side too


class SeenView(NamedTuple):
    """How an object looked from one `direction`, and how well that view alone named it."""

    embedding: Array
    direction: Array
    match: float


@dataclass(eq=False)
class Entry:
    """All 3D is in the map frame. `box` is the 4x4 pose of its box, and `pose` that of the object.

    `weight` counts the sightings that are fused into its position. `points` lie on its surface, and
    `neighbours` are the positions of objects that were seen with it, by their entries' ids.
    `evidence` holds, by object id, the log-odds of its best sightings by their numbers.

    After a `jump` of the map frame, it is unknown whether the object belongs before or after that
    jump. The entry lies after it if it `has_jumped`, and its `other_place` is the alternative.
    """

    id: int
    box: Array
    size: Array
    seen: Moment
    first_seen: float
    thumbnail: Thumbnail
    thumbnail_merit: float = 0.0
    weight: float = 0.0
    pose: Array | None = None
    points: Array = field(default_factory=lambda: np.empty((0, 3)))
    neighbours: dict[int, Array] = field(default_factory=dict)
    views: list[SeenView] = field(default_factory=list)
    evidence: dict[str, dict[int, float]] = field(default_factory=dict)
    sightings: int = 0
    clear_sightings: int = 0
    jump: Array | None = None
    has_jumped: bool = False
    is_gone: bool = False
    is_excluded: bool = False  # it lies outside the node's workspace
    gallery_id: str = ""
    carried_at: float = -math.inf
    checked_at: float = -math.inf
    misses: int = 0

    @property
    def position(self) -> Array:
        return self.box[:3, 3]

    @property
    def to_other_place(self) -> Array | None:
        """The 4x4 transform that takes it to where it may be instead, after a jump."""
        return inverse(self.jump) if self.jump is not None and self.has_jumped else self.jump

    @property
    def other_place(self) -> Array:
        return (
            self.position if (to := self.to_other_place) is None else transformed(to, self.position)
        )

    @property
    def was_carried(self) -> bool:
        """Whether it was moving when it was last seen, and so may be anywhere by now."""
        return self.seen.time - self.carried_at < CONFIG.sighting_period

    @property
    def centre_error(self) -> float:
        """The metres by which its centre seems to move, since each view hides another side."""
        return 0.02 + 0.25 * float(self.size.max())

    def growth(self, size: Array) -> Array:
        """Returns how many times its height and its diagonal those of another box are."""
        ours, theirs = (np.array([x[2], math.hypot(*x)]) + _SIZE_NOISE for x in (self.size, size))
        return np.asarray(theirs / ours)

    def has_size(self, size: Array) -> bool:
        return bool(np.abs(np.log(self.growth(size))).max() < math.log(CONFIG.same_size))

    def log_odds(self, object_id: str) -> float:
        """Sightings of one object are far from independent, so all but the best count half."""
        best, *others = sorted(self.evidence[object_id].values(), reverse=True)
        return best + sum(max(other + 0.5, 0) for other in others) / 2

    def best_sighting(self, object_id: str) -> float:
        """Returns the log-odds of the sighting that showed this object most surely."""
        return max(self.evidence.get(object_id, {}).values(), default=-math.inf)

    def likeliest(self, threshold: float, among: Container[str] | None = None) -> str | None:
        """Returns the id of the object that it is surely enough, of all or of these."""
        options = [key for key in self.evidence if among is None or key in among]
        best = max(options, key=self.log_odds, default=None)
        needed = math.log(threshold / (1 - threshold)) + CONFIG.name_margin
        return best if best and self.log_odds(best) >= needed else None

    def score(self, object_id: str) -> float:
        probability = float(sigmoid(np.array(self.log_odds(object_id))))
        return round(min(probability, _MOST_PROBABILITY), 4)

    def add_evidence(self, probabilities: Mapping[str, float]) -> None:
        """Takes the present sighting's probabilities, by object id."""
        for key, probability in probabilities.items():
            if probability >= _LEAST_EVIDENCE:
                value = float(logit(np.array(min(probability, _MOST_PROBABILITY))))
                self.evidence.setdefault(key, {})[self.sightings] = value
                self.keep_best_evidence(key)

    def keep_best_evidence(self, object_id: str) -> None:
        ordered = sorted(self.evidence[object_id].items(), key=lambda item: -item[1])
        self.evidence[object_id] = dict(ordered[: CONFIG.sightings_kept])

    def fuse(self, seen: Observation, now: Moment) -> None:
        """Takes a new measurement. The longer the robot has been away, the more that counts."""
        has_size = self.has_size(seen.size)
        weight = _POSED_WEIGHT if seen.detection.pose is not None else max(has_size, _ODD_WEIGHT)
        weight *= 1 if seen.is_whole else _CUT_WEIGHT
        drift = (now.drift_since(self.seen) - CONFIG.least_drift) / CONFIG.least_drift
        has_moved = has_size and math.dist(seen.position, self.position) > self.centre_error
        old = 0 if has_moved or self.was_carried else min(self.weight, CONFIG.most_weight)
        old /= 1 + old * drift**2
        share, self.weight = weight / (weight + old), weight + old
        if seen.is_whole or share > 0.5:
            self.size = self.size + max(share, weight / (weight + 2)) * (seen.size - self.size)
        position = self.position + share * (seen.position - self.position)
        self.shift(position - self.position)
        if seen.is_whole or not len(self.points):
            self.box, self.points = matrix_of(seen.box[:3, :3], position), seen.points
        if seen.detection.pose is not None:
            self.pose = seen.camera @ seen.detection.pose
        if seen.is_whole or not self.views:
            self._add_view(SeenView(seen.embedding, seen.direction, seen.match))

    def shift(self, offset: Array) -> None:
        """Moves the object, and not the pose that it was seen from."""
        self._move_object(matrix_of(np.eye(3), offset))

    def move(self, motion: Array) -> None:
        """Applies a 4x4 correction of the localisation, to the object and to all around it."""
        self._move_object(motion)
        self.seen = self.seen._replace(robot=motion @ self.seen.robot)
        self.neighbours = {key: transformed(motion, x) for key, x in self.neighbours.items()}
        self.views = [x._replace(direction=motion[:3, :3] @ x.direction) for x in self.views]

    def settle(self, at_other_place: bool) -> None:
        """Ends the doubt after a jump."""
        if at_other_place and (motion := self.to_other_place) is not None:
            self.move(motion)
        self.jump = None

    def holds(self, point: Array, margin: float) -> bool:
        """Tells whether a point lies in its box, or within this margin of it."""
        inside = np.abs((point - self.position) @ self.box[:3, :3]) - self.size / 2
        return bool(inside.max() < margin)

    def as_object(self, state: str, object_id: str | None, label: str | None) -> MapObject:
        return MapObject(
            self.id,
            label,
            object_id,
            self.score(object_id) if object_id else None,
            state,
            tuple(self.position.tolist()),
            quaternion_of(self.box[:3, :3]),
            tuple(self.size.tolist()),
            self.seen.stamp,
            None if self.pose is None or not object_id else self.pose.copy(),
            self._seen_from(),
            self.thumbnail,
        )

    def _seen_from(self) -> Array:
        """Returns the base's pose, or else a level one under the camera that faces the object."""
        if self.seen.has_base:
            return self.seen.robot.copy()
        camera = self.seen.robot[:3, 3]
        yaw = math.atan2(*(self.position - camera)[1::-1])
        return matrix_of(yaw_rotation(yaw), camera * [1, 1, 0])

    def _move_object(self, motion: Array) -> None:
        self.box, self.points = motion @ self.box, transformed(motion, self.points)
        self.pose = None if self.pose is None else motion @ self.pose

    def _add_view(self, view: SeenView) -> None:
        """Keeps a view of a new side, or one that names the object at least as well as before."""
        limit = math.cos(CONFIG.distinct_angle)
        same = next((x for x in self.views if x.direction @ view.direction > limit), None)
        if same is None or view.match > same.match - 0.1:
            self.views = [view, *(x for x in self.views if x is not same)][: CONFIG.views_kept]
