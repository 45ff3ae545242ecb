"""Masked crops of known objects, as imperfect as a robot's, for the metric and the synthesizer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import resized, scaled_size
from aga_ros.recognition.features import masked_crop
from aga_ros.records import Region
from aga_ros.training import augment, photos
from aga_ros.training.dataset import Dataset
from aga_ros.training.photos import Sprite

_CANVAS = 192
_UNKNOWN_POSE = (np.nan,) * 4


class Crop(NamedTuple):
    """`pose` is azimuth, elevation, roll and log range. A one-off object has no `name`."""

    name: str
    pose: tuple[float, ...]
    rgb: Array
    mask: Array


def in_clutter(dataset: Dataset, scenes: int) -> Iterator[Crop]:
    """The objects of the first scenes, with their neighbours and occluders."""
    rng = np.random.default_rng(1)
    for number in range(min(scenes, len(dataset))):
        scene = dataset.scene(number)
        rgb = augment.any_light(rng, scene.rgb)
        for label in np.flatnonzero(np.bincount(scene.labels.ravel())[1:] > 500) + 1:
            region = Region.from_mask(scene.labels == label)
            assert region
            rgb_crop, mask = masked_crop(rgb, region)
            yield Crop(scene.names[label - 1], _UNKNOWN_POSE, rgb_crop, _roughened(rng, mask))


def posed(dataset: Dataset, per_object: int) -> Iterator[Crop]:
    """Each object at known poses and ranges, in front of photographs."""
    rng = np.random.default_rng(2)
    backdrops = [scene.rgb for scene in photos.coco_scenes(dataset.data, dataset.held_out)]
    for name in dataset.object_names():
        sprites = dataset.sprites(name)
        # Real objects are few, and the only ones with real light on them.
        count = per_object * (1 if name.startswith(dataset.split) else 3)
        for index in np.resize(rng.permutation(len(sprites)), count):
            crop = _staged(rng, sprites[index], backdrops[rng.integers(len(backdrops))])
            if crop:
                yield crop


def look_alikes(dataset: Dataset, per_object: int) -> Iterator[Crop]:
    """Like `posed`, in plain colours that many objects share. Each paint makes a new object."""
    rng = np.random.default_rng(3)
    backdrops = [scene.rgb for scene in photos.coco_scenes(dataset.data, dataset.held_out)]
    for name in dataset.object_names():
        sprites = dataset.sprites(name)
        for paint in rng.permutation(len(augment.PAINTS))[
            : 1 if name.startswith(dataset.split) else 5
        ]:
            for index in rng.permutation(len(sprites))[:per_object]:
                sprite = sprites[index]
                rgb = augment.painted(sprite.rgb, sprite.mask, augment.PAINTS[paint])
                sprite = replace(sprite, name=f"{name}/{paint}", rgb=rgb)
                if crop := _staged(rng, sprite, backdrops[rng.integers(len(backdrops))]):
                    yield crop


def _staged(rng: np.random.Generator, sprite: Sprite, backdrop: Array) -> Crop | None:
    roll = rng.normal(0, 0.25) if rng.random() < 0.7 else rng.uniform(-np.pi, np.pi)
    centre = np.array(sprite.mask.shape[::-1]) / 2
    warp: Array = cv2.getRotationMatrix2D(centre.tolist(), np.degrees(roll), 1)
    warp[:, 2] += _CANVAS / 2 - centre
    rgb, cover = (
        cv2.warpAffine(x, warp, (_CANVAS,) * 2) for x in (sprite.rgb, sprite.mask.view(np.uint8))
    )
    top, left = (rng.integers(max(side - _CANVAS, 1)) for side in backdrop.shape[:2])
    behind = cv2.resize(backdrop[top : top + _CANVAS, left : left + _CANVAS], (_CANVAS,) * 2)
    if rng.random() < 0.2:
        edge = rng.normal(_CANVAS / 2, 45, 2).astype(int).tolist()
        cv2.circle(cover, edge, int(rng.integers(10, 40)), (0,), -1)
    rgb = cv2.copyTo(rgb, cover, behind)

    farther = rng.uniform(0, 1.3)
    size = scaled_size(rgb.shape, float(np.exp(-farther)))
    region = Region.from_mask(resized(cover * 255, size) > 127)
    if region is None or region.area < 60:
        return None
    rgb, mask = masked_crop(augment.any_light(rng, resized(rgb, size)), region)
    return Crop(
        sprite.name, (sprite.azimuth, sprite.elevation, roll, farther), rgb, _roughened(rng, mask)
    )


def _roughened(rng: np.random.Generator, mask: Array) -> Array:
    """Rounded off, and wrong by a few pixels here and there, as the cutter's masks are."""
    soft = cv2.GaussianBlur(mask, (0, 0), rng.uniform(1, 3)).astype(np.float32)
    level = cv2.resize(rng.normal(rng.normal(120, 20), 35, (6, 6)).astype(np.float32), mask.shape)
    rough = cv2.blur((soft > level.clip(20, 230)).astype(np.uint8) * 255, (2, 2))
    return rough if rough.mean() > mask.mean() / 2 else mask
