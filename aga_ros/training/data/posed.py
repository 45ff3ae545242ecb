"""The examples that the pose's acceptance is fitted to: lessons with the product's own masks."""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention import prompts
from aga_ros.camera.scene import Scene, observe
from aga_ros.gallery.views import View
from aga_ros.geometry.boxes import OrientedBox
from aga_ros.geometry.locating import locate
from aga_ros.networks.runtime import Networks
from aga_ros.records import Region
from aga_ros.settings import Settings
from aga_ros.training.data.photos import surface_photos
from aga_ros.training.simulation import pose_lessons, shapes
from aga_ros.training.simulation.plain_objects import KINDS, plain_object
from aga_ros.training.simulation.procedural_objects import any_object
from aga_ros.training.simulation.shapes import Shape

PACKAGE_SEEDS = (6, 7)
_MIN_AREA = 400  # pixels


class PosedView(NamedTuple):
    """A mask with its surroundings, what was measured of it, and its mesh's true 4x4 `pose`."""

    view: View
    box: OrientedBox | None
    up: Array | None
    depth_error: float
    pose: Array


class PosedLesson(NamedTuple):
    name: str
    taught: list[PosedView]
    later: list[PosedView]


def posed_lessons(
    data: Path, cache: Path, networks: Networks, split: str, seed: int, count: int
) -> list[PosedLesson]:
    """Returns lessons of so many objects. They are rendered once, and then cached."""
    path = cache / f"posed_{split}_{seed}_{count}.pickle"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            pickle.dumps([*_rendered(objects_of(data, split, seed, count), networks, seed)])
        )
    return list(pickle.loads(path.read_bytes()))


def objects_of(data: Path, split: str, seed: int, count: int) -> list[Shape]:
    """Returns a third each of scans, made-up goods and plain shapes, or else printed packages.

    A package fits its own shape in many ways, so it teaches that a pattern must match too.
    """
    rng, photos = np.random.default_rng(seed), surface_photos(data, split != "train")
    if seed in PACKAGE_SEEDS:
        return [shapes.package(f"package{number}", rng, photos) for number in range(count)]
    scans = shapes.load_scans(data, split)
    objects = [scans[row] for row in rng.permutation(len(scans))[: count // 3]]
    objects += [any_object(f"goods{number}", rng, photos) for number in range(count // 3)]
    kinds = np.resize(KINDS, count - len(objects))
    return objects + [plain_object(kind, f"{kind}{n}", rng, photos) for n, kind in enumerate(kinds)]


def _rendered(objects: Sequence[Shape], networks: Networks, seed: int) -> Iterator[PosedLesson]:
    rng = np.random.default_rng(seed)
    for name, taught, later in pose_lessons.lessons(objects, seed, turned_share=0.2):
        first = [_posed(take, None, rng) for take in taught]
        if first[0] and first[0].box:
            rest = [_posed(take, networks, rng) for take in later]
            yield PosedLesson(name, [*filter(None, first)], [*filter(None, rest)])


def _posed(
    take: pose_lessons.Take, networks: Networks | None, rng: np.random.Generator
) -> PosedView | None:
    """Without `networks`, the mask is the true one, as teaching's nearly is."""
    scene, region = observe(take.frame, Settings(), None), Region.from_mask(take.labels == 1)
    if region and networks:
        region = _poor_mask(networks, scene, take.labels, region, rng)
    if not (region and scene.depth) or region.area < _MIN_AREA:
        return None
    surface, (location,) = scene.depth.measure(region), locate(scene, [region])
    error = surface.error if surface else np.nan
    view = View.of(scene, region)
    view = replace(view, frame=view.frame[:1, :1].copy())  # which would only fill the cache
    return PosedView(view, location.box, scene.up, error, take.pose)


def _poor_mask(
    networks: Networks, scene: Scene, labels: Array, truth: Region, rng: np.random.Generator
) -> Region | None:
    """Returns the mask decoder's mask. At times it takes in a neighbour, or is only a part."""
    box = np.array(truth.box) + rng.normal(0, 0.04, 4) * np.tile(truth.box[2:], 2)
    found = prompts.given(networks, scene.picture, None, [box.tolist()])
    if not found or found[0].region.iou(truth) < 0.4:
        return None
    mask, lot = found[0].region.full(), rng.random()
    if lot < 0.1:
        mask |= (labels > 1) & truth.grown(round(0.4 * truth.area**0.5)).full()
    elif lot < 0.2:
        along = np.tensordot(rng.normal(size=2), np.indices(mask.shape), 1)
        mask &= along < np.quantile(along[mask], rng.uniform(0.55, 0.85))
    return Region.from_mask(mask)
