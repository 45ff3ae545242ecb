"""Crops of objects whose attributes are known: rendered with known settings, or photographed."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Tuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.attention.prompts import prompted
from aga_ros.attributes.relative import SHIPPED
from aga_ros.attributes.vocabulary import GROUPS, WORDS
from aga_ros.camera.picture import Picture
from aga_ros.errors import InputError
from aga_ros.io.pictures import read_picture
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import MaskedCrop
from aga_ros.recognition.embedding import masked_crop, raw_features
from aga_ros.records import Region
from aga_ros.training.data import augment, crops, labels, photos
from aga_ros.training.data.photos import Sprite
from aga_ros.training.simulation import layouts, procedural_objects, shapes
from aga_ros.training.simulation.finishes import Render
from aga_ros.training.simulation.simulator import Simulator, look_at, standing

MADE_UP, MADE_UP_VIEWS, SCAN_VIEWS, REAL_VIEWS = 900, 6, 36, 14
_SIDE, _FOVY = 160, 27
_LEAST_AREA = 700
UNMEASURED = np.full(len(SHIPPED), np.nan, np.float32)
_SURFACE = ("material", "text", *GROUPS["material"])

Row = Tuple[str, str, Array, Array, Array]


class Specimen(NamedTuple):
    """The columns of rows. `amounts` follow `relative.SHIPPED`, NaN where not computed.

    `pixels` are a crop with its mask as a fourth channel. `kind` is what a split keeps together.
    """

    kind: Array
    family: Array
    labels: Array
    amounts: Array
    pixels: Array

    def take(self, rows: Array) -> Specimen:
        return Specimen(*(column[rows] for column in self))

    @property
    def crops(self) -> list[tuple[Array, Array]]:
        return [(crop[..., :3], crop[..., 3]) for crop in self.pixels]

    def folds(self, count: int) -> Array:
        return np.array([zlib.crc32(kind.encode()) % count for kind in self.kind])


def stacked(rows: Iterable[Row]) -> Specimen:
    return Specimen(*map(np.array, zip(*rows)))


def training_specimens(data: Path, cache: Path, networks: Networks) -> Specimen:
    path = cache / "specimens.npz"
    if not path.is_file():
        rng, pictures = np.random.default_rng(0), photos.surface_photos(data, held_out=False)
        scans = [*shapes.load_scans(data, "train"), *shapes.load_scans(data, "validation")]
        made_up = [
            (procedural_objects.any_object if number % 4 else shapes.made_up)(
                f"made-up{number}", rng, pictures
            )
            for number in range(MADE_UP)
        ]
        rows = chain(
            rendered(data, scans, SCAN_VIEWS),
            rendered(data, made_up, MADE_UP_VIEWS, with_materials=True),
            _turntable(data),
            _outlined(data),
            _categories(data, networks),
        )
        cache.mkdir(parents=True, exist_ok=True)
        made = stacked(tqdm(rows, desc="specimens", mininterval=5))
        np.savez(path.with_name("draft.npz"), **made._asdict())
        path.with_name("draft.npz").replace(path)
    with np.load(path) as stored:
        return Specimen(**stored)


def raw_of(specimens: Specimen, networks: Networks) -> Array:
    return np.vstack(
        [raw_features(networks.embedder, part) for part in with_progress(specimens.crops)]
    )


def with_progress(crops: Sequence[MaskedCrop], step: int = 64) -> Iterator[Sequence[MaskedCrop]]:
    """Yields the crops a few at a time, under a progress bar."""
    for start in tqdm(range(0, len(crops), step), desc="features", mininterval=5, delay=2):
        yield crops[start : start + step]


def rendered(
    data: Path, objects: Sequence[shapes.Shape], views: int, with_materials: bool = False
) -> Iterator[Row]:
    """Each view in a finish of its own, so that gloss says nothing about the object."""
    rng = np.random.default_rng(views)
    rooms = [scene.rgb for scene in photos.coco_scenes(data, held_out=False)]
    weaves = [
        read_picture(path)
        for fabric in ("corduroy", "cotton", "linen")
        for path in sorted((data / "categories/textures" / fabric).iterdir())
    ]
    for first in range(0, len(objects), 25):
        simulator = Simulator(objects[first : first + 25], _SIDE, _SIDE)
        for shape in simulator.shapes.values():
            family, words = labels.listed(f"meshes/{shape.name}") or ("made up", _words_of(shape))
            proportions = np.log(shape.elongation), shape.boxiness
            for _ in range(views):
                render = _view(rng, simulator, shape)
                room, weave = (
                    pictures[rng.integers(len(pictures))] for pictures in (rooms, weaves)
                )
                material = rng.choice(["metal", "wood", "cloth"]) if rng.random() < 0.28 else ""
                if material and with_materials:
                    rgb = _made_of(material, rng, render, room, weave)
                    busyness, gloss = np.nan, float(material == "metal")
                    kept_words = [
                        word for word in words.split() if word.lstrip("?") not in _SURFACE
                    ] + [material]
                else:
                    busyness, gloss = render.busyness, float(np.clip(rng.uniform(-0.2, 1.1), 0, 1))
                    rgb, kept_words = render.glossy(rng, room, gloss), words.split()
                truth = labels.parsed(" ".join(kept_words))
                truth[WORDS.index("shiny")] = 1 if gloss > 0.6 else np.nan if gloss > 0.2 else 0
                amounts = np.array([proportions[0], busyness, gloss, proportions[1]], np.float32)
                sprite = Sprite(shapes.family_of(shape.name), rgb, render.mask, 0, 0)
                yield from _staged(rng, sprite, rooms, family, truth, amounts)
        simulator.close()


def _made_of(
    material: str, rng: np.random.Generator, render: Render, room: Array, weave: Array
) -> Array:
    if material == "metal":
        return render.metal(rng, room)
    return render.wood(rng) if material == "wood" else render.cloth(rng, weave)


def _view(rng: np.random.Generator, simulator: Simulator, shape: shapes.Shape) -> Render:
    extent = np.ptp(shape.vertices, axis=0)
    simulator.arrange({shape.name: standing(shape, Rotation.identity(), 0, 0, -extent[2] / 2)})
    angles = rng.uniform(0, 2 * np.pi), np.radians(rng.triangular(0, 28, 75)), 0
    simulator.aim(look_at(np.zeros(3), 2.1 * float(np.linalg.norm(extent)), *angles), _FOVY)
    layouts.random_light(rng, simulator, most_shine=0)
    lit = simulator.colour()
    simulator.light(np.ones(3), 0, 0.8, 0)
    focal = _SIDE / 2 / np.tan(np.radians(_FOVY / 2))
    return Render(lit, simulator.colour(), simulator.depth(), focal)


def _words_of(shape: shapes.Shape) -> str:
    """Its maker's, and those that its proportions settle."""
    _, middle, thinnest = shape.sides
    measured = {
        "elongated": (shape.elongation, 1.6, 2.5),
        "flat": (middle / thinnest, 2, 3.3),
        "boxy": (shape.boxiness, 0.55, 0.8),
    }
    settled = [
        f"{'?' if value < high else ''}{word}"
        for word, (value, low, high) in measured.items()
        if value > low
    ]
    return " ".join([shape.traits, *settled])


