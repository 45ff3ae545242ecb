"""An object's visible surface as a point cloud."""

from __future__ import annotations

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.scene import Scene
from aga_ros.geometry.boxes import surface_points
from aga_ros.imaging import sampled, scaled_size
from aga_ros.records import Region

_CLOUD_SIDE = 128  # points


def points_of(scene: Scene, region: Region) -> Array:
    """Returns (N, 3) points under the mask. Its outline, where depths mix, is left out."""
    surface = scene.depth.measure(region) if scene.depth else None
    if not (surface and scene.depth and scene.intrinsics):
        return np.empty((0, 3))
    size = scaled_size(region.pixels.shape, min(1, _CLOUD_SIDE / max(region.box[2:])))
    inner = cv2.erode(sampled(region.pixels, size).view(np.uint8), np.ones((3, 3), np.uint8))
    depths = np.where(inner, sampled(scene.depth.around(region, region.box), size), np.nan)
    dense = surface._replace(depths=depths) if np.isfinite(depths).any() else surface
    return surface_points(dense, region.box, scene.intrinsics)


def coloured_points(scene: Scene, region: Region) -> tuple[Array, Array]:
    """Returns those points and their (N, 3) colours."""
    points, rgb = points_of(scene, region), scene.picture.rgb
    pixels = scene.intrinsics.pixels(points) if scene.intrinsics else points[:, :2]
    x, y = np.round(pixels).astype(int).clip(0, np.subtract(rgb.shape[1::-1], 1)).T
    return points, rgb[y, x]
