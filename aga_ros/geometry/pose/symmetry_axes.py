"""Proposes the axes about which a taught surface may be symmetric, and fits them to its views."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.pose.config import SYMMETRY as CONFIG
from aga_ros.geometry.pose.symmetries import ANY_ANGLE, symmetry_of, turns
from aga_ros.geometry.pose.visibility import Points, Visibility
from aga_ros.imaging import unit
from aga_ros.records import Symmetry

# The turns, in degrees, with which an axis of each order is fitted.
_ANGLES = {ANY_ANGLE: (40, -75, 125), 4: (90, -90, 180), 2: (180, 180, 180)}
# An axis stays, moves along one of the two directions across it, or tilts towards one.
_MOVES = np.vstack([np.zeros(4), np.eye(4), -np.eye(4)])
_UP = np.array([0.0, 0.0, 1.0])


def first_guesses(points: Points) -> list[Symmetry]:
    """Returns each order about each axis of the object's box, and its likeliest round axis."""
    positions, normals, _ = points
    axes = box_axes(normals)
    centre = np.percentile(positions @ axes.T, [1, 99], axis=0).mean(axis=0) @ axes
    guesses = [symmetry_of(axis, centre, order) for axis in axes for order in (2, 4)]
    # Every normal of a surface of revolution meets its axis. That is a linear condition on the
    # axis's direction and moment, which least squares solves.
    moments = np.cross(positions - centre, normals)
    solver = np.linalg.solve(normals.T @ normals + 0.02 * len(normals) * np.eye(3), normals.T)
    shifts = -solver @ moments
    residuals = moments + normals @ shifts
    best = np.linalg.eigh(residuals.T @ residuals)[1][:, 0]
    for axis in [*axes, best] if np.abs(axes @ best).max() < CONFIG.same_axis else axes:
        guesses.append(symmetry_of(axis, centre + np.cross(axis, shifts @ axis), ANY_ANGLE))
    return guesses


def fitted(
    guesses: Sequence[Symmetry], look_up: Callable[[Array], Visibility], radius: float
) -> list[Symmetry]:
    """Moves and tilts all the axes by a compass search. The hopeless ones are left out.

    `look_up` says what the views make of the surface after each of (K, 4, 4) motions.
    """
    first_axes, first_points, orders = (np.array(column) for column in zip(*guesses))
    angles = np.radians([_ANGLES[order] for order in orders])[:, None]
    # The upright axis was measured on the support, and is far surer than the others.
    stiffness = 1 + 2 * (first_axes[:, 2:] == 1)
    axes, points = first_axes.copy(), first_points.copy()
    steps, left = np.full(len(axes), CONFIG.first_step), np.arange(len(axes))
    for number in range(CONFIG.steps):
        across = np.linalg.svd(axes[left, None])[2][:, 1:] * steps[left, None, None]
        new_points = points[left, None] + radius * _MOVES[:, :2] @ across
        new_axes = unit(axes[left, None] + 0.5 * _MOVES[:, 2:] @ across)
        motions = turns(new_axes[:, :, None], new_points[:, :, None], angles[left])
        found = look_up(motions.reshape(-1, 4, 4))
        # A copy could hide far behind the surface, so it is rewarded for landing on it.
        costs = found.ruled_out + 0.2 * found.shadowed - 0.1 * found.closeness
        costs = costs.reshape(motions.shape[:3]).mean(axis=2)
        costs += stiffness[left] * (1 - np.sum(new_axes * first_axes[left, None], axis=2))
        costs += 0.08 / radius * np.linalg.norm(new_points - first_points[left, None], axis=2)
        best = np.arange(len(left)), costs.argmin(axis=1)
        axes[left], points[left] = new_axes[best], new_points[best]
        steps[left[best[1] == 0]] /= 2  # an axis that stayed goes on in smaller steps
        left = left[(costs[best] < CONFIG.hopeless) | (number < 3)]
        if not len(left):
            break
    return list(map(symmetry_of, axes[left], points[left], orders[left]))


def box_axes(normals: Array) -> Array:
    """Returns three axes as rows: the frame's own, unless the object's flat faces lean."""
    sample = normals[:150]
    cosines = sample @ sample.T
    votes = np.where(np.abs(cosines) > CONFIG.same_axis, np.sign(cosines), 0)
    counts = np.abs(votes).sum(axis=1)

    def commonest(counts: Array) -> Array:
        return np.asarray(votes[counts.argmax()] @ sample if counts.max() > 8 else _UP + 1e-3)

    first = unit(commonest(counts))
    second = commonest(counts * (np.abs(sample @ first) < 0.3))
    second = unit(second - (second @ first) * first)
    leaning = np.array([first, second, np.cross(first, second)])
    leans = faced_share(normals, leaning) > faced_share(normals, np.eye(3)) + 0.2
    return leaning if leans and np.linalg.det(leaning) > 0.9 else np.eye(3)


def faced_share(normals: Array, axes: Array) -> float:
    """Returns the share of the normals that lie along one of three axes, as a box's all do."""
    return float(np.mean(np.abs(normals @ axes.T).max(axis=1) > CONFIG.same_axis))
