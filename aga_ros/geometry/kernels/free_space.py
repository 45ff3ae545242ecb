"""Looks up 3D points in one camera's view: does it see them, see through them, or neither?

`geometry/pose/visibility.py` prepares the arguments, and explains the results.
"""

from __future__ import annotations

import math

from aga_ros.arrays import Array
from aga_ros.geometry.kernels.gauss_newton import compiled_without_gil, rotated

# The channels of a patch's fields, as `Patch.fields` lays them out.
_DETAIL, _RED, _BLUE, _OUTSIDE = 1, 2, 3, 15
# The pixels by which an outline may be off, and those beyond them at which a point counts fully.
_OUTLINE_SLACK, _OUTLINE_RAMP = 1.5, 3.0
_OTHER_COLOUR = 4.0  # standard deviations


@compiled_without_gil
def look_up(
    surface: tuple[Array, Array, Array],
    view: tuple[Array, Array, Array],
    camera: Array,
    floor: Array,
    tolerance: float,
    poses: Array,
    sums: Array,
) -> None:
    """Adds to (K, 1, 8) `sums`, which are the fields of `Visibility` before they become shares.

    `surface` holds (N, 3) points, their unit normals and their (N, 4) colours. `view` holds a
    patch's fields, its depth, and the nearest depth around each pixel. `camera` is fx, fy, cx, cy,
    and then the patch's `ends`. Nothing can lie below the plane `floor`, unless that is all zeros.
    If `sums` is (K, N, 8) instead, each point gets its own.
    """
    points, normals, colours = surface
    fields, depth, nearest = view
    fx, fy, cx, cy, left, top, right, bottom = camera
    last_u, last_v = depth.shape[1] - 1.0, depth.shape[0] - 1.0
    for k in range(len(poses)):
        pose = poses[k]
        for n in range(len(points)):
            total = sums[k, n % sums.shape[1]]
            x, y, z = rotated(pose, points, n)
            x, y, z = x + pose[0, 3], y + pose[1, 3], max(z + pose[2, 3], 0.02)
            buried = -(floor[0] * x + floor[1] * y + floor[2] * z + floor[3]) / tolerance - 1
            if buried > 0:
                total[7] += min(buried, 1.0)
                continue
            u, v = x / z * fx + cx, y / z * fy + cy
            if not (left <= u <= right and top <= v <= bottom):
                continue
            inner_u, inner_v = min(max(u, 0.0), last_u), min(max(v, 0.0), last_v)
            column, row = int(inner_u + 0.5), int(inner_v + 0.5)
            outside = fields[row, column, _OUTSIDE] + abs(u - inner_u) + abs(v - inner_v)
            ahead = (nearest[row, column] - z) / tolerance - 1
            if outside > _OUTLINE_SLACK:
                severity = min((outside - _OUTLINE_SLACK) / _OUTLINE_RAMP, 1.0)
                total[2 if ahead < -1.5 else 1] += severity
                continue
            if ahead > 0:
                total[0] += min(ahead / 2, 1.0)
                continue
            nx, ny, nz = rotated(pose, normals, n)
            facing = -(nx * x + ny * y + nz * z) / z
            gap = (z - depth[row, column]) * max(facing, 0.5) / tolerance
            if facing < 0.15 or outside > 0:
                continue
            if gap > 1:
                total[3] += min(gap - 1, 1.0) * min(facing, 1.0)
                continue
            total[4] += 1
            total[5] += 0.5 if math.isnan(gap) else 1 / (1 + 4 * gap * gap)
            seen = fields[row, column]
            detail = seen[_DETAIL] - colours[n, _DETAIL]
            red, blue = seen[_RED] - colours[n, _RED], seen[_BLUE] - colours[n, _BLUE]
            # Light and shade change the brightness, so only a strong change of it counts.
            total[6] += detail * detail / 3 + red * red + blue * blue > _OTHER_COLOUR**2
