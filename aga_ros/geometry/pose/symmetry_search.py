"""Finds the turns of a taught surface that neither its shape nor its colours rule out.

A turned copy of the surface must not reach into space that a taught view saw to be empty. Where it
lands on surface that was seen, it must have that surface's colours. How much of either
is noise depends on the camera and on the object, so a fitted network gives the verdict.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.pose.config import SYMMETRY as CONFIG
from aga_ros.geometry.pose.networks import PoseNetworks
from aga_ros.geometry.pose.symmetries import ANY_ANGLE, symmetry_of, turns_of
from aga_ros.geometry.pose.symmetry_axes import box_axes, faced_share, first_guesses, fitted
from aga_ros.geometry.pose.visibility import Points, Visibility, Witness
from aga_ros.imaging import sigmoid, unit
from aga_ros.records import Symmetry


class Findings(NamedTuple):
    """`round_axis` is one about which the shape is nearly round, but for a label or a handle."""

    symmetries: tuple[Symmetry, ...]
    round_axis: Symmetry | None


class SymmetrySearch:
    """`points` and the plane `floor` are in the object's frame, whose z was up at teaching."""

    def __init__(self, points: Points, witnesses: Sequence[Witness], floor: Array) -> None:
        self._points, self._witnesses, self._floor = points, witnesses, floor
        self._radius = float(np.sqrt(points.positions.var(axis=0).sum()))

    def findings(self, networks: PoseNetworks) -> Findings:
        candidates, cues = self.candidates()
        if not candidates:
            return Findings((), None)
        chances, shape_chances = sigmoid(networks("symmetry", cues)).T
        axes, _, orders = (np.array(column) for column in zip(*candidates))
        is_kept = chances > [CONFIG.min_chances[order] for order in orders]
        is_round = (orders == ANY_ANGLE) & (shape_chances > CONFIG.nearly_round)
        # If a round shape may have a half turn, no handle or label was seen that fixes its yaw.
        is_kept |= is_round & np.any(np.abs(axes @ axes[is_kept].T) > CONFIG.same_axis, axis=1)
        found: list[Symmetry] = []
        # An axis of revolution implies the other turns about it, so the higher orders come first.
        for row in np.lexsort([-chances, -orders, orders != ANY_ANGLE]):
            if is_kept[row] and all(abs(axes[row] @ other.axis) < 0.25 for other in found):
                found.append(_crossing(candidates[row], found))
        has_round_axis = is_round.any() and all(symmetry.order for symmetry in found)
        round_axis = candidates[np.argmax(shape_chances * is_round)] if has_round_axis else None
        return Findings(tuple(found), round_axis)

    def candidates(self) -> tuple[list[Symmetry], Array]:
        """Returns the turns that may be symmetries, and a row of cues for each."""
        look_up = partial(self._looked_up, self._points.take(slice(120)))
        candidates = fitted(first_guesses(self._points), look_up, self._radius)
        positions, normals, colours = self._points
        patch, pose = self._witnesses[0]
        sight, middle = unit(pose[:3, 3] @ pose[:3, :3]), positions.mean(axis=0)
        deviations = np.abs(colours - np.median(colours, axis=0))
        # The object's pattern, its proportions, how much it is like a box, and the depth's quality.
        common = [
            *np.log1p(np.percentile(deviations, [70, 95], axis=0)).ravel(),
            *np.sqrt(np.linalg.eigvalsh(np.cov(positions.T)).clip(0)) / self._radius,
            *np.linalg.eigvalsh(normals.T @ normals / len(normals))[:2],
            faced_share(normals, box_axes(normals)),
            np.log(patch.tolerance / self._radius),
            np.log(len(self._witnesses)),
            patch.is_cut_off,
            patch.roughness,
        ]
        rows = []
        for candidate in candidates:
            axis, point = np.array(candidate.axis), np.array(candidate.point)
            found = self._looked_up(self._points, turns_of(candidate, steps=12)[1:])
            tangents = np.cross(axis, positions - point) / self._radius
            distances = np.linalg.norm(tangents, axis=1)
            offset = np.cross(axis, np.cross(point - middle, axis)) / self._radius
            # Besides what the views say: how far the normals are from meeting the axis, how far
            # the surface lies from it, and where it stands in the first view.
            rows.append(
                [
                    *np.sqrt([np.mean(found, axis=1), np.max(found, axis=1)]).ravel(),
                    found.other_colour.sum() / (found.seen.sum() + 0.05),
                    *(candidate.order == order for order in (ANY_ANGLE, 4, 2)),
                    *np.percentile(np.abs(np.sum(tangents * normals, axis=1)), [50, 90]),
                    *np.percentile(distances, [50, 90, 99]),
                    *np.percentile(np.abs(normals @ axis), [20, 80]),
                    abs(axis[2]),
                    abs(axis @ sight),
                    offset @ sight,
                    np.linalg.norm(offset),
                    *common,
                ]
            )
        return candidates, np.array(rows, np.float32)

    def _looked_up(self, points: Points, motions: Array) -> Visibility:
        found = [witness.visibility(points, motions, self._floor) for witness in self._witnesses]
        return Visibility(*np.mean(found, axis=0))


def _crossing(symmetry: Symmetry, earlier: Sequence[Symmetry]) -> Symmetry:
    """Returns the symmetry with its axis square to the earlier ones, and through their centre."""
    axis, point = np.array(symmetry.axis), np.array(symmetry.point)
    for other in earlier:
        along = np.array(other.axis)
        axis = unit(axis - axis @ along * along)
        point = other.point + (point - other.point) @ along * along
    return symmetry_of(axis, point, symmetry.order)
