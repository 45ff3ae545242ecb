"""Rigid transforms as 4x4 matrices."""

from __future__ import annotations

import cv2
import numpy as np

from aga_ros.arrays import Array


def matrix_of(rotation: Array, translation: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix


def transformed(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def angle_between(first: Array, second: Array) -> float:
    """In radians, between the rotations of two transforms."""
    return float(np.arccos(np.clip((np.sum(first[:3, :3] * second[:3, :3]) - 1) / 2, -1, 1)))


def quaternion_of(rotation: Array) -> tuple[float, ...]:
    """xyzw. SciPy's conversion would take as long as propagating a mask does."""
    turn = cv2.Rodrigues(np.ascontiguousarray(rotation))[0].ravel()
    half = float(np.linalg.norm(turn)) / 2
    return (*(turn * np.sinc(half / np.pi) / 2).tolist(), float(np.cos(half)))
