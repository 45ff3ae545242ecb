"""The objects that the search finds in real photos. They have no labels but a teacher's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.attention.search import search, without_overlaps
from aga_ros.attributes.vocabulary import WORDS
from aga_ros.camera.picture import Picture
from aga_ros.imaging import resized, scaled_size
from aga_ros.io.pictures import read_picture
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import CROP_SIDE, DESCRIBER_SIDE
from aga_ros.paths import new_file
from aga_ros.recognition.embedding import masked_crop
from aga_ros.training.data.real_photos import RealPhotos
from aga_ros.training.data.specimens import UNMEASURED, Specimen, with_progress

FAMILY = "photos"
_SIDE, _LEAST_AREA, _LEAST_OBJECTNESS, _OF_A_PHOTO = 480, 1500, 0.5, 3


class Found(NamedTuple):
    """The hash of each one's photo, its crop with its mask, and the describer's embedding."""

    photos: Array
    pixels: Array
    embeddings: Array

    @classmethod
    def of(cls, photos: RealPhotos, networks: Networks) -> Found:
        path = photos.cache / "found.npz"
        if not path.is_file():
            keys, crops = zip(*_searched(photos, networks))
            pixels = [cv2.resize(x, (CROP_SIDE,) * 2, interpolation=cv2.INTER_AREA) for x in crops]
            with new_file(path) as file:
                np.savez(file, photos=keys, pixels=pixels, embeddings=described(crops, networks))
        with np.load(path) as stored:
            return cls(**stored)

    def labelled(self, labels: Array) -> Specimen:
        """Proportions are not the teacher's: a mask shows what is elongated, not what is flat."""
        count, labels = len(labels), labels.copy()
        ratios = np.array([_elongation(crop[..., 3]) for crop in self.pixels])
        labels[:, WORDS.index("elongated")] = np.select(
            [ratios > 2.5, ratios < 1.6], [1, 0], np.nan
        )
        labels[:, WORDS.index("flat")] = np.nan
        amounts = np.tile(UNMEASURED, (count, 1))
        return Specimen(self.photos, np.full(count, FAMILY), labels, amounts, self.pixels)


def described(pixels: Sequence[Array], networks: Networks) -> Array:
    """Returns the describer's embeddings of crops whose fourth channel is their mask."""
    crops = (cv2.resize(x, (DESCRIBER_SIDE,) * 2, interpolation=cv2.INTER_CUBIC) for x in pixels)
    parts = with_progress([(crop[..., :3], crop[..., 3]) for crop in crops])
    return np.vstack([networks.describer(part) for part in parts])


def described_specimens(
    specimens: Specimen, cache: Path, networks: Networks
) -> tuple[Specimen, Array]:
    """Returns every second specimen of a real or scanned object, with its embedding."""
    some = specimens.take(np.flatnonzero(~np.char.startswith(specimens.kind, "made-up"))[::2])
    path = cache / "specimens-described.npy"
    if not path.is_file():
        with new_file(path) as file:
            np.save(file, described(list(some.pixels), networks))
    return some, np.load(path)


def _elongation(mask: Array) -> float:
    moments = cv2.moments(mask)
    spread = [[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]
    least, most = np.linalg.eigvalsh(spread)
    return float(np.sqrt(most / (least + 1)))


def _searched(photos: RealPhotos, networks: Networks) -> Iterator[tuple[str, Array]]:
    for path, key in tqdm(photos.keys.items(), desc="objects", mininterval=5):
        rgb = read_picture(path)
        rgb = resized(rgb, scaled_size(rgb.shape, min(1, _SIDE / max(rgb.shape))))
        candidates = [
            candidate
            for candidate in search(networks, Picture(rgb))
            if candidate.objectness > _LEAST_OBJECTNESS and candidate.region.area > _LEAST_AREA
        ]
        merits = [one.objectness * one.region.area**0.25 for one in candidates]
        for row in without_overlaps([one.region for one in candidates], merits)[:_OF_A_PHOTO]:
            yield key, np.dstack(masked_crop(rgb, candidates[row].region, DESCRIBER_SIDE))
