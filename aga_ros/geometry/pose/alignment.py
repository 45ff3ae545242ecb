"""Gauss-Newton alignment of surface points to a patch's colours, outline and depth.

Many poses are refined at once, which is what makes a search affordable in NumPy.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.patches import COLOURS, FIELDS, Patch, Surfels

_MAX_TURN = 0.3  # radians in one step


class Poses(NamedTuple):
    """(K, 3, 3) rotations of the surfels, and (K, 3) positions of their centre."""

    rotations: Array
    positions: Array

    def take(self, rows: Array | list[int]) -> Poses:
        return Poses(self.rotations[rows], self.positions[rows])


class Residuals:
    """How K poses of N points differ from a patch. Arrays are (K, N), or have a first axis more."""

    def __init__(
        self, surfels: Surfels, poses: Poses, patch: Patch, level: int, count: int
    ) -> None:
        self._patch, rotations = patch, poses.rotations.astype(np.float32).transpose(1, 0, 2)
        self._arms = rotations @ surfels.points[:count].T
        normals = rotations @ surfels.normals[:count].T
        x, y, z = self._arms + poses.positions.T[..., None].astype(np.float32)
        self._z = z = np.maximum(z, np.float32(0.02))
        self._x, self._y = x, y = x / z, y / z
        fx, fy, cx, cy = map(np.float32, patch.intrinsics)
        u, v = x * fx + cx, y * fy + cy
        fields = cv2.remap(patch.fields(level), u, v, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        self._fields = fields = np.ascontiguousarray(fields.transpose(2, 0, 1))
        depth = cv2.remap(patch.depth, u, v, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)

        facing = -(normals[0] * x + normals[1] * y + normals[2])
        areas = np.linalg.norm(surfels.normals[:count], axis=1) + np.float32(1e-12)
        self._normals, behind = normals / areas, z - depth
        self._outside = fields[COLOURS]
        self._is_inside = np.maximum(1 - self._outside * 2 * CONFIG.blurs[level], 0)
        left, top, right, bottom = patch.ends
        is_hidden = (u < left) | (v < top) | (u > right) | (v > bottom)
        is_hidden |= (behind > CONFIG.occluder_lead + 2 * patch.depth_noise) & (self._outside > 0)
        # The pixels that each point stands for.
        whole = np.maximum(facing, 0.03 * areas) * (fx * fy / count) / z**2
        self._pixels, self._whole = whole * ~is_hidden, whole.sum(axis=1)
        self._shares = self._pixels / (self._pixels.sum(axis=1, keepdims=True) + np.float32(1e-6))

        self._depth_noise = np.float32(patch.depth_noise * (1 + 0.7 * level))
        self._has_depth = np.isfinite(behind)
        self._depth = np.where(self._has_depth, behind, 0) * facing / (-areas * self._depth_noise)
        self._taught = surfels.colours[level, :count].T[:, None]
        colours = fields[:COLOURS] - self._taught
        inside = self._shares * self._is_inside + np.float32(1e-9)
        # Light changes the whole object's brightness and colour.
        colours -= ((colours * inside).sum(axis=2) / inside.sum(axis=1))[..., None]
        # Blur and small shifts leave more of a bold pattern than of a faint one.
        self._gains = (1 + CONFIG.pattern_noise * surfels.contrasts[level])[:, None, None] ** -0.5
        self._colours = colours * self._gains

    @property
    def agreement(self) -> Array:
        """From 0 to 1: how well the points that should be visible agree with the patch."""
        depth = np.where(self._has_depth, self._depth**2, 0.5)
        errors = np.mean(self._colours**2, axis=0) * 2 + depth + self._outside**2
        return np.sum(self._shares / (1 + errors), axis=1)

    @property
    def depth_conflict(self) -> Array:
        """The share of the measured points at which the depth rules the pose out."""
        shares = self._shares * self._is_inside * self._has_depth
        return np.sum(shares * (np.abs(self._depth) > 3), axis=1) / (shares.sum(axis=1) + 1e-9)

    @property
    def correlation(self) -> Array:
        """Of the taught and the seen pattern. Two plain surfaces count as alike."""
        shares = self._shares * self._is_inside + np.float32(1e-9)
        shares /= shares.sum(axis=1, keepdims=True)
        taught, seen = (
            (colours - (colours * shares).sum(axis=2, keepdims=True)) * self._gains
            for colours in (self._taught, self._fields[:COLOURS])
        )
        cross, first, second = (
            (a * b * shares).sum(axis=(0, 2))
            for a, b in ((taught, seen), (taught, taught), (seen, seen))
        )
        return (cross + CONFIG.plain) / np.sqrt((first + CONFIG.plain) * (second + CONFIG.plain))

    @property
    def coverage(self) -> Array:
        """The share of the mask that the points explain."""
        return np.minimum(np.sum(self._pixels * self._is_inside, axis=1) / self._patch.area, 1)

    @property
    def visibility(self) -> Array:
        return self._pixels.sum(axis=1) / self._whole

    @property
    def fits(self) -> Array:
        """At most 1. A pose gains nothing by hiding its points or turning them away."""
        whole = self.agreement * self.coverage**0.5 * self.visibility**0.25
        return whole * (1 - CONFIG.pattern_share + CONFIG.pattern_share * self.correlation)

    def normal_equations(self) -> tuple[Array, Array]:
        """Returns (K, 6, 6) and (K, 6), for a turn about the surfels' centre and then a move."""
        residuals = np.concatenate([self._colours, self._outside[None]])
        inside = self._shares * self._is_inside
        weights = np.empty_like(residuals)
        weights[:COLOURS] = inside / (1 + np.mean(self._colours**2, axis=0) * 2)
        weights[COLOURS] = self._shares / (1 + self._outside**2)
        across, down = self._fields[FIELDS : 2 * FIELDS], self._fields[2 * FIELDS :]
        weights[:COLOURS] *= self._gains**2 * 2
        residuals[:COLOURS] /= self._gains
        weighted = weights * across, weights * down
        # Every field moves with the same two pixel coordinates, so three rows a point will do.
        uu, uv, vv, ur, vr = (
            np.einsum("fkn,fkn->kn", weighted[first], second)
            for first, second in ((0, across), (0, down), (1, down), (0, residuals), (1, residuals))
        )
        fx, fy = (np.float32(focal) / self._z for focal in self._patch.intrinsics[:2])
        moves = np.zeros((3, 3, *fx.shape), np.float32)
        moves[0, 0], moves[2, 0], moves[1, 1], moves[2, 1] = fx, -fx * self._x, fy, -fy * self._y
        moves[:, 2] = self._normals / self._depth_noise
        (ax, ay, az), (mx, my, mz) = self._arms, moves
        turns = [ay * mz - az * my, az * mx - ax * mz, ax * my - ay * mx]
        u, v, depth = np.concatenate([turns, moves]).transpose(1, 2, 0, 3)  # each (K, 6, N)
        dd = (inside * self._has_depth / (1 + self._depth**2))[:, None]
        uu, uv, vv, ur, vr = (values[:, None] for values in (uu, uv, vv, ur, vr))
        hessians = sum(
            left @ right.transpose(0, 2, 1)
            for left, right in ((u * uu + v * uv, u), (u * uv + v * vv, v), (depth * dd, depth))
        )
        gradients = (u * ur + v * vr + depth * (dd * self._depth[:, None])).sum(axis=2)
        return np.asarray(hessians, float), gradients.astype(float)


def aligned(
    surfels: Surfels,
    poses: Poses,
    patch: Patch,
    level: int,
    count: int,
    steps: int,
    may_turn: bool = True,
) -> Poses:
    for _ in range(steps):
        equations = Residuals(surfels, poses, patch, level, count).normal_equations()
        poses = stepped(surfels, poses, *equations, may_turn)
    return poses


def stepped(
    surfels: Surfels, poses: Poses, hessians: Array, gradients: Array, may_turn: bool = True
) -> Poses:
    damping = CONFIG.damping * np.diag([1.0 if may_turn else 1e12] * 3 + [surfels.radius**-2] * 3)
    step = -CONFIG.overshoot * np.linalg.solve(hessians + damping, gradients[..., None])[..., 0]
    step /= np.maximum(np.linalg.norm(step[:, :3], axis=1, keepdims=True) / _MAX_TURN, 1)
    turns = Rotation.from_rotvec(step[:, :3]).as_matrix()
    return Poses(turns @ poses.rotations, poses.positions + step[:, 3:])
