"""Looks for what was taught: each view's heat map, whose blobs become proposals."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import Cells
from aga_ros.attention.config import CONFIG, MAX_OBJECTS
from aga_ros.attention.proposals import Proposals
from aga_ros.imaging import box_areas, box_ious, unit
from aga_ros.networks.tasks import DENSE_FEATURES

_VIEWS_AT_ONCE = 1024


class _Blob(NamedTuple):
    """Cells around a peak of one view's heat map."""

    priority: float
    peak: float
    cells: Array
    heat: Array
    view: int


def top_down(cells: Cells, filters: Array, bottom_up: Proposals) -> Proposals:
    """Returns the boxes that may hold a taught view, likeliest first. `filters` are (views, D)."""
    views = _likeliest_views(cells, filters)
    heats = (filters[views] @ cells.features.T).reshape(len(views), *cells.shape)
    clear = bottom_up.corners[bottom_up.scores > CONFIG.clear_score]
    corners, rows, added = np.empty((0, 4)), [], 0
    for blob in heapq.merge(*map(_blobs, heats, views), key=lambda blob: -blob.priority):
        if added >= (MAX_OBJECTS if blob.peak > CONFIG.sure_peak else CONFIG.max_peaks):
            if blob.priority < CONFIG.sure_peak - CONFIG.max_repeat_cost:
                break
            continue
        for box, cell in _boxes(cells, blob, bottom_up):
            if box_ious(box[None], corners).max(initial=0) < CONFIG.same_prompt:
                corners = np.vstack([corners, box])
                # A clear object gets a mask anyway.
                added += box_ious(box[None], clear).max(initial=0) < CONFIG.same_prompt
                rows.append((cell, blob.view, min(blob.peak, 1)))
    places, views = np.reshape(rows, (-1, 3))[:, :2].astype(int).T
    peaks, scores = np.array([peak for *_, peak in rows]), bottom_up.backing(corners)
    # The teacher's features, if there are any, follow the student's. The decoder has only those.
    descriptors, own = (
        unit(cells.features[places, :DENSE_FEATURES]),
        filters[views, :DENSE_FEATURES],
    )
    return Proposals(corners, cells.points[places], scores, descriptors, own, peaks)


def _likeliest_views(cells: Cells, filters: Array) -> Array:
    """A large gallery is sifted on a quarter of the cells."""
    if len(filters) <= CONFIG.max_views:
        return np.arange(len(filters))
    grid = cells.features.reshape(*cells.shape, -1)
    coarse = cv2.resize(grid, [-(-side // 2) for side in cells.shape[::-1]]).reshape(
        -1, grid.shape[2]
    )
    starts = range(0, len(filters), _VIEWS_AT_ONCE)
    best = [(filters[start : start + _VIEWS_AT_ONCE] @ coarse.T).max(axis=1) for start in starts]
    return np.argsort(-np.concatenate(best), kind="stable")[: CONFIG.max_views]


def _blobs(heat: Array, view: int) -> Iterator[_Blob]:
    """Takes the hottest blob out of the map, again and again."""
    left = heat = cv2.GaussianBlur(heat, (3, 3), 0.6)
    for rank in range(MAX_OBJECTS):
        _, peak, _, seed = cv2.minMaxLoc(left)
        if peak < (CONFIG.min_peak if rank < 4 else CONFIG.sure_peak):
            return
        blob = _connected(left, (seed[0], seed[1]), CONFIG.blob_level * min(peak, 1))
        cost = min(CONFIG.repeat_cost * rank, CONFIG.max_repeat_cost)
        yield _Blob(peak - cost, peak, blob, heat, view)
        left = np.where(
            cv2.dilate(blob.view(np.uint8), np.ones((3, 3), np.uint8)), np.float32(0), left
        )


def _connected(heat: Array, seed: tuple[int, int], level: float) -> Array:
    """Returns the cells above the level that join the seed, also across a thin occluder."""
    is_hot = (heat > level).view(np.uint8)
    bridged = cv2.morphologyEx(is_hot, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    cv2.floodFill(bridged, np.empty(0), seed, (2,), flags=8)
    return (bridged == 2) & (is_hot > 0)


def _boxes(cells: Cells, blob: _Blob, bottom_up: Proposals) -> Iterator[tuple[Array, int]]:
    """Yields the proposals that explain the blob, and its own box, each with its hottest cell.

    Two instances that touch make one blob, and an object may be hot only in part.
    """
    x, y, w, h = cv2.boundingRect(blob.cells.view(np.uint8))
    outline, members = (
        cells.step * np.array([x, y, x + w, y + h], float) + cells.origin * 2,
        np.flatnonzero(blob.cells),
    )
    weights, points = blob.heat.ravel()[members], cells.points[members]
    bottom_up = bottom_up.take(box_ious(outline[None], bottom_up.corners)[0] > 0)
    boxes = bottom_up.corners
    holds = np.all((boxes[:, None, :2] <= points) & (points <= boxes[:, None, 2:]), axis=2)
    fill = np.minimum(holds.sum(axis=1) * cells.step**2 / (0.6 * box_areas(boxes) + 1), 1)
    left = weights / weights.sum()
    for _ in range(1 + len(members) // 6):
        fits = (holds @ left) ** 0.7 * fill * np.sqrt(bottom_up.scores)
        if fits.max(initial=0) < CONFIG.min_fit:
            break
        best = int(fits.argmax())
        yield boxes[best], members[np.argmax(left * holds[best])]
        left = left * ~holds[best]
    yield outline, members[weights.argmax()]
