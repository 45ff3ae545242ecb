"""Follows objects from frame to frame by where they should be and by what they look like."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from aga_ros.arrays import Array
from aga_ros.geometry.solids import Solid, nearest_equivalent
from aga_ros.imaging import box_ious, unit
from aga_ros.records import Sighting
from aga_ros.tracking.motion import CameraMotion

MEMORY_SECONDS = 3.0
UNSTAMPED_PERIOD = 0.1
_LEAST_AFFINITY = 0.0
_LEAST_LIKENESS = 0.3
# Evidence rises fast and fades slowly: a poor view says little against what was seen before.
_RISE, _FADE = 0.5, 0.12


@dataclass(eq=False)
class Track:
    """`corners` is where the object is expected, and `velocity` its own motion in px/s."""

    track_id: int
    corners: Array
    features: Array
    evidence: dict[str, float]
    seen: float
    velocity: Array = field(default_factory=lambda: np.zeros(2))
    hits: int = 1
    solid: Solid | None = None

    def absorb(self, sighting: Sighting, now: float) -> None:
        corners = sighting.region.box.corners
        # Only what both opposite sides agree on is motion; the rest is an occluder's doing.
        low, high = np.sort((corners - self.corners).reshape(2, 2), axis=0)
        surprise = np.clip(0, low, high)
        self.hits += 1
        self.velocity += max(1 / (self.hits - 1), 0.3) * surprise / max(now - self.seen, 0.02)
        self.corners, self.seen = corners, now
        self.features = unit(
            self.features + max(1 / self.hits, 0.2) * (sighting.features - self.features)
        )
        for key in {*self.evidence, *sighting.beliefs}:
            before, current = self.evidence.get(key, 0.0), sighting.beliefs.get(key, 0.0)
            rate = max(_RISE if current > before else _FADE, 1 / self.hits)
            self.evidence[key] = before + rate * (current - before)
        self.evidence = {
            key: value
            for key, value in self.evidence.items()
            if value > 1e-3 or key in sighting.beliefs
        }

    def steadied(self, solid: Solid) -> Solid:
        """The same box, with its axes named as they last were."""
        self.solid = nearest_equivalent(solid, self.solid.axes) if self.solid else solid
        return self.solid


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._ids = count(1)
        self._motion = CameraMotion()
        self._now = 0.0
        self._shape: tuple[int, ...] = ()

    def advance(self, rgb: Array, stamp: float | None) -> list[Array]:
        """Moves to a new frame, and returns the boxes in which objects are expected."""
        now = stamp or self._now + UNSTAMPED_PERIOD
        if now < self._now or rgb.shape != self._shape:
            self._tracks = []
        elapsed, self._now, self._shape = now - self._now, now, rgb.shape
        self._tracks = [track for track in self._tracks if now - track.seen <= MEMORY_SECONDS]
        warp = self._motion.step(rgb)
        for track in self._tracks:
            moved = (
                track.corners.reshape(2, 2) @ warp[:, :2].T + warp[:, 2] + track.velocity * elapsed
            )
            half = (track.corners[2:] - track.corners[:2]) / 2 * np.linalg.norm(warp[0, :2])
            track.corners = np.concatenate([moved.mean(axis=0) - half, moved.mean(axis=0) + half])
        return [
            track.corners for track in self._tracks if track.hits > 1 and now - track.seen < 0.5
        ]

    def update(
        self, sightings: Sequence[Sighting], may_start: Sequence[bool]
    ) -> list[Track | None]:
        """The track of each sighting. A doubtful one can continue a track, but not start one."""
        assigned: list[Track | None] = [None] * len(sightings)
        if sightings and self._tracks:
            affinity = self._affinities(sightings)
            for row, column in zip(
                *linear_sum_assignment(affinity.clip(_LEAST_AFFINITY), maximize=True)
            ):
                if affinity[row, column] > _LEAST_AFFINITY:
                    self._tracks[column].absorb(sightings[row], self._now)
                    assigned[row] = self._tracks[column]
        for row, sighting in enumerate(sightings):
            if assigned[row] is None and may_start[row]:
                corners, beliefs = sighting.region.box.corners, dict(sighting.beliefs)
                self._tracks.append(
                    Track(next(self._ids), corners, sighting.features, beliefs, self._now)
                )
                assigned[row] = self._tracks[-1]
        return assigned

    def _affinities(self, sightings: Sequence[Sighting]) -> Array:
        """(sightings, tracks). The longer a track is unseen, the more its look must decide."""
        seen = np.array([sighting.region.box.corners for sighting in sightings])
        expected = np.array([track.corners for track in self._tracks])
        unseen_for = np.array([self._now - track.seen for track in self._tracks])
        hits = np.array([track.hits for track in self._tracks])
        likeness = (
            np.array([one.features for one in sightings])
            @ np.array([track.features for track in self._tracks]).T
        )
        offsets = (seen[:, None] - expected[None]).reshape(len(seen), -1, 2, 2).mean(axis=2)
        sides = np.maximum(_diagonals(seen)[:, None], _diagonals(expected))
        distance = np.linalg.norm(offsets, axis=2) / sides / (1 + 2 * unseen_for)
        affinity = (
            2 * (likeness - 0.6)
            + box_ious(seen, expected)
            - 0.8 * distance
            + 0.02 * np.minimum(hits, 10)
        )
        return np.where(likeness > _LEAST_LIKENESS, affinity, -1)


def _diagonals(corners: Array) -> Array:
    return np.asarray(np.linalg.norm(corners[:, 2:] - corners[:, :2], axis=1))
