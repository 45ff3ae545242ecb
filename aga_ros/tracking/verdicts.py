"""What verification said of a track, which holds until it looks again."""

from __future__ import annotations

from typing import NamedTuple

from aga_ros.arrays import Array
from aga_ros.records import Sighting
from aga_ros.tracking.config import CONFIG


class Verdict(NamedTuple):
    """The verified `beliefs` of the sighting that had this `embedding`."""

    beliefs: dict[str, float]
    embedding: Array
    time: float

    def difference(self, sighting: Sighting) -> float:
        return 1 - float(sighting.embedding @ self.embedding)

    def applied(self, sighting: Sighting) -> Sighting:
        """It stands for the same side. Another side is believed no more than that was."""
        if self.difference(sighting) < CONFIG.same_side:
            return sighting._replace(beliefs=self.beliefs)
        beliefs = {key: min(x, self.beliefs.get(key, 0)) for key, x in sighting.beliefs.items()}
        return sighting._replace(beliefs=beliefs)
