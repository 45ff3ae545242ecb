"""The real photographs used in training: COCO scenes, ETH-80 views and surface photos."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.io.pictures import read_mask, read_picture

# What a robot would not pick up counts as background.
_SCENERY = {"person", "dining table", "bed", "couch", "bench"}


@dataclass(frozen=True)
class Scene:
    """`labels` numbers the objects from 1. `names[n - 1]` is object n, or "" if it is a one-off.

    `depth` is the true depth and `stereo_depth` the coarse one that the product computes, both NaN
    where a photograph shows. `focal` is in pixels.

    Where `people` is given, the labels are not complete: only its pixels are surely no object.
    """

    rgb: Array
    labels: Array
    names: list[str]
    depth: Array | None = None
    stereo_depth: Array | None = None
    focal: float = 0.0
    people: Array | None = None


@dataclass(frozen=True)
class Sprite:
    """One view of one object, with its angles in radians."""

    name: str
    rgb: Array
    mask: Array
    azimuth: float
    elevation: float


def coco_scenes(data: Path, held_out: bool) -> list[Scene]:
    """Every sixth photo is held out."""
    scenes = []
    for part in ("train2017", "val2017"):
        index = json.loads((data / f"coco/annotations/instances_{part}.json").read_bytes())
        kinds = {kind["id"]: kind["name"] for kind in index["categories"]}
        for number, photo in enumerate(sorted(index["images"], key=lambda photo: photo["id"])):
            if (number % 6 == 0) != held_out:
                continue
            rgb = read_picture(data / "coco" / part / photo["file_name"])
            things = [
                {**thing, "kind": kinds[thing["category_id"]]}
                for thing in index["annotations"]
                if thing["image_id"] == photo["id"] and not thing["iscrowd"]
            ]
            labels = outlined(things, rgb.shape)
            scenes.append(Scene(rgb, labels, [""] * int(labels.max())))
    return scenes


def outlined(things: Sequence[Mapping[str, Any]], shape: tuple[int, ...]) -> Array:
    """Returns the labels of COCO's annotations, each with its `kind`; small ones lie on top."""
    labels = np.zeros(shape[:2], np.uint8)
    objects = [thing for thing in things if thing["kind"] not in _SCENERY]
    for label, thing in enumerate(sorted(objects, key=lambda thing: -thing["area"]), 1):
        for outline in thing["segmentation"]:
            cv2.fillPoly(labels, [np.reshape(outline, (-1, 2)).astype(np.int32)], (label,))
    return labels


def eth80_sprites(folder: Path) -> list[Sprite]:
    sprites = []
    for path in sorted(folder.glob("*.jpg")):
        polar, azimuth = np.radians([int(part) for part in path.stem.split("-")])
        # The outermost pixels carry the set's blue background.
        whole = read_mask(path.with_suffix(".mask.png")).astype(np.uint8)
        mask = cv2.erode(whole, np.ones((3, 3), np.uint8)) > 0
        azimuth -= np.pi / 2  # so that 0 faces the camera, as for the made-up objects
        sprites.append(Sprite(folder.name, read_picture(path), mask, azimuth, np.pi / 2 - polar))
    return sprites


def surface_photos(data: Path, held_out: bool) -> list[Array]:
    """Pictures to print on made-up objects and tables."""
    photos = [scene.rgb for scene in coco_scenes(data, held_out)]
    for kind in ("flowers", "textures"):
        paths = sorted((data / "categories" / kind).glob("*/*"))
        photos += [read_picture(path) for path in paths[int(held_out) :: 10]]
    return photos
