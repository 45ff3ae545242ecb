"""Which parts of the picture may show an object that no search has seen yet."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import scaled_size
from aga_ros.records import Box, Region
from aga_ros.tracking.camera_motion import GRID_SIDE, CameraMotion
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.track import State, Track

_CONTEXT = 3  # cells along a window's inner edges, where an object may be cut off
_SEARCH_OVERHEAD = 0.4  # the cost of any search, as a share of the cost of scanning a whole frame


class NoveltyMap:
    """A coarse grid over the picture, which moves with the scene. A search is due at a sum of 1.

    A cell gains novelty when it comes into view, when it changes, and slowly with time.
    `is_surprised` is set when much changes in one frame, until the next search.
    """

    def __init__(self, shape: tuple[int, int]) -> None:
        self._shape, self._scale = shape, min(GRID_SIDE / max(shape), 1)
        self._grid = np.zeros(scaled_size(shape, self._scale)[::-1], np.float32)
        self._changes = np.zeros_like(self._grid)  # since the camera's last keyframe
        self._usual_growth, self.is_surprised = 0.0, False
        self._keyframe_boxes: dict[Track, Box] = {}

    @property
    def total(self) -> float:
        return float(self._grid.sum() + self._changes.sum())

    def advance(
        self, camera: CameraMotion, tracks: Sequence[Track], now: float, elapsed: float
    ) -> None:
        """Takes the next frame. A change is not new where an aligned track is, or was."""
        size, warp = self._grid.size, camera.warp * [1, 1, self._scale]
        exposed = 1 / CONFIG.exposed_share / size
        grid = cv2.warpAffine(self._grid, warp, self._grid.shape[::-1], borderValue=(exposed,))
        self._grid = grid + np.float32(elapsed / CONFIG.search_period / size)

        changes = self._changed_cells(camera, tracks) / np.float32(CONFIG.changed_share * size)
        growth, self._changes = max(changes.sum() - self._changes.sum(), 0), changes
        self.is_surprised |= camera.is_cut or growth > 2 + 3 * self._usual_growth
        # A scene that keeps changing, as where a person moves, is no surprise for a while.
        self._usual_growth = max(growth / 2, self._usual_growth * math.exp(-elapsed))

        # A lost object is looked for where it should be, less and less often.
        for track in (x for x in tracks if x.state is State.LOST and x.is_in_view):
            wait = max(now - track.seen, CONFIG.retry_period) * (1 if track.may_be_named else 2)
            self.add(track.corners, elapsed / wait)

    def add(self, corners: Array, novelty: float) -> None:
        """Spreads more novelty over a box."""
        left, top, right, bottom = self._cells(corners.reshape(2, 2)).ravel()
        cells = self._grid[top : bottom + 1, left : right + 1]
        cells += novelty / cells.size

    def note_keyframe(self, tracks: Sequence[Track]) -> None:
        """Keeps the changes so far, which the camera's new keyframe will no longer show."""
        self._grid, self._changes = self._grid + self._changes, np.zeros_like(self._grid)
        self._keyframe_boxes = {track: track.region.box for track in tracks if track.region}

    def best_window(self) -> Box:
        """Returns the window in which a search would clear the most novelty for its cost."""
        sums, (rows, columns) = cv2.integral(self._grid + self._changes), self._grid.shape
        (top, bottom), (left, right) = _spans(rows).T[:, :, None], _spans(columns).T[:, None]
        (y0, y1), (x0, x1) = _inner(top, bottom, rows), _inner(left, right, columns)
        novelty = (sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]).clip(0)
        costs = (bottom - top) * (right - left) / self._grid.size + _SEARCH_OVERHEAD
        # The power favours a window that holds all of a change, and so does not cut its object.
        row, column = np.unravel_index(np.argmax(novelty**1.5 / costs), novelty.shape)
        cells = np.array([left[0, column], top[row, 0], right[0, column], bottom[row, 0]])
        corners = cells * np.tile(self._shape[::-1], 2) // ([columns, rows] * 2)
        return Box(*corners[:2].tolist(), *(corners[2:] - corners[:2]).tolist())

    def clear(self, window: Box) -> None:
        """Notes that this window of a new keyframe is being searched."""
        rows, columns = self._grid.shape
        cells = window.corners * ([columns, rows] * 2) / np.tile(self._shape[::-1], 2)
        left, top, right, bottom = cells.round().astype(int)
        self._grid[slice(*_inner(top, bottom, rows)), slice(*_inner(left, right, columns))] = 0
        self.is_surprised = False

    def _changed_cells(self, camera: CameraMotion, tracks: Sequence[Track]) -> Array:
        """Returns 1 for each cell that differs from the keyframe and that no track explains."""
        changes: Array = np.zeros_like(self._grid)
        columns, rows = self._cells(camera.changed_pixels).T
        changes[rows, columns] = 1
        explained = [
            (*track.region.box, *self._keyframe_boxes.get(track, track.body.region.box))
            for track in tracks
            if track.region and _explains(track, track.region)
        ]
        ends = np.reshape(explained, (-1, 2, 2)).cumsum(axis=1)
        for left, top, right, bottom in self._cells(ends).reshape(-1, 4).tolist():
            changes[top : bottom + 1, left : right + 1] = 0
        # A moving camera changes single cells on every outline, so only groups of them count.
        return cv2.erode(changes, np.ones((2, 2), np.uint8)) if camera.speed > 0.5 else changes

    def _cells(self, pixels: Array) -> Array:
        return (pixels * self._scale).astype(int).clip(0, np.subtract(self._grid.shape[::-1], 1))


def _explains(track: Track, region: Region) -> bool:
    """Returns whether a change in a track's box is its own, and not a new object on top of it."""
    is_large = region.box.w * region.box.h > math.prod(region.image_shape) / 25
    return track.may_be_named or track.is_moving or not is_large


@lru_cache(maxsize=None)
def _spans(cells: int) -> Array:
    """Returns the (N, 2) starts and ends that a window may have along one side of the grid."""
    pairs = product(range(0, cells, 2), range(cells, 0, -2))
    return np.array([(a, b) for a, b in pairs if b - a >= min(4 * _CONTEXT, cells)])


def _inner(start: Array, end: Array, cells: int) -> tuple[Array, Array]:
    """Returns a span without the context on the sides that are not the picture's edge."""
    return start + _CONTEXT * (start > 0), end - _CONTEXT * (end < cells)
