"""Aligns a body's surfels to one frame, compares them with it, and carries a mask along.

A surfel is a point of a surface, with its normal and its colour. A surfel whose depth was only
guessed has a normal of zero, and is compared with the left image alone.

The functions share these arguments:

- `surfels`: (N, 3) points from the body's centre, their (N, 3) normals, and their (levels, N, 4)
  colours. Those are red, green and blue in the left image, and grey in the right one.
- `view`: the pyramids of the left and the right image, and the depth image. What the camera does
  not give is an array of one pixel.
- `camera`: fx, fy, cx, cy, and then the x and y of the baseline and of the disparity offset.
- `light`: the factors by which the four colours have changed since the surfels were sampled.
"""

from __future__ import annotations

import math
from typing import Sequence, Tuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.kernels.gauss_newton import (
    Vector,
    add_point,
    bilinear,
    compiled,
    image_terms,
    plane_terms,
    rotated,
    summed,
    take_step,
)

SurfelArrays = Tuple[Array, Array, Array]
View = Tuple[Sequence[Array], Sequence[Array], Array]

OUTSIDE, OCCLUDED, MATCHED, CHANGED = range(4)  # what `compare` finds of each surfel

_COLOUR_NOISE = 14.0  # grey levels in one channel
_CONVERGED = 0.12  # pixels of a level, by which a step moves the surfels
_NEAREST = 0.02  # metres


@compiled
def _pixel(camera: Array, point: Vector, scale: float) -> tuple[float, float]:
    x, y, z = point
    return (camera[0] * x / z + camera[2]) * scale, (camera[1] * y / z + camera[3]) * scale


@compiled
def _in_right(camera: Array, point: Vector, scale: float) -> tuple[Vector, float, float]:
    """Returns a point in the right camera's frame, and its pixel there."""
    moved = point[0] - camera[4], point[1] - camera[5], point[2]
    u, v = _pixel(camera, moved, scale)
    return moved, u + camera[6] * scale, v + camera[7] * scale


@compiled
def _is_inside(image: Array, u: float, v: float) -> bool:
    return 0 <= u < image.shape[1] - 1 and 0 <= v < image.shape[0] - 1


@compiled
def _depth_at(depth: Array, u: float, v: float) -> float:
    """Returns 0 where there is no depth."""
    value = depth[int(v + 0.5), int(u + 0.5)] if _is_inside(depth, u, v) else 0.0
    return value if 0 < value < math.inf else 0.0


@compiled
def _depth_noise(z: float) -> float:
    return 0.003 + 0.004 * z * z


