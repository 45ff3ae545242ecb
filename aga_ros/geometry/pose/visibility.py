"""Compares points in space with what a camera saw there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.pose.patches import Patch, Surfels
from aga_ros.imaging import unit

_NO_FLOOR = np.zeros(4)


class Points(NamedTuple):
    """(N, 3) positions and unit normals, and (N, COLOURS) colours, which are NaN if unknown."""

    positions: Array
    normals: Array
    colours: Array

    @classmethod
    def of(cls, surfels: Surfels) -> Points:
        """Returns the surfels in the frame of the camera that saw them."""
        return cls(surfels.points + surfels.centre, unit(surfels.normals), surfels.colours[0])

    @classmethod
    def joined(cls, parts: Sequence[Points], count: int) -> Points:
        """Returns at most `count` points of all the parts, in a random order."""
        whole = cls(*map(np.concatenate, zip(*parts)))
        return whole.take(np.random.default_rng(0).permutation(len(whole.positions))[:count])

    def take(self, rows: Array | slice) -> Points:
        return Points(*(column[rows] for column in self))

    def moved(self, motion: Array) -> Points:
        turn = motion[:3, :3].T
        return Points(self.positions @ turn + motion[:3, 3], self.normals @ turn, self.colours)


class Visibility(NamedTuple):
    """The shares of some points, for each of K poses, that a camera's view says this about:

    - `seen_through`: they lie in front of the object's surface, in space that it sees to be empty.
    - `beyond_outline`: they lie outside the mask, and nothing hides them.
    - `occluded`: they lie outside the mask, behind something else.
    - `shadowed`: they face it, but lie behind the object's own surface.
    - `seen`: they lie on that surface. `closeness` weighs those by how near to it they are, and
      `other_colour` counts those that have another colour there.
    - `buried`: they lie below the floor.
    """

    seen_through: Array
    beyond_outline: Array
    occluded: Array
    shadowed: Array
    seen: Array
    closeness: Array
    other_colour: Array
    buried: Array

    @property
    def ruled_out(self) -> Array:
        return self.seen_through + self.beyond_outline + self.buried


def visibility(
    points: Points, poses: Array, patch: Patch, floor: Array = _NO_FLOOR, by_point: bool = False
) -> Visibility:
    """The (K, 4, 4) poses take the points to the patch's camera, in whose frame `floor` is a plane.

    With `by_point`, each result is (K, N), and says how much that holds for each point.
    """
    from aga_ros.geometry.kernels import free_space

    count = len(points.positions)
    sums = np.zeros((len(poses), count if by_point else 1, len(Visibility._fields)))
    positions, normals, colours = (np.ascontiguousarray(part, np.float32) for part in points)
    free_space.look_up(
        (positions, normals, colours),
        (patch.fields(0), patch.depth, patch.nearest_depth),
        np.array([*patch.intrinsics, *patch.ends], float),
        floor,
        patch.tolerance,
        np.ascontiguousarray(poses, float),
        sums,
    )
    return Visibility(*np.moveaxis(sums if by_point else sums[:, 0] / max(count, 1), -1, 0))


class Witness(NamedTuple):
    """A taught view, whose camera saw the object's frame at `pose`."""

    patch: Patch
    pose: Array

    def visibility(
        self, points: Points, motions: Array, floor: Array = _NO_FLOOR, by_point: bool = False
    ) -> Visibility:
        """Looks up points after (K, 4, 4) motions. They and the floor are in the object's frame."""
        in_camera = np.linalg.solve(self.pose.T, floor)
        return visibility(points, self.pose @ motions, self.patch, in_camera, by_point)

    def sees_plane(self, plane: Array) -> bool:
        """Returns whether some of the surroundings lie in a plane of the object's frame."""
        patch, (*normal, offset) = self.patch, np.linalg.solve(self.pose.T, plane)
        rows, columns = np.nonzero(~patch.mask & np.isfinite(patch.depth))
        heights = (
            patch.intrinsics.points(columns, rows, patch.depth[rows, columns]) @ normal + offset
        )
        return bool(np.count_nonzero(np.abs(heights) < patch.tolerance) > 0.15 * len(rows))
