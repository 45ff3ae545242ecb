"""DINOv2's own features of a picture's cells, for a search that can afford them."""

from __future__ import annotations

from collections.abc import Mapping

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import Cells
from aga_ros.imaging import resized, scaled_size, unit
from aga_ros.networks.tasks import DINO_PATCH, TEACHER_SIZE, Teacher


def teacher_features(
    teacher: Teacher, weights: Mapping[str, Array], rgb: Array, cells: Cells
) -> Array:
    """Returns a row of length 1 for each of the picture's cells."""
    scale = float(min(np.divide(TEACHER_SIZE, rgb.shape[1::-1])))
    width, height = scaled_size(rgb.shape, scale)
    canvas = np.full((*TEACHER_SIZE[::-1], 3), 120, np.uint8)
    canvas[:height, :width] = resized(rgb, (width, height))
    patches = (teacher(canvas) - weights["teacher.mean"]) @ weights["teacher.components"]
    x, y = (cells.points * scale / DINO_PATCH - 0.5).astype(np.float32).T.reshape(2, *cells.shape)
    at_cells = cv2.remap(patches, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return unit(at_cells.reshape(len(cells.points), -1))
