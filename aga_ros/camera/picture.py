"""A rectified image with its coarse depth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.depth import Depth
from aga_ros.imaging import window


@dataclass(frozen=True, eq=False)
class Picture:
    """A frame as attention sees it. `focal` is in pixels of `rgb`.

    `depth_source` is a depth map, or a frame's `Depth`, which computes its map on first use.
    """

    rgb: Array
    depth_source: Array | Depth | None = None
    focal: float = 0.0
    ignore: Array | None = None

    @property
    def depth(self) -> Array | None:
        """The depth of the whole picture. It may have fewer pixels than `rgb`."""
        source = self.depth_source
        return source if source is None or isinstance(source, np.ndarray) else source.coarse

    def depth_within(self, corners: Array, side: int) -> Array | None:
        """The depth inside a box of rgb pixels, stretched to side x side."""
        if self.depth is None:
            return None
        scale = np.divide(self.depth.shape * 2, self.rgb.shape[:2] * 2)[::-1]
        return window(self.depth, corners * scale, side, np.nan, smooth=False)

    def is_ignored(self, points: Array) -> Array:
        if self.ignore is None:
            return np.zeros(len(points), bool)
        columns, rows = points.clip(0, np.subtract(self.ignore.shape[::-1], 1)).astype(int).T
        return self.ignore[rows, columns]
