"""What is remembered of one followed object."""

from __future__ import annotations

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.boxes import OrientedBox, nearest_equivalent
from aga_ros.imaging import unit
from aga_ros.records import Sighting

_KEPT = 0.85  # of what is remembered, from one sighting to the next
_DOUBT = 0.005  # no one frame is believed beyond this


class Track:
    """`corners` is where the object is expected, and `velocity` its own motion in px/s.

    `embedding`, `diagonal` and `evidence` are running means. A frame that shows less of the object
    counts less in them, so the last sliver before an occlusion does not spoil them.
    """

    def __init__(self, track_id: int, sighting: Sighting, now: float) -> None:
        self.track_id, self.born, self.seen, self.hits = track_id, now, now, 1
        self.corners, self.velocity = sighting.region.box.corners, np.zeros(2)
        self.embedding, self.evidence = sighting.embedding, dict(sighting.beliefs)
        self._attributes = sighting.attributes
        self.diagonal = float(np.hypot(*sighting.region.box[2:]))
        self._weight = _weight_of(sighting)
        self._box: OrientedBox | None = None
        self._flatness = 0.0
        self.unjudged: set[str] = set()  # objects that were taught since the last sighting

    def predict(self, camera_motion: Array, elapsed: float) -> None:
        centre = (
            camera_motion @ [*(self.corners[:2] + self.corners[2:]) / 2, 1]
            + self.velocity * elapsed
        )
        half = (self.corners[2:] - self.corners[:2]) / 2 * np.linalg.norm(camera_motion[0, :2])
        self.corners = np.concatenate([centre - half, centre + half])

    def absorb(self, sighting: Sighting, now: float) -> None:
        corners = sighting.region.box.corners
        # Only what both opposite sides agree on is motion; the rest is an occluder's doing.
        low, high = np.sort((corners - self.corners).reshape(2, 2), axis=0)
        surprise = np.clip(0, low, high) / max(now - self.seen, 0.02)
        self.velocity += max(1 / self.hits, 0.3) * surprise
        self.corners, self.seen, self.hits = corners, now, self.hits + 1

        self._weight = _KEPT * self._weight + _weight_of(sighting)
        share = _weight_of(sighting) / self._weight
        self.embedding = unit(self.embedding + share * (sighting.embedding - self.embedding))
        self.diagonal += share * (float(np.hypot(*sighting.region.box[2:])) - self.diagonal)
        moved = self._attributes + share * (sighting.attributes - self._attributes)
        self._attributes = np.where(np.isnan(moved), sighting.attributes, moved)
        self._weigh(sighting.beliefs, share)

    def gathered(self, sighting: Sighting) -> Sighting:
        """With the beliefs and attributes of the whole track."""
        return sighting._replace(beliefs=self.evidence, attributes=self._attributes)

    def steadied(self, box: OrientedBox) -> OrientedBox:
        """The same box, with its axes named as they last were, and flat only if it mostly is."""
        self._flatness += (0.35 if self._box else 1) * (box.is_flat - self._flatness)
        last = self._box
        self._box = nearest_equivalent(box, last.axes, last.yaw_ambiguous) if last else box
        return self._box._replace(is_flat=self._flatness > 0.5)

    def _weigh(self, beliefs: dict[str, float], share: float) -> None:
        evidence = {}
        for key in {**self.evidence, **beliefs}:
            new = 1 if key in self.unjudged else share
            odds = _odds(self.evidence.get(key, 0)) ** (1 - new) * _odds(beliefs.get(key, 0)) ** new
            evidence[key] = odds / (1 + odds)
        self.unjudged = set()
        self.evidence = {
            key: value for key, value in evidence.items() if value > 2 * _DOUBT or key in beliefs
        }


def _odds(belief: float) -> float:
    belief = min(max(belief, _DOUBT), 1 - _DOUBT)
    return belief / (1 - belief)


def _weight_of(sighting: Sighting) -> float:
    return float(sighting.region.area) ** 2
