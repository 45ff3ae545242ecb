"""A track's own filter on dense features: anchored on what was taught, adapted to what it sees."""

from __future__ import annotations

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import Cells
from aga_ros.attention.filters import Moments
from aga_ros.records import Region
from aga_ros.tracking.config import CONFIG


class Appearance:
    """`reference` is the second moment of the reference cells. `taught` is a view's filter."""

    def __init__(self, reference: Array, cells: Cells, region: Region) -> None:
        self._reference = reference
        self._first = self._recent = _moments(cells, region)
        self._adapted = self._first.filter(reference)
        self.taught: Array | None = None

    @property
    def filter(self) -> Array:
        if self.taught is None:
            return self._adapted
        return self._adapted + CONFIG.taught_share * (self.taught - self._adapted)

    def learn(self, cells: Cells, region: Region, elapsed: float) -> None:
        """What lay around it is remembered for longer, or the model would creep onto that."""
        seen = _moments(cells, region)
        fast, slow = (
            self._recent.mixed(seen, min(1 - np.exp(-elapsed / time), 0.5))
            for time in (CONFIG.adaptation_time, CONFIG.clutter_time)
        )
        self._recent = fast._replace(clutter=slow.clutter)
        self._adapted = self._recent.mixed(self._first, CONFIG.first_share).filter(self._reference)


def _moments(cells: Cells, region: Region) -> Moments:
    cover = cells.cover(region)
    inside = cover >= 0.3 * cover.max()
    weights = cover[inside] ** 2 + 1e-6
    return Moments.of(cells.features[inside], weights, cells.features[cover < 0.05])
