"""One pass of the proposal network: each cell's dense features, and the box that it proposes."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.inputs import depth_features
from aga_ros.camera.picture import Picture
from aga_ros.imaging import resized, sampled, scaled_size, sigmoid, window
from aga_ros.networks.tasks import CELL, DEPTH_CHANNELS, FRAME_SIDE, ProposalNetwork
from aga_ros.records import Box, Region


class Cells(NamedTuple):
    """A row for each cell of a (rows, columns) grid, in the picture's own pixels.

    `scores` say from 0 to 1 how well its box fits an object, and `people` that it shows a person.
    """

    corners: Array
    points: Array
    scores: Array
    features: Array
    people: Array
    shape: tuple[int, int]
    step: float
    origin: tuple[int, int] = (0, 0)

    def cover(self, region: Region) -> Array:
        """Returns the share of each cell that the mask covers."""
        corners = (region.box.corners - np.tile(self.origin, 2)) / self.step
        first, last = corners.reshape(2, 2).clip(0)
        (left, top), (right, bottom) = first.astype(int), np.floor(last).astype(int) + 1
        size = np.array([right - left, bottom - top])
        placed = self.step * np.array([left, top, *size]) + [*self.origin, 0, 0]
        pixels = region.within(Box(*np.round(placed).astype(int))).astype(np.float32)
        cover = np.zeros((max(self.shape[0], bottom), max(self.shape[1], right)), np.float32)
        cover[top:bottom, left:right] = cv2.resize(
            pixels, size.tolist(), interpolation=cv2.INTER_AREA
        )
        return cover[: self.shape[0], : self.shape[1]].ravel()


def scan(network: ProposalNetwork, picture: Picture, scale: float | None = None) -> Cells:
    """By default the picture is enlarged at most twofold, and to at most FRAME_SIDE."""
    scale = scale or min(FRAME_SIDE / max(picture.rgb.shape), 2)
    width, height = scaled_size(picture.rgb.shape, scale)
    image = resized(picture.rgb, (width, height))
    padding = 0, -height % 32, 0, -width % 32
    image = cv2.copyMakeBorder(image, *padding, cv2.BORDER_CONSTANT, value=(120,) * 3)
    surface = np.zeros((DEPTH_CHANNELS, image.shape[0] // 2, image.shape[1] // 2), np.float32)
    if picture.depth is not None and min(width, height) >= 2:
        focal = picture.focal * scale / 2
        depth = sampled(picture.depth, (width // 2, height // 2))
        surface[:, : height // 2, : width // 2] = depth_features(depth, focal, focal)

    rows, columns = max(round(height / CELL), 1), max(round(width / CELL), 1)
    score, reach, features, person = (
        maps[:, :rows, :columns].reshape(-1, rows * columns).T for maps in network(image, surface)
    )
    points = (np.indices((rows, columns))[::-1].reshape(2, -1).T + 0.5) * CELL + 0.5
    corners = np.hstack([points - reach[:, :2], points + reach[:, 2:]]).clip(0, [width, height] * 2)
    return Cells(
        corners / scale,
        points / scale,
        sigmoid(score[:, 0]),
        features,
        sigmoid(person[:, 0]),
        (rows, columns),
        CELL / scale,
    )


def scan_window(network: ProposalNetwork, picture: Picture, corners: Array, side: int) -> Cells:
    """Scans a square of the picture, with whole corners, at this side in pixels."""
    scale = side / (corners[2] - corners[0])
    rgb, depth = window(picture.rgb, corners, side, 120), picture.depth_within(corners, side // 2)
    cells = scan(network, Picture(rgb, depth, picture.focal * scale), 1)
    return cells._replace(
        corners=cells.corners / scale + np.tile(corners[:2], 2),
        points=cells.points / scale + corners[:2],
        step=CELL / scale,
        origin=(int(corners[0]), int(corners[1])),
    )