def _turntable(data: Path) -> Iterator[Row]:
    rng = np.random.default_rng(1)
    rooms = [scene.rgb for scene in photos.coco_scenes(data, held_out=False)]
    for folder in sorted((data / "eth80").iterdir()):
        if known := labels.listed(f"eth80/{folder.name}"):
            sprites = photos.eth80_sprites(folder)
            for index in rng.permutation(len(sprites))[:REAL_VIEWS]:
                sprite = replace(sprites[index], name=folder.name.rstrip("0123456789"))
                yield from _staged(
                    rng, sprite, rooms, known[0], labels.parsed(known[1]), UNMEASURED
                )


def _outlined(data: Path) -> Iterator[Row]:
    rng = np.random.default_rng(2)
    for part in ("train2017", "val2017"):
        index = json.loads((data / f"coco/annotations/instances_{part}.json").read_bytes())
        kinds = {category["id"]: category["name"] for category in index["categories"]}
        files = {
            photo["id"]: data / "coco" / part / photo["file_name"] for photo in index["images"]
        }
        for thing in index["annotations"]:
            kind = kinds[thing["category_id"]]
            known = labels.listed(f"coco/{kind}")
            if known and not thing["iscrowd"] and thing["area"] > _LEAST_AREA:
                rgb = read_picture(files[thing["image_id"]])
                mask = np.zeros(rgb.shape[:2], np.uint8)
                for outline in thing["segmentation"]:
                    cv2.fillPoly(mask, [np.reshape(outline, (-1, 2)).astype(np.int32)], (1,))
                if region := Region.from_mask(mask):
                    yield from _photographed(rng, rgb, region, kind, *known)


def _categories(data: Path, networks: Networks) -> Iterator[Row]:
    rng = np.random.default_rng(3)
    for path in sorted(data.glob("categories/caltech/*/*")):
        if known := labels.listed(path.parent.relative_to(data).as_posix()):
            rgb = read_picture(path)
            with suppress(InputError):  # nothing stands out in it
                region = prompted(networks, Picture(rgb))
                yield from _photographed(rng, rgb, region, path.parent.name, *known)


def _photographed(
    rng: np.random.Generator, rgb: Array, region: Region, kind: str, family: str, words: str
) -> Iterator[Row]:
    """As it is, and mirrored in another light."""
    crop, mask = masked_crop(rgb, region)
    truth = labels.with_colours(labels.parsed(words), crop, mask)
    yield kind, family, truth, UNMEASURED, np.dstack([crop, mask])
    other = np.dstack([augment.any_light(rng, crop, 0.5), mask])
    yield kind, family, truth, UNMEASURED, other[:, ::-1]


def _staged(
    rng: np.random.Generator,
    sprite: Sprite,
    rooms: Sequence[Array],
    family: str,
    truth: Array,
    amounts: Array,
) -> Iterator[Row]:
    if sprite.mask.sum() > 100 and (crop := crops.staged(rng, sprite, rooms, [], is_shown=True)):
        truth = labels.with_colours(truth, crop.rgb, crop.mask)
        yield sprite.name, family, truth, amounts, np.dstack([crop.rgb, crop.mask])
