"""What depth and the proposal network say about how each part of a picture relates to a click."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import Cells
from aga_ros.camera.picture import Picture
from aga_ros.imaging import box_ious, sampled, unit
from aga_ros.networks.tasks import SEGMENTER_SIDE

SIDE = SEGMENTER_SIDE // 8
HINTS = 14
PROPOSAL_HINTS = slice(1, 4)  # the channels that come from the proposal network
_NEAR = 0.05  # of the click's depth: the distance that counts as large


class HintMaps(NamedTuple):
    """The maps that are the same for every click, each SIDE x SIDE over the whole picture.

    `corners` are of the box that a cell proposes, and `scores` say how well that box fits and
    whether the cell shows a person. `points` are in metres. They and their `normals` are 0 where
    depth is unknown. `edges` are the creases and the jumps in depth, along x and y.
    """

    size: tuple[int, int]
    corners: Array
    scores: Array
    points: Array
    normals: Array
    edges: Array

    @classmethod
    def of(cls, picture: Picture, cells: Cells) -> HintMaps:
        corners, scores = (
            sampled(values.reshape(*cells.shape, -1).astype(np.float32), (SIDE, SIDE))
            for values in (cells.corners, np.column_stack([cells.scores, cells.people]))
        )
        height, width = picture.rgb.shape[:2]
        return cls((width, height), corners, scores, *_surface(picture))

    def at(self, point: Array) -> Array:
        """Returns the (SIDE, SIDE, HINTS) hints for a click on this pixel of the picture."""
        spot = point / self.size * SIDE
        column, row = spot.astype(int).clip(0, SIDE - 1)
        along_x, along_y = np.exp(-(((np.arange(SIDE) + 0.5 - spot[:, None]) / 6) ** 2))
        same_box = box_ious(self.corners[row, column][None], self.corners.reshape(-1, 4))
        is_known = self.points[..., 2] > 0
        hints = [
            np.outer(along_y, along_x),
            same_box.reshape(SIDE, SIDE),
            self.scores,
            is_known,
            self.normals[..., 1],
            self.edges,
            self._relative_surface(row, column) * is_known[..., None],
        ]
        return np.dstack(hints).astype(np.float32)

    def _relative_surface(self, row: int, column: int) -> Array:
        """Compares each point with the clicked one: its depth, its normal, and their planes.

        Two points of one convex object each lie behind the tangent plane of the other.
        """
        point, normal = self.points[row, column], self.normals[row, column]
        if not point[2]:
            return np.zeros((SIDE, SIDE, 4), np.float32)
        offsets = (self.points - point) / (_NEAR * point[2])
        heights = [offsets[..., 2] / 2, offsets @ normal, (offsets * self.normals).sum(axis=2)]
        return np.dstack([*np.tanh(heights), self.normals @ normal])


def _surface(picture: Picture) -> tuple[Array, Array, Array]:
    """Returns the points, the normals and the edges. Normals are means over a finer grid."""
    (height, width), fine = picture.rgb.shape[:2], 2 * SIDE
    depth = picture.depth_within(np.array([0, 0, width, height]), fine)
    if depth is None:
        depth = np.full((fine, fine), np.nan)
    rays = (np.dstack([*np.indices((fine, fine))[::-1]]) + 0.5) / fine - 0.5
    rays = np.dstack([rays * [width, height] / (picture.focal or width), np.ones((fine, fine))])
    points = (rays * depth[..., None]).astype(np.float32)
    normals = np.nan_to_num(unit(np.cross(*np.gradient(points, axis=(0, 1)))))
    normals = unit(cv2.resize(normals, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    points = points[::2, ::2]
    edges = []
    for axis in (1, 0):
        step, turn = np.gradient(points, axis=axis), np.gradient(normals, axis=axis)
        edges += [2 * (unit(step) * turn).sum(axis=2), np.tanh(20 * step[..., 2] / points[..., 2])]
    return np.nan_to_num(points), normals, np.nan_to_num(np.dstack(edges))
