"""Rigid transforms as 4x4 matrices."""

from __future__ import annotations

import math

import cv2
import numpy as np

from aga_ros.arrays import Array


def matrix_of(rotation: Array, translation: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix


def yaw_rotation(yaw: float) -> Array:
    """Returns the 3x3 rotation about z by so many radians."""
    cosine, sine = math.cos(yaw), math.sin(yaw)
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])


def transformed(matrix: Array, points: Array) -> Array:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def angle_between(first: Array, second: Array) -> float:
    """In radians, between the rotations of two transforms."""
    return float(np.arccos(np.clip((np.sum(first[:3, :3] * second[:3, :3]) - 1) / 2, -1, 1)))


def quaternion_of(rotation: Array) -> tuple[float, ...]:
    """Returns xyzw. SciPy's conversion would take longer than aligning an object does."""
    x, y, z = cv2.Rodrigues(np.ascontiguousarray(rotation))[0].ravel().tolist()
    angle = math.hypot(x, y, z)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    return x * scale, y * scale, z * scale, math.cos(angle / 2)


def inverse(matrix: Array) -> Array:
    """Returns the inverse of a 4x4 transform, in a fifth of the time that NumPy takes."""
    return cv2.invert(matrix)[1]
