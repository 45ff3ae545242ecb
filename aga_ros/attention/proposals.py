"""Proposes boxes from the whole frame's feature map, each with a rough descriptor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.inputs import depth_features
from aga_ros.camera.picture import Picture
from aga_ros.imaging import box_areas, resized, sampled, scaled_size, sigmoid, unit
from aga_ros.networks.tasks import DEPTH_CHANNELS, FRAME_SIDE, ProposalNetwork
from aga_ros.records import Region

CELL = 8
MAX_OBJECTS = 255  # that one frame reports
CLEAR_SCORE = 0.45
MOST_CLEAR = 2 * MAX_OBJECTS
_OVERVIEW_SIDE = 224  # a second, small pass finds the objects that fill much of the frame
_LARGE = 0.28  # of the frame's longer side
_LEAST_SCORE = 0.08
_MOST_CELLS = 2000
_MOST_PROPOSALS = 120  # clear ones may go on to MOST_CLEAR
_SAME_OBJECT_IOU = 0.55


class Proposals(NamedTuple):
    """Row by row: a box's corners, a point on its object, its score from 0 to 1, a descriptor."""

    corners: Array
    points: Array
    scores: Array
    descriptors: Array

    def take(self, rows: Array) -> Proposals:
        return Proposals(*(column[rows] for column in self))

    def moved(self, motion: Array) -> Proposals:
        shift = self.points @ motion[:, :2].T + motion[:, 2] - self.points
        corners = self.corners + np.hstack([shift, shift])
        return self._replace(corners=corners, points=self.points + shift)

    @classmethod
    def joined(cls, parts: Sequence[Proposals]) -> Proposals:
        return cls(*map(np.concatenate, zip(*parts)))


def propose(network: ProposalNetwork, picture: Picture) -> Proposals:
    """Best first."""
    longest = max(picture.rgb.shape)
    cells = _cells(network, picture, min(FRAME_SIDE, 2 * longest) / longest)
    overview = _cells(network, picture, _OVERVIEW_SIDE / longest)
    # The fine pass sees too little at once to reach around a large object.
    cells.scores[_sides(cells) > _LARGE * longest] *= 0.85
    cells = Proposals.joined([cells, overview.take(_sides(overview) > _LARGE * longest)])
    count = max(_MOST_CELLS, np.count_nonzero(cells.scores > CLEAR_SCORE))
    best = np.argsort(-cells.scores, kind="stable")[:count]
    return _vote(cells.take(best[cells.scores[best] > _LEAST_SCORE]))


def descriptor_of(network: ProposalNetwork, rgb: Array, region: Region) -> Array:
    """Returns the descriptor that proposals of this object will have."""
    scale = min(96 / max(region.box[2:]), FRAME_SIDE / max(rgb.shape))
    cells = _cells(network, Picture(rgb), scale)
    size = scaled_size(rgb.shape, scale / CELL)
    cover = resized(region.full().astype(np.float32), size)
    columns, rows = np.minimum(cells.points * scale / CELL, np.subtract(size, 1)).astype(int).T
    return unit(cover[rows, columns] ** 2 @ cells.descriptors)


def _cells(network: ProposalNetwork, picture: Picture, scale: float) -> Proposals:
    """What every cell of the feature map proposes, in the picture's own pixels."""
    width, height = scaled_size(picture.rgb.shape, scale)
    below, beside = -height % 32, -width % 32
    image = cv2.copyMakeBorder(
        resized(picture.rgb, (width, height)),
        0,
        below,
        0,
        beside,
        cv2.BORDER_CONSTANT,
        value=(120,) * 3,
    )
    surface = np.zeros((DEPTH_CHANNELS, image.shape[0] // 2, image.shape[1] // 2), np.float32)
    if picture.depth is not None and min(width, height) >= 2:
        focal = picture.focal * scale / 2
        depth = sampled(picture.depth, (width // 2, height // 2))
        surface[:, : height // 2, : width // 2] = depth_features(depth, focal, focal)

    rows, columns = max(round(height / CELL), 1), max(round(width / CELL), 1)
    score, reach, descriptors = (
        maps[:, :rows, :columns].reshape(-1, rows * columns).T for maps in network(image, surface)
    )
    points = (np.indices((rows, columns))[::-1].reshape(2, -1).T + 0.5) * CELL + 0.5
    corners = np.hstack([points - reach[:, :2], points + reach[:, 2:]])
    corners = corners.clip(0, [width, height] * 2)
    return Proposals(corners / scale, points / scale, sigmoid(score[:, 0]), descriptors)


def _sides(cells: Proposals) -> Array:
    return (cells.corners[:, 2:] - cells.corners[:, :2]).max(axis=1)


def _vote(cells: Proposals) -> Proposals:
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
    nearest = np.lexsort(((offsets + CELL) / voters.scores, owners))[starts]
    found = Proposals(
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
        if len(groups) >= (MOST_CLEAR if scores[waiting[0]] > CLEAR_SCORE else _MOST_PROPOSALS):
            break
        sides = np.minimum(boxes[2:4], boxes[2:4, :1]) - np.maximum(boxes[:2], boxes[:2, :1])
        shared = np.maximum(sides[0], 0) * sides[1]
        differs = shared * (1 + 1 / _SAME_OBJECT_IOU) <= boxes[4] + boxes[4, 0]
        differs[0] = False
        groups.append(waiting[~differs])
        waiting, boxes = waiting[differs], boxes.compress(differs, axis=1)
    return groups
