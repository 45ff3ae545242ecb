"""Masked crops of known objects, as imperfect as a robot's, for everything that recognises."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.attention.mask_decoding import Prompt, decode_masks
from aga_ros.camera.picture import Picture
from aga_ros.imaging import resized, scaled_size
from aga_ros.networks.tasks import CROP_SIDE, MaskDecoder
from aga_ros.recognition.embedding import masked_crop
from aga_ros.records import Region
from aga_ros.training.data import augment, photos
from aga_ros.training.data.dataset import Dataset
from aga_ros.training.data.photos import Sprite
from aga_ros.training.simulation.textures import PAINTS

SHOWN_PER_OBJECT = 2
CROPS_PER_OBJECT = 14
_CANVAS = 192
_RECOLOURED, _PAINTED = 8, 4  # new objects made from each real one


class Crop(NamedTuple):
    """`attributes` follow `synthesis.ATTRIBUTES`, NaN if unknown. A one-off has no `name`.

    A crop that `is_shown` is one that a user would enroll: whole, and not too far away.
    """

    name: str
    attributes: tuple[float, ...]
    is_shown: bool
    rgb: Array
    mask: Array


def in_clutter(dataset: Dataset, mask_decoder: MaskDecoder, scenes: int) -> Iterator[Crop]:
    """The objects of the first scenes, among their neighbours, under decoded masks."""
    rng = np.random.default_rng(1)
    for number in range(min(scenes, len(dataset))):
        scene = dataset.scene(number)
        rgb, light = _photographed(rng, scene.rgb)
        labels = np.flatnonzero(np.bincount(scene.labels.ravel())[1:] > 500) + 1
        truths = [region for label in labels if (region := Region.from_mask(scene.labels == label))]
        boxes = [
            truth.box.corners + rng.normal(0, 0.05, 4) * np.tile(truth.box[2:], 2)
            for truth in truths
        ]
        masks_found = decode_masks(mask_decoder, Picture(rgb), list(map(Prompt, boxes)))
        for label, truth, found in zip(labels, truths, masks_found):
            region = found.region if found and found.region.iou(truth) > 0.5 else truth
            others = ~np.isin(scene.labels[truth.box.slices], (0, label))
            is_shown = bool(others.mean() < 0.03 and truth.area > 1500 and rng.random() < 0.5)
            attributes = (np.nan, np.nan, np.nan, _range_of(region), *light)
            yield Crop(scene.names[label - 1], attributes, is_shown, *masked_crop(rgb, region))


def posed(dataset: Dataset, names: Sequence[str], with_variants: bool = True) -> Iterator[Crop]:
    """Each object and its variants at known poses, ranges and lights."""
    rng = np.random.default_rng(2)
    backdrops = [scene.rgb for scene in photos.coco_scenes(dataset.data, dataset.held_out)]
    neighbours = [dataset.sprites(name)[0] for name in rng.permutation(names)[:200]]
    for name in names:
        sprites, is_real = dataset.sprites(name), not dataset.is_made_up(name)
        for suffix, alter in islice(_variants(rng, is_real), None if with_variants else 1):
            # Real objects are few, and the only ones with real light and detail on them.
            times = 4 if is_real and not suffix else 1
            order = np.resize(rng.permutation(len(sprites)), times * CROPS_PER_OBJECT)
            for place, index in enumerate(order):
                sprite = replace(alter(sprites[index]), name=name + suffix)
                is_shown = place < times * SHOWN_PER_OBJECT
                if crop := staged(rng, sprite, backdrops, neighbours, is_shown):
                    yield crop


def _variants(
    rng: np.random.Generator, is_real: bool
) -> Iterator[tuple[str, Callable[[Sprite], Sprite]]]:
    """The object itself, and others made from it: in a paint that many share, or in other hues."""
    yield "", lambda sprite: sprite
    for paint in rng.permutation(len(PAINTS))[: _PAINTED if is_real else rng.integers(2)]:
        yield f"/{paint}", partial(_painted, PAINTS[paint] * rng.lognormal(0, 0.06))
    for number in range(_RECOLOURED * is_real):
        hues = Rotation.from_rotvec(np.full(3, 3**-0.5) * rng.uniform(0.5, 5.8)).as_matrix()
        mixing = hues[rng.permutation(3)] * rng.lognormal(0, 0.15)
        yield f"+{number}", partial(_recoloured, mixing, rng.lognormal(0, 0.15))


def _painted(colour: Array, sprite: Sprite) -> Sprite:
    return replace(sprite, rgb=augment.painted(sprite.rgb, sprite.mask, colour))


def _recoloured(mixing: Array, stretch: float, sprite: Sprite) -> Sprite:
    height, width = sprite.mask.shape
    size = (round(width * min(stretch, 1)), round(height / max(stretch, 1)))
    rgb, mask = (cv2.resize(image, size) for image in (sprite.rgb, sprite.mask.view(np.uint8)))
    return replace(sprite, rgb=cv2.transform(rgb, mixing), mask=mask > 0)


def staged(
    rng: np.random.Generator,
    sprite: Sprite,
    backdrops: Sequence[Array],
    neighbours: Sequence[Sprite],
    is_shown: bool,
) -> Crop | None:
    is_upright = rng.random() < (0.85 if is_shown else 0.65)
    roll = rng.normal(0, 0.15) if is_upright else rng.uniform(-np.pi, np.pi)
    canvas = _background(rng, backdrops)
    for _ in range(rng.choice(3, p=[0.6, 0.2, 0.2]) if neighbours else 0):
        _lay(canvas, neighbours[rng.integers(len(neighbours))], rng.normal(), rng.normal(0, 50, 2))
    cover = _lay(canvas, sprite, roll, np.zeros(2))
    if not is_shown and rng.random() < 0.25:
        side = np.exp(1j * rng.uniform(0, 2 * np.pi)) * rng.uniform(50, 90)
        occluder = neighbours[rng.integers(len(neighbours))]
        hidden = _lay(canvas, occluder, rng.uniform(0, 6.3), np.array([side.real, side.imag]))
        if (cover & hidden).sum() > 0.55 * cover.sum():
            return None
        if rng.random() < 0.75:  # otherwise the mask wrongly takes the occluder in
            cover &= ~hidden

    size = scaled_size(canvas.shape, float(np.exp(-rng.uniform(0, 1 if is_shown else 1.7))))
    region = Region.from_mask(resized(cover.astype(np.uint8) * 255, size) > 127)
    if region is None or region.area < 60:
        return None
    rgb, light = _photographed(rng, resized(canvas, size))
    rgb, mask = masked_crop(rgb, region)
    attributes = (sprite.azimuth, sprite.elevation, roll, _range_of(region), *light)
    mask = _roughened(rng, mask) if rng.random() < 0.7 else mask
    return Crop(sprite.name, attributes, is_shown, rgb, mask)


def _background(rng: np.random.Generator, backdrops: Sequence[Array]) -> Array:
    backdrop = backdrops[rng.integers(len(backdrops))]
    side = _CANVAS if rng.random() < 0.7 else 2  # a few pixels, enlarged, are a bare table or wall
    top, left = (rng.integers(max(extent - side, 1)) for extent in backdrop.shape[:2])
    return cv2.resize(backdrop[top : top + side, left : left + side], (_CANVAS,) * 2)


def _lay(canvas: Array, sprite: Sprite, roll: float, offset: Array) -> Array:
    """Draws the sprite on `canvas`, and returns what it covers."""
    centre = np.array(sprite.mask.shape[::-1]) / 2
    warp: Array = cv2.getRotationMatrix2D(centre.tolist(), np.degrees(roll), 1)
    warp[:, 2] += _CANVAS / 2 - centre + offset
    rgb, cover = (
        cv2.warpAffine(image, warp, (_CANVAS,) * 2)
        for image in (sprite.rgb, sprite.mask.view(np.uint8))
    )
    cv2.copyTo(rgb, cover, canvas)
    return cover > 0


def _photographed(rng: np.random.Generator, rgb: Array) -> tuple[Array, tuple[float, ...]]:
    """With the light's attributes. It is mostly steady, and sometimes very different."""
    strength, tone = [(0.15, 0.15), (1.2, 0.3), (1.3, 1.2)][rng.choice(3, p=[0.55, 0.25, 0.2])]
    gains, is_grey = augment.any_gains(rng, strength), rng.random() < 0.04
    rgb = augment.relit(rng, augment.unevenly_lit(rng, rgb, 0.3 + tone), gains, tone)
    rgb = augment.degraded(rng, rgb) if rng.random() < 0.6 else rgb
    red, green, blue = gains
    light = (gains.mean(), red - blue, green - (red + blue) / 2, is_grey)
    return augment.colourless(rgb) if is_grey else rgb, light


def _range_of(region: Region) -> float:
    return float(np.log(CROP_SIDE / max(region.box[2:])))


def _roughened(rng: np.random.Generator, mask: Array) -> Array:
    """Rounded off, and wrong by a few pixels here and there, as decoded masks are."""
    soft = cv2.GaussianBlur(mask, (0, 0), rng.uniform(1, 3)).astype(np.float32)
    level = cv2.resize(rng.normal(rng.normal(120, 20), 35, (6, 6)).astype(np.float32), mask.shape)
    rough = cv2.blur((soft > level.clip(20, 230)).astype(np.uint8) * 255, (2, 2))
    return rough if rough.mean() > mask.mean() / 2 else mask
