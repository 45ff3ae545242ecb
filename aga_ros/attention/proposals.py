"""Boxes that may hold any object, from the cells that agree on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import Cells
from aga_ros.attention.config import CONFIG, MAX_OBJECTS
from aga_ros.imaging import box_areas, box_ious, unit
from aga_ros.networks.tasks import CELL

MOST_CLEAR = 2 * MAX_OBJECTS


class Proposals(NamedTuple):
    """Row by row: a box's corners, a point on its object, and how object-like it is from 0 to 1.

    `descriptors` are mean dense features. A top-down proposal has the filter of the view that it
    may show, and that view's `heat` there; for the others both are 0.
    """

    corners: Array
    points: Array
    scores: Array
    descriptors: Array
    filters: Array
    heats: Array

    @property
    def merits(self) -> Array:
        return np.maximum(self.scores, self.heats)

    def take(self, rows: Array) -> Proposals:
        return Proposals(*(column[rows] for column in self))

    def moved(self, motion: Array, shape: tuple[int, ...]) -> Proposals:
        """A side that the picture's edge cut stays at that edge, as more of its object comes in."""
        shift = self.points @ motion[:, :2].T + motion[:, 2] - self.points
        shifts, outwards = np.hstack([shift, shift]), np.array([-1, -1, 1, 1])
        is_cut = (self.corners - [0, 0, shape[1], shape[0]]) * outwards > -CELL
        corners = self.corners + np.where(is_cut & (shifts * outwards < 0), 0, shifts)
        return self._replace(corners=corners, points=self.points + shift)

    def backing(self, corners: Array) -> Array:
        """Returns, for each of (N, 4) boxes, the best product of a proposal's score and IoU."""
        return (box_ious(corners, self.corners) * self.scores).max(axis=1, initial=0)

    @classmethod
    def joined(cls, parts: Sequence[Proposals]) -> Proposals:
        return cls(*map(np.concatenate, zip(*parts)))

    @classmethod
    def of(cls, corners: Array, points: Array, scores: Array, descriptors: Array) -> Proposals:
        return cls(corners, points, scores, descriptors, 0 * descriptors, np.zeros(len(scores)))


def propose(cells: Cells, overview: Cells | None = None) -> Proposals:
    """Returns the boxes best first. Only the overview reaches around a large object."""
    voters = [_best_cells(cells, cells.scores)]
    if overview:
        large = CONFIG.large * overview.step * max(overview.shape)
        voters = [
            _best_cells(cells, cells.scores * np.where(_sides(cells) > large, 0.85, 1)),
            _best_cells(overview, overview.scores * (_sides(overview) > large)),
        ]
    joined = Proposals.joined(voters)
    return _vote(joined.take(np.argsort(-joined.scores, kind="stable")), cells.step)


def _best_cells(cells: Cells, scores: Array) -> Proposals:
    count = max(CONFIG.max_cells, np.count_nonzero(scores > CONFIG.clear_score))
    rows = np.argsort(-scores, kind="stable")[:count]
    rows = rows[scores[rows] > CONFIG.min_score]
    return Proposals.of(cells.corners[rows], cells.points[rows], scores[rows], cells.features[rows])


def _sides(cells: Cells) -> Array:
    return (cells.corners[:, 2:] - cells.corners[:, :2]).max(axis=1)


def _vote(cells: Proposals, step: float) -> Proposals:
    """The cells that propose nearly the same box become one proposal. `cells` are best first."""
    groups = _agreeing(cells.corners, cells.scores)
    if not groups:
        return cells
    voters, counts = cells.take(np.concatenate(groups)), np.array([len(rows) for rows in groups])
    starts, owners = np.cumsum(counts) - counts, np.repeat(np.arange(len(counts)), counts)

    def sums(values: Array) -> Array:
        return np.add.reduceat(values, starts)

    weights = (voters.scores**3 / sums(voters.scores**3)[owners])[:, None]
    # The voter nearest to the middle: the middle itself may be a hole or an occluder.
    offsets = np.linalg.norm(voters.points - sums(weights * voters.points)[owners], axis=1)
    nearest = np.lexsort(((offsets + step) / voters.scores, owners))[starts]
    found = Proposals.of(
        sums(weights * voters.corners),
        voters.points[nearest],
        sums(voters.scores * (np.arange(len(owners)) - starts[owners] < 3)) / 3,
        unit(sums(voters.scores[:, None] * voters.descriptors)),
    )
    return found.take(np.argsort(-found.scores, kind="stable"))


def _agreeing(corners: Array, scores: Array) -> list[Array]:
    """The rows that overlap the best row left, again and again."""
    waiting = np.arange(len(corners))
    groups: list[Array] = []
    boxes = np.vstack([corners.T, box_areas(corners)]).astype(np.float32)
    while waiting.size:
        is_clear = scores[waiting[0]] > CONFIG.clear_score
        if len(groups) >= (MOST_CLEAR if is_clear else CONFIG.max_unclear):
            break
        sides = np.minimum(boxes[2:4], boxes[2:4, :1]) - np.maximum(boxes[:2], boxes[:2, :1])
        shared = np.maximum(sides[0], 0) * sides[1]
        differs = shared * (1 + 1 / CONFIG.same_object) <= boxes[4] + boxes[4, 0]
        differs[0] = False
        groups.append(waiting[~differs])
        waiting, boxes = waiting[differs], boxes.compress(differs, axis=1)
    return groups
