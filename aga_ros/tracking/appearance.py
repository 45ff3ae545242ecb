"""What a track looks like, as a linear filter on dense features that adapts to what it sees."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import Cells, scan_windows
from aga_ros.attention.filters import Moments
from aga_ros.attention.mask_decoding import DecodedMask
from aga_ros.camera.picture import Picture
from aga_ros.networks.runtime import Networks
from aga_ros.records import Evidence, Region
from aga_ros.tracking.config import CONFIG

# The sides of the windows that are searched, and of the object in them, in the network's pixels.
NEAR_WINDOW, WIDE_WINDOW, _OBJECT_SIDE = 128, 160, 52
_ANCHOR_SHARE = 0.25  # of the first mask, and of the taught view, which keep it from drifting


@dataclass(frozen=True, eq=False)
class Appearance:
    """The filter is fitted to the features of the `first` mask and of the `recent` ones.

    `size` is the usual width and height of the object's box, and `area` that of its mask.
    `taught` is the filter of a taught view, once the object has a name.
    """

    networks: Networks
    first: Moments
    recent: Moments
    size: Array
    area: float
    taught: Array | None = None

    @classmethod
    def of(cls, networks: Networks, evidence: Evidence, region: Region) -> Appearance:
        """Starts from the mean features inside and around a mask."""
        inside, around = evidence.inside, evidence.around
        moments = Moments(inside, np.outer(inside, inside), np.outer(around, around) / 2)
        return cls(networks, moments, moments, np.array(region.box[2:], float), region.area)

    @classmethod
    def in_picture(cls, networks: Networks, picture: Picture, region: Region) -> Appearance:
        """Starts from a mask that was given, and whose features are therefore not yet known."""
        cells = window_around(networks, picture, region.box.corners)
        moments = _moments(cells.features, cells.cover(region))
        return cls(networks, moments, moments, np.array(region.box[2:], float), region.area)

    @cached_property
    def filter(self) -> Array:
        own = self.recent.mixed(self.first, _ANCHOR_SHARE).filter(self.networks.reference_moment)
        return own if self.taught is None else own + _ANCHOR_SHARE * (self.taught - own)

    def heat(self, evidence: Evidence) -> float:
        """Returns the filter's mean response to a mask: about 1 for this object, 0 for others."""
        return float(evidence.inside @ self.filter)

    def is_sliver(self, region: Region) -> bool:
        """Returns whether a mask is too small a part of the object to say what it shows."""
        return region.area < self.area / 3

    def adapted(self, mask: DecodedMask, elapsed: float) -> Appearance:
        """Returns the appearance after a new mask, `elapsed` seconds after the last one."""
        if self.is_sliver(mask.region):
            return self
        shape = mask.features.shape[:0:-1]
        cover = cv2.resize((mask.logits > 0).astype("f4"), shape, interpolation=cv2.INTER_AREA)
        seen = _moments(mask.features.reshape(len(mask.features), -1).T, cover.ravel())
        # The surroundings are remembered for longer, or the filter would creep onto them.
        fast, slow = (self.recent.mixed(seen, _share(elapsed) / slower) for slower in (1, 3))
        return replace(
            self.resized(mask.region, elapsed), recent=fast._replace(clutter=slow.clutter)
        )

    def resized(self, region: Region, elapsed: float) -> Appearance:
        """Returns the appearance with its usual size moved towards that of a new mask.

        It shrinks more slowly than it grows, since a smaller mask is often only a part.
        """
        share = _share(elapsed) * min(region.area / self.area, 1) ** 2
        size = self.size + share * (region.box[2:] - self.size)
        return replace(self, size=size, area=self.area + share * (region.area - self.area))


def window_around(
    networks: Networks, picture: Picture, corners: Array, side: int = NEAR_WINDOW
) -> Cells:
    """Returns the dense features around a box, at the scale at which every object is followed."""
    size, middle = corners[2:] - corners[:2], (corners[:2] + corners[2:]) / 2
    half = side / 2 * max(size.max() / _OBJECT_SIDE, 0.5)
    square = np.concatenate([middle - half, middle + half]).round()
    return scan_windows(networks.proposal_network, picture, [square], side)[0]


def _moments(features: Array, cover: Array) -> Moments:
    """Takes each cell's features, and the share of the cell that the object covers."""
    inside = cover >= 0.3 * cover.max()
    return Moments.of(features[inside], cover[inside] ** 2 + 1e-6, features[cover < 0.05])


def _share(elapsed: float) -> float:
    """Returns the weight of a new mask in a running mean."""
    return min(1 - math.exp(-elapsed / CONFIG.adaptation_time), 0.5)