@compiled
def align(
    pose: Array,
    light: Array,
    surfels: SurfelArrays,
    count: int,
    view: View,
    camera: Array,
    coarsest: int,
    finest: int,
    light_step: float,
    stiffness: float,
) -> None:
    """Refines `pose` and `light` in place on the first `count` surfels, one level after another.

    The residuals are those of the colours, and of the distance to the measured surface. The light
    changes by at most the factor `light_step`. `stiffness` is the weight of a prior, which holds
    the pose near its first value where the picture says little.
    """
    points, normals, colours = surfels
    lefts, rights, depth = view
    expected_light, system, totals = light.copy(), np.empty((6, 7)), np.empty((2, 4))
    moved, spread = np.zeros(6), np.sum(points[:count] ** 2) / count + 1e-9
    for level in range(coarsest, finest - 1, -1):
        left, right, taught, scale = lefts[level], rights[level], colours[level], 0.5**level
        fx, fy = camera[0] * scale, camera[1] * scale
        for _ in range(3):
            # The light is the ratio of the weighted `totals` of the seen and the taught colours.
            # Both start above 0, so that a channel which nothing measures keeps a factor of 1.
            system[:], totals[:], ranged = 0.0, _COLOUR_NOISE, 0
            for i in range(count):
                arm = rotated(pose, points, i)
                point = x, y, z = arm[0] + pose[0, 3], arm[1] + pose[1, 3], arm[2] + pose[2, 3]
                u, v = _pixel(camera, point, scale)
                if not (z > _NEAREST and _is_inside(left, u, v)):
                    continue
                seen = bilinear(left, u, v, 0), bilinear(left, u, v, 1), bilinear(left, u, v, 2)
                uu = uv = vv = ur = vr = error = 0.0
                for channel in range(3):
                    value, du, dv = seen[channel]
                    r = value - min(taught[i, channel] * light[channel], 255.0)
                    uu, uv, vv = uu + du * du, uv + du * dv, vv + dv * dv
                    ur, vr, error = ur + du * r, vr + dv * r, error + r * r
                w = 1 / (1.5 * _COLOUR_NOISE**2 + error / 2)  # Cauchy's weight
                for channel in range(3):
                    if seen[channel][0] < 250:  # a saturated pixel says nothing of the light
                        totals[0, channel] += w * 300 * seen[channel][0]
                        totals[1, channel] += w * 300 * taught[i, channel]
                terms = image_terms(point, fx, fy, (w * uu, w * uv, w * vv, w * ur, w * vr))

                normal = rotated(pose, normals, i)
                facing = normal[0] * x + normal[1] * y + normal[2] * z
                measured = _depth_at(depth, u / scale, v / scale)
                in_right, u, v = _in_right(camera, point, scale)
                if facing and measured:
                    gap = (1 - measured / z) * facing
                    weight = 1 / (_depth_noise(z) ** 2 / scale + gap * gap)
                    terms = summed(terms, plane_terms(normal, gap, weight))
                    ranged += 1
                elif facing and taught[i, 3] and _is_inside(right, u, v):
                    value, du, dv = bilinear(right, u, v, 0)
                    r = value - min(taught[i, 3] * light[3], 255.0)
                    w = 2 / (_COLOUR_NOISE**2 + r * r)
                    totals[0, 3] += w * 100 * value
                    totals[1, 3] += w * 100 * taught[i, 3]
                    sums = w * du * du, w * du * dv, w * dv * dv, w * du * r, w * dv * r
                    terms = summed(terms, image_terms(in_right, fx, fy, sums))
                    ranged += 1
                add_point(system, arm, terms)
            for channel in range(4):
                least, most = (
                    expected_light[channel] / light_step,
                    expected_light[channel] * light_step,
                )
                light[channel] = min(max(totals[0, channel] / totals[1, channel], least), most)
            # A plain body without a depth could shrink or tilt at no cost, until it fits anywhere.
            # So the prior is strongest for those motions.
            tilt = stiffness * count * (0.02 if ranged else 1.0)
            prior = tilt, tilt, 0.02 * stiffness * count, 0.0, 0.0, 2 * tilt / pose[2, 3] ** 2
            for row in range(6):
                system[row, row] += prior[row]
                system[row, 6] += prior[row] * moved[row]
            # Reweighted steps fall short, so each one is lengthened.
            take_step(pose, system, (0.05 * count, 0.0025 * count / spread), 1.3, 0.3)
            turn = shift = 0.0
            for row in range(3):
                moved[row] += system[row, 6]
                moved[row + 3] += system[row + 3, 6]
                turn, shift = turn + system[row, 6] ** 2, shift + system[row + 3, 6] ** 2
            if (turn * spread + shift) * (fx / pose[2, 3]) ** 2 < _CONVERGED**2:
                break


