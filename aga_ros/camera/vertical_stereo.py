"""Depth from a stereo pair whose cameras are one above the other.

The matcher searches along rows. So the pictures are rotated until the second camera is on the
right, and every result is rotated back.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from aga_ros.arrays import Array
from aga_ros.camera.depth import Depth, StereoDepth, Surface
from aga_ros.camera.rectification import RectifiedFrame, rotated
from aga_ros.records import Box, Region


def vertical_depth_of(frame: RectifiedFrame, nearest: float, farthest: float) -> Depth:
    """Returns the depth of a frame that `is_vertical_pair`. The limits are as in `depth_of`."""
    camera = frame.camera
    assert frame.grey_pair and camera
    rotated_camera = replace(camera, intrinsics=camera.intrinsics._replace(fx=camera.intrinsics.fy))
    depth = StereoDepth(frame.grey_pair, rotated_camera, nearest, farthest)
    return _RotatedDepth(depth, camera.quarter_turns)


class _RotatedDepth:
    """Answers in the original picture's pixels from the depth of the rotated picture."""

    def __init__(self, depth: Depth, quarter_turns: int) -> None:
        self._depth, self._turns = depth, quarter_turns
        self._regions: dict[Region, Region] = {}  # so that each one is matched only once

    @cached_property
    def coarse(self) -> Array:
        return rotated(self._depth.coarse, -self._turns)

    def allow_rough(self, nearest: float) -> None:
        self._depth.allow_rough(nearest)

    def measure(self, region: Region) -> Surface | None:
        surface = self._depth.measure(self._rotated_region(region))
        return surface and surface._replace(depths=rotated(surface.depths, -self._turns))

    def around(self, region: Region, window: Box) -> Array:
        window = self._rotated_box(window, region.image_shape)
        return rotated(self._depth.around(self._rotated_region(region), window), -self._turns)

    def _rotated_region(self, region: Region) -> Region:
        if region not in self._regions:
            box = self._rotated_box(region.box, region.image_shape)
            pixels = rotated(region.pixels, self._turns)
            self._regions[region] = Region(box, pixels, region.image_shape[::-1])
        return self._regions[region]

    def _rotated_box(self, box: Box, image_shape: tuple[int, int]) -> Box:
        (x, y, w, h), (height, width) = box, image_shape
        return Box(y, width - x - w, h, w) if self._turns == 1 else Box(height - y - h, x, h, w)
