"""Two classic ways to find how an object has moved. Both get the product's masks and depth."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.spatial import KDTree

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.geometry.clouds import points_of
from aga_ros.geometry.rigid import matrix_of, transformed
from aga_ros.records import Region

_RATIO, _INLIER, _MIN_INLIERS, _DRAWS = 0.8, 0.01, 5, 300
_ICP_POINTS, _ICP_STEPS, _ICP_KEPT = 1000, 40, 80


def by_sift(taught: Scene, first: Region, scene: Scene, second: Region) -> Array | None:
    """Keypoints are lifted by depth, and RANSAC fits a rigid motion to their matches."""
    (sources, ours), (targets, theirs) = _keypoints(taught, first), _keypoints(scene, second)
    if min(len(sources), len(targets)) < _MIN_INLIERS:
        return None
    pairs = cv2.BFMatcher().knnMatch(ours, theirs, k=2)
    rows = [(a.queryIdx, a.trainIdx) for a, b in pairs if a.distance < _RATIO * b.distance]
    if len(rows) < _MIN_INLIERS:
        return None
    sources, targets = sources[[row for row, _ in rows]], targets[[row for _, row in rows]]
    rng = np.random.default_rng(0)
    draws = (rng.permutation(len(rows))[:3] for _ in range(_DRAWS))
    moved = (transformed(_kabsch(sources[draw], targets[draw]), sources) for draw in draws)
    inliers = max((np.linalg.norm(one - targets, axis=1) < _INLIER for one in moved), key=np.sum)
    return _kabsch(sources[inliers], targets[inliers]) if inliers.sum() >= _MIN_INLIERS else None


def by_icp(taught: Scene, first: Region, scene: Scene, second: Region) -> Array | None:
    """Trimmed point-to-point ICP, from the taught rotation with the centroids aligned."""
    sources, targets = points_of(taught, first), points_of(scene, second)
    if not len(targets):
        return None
    sources, tree = sources[:: len(sources) // _ICP_POINTS + 1], KDTree(targets)
    motion = matrix_of(np.eye(3), targets.mean(axis=0) - sources.mean(axis=0))
    for _ in range(_ICP_STEPS):
        distances, rows = tree.query(transformed(motion, sources))
        is_kept = distances <= np.percentile(distances, _ICP_KEPT)
        motion = _kabsch(sources[is_kept], targets[rows[is_kept]])
    return motion


def _keypoints(scene: Scene, region: Region) -> tuple[Array, Array]:
    grey = cv2.cvtColor(scene.picture.rgb[region.box.slices], cv2.COLOR_RGB2GRAY)
    found, descriptors = cv2.SIFT.create().detectAndCompute(grey, region.pixels.astype(np.uint8))
    if not (found and scene.depth and scene.intrinsics):
        return np.empty((0, 3)), np.empty(0)
    x, y = np.array([point.pt for point in found]).T
    depths = scene.depth.around(region, region.box)[y.astype(int), x.astype(int)]
    points = scene.intrinsics.cropped(*region.box[:2]).points(x, y, depths)
    return points[np.isfinite(depths)], descriptors[np.isfinite(depths)]


def _kabsch(sources: Array, targets: Array) -> Array:
    first, second = sources.mean(axis=0), targets.mean(axis=0)
    left, _, right = np.linalg.svd((targets - second).T @ (sources - first))
    rotation = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    return matrix_of(rotation, second - rotation @ first)
