"""The Gauss-Newton step for a rigid body, which tracking and the pose search share.

A step has six unknowns: a rotation vector about the body's centre, and then a translation. Each
point adds its terms to a (6, 7) system, whose last column is the gradient.

Numba renews a cached kernel only when that kernel's own file changes. So a change to the code here
needs a change to every file that imports it, in the same commit.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Tuple, TypeVar, cast

from numba import njit

from aga_ros.arrays import Array

Function = TypeVar("Function", bound="Callable[..., Any]")
Vector = Tuple[float, float, float]
# Five sums over an image's channels, each with its weight. With the slopes du and dv and the
# residual r, they are those of du * du, du * dv, dv * dv, du * r and dv * r.
ImageTerms = Tuple[float, float, float, float, float]
# The quadratic cost of moving one point: xx, xy, xz, yy, yz and zz, and then the gradient.
PointTerms = Tuple[float, float, float, float, float, float, float, float, float]


def compiled(function: Function, nogil: bool = False) -> Function:
    # With `fastmath`, a kernel that was just compiled rounds differently from its cached copy, so
    # the first replay after an installation would differ from every later one.
    kernel = njit(error_model="numpy", nogil=nogil)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles it anew
        kernel.enable_caching()
    return cast(Function, kernel)


def compiled_without_gil(function: Function) -> Function:
    """Compiles a function that runs for long enough to let other threads work meanwhile."""
    return compiled(function, nogil=True)


@compiled
def bilinear(image: Array, u: float, v: float, channel: int) -> Vector:
    """Returns the value at (u, v) and its slopes along u and v. The caller checks the bounds."""
    x, y = int(u), int(v)
    a, b = u - x, v - y
    p, q = 1.0 * image[y, x, channel], 1.0 * image[y, x + 1, channel]
    r, s = 1.0 * image[y + 1, x, channel], 1.0 * image[y + 1, x + 1, channel]
    top, bottom = p + a * (q - p), r + a * (s - r)
    return top + b * (bottom - top), (q - p) * (1 - b) + (s - r) * b, bottom - top


@compiled
def rotated(pose: Array, rows: Array, row: int) -> Vector:
    """Returns one of (N, 3) vectors, turned by the rotation of a 4x4 pose."""
    x, y, z = rows[row, 0], rows[row, 1], rows[row, 2]
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z,
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z,
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z,
    )


@compiled
def image_terms(point: Vector, fx: float, fy: float, sums: ImageTerms) -> PointTerms:
    """Converts the cost of moving a pixel into that of moving the 3D point which it shows."""
    uu, uv, vv, ur, vr = sums
    x, y, z = point
    ux, vy = fx / z, fy / z
    uz, vz = -ux * x / z, -vy * y / z
    by_u, by_v = uu * uz + uv * vz, uv * uz + vv * vz
    return (
        ux * ux * uu, ux * vy * uv, ux * by_u, vy * vy * vv, vy * by_v, uz * by_u + vz * by_v,
        ux * ur, vy * vr, uz * ur + vz * vr,
    )  # fmt: skip


@compiled
def plane_terms(normal: Vector, gap: float, weight: float) -> PointTerms:
    """Returns the cost of a point that lies `gap` from a plane, along its normal."""
    x, y, z = normal
    a, b, c = weight * x, weight * y, weight * z
    return a * x, a * y, a * z, b * y, b * z, c * z, a * gap, b * gap, c * gap


@compiled
def summed(a: PointTerms, b: PointTerms) -> PointTerms:
    return (
        a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4], a[5] + b[5],
        a[6] + b[6], a[7] + b[7], a[8] + b[8],
    )  # fmt: skip


@compiled
def add_point(system: Array, arm: Vector, terms: PointTerms) -> None:
    """Adds the cost of a point that lies `arm` from the body's centre to the system."""
    xx, xy, xz, yy, yz, zz, gx, gy, gz = terms
    x, y, z = arm
    along_x = (y * xz - z * xy, z * xx - x * xz, x * xy - y * xx, xx, xy, xz, gx)
    along_y = (y * yz - z * yy, z * xy - x * yz, x * yy - y * xy, xy, yy, yz, gy)
    along_z = (y * zz - z * yz, z * xz - x * zz, x * yz - y * xz, xz, yz, zz, gz)
    for column in range(7):
        a, b, c = along_x[column], along_y[column], along_z[column]
        system[0, column] += y * c - z * b
        system[1, column] += z * a - x * c
        system[2, column] += x * b - y * a
        system[3, column] += a
        system[4, column] += b
        system[5, column] += c


@compiled
def take_step(
    pose: Array, system: Array, damping: tuple[float, float], gain: float, max_turn: float
) -> None:
    """Solves the system, which is overwritten, and moves the 4x4 pose in place.

    `damping` is added for the rotation and for the translation. The step is multiplied by `gain`,
    and then shortened if it would turn by more than `max_turn` radians.
    """
    for row in range(6):
        system[row, row] += damping[row // 3]
    # Gauss-Jordan elimination. The damped matrix is positive definite, so it needs no pivoting.
    for pivot in range(6):
        for row in range(6):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(pivot, 7):
                    system[row, column] -= factor * system[pivot, column]
    for row in range(6):
        system[row, 6] *= -gain / system[row, row]
    angle = math.sqrt(system[0, 6] ** 2 + system[1, 6] ** 2 + system[2, 6] ** 2) + 1e-12
    kx, ky, kz = system[0, 6] / angle, system[1, 6] / angle, system[2, 6] / angle
    share = min(max_turn / angle, 1.0)
    sine, cosine = math.sin(share * angle), math.cos(share * angle)
    for axis in range(3):  # Rodrigues' formula turns each axis of the pose
        x, y, z = pose[0, axis], pose[1, axis], pose[2, axis]
        along = (kx * x + ky * y + kz * z) * (1 - cosine)
        pose[0, axis] = x * cosine + (ky * z - kz * y) * sine + kx * along
        pose[1, axis] = y * cosine + (kz * x - kx * z) * sine + ky * along
        pose[2, axis] = z * cosine + (kx * y - ky * x) * sine + kz * along
        pose[axis, 3] += share * system[3 + axis, 6]
