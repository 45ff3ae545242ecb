"""A folder of real photos, with the objects that COCO's outlines or SAM's masks show in them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.imaging import box_ious, resized, scaled_size
from aga_ros.io.pictures import read_picture
from aga_ros.training.data.photos import Scene, outlined

PATCHES = 24  # along each side of a photo, as DINOv2 sees it
SEGMENT_GAIN = 16  # SAM's logits are kept as int8
_HELD_OUT = 12  # one photo in this many
_SIDE = 640
_LEAST_QUALITY, _LEAST_STABILITY = 0.7, 0.72


class RealPhotos:
    """One split of the photos. `teachers.label` fills the cache, in which a photo has a hash."""

    def __init__(self, folder: Path, cache: Path, split: str) -> None:
        self.folder, self.cache, self._held_out = folder, cache, split != "train"

    @cached_property
    def keys(self) -> dict[Path, str]:
        paths = (
            path for path in self.folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg")
        )
        keys = {hashlib.sha256(path.read_bytes()).hexdigest()[:16]: path for path in sorted(paths)}
        if not keys:
            raise InputError(f"{self.folder} holds no JPEG photos; name their folder with --photos")
        return {
            path: key
            for key, path in keys.items()
            if (int(key, 16) % _HELD_OUT == 0) == self._held_out
        }

    @cached_property
    def outlines(self) -> dict[str, list[dict[str, Any]]]:
        """The annotations of any COCO files in the folder, by file name, each with its `kind`."""
        found: dict[str, list[dict[str, Any]]] = {}
        for path in sorted(self.folder.rglob("instances_*.json")):
            index = json.loads(path.read_bytes())
            kinds = {kind["id"]: kind["name"] for kind in index["categories"]}
            for photo in index["images"]:
                found[photo["file_name"]] = [
                    {**thing, "kind": kinds[thing["category_id"]]}
                    for thing in index["annotations"]
                    if thing["image_id"] == photo["id"] and not thing["iscrowd"]
                ]
        return found

    def patches_file(self, path: Path) -> Path:
        return self.cache / "patches" / f"{self.keys[path]}.npy"

    def segments_file(self, path: Path) -> Path:
        return self.cache / "segments" / f"{self.keys[path]}.npz"

    def people(self, path: Path) -> Array:
        """Returns, for each patch, the logit that it shows a person or a hand."""
        probe = np.load(self.cache / "person_probe.npy")
        return (np.load(self.patches_file(path)) @ probe[:-1] + probe[-1]).astype(np.float32)

    def scenes(self) -> Iterator[tuple[Path, Scene]]:
        """Yields the photos that have labels. Only their people are known to be no object."""
        for path, key in self.keys.items():
            if path.name not in self.outlines and not self.segments_file(path).is_file():
                continue
            rgb = read_picture(path)
            size = scaled_size(rgb.shape, min(1, _SIDE / max(rgb.shape)))
            people = cv2.resize(self.people(path), size) > 0
            if path.name in self.outlines:
                labels = outlined(self.outlines[path.name], rgb.shape)
                labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST)
            else:
                labels, people = _segmented(self.segments_file(path), people)
            names = [f"photo/{key}/{label}" for label in range(int(labels.max()))]
            yield path, Scene(resized(rgb, size), labels, names, people=people & (labels == 0))


def _segmented(path: Path, people: Array) -> tuple[Array, Array]:
    """Returns SAM's sure masks as labels, wholes before parts, and the people."""
    masks = []
    with np.load(path) as stored:
        for logits, quality, box in zip(stored["logits"], stored["quality"], stored["boxes"]):
            stability = np.sum(logits > SEGMENT_GAIN) / (np.sum(logits > -SEGMENT_GAIN) + 1)
            x, y, w, h = 4 * np.array(cv2.boundingRect((logits > 0).view(np.uint8)))
            fit = box_ious(np.array([[x, y, x + w, y + h]]), box[None])[0, 0]
            border = np.mean(np.hstack([logits[0], logits[-1], logits[:, 0], logits[:, -1]]) > 0)
            if (
                quality > _LEAST_QUALITY
                and stability > _LEAST_STABILITY
                and fit > 0.4 > 1.6 * border
            ):
                smooth = cv2.GaussianBlur(logits.astype(np.float32), (3, 3), 0.7)
                masks.append(cv2.resize(smooth, people.shape[::-1]) > 0)
    labels, outlined_people = np.zeros(people.shape, np.uint8), np.zeros_like(people)
    for mask in sorted(masks, key=lambda mask: -np.count_nonzero(mask)):
        if not mask.any():
            continue
        if (share := people[mask].mean()) > 0.65:
            outlined_people |= mask
        elif share < 0.2 and np.mean(labels[mask] > 0) < 0.3:
            labels[mask & (labels == 0)] = labels.max() + 1
    return labels, outlined_people if outlined_people.sum() > people.sum() / 2 else people
