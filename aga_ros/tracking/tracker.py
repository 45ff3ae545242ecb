"""Follows objects from frame to frame by where they should be and by what they look like."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from aga_ros.arrays import Array
from aga_ros.imaging import box_ious
from aga_ros.records import Sighting
from aga_ros.tracking.motion import CameraMotion
from aga_ros.tracking.track import Track

TRACK_TIMEOUT = 3.0
UNSTAMPED_PERIOD = 0.1
_LEAST_LIKENESS, _CLEAR_LIKENESS = 0.3, 0.72
_YOUNG_SECONDS = 1.0


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._ids = count(1)
        self.motion = CameraMotion()
        self._shape: tuple[int, ...] = ()
        self._stamp: float | None = None
        self.now, self.elapsed, self.camera_motion = 0.0, np.inf, np.eye(2, 3)

    def advance(self, rgb: Array, stamp: float | None) -> None:
        """Moves to a new frame. `elapsed` is infinite if it does not continue the last one."""
        elapsed = (stamp - self._stamp if stamp and self._stamp else 0) or UNSTAMPED_PERIOD
        self.elapsed = elapsed if elapsed > 0 and rgb.shape == self._shape else np.inf
        self.now = now = self.now + abs(elapsed)
        self._stamp, self._shape, self.camera_motion = stamp, rgb.shape, self.motion.step(rgb)
        self._tracks = [
            track
            for track in self._tracks
            if now - track.seen <= TRACK_TIMEOUT and self.elapsed < np.inf
        ]
        for track in self._tracks:
            track.predict(self.camera_motion, self.elapsed)

    def expected(self) -> list[Array]:
        """The boxes in which objects should be."""
        return [
            track.corners
            for track in self._tracks
            if track.hits > 1 and self.now - track.seen < 0.5
        ]

    def reconsider(self, object_ids: set[str]) -> None:
        """Frames from before an object was taught say nothing against it."""
        for track in self._tracks:
            track.unjudged |= object_ids

    def update(
        self, sightings: Sequence[Sighting], may_start: Sequence[bool]
    ) -> list[Track | None]:
        """The track of each sighting. A doubtful one can continue a track, but not start one."""
        assigned: list[Track | None] = [None] * len(sightings)
        if sightings and self._tracks:
            likeness, distance, affinity = self._compared(sightings)
            rows, columns = linear_sum_assignment(affinity.clip(0), maximize=True)
            for row, column in zip(rows, columns):
                if affinity[row, column] > 0:
                    assigned[row] = self._tracks[column]
            self._reclaim(assigned, np.where(distance < 1, likeness, 0))
        for row, (sighting, track) in enumerate(zip(sightings, assigned)):
            if track:
                track.absorb(sighting, self.now)
            elif may_start[row]:
                self._tracks.append(Track(next(self._ids), sighting, self.now))
                assigned[row] = self._tracks[-1]
        return assigned

    def _compared(self, sightings: Sequence[Sighting]) -> tuple[Array, Array, Array]:
        """Each (sightings, tracks). The longer a track is unseen, the more its look must decide."""
        tracks = self._tracks
        seen = np.array([sighting.region.box.corners for sighting in sightings])
        expected = np.array([track.corners for track in tracks])
        likeness = (
            np.array([sighting.embedding for sighting in sightings])
            @ np.array([track.embedding for track in tracks]).T
        )
        offsets = (seen[:, None] - expected[None]).reshape(len(seen), -1, 2, 2).mean(axis=2)
        reach = [track.diagonal * (1 + 2 * (self.now - track.seen)) for track in tracks]
        distance = np.linalg.norm(offsets, axis=2) / reach
        standing = 0.02 * np.minimum([track.hits for track in tracks], 10)
        affinity = 2 * (likeness - 0.55) + box_ious(seen, expected) - 0.8 * distance + standing
        return likeness, distance, np.where(likeness > _LEAST_LIKENESS, affinity, -1)

    def _reclaim(self, assigned: list[Track | None], likeness: Array) -> None:
        """The first sliver after an occlusion may start a new track. The old one takes it back."""
        replaced = []
        for row, young in enumerate(assigned):
            if young is None or self.now - young.born > _YOUNG_SECONDS:
                continue
            is_lost = [track.seen < young.born and track not in assigned for track in self._tracks]
            best = int(np.argmax(likeness[row] * is_lost))
            if (
                is_lost[best]
                and likeness[row, best] > _CLEAR_LIKENESS
                and self._tracks[best].hits > young.hits
            ):
                assigned[row] = self._tracks[best]
                replaced.append(young)
        self._tracks = [track for track in self._tracks if track not in replaced]