@compiled
def compare(
    pose: Array,
    light: Array,
    surfels: SurfelArrays,
    view: View,
    camera: Array,
    level: int,
    blur: float,
    tolerance: float,
) -> tuple[tuple[float, ...], Array, Array]:
    """Returns the fields of `tracking.body.Fit`, and each surfel's pixel position and state.

    A surfel matches if no channel is off by more than `tolerance` grey levels. Near an edge more is
    allowed, since the edge may be smeared by `blur` pixels.
    """
    points, normals, colours = surfels
    lefts, rights, depth = view
    left, right, taught, scale = lefts[level], rights[level], colours[level], 0.5**level
    slack = 0.3 + blur * scale
    # The moments are the means of seen, taught, their squares and their product, for each channel.
    counts, moments = np.zeros(4), np.zeros((5, 3))
    depths, gaps, ranged, testable = np.empty(len(points)), np.empty(len(points)), 0, 0
    pixels, states, nearest = np.empty((len(points), 2)), np.empty(len(points), np.uint8), math.inf
    for i in range(len(points)):
        arm = rotated(pose, points, i)
        point = x, y, z = arm[0] + pose[0, 3], arm[1] + pose[1, 3], arm[2] + pose[2, 3]
        u, v = pixels[i, 0], pixels[i, 1] = _pixel(camera, (x, y, max(z, _NEAREST)), 1.0)
        states[i], nearest = OUTSIDE, min(nearest, z)
        if z > _NEAREST and _is_inside(lefts[0], u, v):
            measured = _depth_at(depth, u, v)
            u, v = min(u * scale, left.shape[1] - 1.01), min(v * scale, left.shape[0] - 1.01)
            seen = bilinear(left, u, v, 0), bilinear(left, u, v, 1), bilinear(left, u, v, 2)
            states[i] = MATCHED
            for channel in range(3):
                value, du, dv = seen[channel]
                r = value - min(taught[i, channel] * light[channel], 255.0)
                if r * r > tolerance**2 + (du * du + dv * dv) * slack**2:
                    states[i] = CHANGED
            has_depth = normals[i, 0] != 0 or normals[i, 1] != 0 or normals[i, 2] != 0
            if states[i] == CHANGED and has_depth and 0 < measured < z - 4 * _depth_noise(z):
                states[i] = OCCLUDED
            else:
                for channel in range(3):
                    a, b = seen[channel][0], min(taught[i, channel] * light[channel], 255.0)
                    for row, product in enumerate((a, b, a * a, b * b, a * b)):
                        moments[row, channel] += product
                _, u, v = _in_right(camera, point, scale)
                if has_depth and taught[i, 3] and _is_inside(right, u, v):
                    value, du, dv = bilinear(right, u, v, 0)
                    r = value - min(taught[i, 3] * light[3], 255.0)
                    measured = z if r * r < tolerance**2 + (du * du + dv * dv) * slack**2 else 0.0
                testable += 1
                if measured:
                    depths[ranged], gaps[ranged] = measured, (measured - z) * has_depth
                    ranged += 1
        counts[states[i]] += 1

    moments /= max(testable, 1)
    floor = 3 * (_COLOUR_NOISE / 2) ** 2  # with it, two plain surfaces count as correlated
    seen_variance = np.sum(moments[2] - moments[0] ** 2) + floor
    taught_variance = np.sum(moments[3] - moments[1] ** 2) + floor
    covariance = np.sum(moments[4] - moments[0] * moments[1]) + floor
    fit = (
        counts[MATCHED] / max(testable, 1),
        covariance / math.sqrt(seen_variance * taught_variance),
        testable / len(points),
        ranged / max(testable, 1),
        _median(depths[:ranged]),
        _median(gaps[:ranged]),
        nearest - 4 * _depth_noise(nearest) if counts[OCCLUDED] > 0.04 * len(points) else 0.0,
    )
    return fit, pixels, states


@compiled
def _median(values: Array) -> float:
    """Returns the median, or 0 of no values. NumPy's own would take seconds longer to compile."""
    if not len(values):
        return 0.0
    guess = values[0]
    low, high = -math.inf, math.inf
    while True:
        below = above = 0
        for value in values:
            below, above = below + (value < guess), above + (value > guess)
        if 2 * max(below, above) <= len(values):
            return guess
        low, high = (low, guess) if below > above else (guess, high)
        for value in values:
            if low < value < high:
                guess = value
                break


@compiled
def warp_mask(
    mask: Array, warp: Array, depth: Array, occluder: float, shape: tuple[int, int]
) -> tuple[Array, int, int]:
    """Warps a mask by a (2, 3) affine map into an image of this shape.

    Pixels with a depth nearer than `occluder` are left out. Returns the tight crop of the result,
    which may be empty, and the x and y of its corner.
    """
    height, width = mask.shape
    ends = np.empty((2, 2), np.int64)
    for axis in range(2):
        across, down = warp[axis, 0] * width, warp[axis, 1] * height
        low = warp[axis, 2] + min(across, 0.0) + min(down, 0.0)
        high = low + abs(across) + abs(down)
        ends[0, axis] = min(max(low - 1, 0.0), shape[1 - axis])
        ends[1, axis] = min(max(high + 2, 0.0), shape[1 - axis])
    x0, y0 = ends[0, 0], ends[0, 1]
    result = np.zeros((ends[1, 1] - y0, ends[1, 0] - x0), np.bool_)
    determinant = warp[0, 0] * warp[1, 1] - warp[0, 1] * warp[1, 0]
    a, b = warp[1, 1] / determinant, -warp[0, 1] / determinant
    c, d = -warp[1, 0] / determinant, warp[0, 0] / determinant
    left, top, right, bottom = result.shape[1], result.shape[0], 0, 0
    for row in range(result.shape[0]):
        x, y = x0 - warp[0, 2], row + y0 - warp[1, 2]
        u, v, first, last = a * x + b * y + 0.5, c * x + d * y + 0.5, result.shape[1], 0
        for column in range(result.shape[1]):
            if 0 <= u < width and 0 <= v < height and mask[np.uint32(v), np.uint32(u)]:
                is_hidden = occluder and 0 < depth[row + y0, column + x0] < occluder
                result[row, column] = not is_hidden
                first, last = (first, last) if is_hidden else (min(first, column), column + 1)
            u, v = u + a, v + c
        if last:
            left, right, top, bottom = min(left, first), max(right, last), min(top, row), row + 1
    return result[top:bottom, left:right].copy(), x0 + left, y0 + top
