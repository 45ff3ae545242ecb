"""Finds each track's object near where it is expected, by the track's own heat map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import Cells, scan_windows
from aga_ros.attention.mask_decoding import Prompt
from aga_ros.attention.search import candidates_at
from aga_ros.camera.picture import Picture
from aga_ros.imaging import box_ious
from aga_ros.networks.runtime import Networks
from aga_ros.records import Candidate
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.track import Track


class Followed(NamedTuple):
    """A track's new mask, and the cells around it."""

    candidate: Candidate
    cells: Cells


def follow(
    networks: Networks, picture: Picture, tracks: Sequence[Track], now: float
) -> dict[Track, Followed]:
    """Tracks whose objects are not there are left out."""
    prompted: dict[Track, tuple[Prompt, Cells]] = {}
    wide = [track for track in tracks if track.is_elusive and now - track.seen > CONFIG.wide_after]
    near = [track for track in tracks if track not in wide]
    for some, side in ((near, CONFIG.window_side), (wide, CONFIG.wide_window_side)):
        windows = cells_around(networks, picture, [track.corners for track in some], side)
        for track, cells in zip(some, windows):
            if prompt := _prompt(cells, track):
                prompted[track] = prompt, cells
    found = candidates_at(networks, picture, [prompt for prompt, _ in prompted.values()])
    return {
        track: Followed(candidate, cells)
        for (track, (_, cells)), candidate in zip(prompted.items(), found)
        if candidate
    }


def cells_around(
    networks: Networks, picture: Picture, boxes: Sequence[Array], side: int = CONFIG.window_side
) -> list[Cells]:
    """The object has the same size in every window, whatever its distance."""
    squares = []
    for corners in boxes:
        size, centre = corners[2:] - corners[:2], (corners[:2] + corners[2:]) / 2
        half = side / 2 * max(size.max() / CONFIG.object_side, 0.5)
        squares.append(np.concatenate([centre - half, centre + half]).round())
    return scan_windows(networks.proposal_network, picture, squares, side)


def _prompt(cells: Cells, track: Track) -> Prompt | None:
    """The box is halfway between the expected size, laid on the heat, and what cells propose."""
    expected, filter = track.corners, track.appearance.filter
    size, heat = expected[2:] - expected[:2], (cells.features @ filter).clip(0, 1)
    across, down = np.maximum(size / cells.step / 5, 0.5)
    smooth = cv2.GaussianBlur(heat.reshape(cells.shape), (0, 0), across, sigmaY=down).ravel()
    distances = np.linalg.norm(cells.points - expected[:2] - size / 2, axis=1) / size.max()
    centre = cells.points[np.argmax(smooth * np.exp(-CONFIG.distance_cost * distances**2))]
    for _ in range(2):
        is_near = np.all(np.abs(cells.points - centre) <= 0.6 * size + cells.step / 2, axis=1)
        weights = is_near * np.maximum(heat - CONFIG.min_heat, 0)
        if not weights.any():
            return None
        centre = weights @ cells.points / weights.sum()
    box = np.concatenate([centre - size / 2, centre + size / 2])
    fits = box_ious(box[None], cells.corners)[0]
    voted = _voted(cells, weights, fits)
    corners = (box + voted) / 2
    if track.decoded.reaches_edge:  # so the expected size is only that of what was in view
        whole = _voted(cells, weights, np.ones_like(fits))
        is_beyond = (whole - corners) * [-1, -1, 1, 1] > 0
        corners = np.where(is_beyond & track.decoded.cut_sides, whole, corners)
    backing = float(np.max(box_ious(voted[None], cells.corners) * cells.scores))
    # A window finds an object in nearly anything, so the last whole search has its say too.
    point = cells.points[np.argmax(weights * smooth)]
    return Prompt(corners, point, filter, (backing + track.proposal_score) / 2)


def _voted(cells: Cells, weights: Array, fits: Array) -> Array:
    votes = weights * (fits * cells.scores**2 + 1e-9)
    return votes @ cells.corners / votes.sum()
