"""Aligns many poses of one taught surface to a patch's colours, outline and depth, and rates them.

`geometry/pose/alignment.py` prepares the arguments, and explains the ratings.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.kernels.gauss_newton import (
    add_point,
    compiled,
    compiled_without_gil,
    image_terms,
    plane_terms,
    rotated,
    summed,
    take_step,
)

# A patch has 16 channels, which a processor interpolates together: four colours and the distance
# from the mask, then the slopes of those five across and down, and one that is not used here.
_COLOURS, _OUTSIDE, _ACROSS, _DOWN = 4, 4, 5, 10
# What is kept of each point besides: the pixels that it stands for, the share of those that is
# inside the mask, and its distance from the measured surface in standard deviations, or NaN.
_PIXELS, _INSIDE, _GAP, _COLUMNS = 16, 17, 18, 19
_NEAREST = 0.02  # metres from the camera


class Surface(NamedTuple):
    """(N, 3) points and unit normals, (N,) areas, and (N, 4) colours with a gain for each."""

    points: Array
    normals: Array
    areas: Array
    colours: Array
    gains: Array


class Target(NamedTuple):
    """A patch at one level of blur. A point is hidden beyond the `ends` of the picture, and
    outside the mask where something is `occluder_lead` nearer."""

    fields: Array
    depth: Array
    intrinsics: tuple[float, float, float, float]
    ends: tuple[float, float, float, float]
    blur: float
    depth_noise: float
    occluder_lead: float


@compiled_without_gil
def align(
    surface: Surface,
    target: Target,
    poses: Array,
    steps: int,
    stepping: tuple[tuple[float, float], float, float],
    sums: Array,
    systems: Array,
) -> None:
    """Moves (K, 4, 4) poses in place, and fills (K, 7) `sums` for the poses that they reach.

    `stepping` holds the last arguments of `take_step`. `systems` is (K, 6, 7) zeros that receive
    the final normal equations, or is empty.
    """
    samples = np.empty((len(surface.points), _COLUMNS), np.float32)
    light, system = np.empty(_COLOURS), np.empty((6, 7))
    damping, gain, max_turn = stepping
    for row in range(len(poses)):
        pose = poses[row]
        for step in range(steps + 1):
            visible, whole = _sample(surface, target, pose, samples, light)
            if step < steps:
                system.fill(0.0)
                _linearise(surface, target, pose, samples, light, visible, system)
                take_step(pose, system, damping, gain, max_turn)
            else:
                _rate(surface, samples, light, visible, whole, sums[row])
                if len(systems):
                    _linearise(surface, target, pose, samples, light, visible, systems[row])


@compiled
def _sample(
    surface: Surface, target: Target, pose: Array, samples: Array, light: Array
) -> tuple[float, float]:
    """Reads the patch under each point. Returns the pixels of the visible points, and of all.

    `light` receives the mean difference of each colour, since light changes the whole object.
    """
    points, normals, areas, colours, _ = surface
    fields, depth, (fx, fy, cx, cy), (left, top, right, bottom), blur, noise, lead = target
    last_u, last_v = depth.shape[1] - 1.001, depth.shape[0] - 1.001
    visible = whole = total = 0.0
    light.fill(0.0)
    for n in range(len(points)):
        x, y, z = rotated(pose, points, n)
        z = max(z + pose[2, 3], _NEAREST)
        x, y = (x + pose[0, 3]) / z, (y + pose[1, 3]) / z
        u, v = x * fx + cx, y * fy + cy
        is_hidden = u < left or v < top or u > right or v > bottom
        # Written so that NaN lands inside the patch too.
        u, v = min(u, last_u) if u > 0 else 0.0, min(v, last_v) if v > 0 else 0.0
        column, row = np.uint32(u), np.uint32(v)
        a, b = np.float32(u - column), np.float32(v - row)
        for channel in range(fields.shape[2]):  # a constant would be unrolled, and not vectorised
            p, q = fields[row, column, channel], fields[row, column + 1, channel]
            r, s = fields[row + 1, column, channel], fields[row + 1, column + 1, channel]
            upper = p + a * (q - p)
            samples[n, channel] = upper + b * (r + a * (s - r) - upper)
        behind, outside = z - depth[np.uint32(v + 0.5), np.uint32(u + 0.5)], samples[n, _OUTSIDE]
        nx, ny, nz = rotated(pose, normals, n)
        facing = -(nx * x + ny * y + nz)
        pixels = max(facing, 0.03) * areas[n] * fx * fy / (z * z)
        whole += pixels
        if is_hidden or (behind > lead and outside > 0):
            pixels = 0.0
        inside = pixels * max(1 - 2 * blur * outside, 0.0)
        samples[n, _PIXELS], samples[n, _INSIDE] = pixels, inside
        samples[n, _GAP] = -behind * facing / noise
        visible += pixels
        total += inside + 1e-6
        for channel in range(_COLOURS):
            light[channel] += (inside + 1e-6) * (samples[n, channel] - colours[n, channel])
    for channel in range(_COLOURS):
        light[channel] /= total
    return visible + 1e-6, whole


@compiled
def _linearise(
    surface: Surface,
    target: Target,
    pose: Array,
    samples: Array,
    light: Array,
    visible: float,
    system: Array,
) -> None:
    """Adds each point's colours, outline and depth to the system, with Cauchy weights."""
    points, normals, _, colours, gains = surface
    fx, fy, noise = target.intrinsics[0], target.intrinsics[1], target.depth_noise
    for n in range(len(points)):
        if samples[n, _PIXELS] == 0:
            continue
        uu = uv = vv = ur = vr = error = 0.0
        for channel in range(_COLOURS):
            gain = 1.0 * gains[channel]
            residual = (samples[n, channel] - colours[n, channel] - light[channel]) * gain
            du, dv = samples[n, _ACROSS + channel] * gain, samples[n, _DOWN + channel] * gain
            uu, uv, vv = uu + du * du, uv + du * dv, vv + dv * dv
            ur, vr, error = ur + du * residual, vr + dv * residual, error + residual * residual
        inside, outside, gap = samples[n, _INSIDE] / visible, samples[n, _OUTSIDE], samples[n, _GAP]
        colour = 2 * inside / (1 + 2 * error / _COLOURS)
        outline = samples[n, _PIXELS] / visible / (1 + outside * outside)
        du, dv = samples[n, _ACROSS + _OUTSIDE], samples[n, _DOWN + _OUTSIDE]
        image = (
            colour * uu + outline * du * du,
            colour * uv + outline * du * dv,
            colour * vv + outline * dv * dv,
            colour * ur + outline * du * outside,
            colour * vr + outline * dv * outside,
        )
        arm = rotated(pose, points, n)
        point = arm[0] + pose[0, 3], arm[1] + pose[1, 3], max(arm[2] + pose[2, 3], _NEAREST)
        terms = image_terms(point, fx, fy, image)
        if math.isfinite(gap):
            weight = inside / ((1 + gap * gap) * noise * noise)
            terms = summed(terms, plane_terms(rotated(pose, normals, n), gap * noise, weight))
        add_point(system, arm, terms)


