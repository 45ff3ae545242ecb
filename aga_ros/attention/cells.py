"""One pass of the proposal network: each cell's dense features, and the box that it proposes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.inputs import depth_features
from aga_ros.camera.depth import reduced_box
from aga_ros.camera.picture import Picture
from aga_ros.imaging import resized, sampled, scaled_size, sigmoid, window
from aga_ros.networks.tasks import CELL, DEPTH_CHANNELS, FRAME_SIDE, ProposalMaps, ProposalNetwork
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
            pixels, tuple(size.tolist()), interpolation=cv2.INTER_AREA
        )
        return cover[: self.shape[0], : self.shape[1]].ravel()


def scan(network: ProposalNetwork, picture: Picture, scale: float | None = None) -> Cells:
    """By default the picture is enlarged at most twofold, and to at most FRAME_SIDE."""
    scale = scale or min(FRAME_SIDE / max(picture.rgb.shape), 2)
    size = scaled_size(picture.rgb.shape, scale)
    image, surface = _inputs(picture, size, scale)
    return _cells(network(image[None], surface[None])[0], size, scale)


def scan_part(network: ProposalNetwork, picture: Picture, part: Box) -> Cells:
    """Scans a part of the picture, at the scale at which `scan` takes all of it."""
    scale = min(FRAME_SIDE / max(picture.rgb.shape), 2)
    size, depth = scaled_size((part.h, part.w), scale), picture.depth
    if depth is not None:
        depth = depth[reduced_box(depth.shape, part, picture.rgb.shape).slices]
    image, surface = _inputs(Picture(picture.rgb[part.slices], depth, picture.focal), size, scale)
    return _cells(network(image[None], surface[None])[0], size, scale, (part.x, part.y))


def scan_windows(
    network: ProposalNetwork, picture: Picture, squares: Sequence[Array], side: int
) -> list[Cells]:
    """Scans squares of the picture, with whole corners, each at this side in pixels."""
    if not squares:
        return []
    scales, inputs = [side / (corners[2] - corners[0]) for corners in squares], []
    for corners, scale in zip(squares, scales):
        rgb = window(picture.rgb, corners, side, 120)
        part = Picture(rgb, picture.depth_within(corners, side // 2), picture.focal * scale)
        inputs.append(_inputs(part, (side, side), 1))
    return [
        _cells(maps, (side, side), scale, (int(corners[0]), int(corners[1])))
        for maps, scale, corners in zip(network(*map(np.stack, zip(*inputs))), scales, squares)
    ]


def _inputs(picture: Picture, size: tuple[int, int], scale: float) -> tuple[Array, Array]:
    width, height = size
    padding = 0, -height % 32, 0, -width % 32
    image = cv2.copyMakeBorder(
        resized(picture.rgb, size), *padding, cv2.BORDER_CONSTANT, value=(120,) * 3
    )
    surface = np.zeros((DEPTH_CHANNELS, image.shape[0] // 2, image.shape[1] // 2), np.float32)
    if picture.depth is not None and min(width, height) >= 2:
        focal = picture.focal * scale / 2
        depth = sampled(picture.depth, (width // 2, height // 2))
        surface[:, : height // 2, : width // 2] = depth_features(depth, focal, focal)
    return image, surface


def _cells(
    maps: ProposalMaps, size: tuple[int, int], scale: float, origin: tuple[int, int] = (0, 0)
) -> Cells:
    columns, rows = (max(round(side / CELL), 1) for side in size)
    score, reach, features, person = (
        values[:, :rows, :columns].reshape(-1, rows * columns).T for values in maps
    )
    points = (np.indices((rows, columns))[::-1].reshape(2, -1).T + 0.5) * CELL + 0.5
    corners = np.hstack([points - reach[:, :2], points + reach[:, 2:]]).clip(0, size * 2)
    return Cells(
        corners / scale + origin * 2,
        points / scale + origin,
        sigmoid(score[:, 0]),
        features,
        sigmoid(person[:, 0]),
        (rows, columns),
        CELL / scale,
        origin,
    )
