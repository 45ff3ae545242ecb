"""Pictures of a simulated RGB-D camera, with the faults that real ones have."""

from __future__ import annotations

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.camera.model import Camera
from aga_ros.training.simulation import textures
from aga_ros.training.simulation.layouts import HEIGHT, WIDTH, Shot
from aga_ros.training.simulation.simulator import Pose, Simulator


def shoot_with_depth(
    rng: np.random.Generator, simulator: Simulator, pose: Pose, focal: float, roughness: float
) -> Shot:
    """`roughness` scales every fault. At 1 the camera is about as good as a RealSense D435."""
    simulator.aim(pose, float(np.degrees(2 * np.arctan(HEIGHT / 2 / focal))))
    depth, labels = simulator.depth(), simulator.labels()
    rgb = np.where(np.isnan(depth)[..., None], np.uint8(110), simulator.colour())
    camera = Camera.pinhole(focal, focal, (WIDTH - 1) / 2, (HEIGHT - 1) / 2)
    measured = _measured(rng, np.nan_to_num(depth, nan=8.0), focal, roughness)
    return Shot(Frame(_exposed(rng, rgb, roughness), depth=measured, camera=camera), labels, depth)


def _exposed(rng: np.random.Generator, rgb: Array, roughness: float) -> Array:
    """Adds uneven light, glare, a tint, blur and noise."""
    light = np.exp(0.15 * roughness * _smooth(rng, 5) + rng.normal(0, 0.15))
    glare = (
        30 * roughness * rng.random() * np.maximum(_smooth(rng, int(rng.integers(6, 20))) - 0.5, 0)
    )
    picture = rgb * (light[..., None] * rng.lognormal(0, 0.04, 3)) + glare[..., None]
    across, down = 0.5 + roughness * rng.exponential(0.4, 2)
    picture = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), across, sigmaY=down)
    grain = rng.standard_normal(picture.shape, np.float32) * rng.uniform(0.5, 3)
    return np.clip(picture + grain, 0, 255).astype(np.uint8)


def _measured(rng: np.random.Generator, depth: Array, focal: float, roughness: float) -> Array:
    """Adds ripples, a warp, soft edges, holes and a shift against the colour image."""
    slope = np.hypot(*np.gradient(depth)) * focal / depth
    shift = np.column_stack([np.eye(2), rng.normal(0, 1.2 * roughness, 2)])
    moved = cv2.warpAffine(depth, shift, (WIDTH, HEIGHT), None, cv2.INTER_NEAREST, 1)
    soft = cv2.GaussianBlur(moved, (0, 0), 0.3 + roughness * rng.random())
    ripples = (0.0005 + 0.002 * depth**2) * _smooth(rng, int(rng.integers(40, 160)))
    warp = 0.004 * depth * (_smooth(rng, 4) + rng.normal())
    is_hole = (slope > rng.uniform(2.5, 8)) | (_smooth(rng, 30) > rng.uniform(0.8, 4))
    return np.where(is_hole, 0, soft + roughness * (ripples + warp)).astype(np.float32)


def _smooth(rng: np.random.Generator, cells: int) -> Array:
    """Returns a picture of smooth noise with a standard deviation near 1."""
    return textures.noise(rng, cells, cells, WIDTH)[:HEIGHT, :, 0]
