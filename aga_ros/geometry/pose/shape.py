"""An object's whole shape: what its views saw, completed by its symmetries and its support."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import ConvexHull

from aga_ros.arrays import Array
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.networks import PoseNetworks
from aga_ros.geometry.pose.patches import COLOURS, Surfels
from aga_ros.geometry.pose.references import Reference
from aga_ros.geometry.pose.symmetries import group_of
from aga_ros.geometry.pose.symmetry_search import SymmetrySearch
from aga_ros.geometry.pose.visibility import Points, Witness
from aga_ros.imaging import unit

_DIRECTIONS = unit(np.random.default_rng(0).normal(size=(80, 3)))  # in which the hull has corners
_MOST_WITNESSES = 6
_COUNT = 200  # of the known points, and of the assumed ones


class WholeShape:
    """Everything here is in the object's frame, whose z was up when it was taught.

    `seen` are points that a view saw. `known` are those and their symmetric copies. `assumed` lie
    on the convex hull around the known points and their footprint on the plane `floor`, except
    where a view saw through that hull. `group` holds the motions that leave the object the same.
    `judges` are the few `witnesses` that are consulted.
    `reference` is the known and the assumed surface, for aligning.
    """

    def __init__(
        self, seen: Points, witnesses: Sequence[Witness], floor: Array, networks: PoseNetworks
    ) -> None:
        self.seen, self.witnesses = seen, witnesses
        self.judges = witnesses[:_MOST_WITNESSES]
        search = SymmetrySearch(seen, self.judges, floor)
        self.symmetries, self.round_axis = search.findings(networks)
        self.group = group_of(self.symmetries)
        copies = self.group[np.random.default_rng(0).integers(len(self.group), size=12)]
        known = Points.joined([seen.moved(motion) for motion in copies], CONFIG.points)
        known = known.take(self._is_possible(known, floor))
        self.known = Points.joined([known, seen.take(slice(20))], _COUNT)

        below = known.positions - np.outer(known.positions @ floor[:3] + floor[3], floor[:3])
        footprint = known._replace(positions=below)
        below = below[self._is_possible(footprint, floor, copies[:4])]
        hull = _hull_of(np.vstack([seen.positions, known.positions, below]))
        self._faces, surface = hull.equations, _samples_of(hull)
        self.assumed = surface.take(self._is_possible(surface, floor))
        self.centre = (hull.min_bound + hull.max_bound) / 2
        self.radius = float(np.sqrt(surface.positions.var(axis=0).sum()))
        self.reference = self._colourless(
            Points.joined([self.known, self.assumed], CONFIG.points), hull.area
        )

    def distances(self, positions: Array) -> Array:
        """Returns about how far (..., 3) positions lie outside the hull. Inside it is negative."""
        return np.asarray((positions @ self._faces[:, :3].T + self._faces[:, 3]).max(axis=-1))

    def _colourless(self, points: Points, area: float) -> Reference:
        """Returns a surface of the whole object that is aligned by its depth and outline alone."""
        levels, count = len(CONFIG.blurs), len(points.positions)
        # The alignment trusts a colour less the larger its contrast is.
        colours, contrasts = np.zeros((levels, count, COLOURS)), np.full((levels, COLOURS), np.inf)
        offsets, normals = points.positions - self.centre, points.normals * area
        return Reference(Surfels(self.centre, offsets, normals, colours, contrasts), np.eye(4))

    def _is_possible(self, points: Points, floor: Array, motions: Array | None = None) -> Array:
        """Returns which points no view rules out, after any of these motions."""
        motions = np.eye(4)[None] if motions is None else motions
        found = [one.visibility(points, motions, floor, by_point=True) for one in self.judges]
        return np.asarray(np.max([one.ruled_out for one in found], axis=(0, 1)) < 0.3)


def _hull_of(positions: Array) -> ConvexHull:
    """Leaves out the farthest points in each direction, which are often stray."""
    stray = min(3, len(positions) - 1)
    corners = np.argpartition(-_DIRECTIONS @ positions.T, stray, axis=1)[:, stray]
    # A flat surface has no hull, so each corner is given a thickness.
    return ConvexHull(positions[corners] + 1e-3 * _DIRECTIONS, qhull_options="QJ")


def _samples_of(hull: ConvexHull) -> Points:
    rng, corners = np.random.default_rng(0), hull.points[hull.simplices]
    areas = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1)
    rows = rng.choice(len(areas), _COUNT, p=areas / areas.sum())
    positions = np.sum(rng.dirichlet(np.ones(3), _COUNT)[..., None] * corners[rows], axis=1)
    return Points(positions, hull.equations[rows, :3], np.full((_COUNT, COLOURS), np.nan))