@compiled
def _rate(
    surface: Surface, samples: Array, light: Array, visible: float, whole: float, sums: Array
) -> None:
    """Fills in the agreement, the depth conflict, the pixels that are explained, the visibility,
    the covariance of the taught and the seen pattern, and the variance of each."""
    colours, gains = surface.colours, surface.gains
    agreement = conflict = measured = explained = total = 0.0
    for n in range(len(colours)):
        inside, gap = samples[n, _INSIDE], samples[n, _GAP]
        error = 1.0 * samples[n, _OUTSIDE] * samples[n, _OUTSIDE]
        for channel in range(_COLOURS):
            residual = (samples[n, channel] - colours[n, channel] - light[channel]) * gains[channel]
            error += 2 * residual * residual / _COLOURS
        if math.isfinite(gap):
            error += gap * gap
            measured += inside
            conflict += inside * (abs(gap) > 3)
        else:
            error += 0.5
        agreement += samples[n, _PIXELS] / (1 + error)
        explained += inside
        total += inside + 1e-6
    cross = first = second = 0.0
    for channel in range(_COLOURS):
        t = s = ts = tt = ss = 0.0
        for n in range(len(colours)):
            share = (samples[n, _INSIDE] + 1e-6) / total
            taught, seen = colours[n, channel], samples[n, channel]
            t, s, ts = t + share * taught, s + share * seen, ts + share * taught * seen
            tt, ss = tt + share * taught * taught, ss + share * seen * seen
        gain = gains[channel] * gains[channel]
        cross += gain * (ts - t * s)
        first += gain * (tt - t * t)
        second += gain * (ss - s * s)
    sums[0], sums[1], sums[2] = agreement / visible, conflict / (measured + 1e-6), explained
    sums[3], sums[4], sums[5], sums[6] = visible / whole, cross, first, second
