"""Boxes, cylinders, bowls and mugs that are plain or nearly symmetric, which makes a pose hard."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.training.simulation import textures
from aga_ros.training.simulation.shapes import Shape, box_patches, from_patches, swept

KINDS = ("box", "square_box", "cylinder", "bowl", "mug", "carton", "marked_box", "tin")


def plain_object(kind: str, name: str, rng: np.random.Generator, photos: Sequence[Array]) -> Shape:
    """A carton has the same picture on its front and back. A marked box has one small sticker."""
    size, plain = rng.uniform(0.05, [0.22, 0.14, 0.2]), textures.uniform(rng)
    if kind in ("box", "square_box"):
        size[1] = size[0] if kind == "square_box" else size[1]
        return from_patches(name, box_patches(size), plain)
    if kind in ("carton", "marked_box"):
        face, centre = plain.copy(), rng.integers(60, 196, 2).tolist()
        cv2.circle(
            face, centre, int(rng.integers(15, 45)), textures.random_colour(rng).tolist(), -1
        )
        if kind == "carton":
            face = cv2.resize(textures.packaging(rng, photos)[:, : textures.SIDE], plain.shape[:2])
        panels = [0, 0, int(kind == "carton"), 1, 0, 0]
        return from_patches(name, box_patches(size), np.hstack([plain, face]), panels=panels)
    radius, height = rng.uniform(0.03, 0.05), rng.uniform(0.07, 0.13)
    if kind in ("cylinder", "tin"):
        outline = np.array([(1e-4, 0), (radius, 0), (radius, 1.3 * height), (1e-4, 1.3 * height)])
        label = textures.printed(rng) if kind == "tin" else plain
        patches = [swept(outline[start : start + 2], 37) for start in range(3)]
        return from_patches(name, patches, np.hstack([plain, label]), panels=[0, 1, 0])
    if kind == "bowl":
        return from_patches(name, _vessel(2 * radius, 0.6 * height, rng.uniform(0.3, 0.6)), plain)
    around = np.linspace(0, 2 * np.pi, 9)
    ring = swept(np.stack([0.3 * height + 0.005 * np.cos(around), 0.005 * np.sin(around)], 1))
    turn = Rotation.from_euler("xy", [90, 90], degrees=True).as_matrix()
    handle = ring[:, :13] @ turn.T + [0.9 * radius, 0, 0.55 * height]
    return from_patches(name, [*_vessel(radius, height, rng.uniform(0.75, 1)), handle], plain)


def _vessel(radius: float, height: float, base: float) -> list[Array]:
    """Returns the outside, inside and bottom of an open vessel. `base` is a share of its radius."""
    steps = np.linspace(0, 1, 8)
    outside = np.stack([radius * (base + (1 - base) * steps**0.6), steps * height], axis=1)
    inside = np.vstack([outside[-1], outside[:0:-1] - [0.004, 0], [1e-4, 0.006]])
    return [swept(profile, 37) for profile in (outside, inside, np.array([(1e-4, 0), outside[0]]))]
