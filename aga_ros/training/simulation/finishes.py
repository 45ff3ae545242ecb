"""Gloss and materials, laid over a rendered view. The renderer's own surfaces are all matte."""

from __future__ import annotations

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import unit
from aga_ros.training.simulation import textures

_WOODS = np.array([(215, 175, 120), (190, 135, 80), (140, 90, 50), (95, 55, 35), (225, 195, 150)])
_METALS = np.array([(205, 205, 210), (170, 170, 175), (215, 175, 85), (200, 130, 90)])
_MAP_SIDE = 96


class Render:
    """A square view in some light, the same in an even light, and its depth."""

    def __init__(self, lit: Array, bare: Array, depth: Array, focal: float) -> None:
        self._lit, self._bare, self._depth, self.mask = lit, bare, depth, np.isfinite(depth)
        self._shade = np.minimum((lit.sum(2) + 20.0) / (bare.sum(2) + 20.0), 1.2)[..., None]
        slopes = [np.nan_to_num(np.gradient(np.log(depth), axis=axis) * focal) for axis in (1, 0)]
        facets = unit(np.dstack([*slopes, np.ones_like(depth)]))
        self._normals = unit(cv2.GaussianBlur(facets, (0, 0), 2))

    @property
    def busyness(self) -> float:
        """The log of the contrast between neighbouring pixels, without shadows or the outline."""
        inner = cv2.erode(self.mask.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        edges = cv2.morphologyEx(self._bare, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return float(np.log(edges[inner].max(axis=1).mean() + 3)) if inner.sum() > 100 else np.nan

    def glossy(self, rng: np.random.Generator, room: Array, gloss: float) -> Array:
        """From 0, which is matte, to 1, which mirrors the room's lamps sharply."""
        grazing = (1 - self._normals[..., 2:]) ** 3
        mirrored = self._mirrored(rng, room, blur=0.5 + 7 * (1 - gloss) ** 2)
        return _pixels(self._lit * (1 - 0.1 * gloss) + gloss * (0.18 + 0.4 * grazing) * mirrored)

    def metal(self, rng: np.random.Generator, room: Array) -> Array:
        tint = _METALS[rng.integers(len(_METALS))] / 255
        mirrored = self._mirrored(rng, room, blur=rng.uniform(0.5, 2.5))
        return _pixels(tint * self._shade * (30 + 0.9 * mirrored))

    def wood(self, rng: np.random.Generator) -> Array:
        """The grain bends with the surface."""
        depth, angle = self._depth, rng.uniform(0, np.pi)
        across = np.tensordot([np.cos(angle), np.sin(angle)], np.indices(depth.shape), 1)
        across += 9 * np.nan_to_num((depth - np.nanmean(depth)) / (np.nanstd(depth) + 1e-6))
        across += rng.uniform(1, 6) * textures.noise(rng, 4, 4, len(depth))[..., 0]
        rings = np.interp(across / rng.uniform(1, 4), range(99), rng.normal(size=99), period=99)
        colour = _WOODS[rng.integers(len(_WOODS))] * rng.lognormal(0, 0.05, 3)
        grain = 1 + rng.uniform(0.03, 0.1) * rings[..., None] * [0.8, 1, 1.3]
        return _pixels(self._shade * colour * grain)

    def cloth(self, rng: np.random.Generator, weave: Array) -> Array:
        """`weave` is a photo of a fabric. Soft lumps make fur of it."""
        side, cells = len(self._lit), int(rng.integers(12, 60))
        threads = cv2.resize(weave, (side, side)).astype(np.float32)
        threads /= cv2.GaussianBlur(threads, (0, 0), 6) + 1
        lumps = 1 + rng.uniform(0.03, 0.12) * textures.noise(rng, cells, cells, side)
        return _pixels(cv2.GaussianBlur(self._lit, (0, 0), 1.5) * threads * lumps)

    def _mirrored(self, rng: np.random.Generator, room: Array, blur: float) -> Array:
        """What a mirror of this shape shows of a photo with lamps added, brighter than white."""
        light = cv2.resize(room, (_MAP_SIDE,) * 2).astype(np.float32)
        light = 0.6 * light.mean(axis=2, keepdims=True) + 0.4 * light
        for _ in range(rng.integers(6, 12)):
            left, top = (rng.normal([0.47, 0.4], 0.2).clip(0, 1) * _MAP_SIDE).astype(int)
            width, height = rng.integers(4, 13, 2)
            light[top : top + height, left : left + width] = rng.uniform(700, 1800)
        # The line of sight changes across the picture, so even a flat face shows a part of it.
        sight = np.dstack(np.meshgrid(*[np.linspace(-0.35, 0.35, len(self._lit))] * 2))
        places = (0.75 * self._normals[..., :2] + sight + 1).clip(0, 2) * (_MAP_SIDE - 1) / 2
        x, y = cv2.split(places.astype(np.float32))
        return cv2.remap(cv2.GaussianBlur(light, (0, 0), blur), x, y, cv2.INTER_LINEAR)


def _pixels(values: Array) -> Array:
    return np.clip(values, 0, 255).astype(np.uint8)
