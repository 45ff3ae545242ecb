"""Pictures in which a user might click an object to teach it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import resized, sampled, window
from aga_ros.records import Region
from aga_ros.training.data.collages import Collages
from aga_ros.training.data.photos import Scene

_PORTRAIT_SIDE = 352


def objects_in(rng: np.random.Generator, scene: Scene, least_area: int) -> list[Region]:
    """Returns the scene's objects in a random order."""
    labels = np.flatnonzero(np.bincount(scene.labels.ravel())[1:] > least_area) + 1
    return list(
        filter(None, (Region.from_mask(scene.labels == n) for n in rng.permutation(labels)))
    )


def any_point(rng: np.random.Generator, region: Region) -> Array:
    """Returns the centre of a random pixel of the region."""
    row, column = divmod(rng.choice(np.flatnonzero(region.pixels)), region.box.w)
    return np.array([column, row]) + region.box[:2] + 0.5


def table(rng: np.random.Generator, collages: Collages) -> Scene:
    """Returns a rendered scene, often from nearer. Half of them are stacks of packages."""
    while True:
        number = int(rng.integers(len(collages.dataset)))
        stacked = min(number | 3, len(collages.dataset) - 1)  # every fourth scene is one
        scene = collages.dataset.scene(stacked if rng.random() < 0.35 else number)
        if scene.depth is not None and scene.labels.any():
            break
    scene = collages.with_prints(rng, _zoomed(rng, scene, rng.uniform(1, 2)))
    return collages.with_occluders(rng, scene) if rng.random() < 0.15 else scene


def photo(rng: np.random.Generator, collages: Collages) -> Scene:
    """Returns a real photo with an object in it. Some get a heap of cut-outs."""
    scene = collages.photos[rng.integers(len(collages.photos))]
    if rng.random() < 0.15 or not objects_in(rng, scene, 1000):
        return collages.crowded(rng, scene)
    return _zoomed(rng, scene, rng.uniform(1, 1.3))


def portrait(rng: np.random.Generator, collages: Collages) -> Scene:
    """Returns a picture of one object, often in a hand, as someone would take it to teach it."""
    while True:
        scene, kind = collages.dataset.scene(int(rng.integers(len(collages.dataset)))), rng.random()
        room = collages.photos[rng.integers(len(collages.photos))]
        scene = room if kind < 0.2 else scene
        objects = [
            region
            for region in objects_in(rng, scene, 4000)
            if not region.reaches_edge and region.pixels.mean() > rng.choice([0.2, 0.55])
        ]
        if not objects:
            continue
        meant, size = max(objects, key=lambda region: region.area), np.array(scene.rgb.shape[1::-1])
        scene = Scene(scene.rgb, meant.full().view(np.uint8), [""])
        if kind > 0.55:  # as if it were held up in a real room
            scene.rgb[~meant.full()] = resized(room.rgb, tuple(size))[~meant.full()]
        for _ in range(2 * (kind > 0.2)):
            scene = collages.with_prints(rng, scene)
        if kind > 0.55:
            scene = collages.with_hand(rng, scene)
            if scene.labels.sum() < 0.65 * meant.area:
                continue
            meant = Region.from_mask(scene.labels) or meant
        side = max(meant.box[2:]) / rng.uniform(0.4, 0.95)
        centre = meant.box.centre + rng.normal(0, 0.05 * side, 2)
        crop = np.concatenate([centre - side / 2, centre + side / 2]).clip(0, np.tile(size, 2))
        mask = window(meant.full().view(np.uint8), crop, _PORTRAIT_SIDE, smooth=False)
        if np.ptp(np.log(crop[2:] - crop[:2])) < 0.4 and mask.mean() > 0.06:
            return Scene(window(scene.rgb, crop, _PORTRAIT_SIDE), mask, [""])


def _zoomed(rng: np.random.Generator, scene: Scene, zoom: float) -> Scene:
    """Returns the part around the scene's objects, enlarged to the scene's own size."""
    shape = np.array(scene.labels.shape)
    middle = rng.choice(np.argwhere(scene.labels), 8).mean(axis=0) / shape
    first = np.clip(middle - 0.5 / zoom, 0, 1 - 1 / zoom)

    def part(values: Array) -> Array:
        (top, left), (bottom, right) = np.round(
            [first, first + 1 / zoom] * np.array(values.shape[:2])
        ).astype(int)
        return values[top:bottom, left:right]

    depth, stereo_depth = (
        None if values is None else sampled(part(values), (values.shape[1], values.shape[0]))
        for values in (scene.depth, scene.stereo_depth)
    )
    size = int(shape[1]), int(shape[0])
    return replace(
        scene,
        rgb=resized(part(scene.rgb), size),
        labels=sampled(part(scene.labels), size),
        depth=depth,
        stereo_depth=stereo_depth,
        focal=scene.focal * zoom,
        people=None,
    )
