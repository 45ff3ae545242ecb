"""Crops of objects before and after each harsh condition, with the networks' features of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.networks.tasks import MaskedCrop
from aga_ros.recognition import conditions
from aga_ros.recognition.conditions import CONDITIONS
from aga_ros.recognition.embedding import masked_crop
from aga_ros.records import Region
from aga_ros.training.data import augment, look_alikes
from aga_ros.training.data.collages import Collages

CHANGES = 5  # conditions of each taught crop
_UNCHANGED_SHARE = 0.5  # of the queries, which becomes the prior of that condition


class Pair(NamedTuple):
    """A taught crop, its copies in the conditions `changes`, and another view of its object.

    `expected` are the taught crop's attributes in every condition. The `query` is roughly in the
    condition `condition`, and has the attributes `measured`.
    """

    taught: MaskedCrop
    changes: Array
    copies: list[MaskedCrop]
    expected: Array
    query: MaskedCrop
    condition: int
    measured: Array


def pairs(collages: Collages, count: int) -> Iterator[Pair]:
    rng = np.random.default_rng(0)
    for _ in tqdm(range(count), desc="conditions", mininterval=5):
        (name,), place = collages.any_names(rng, 1, 0.15), look_alikes.backdrop(rng, collages)
        rgb, region = _shown(rng, collages, name, place)
        taught = masked_crop(rgb, region)
        changes = 1 + rng.permutation(len(CONDITIONS) - 1)[:CHANGES]
        copies = [conditions.changed_crop(taught, CONDITIONS[row]) for row in changes]
        copies = [(augment.with_noise(rng, pixels), mask) for pixels, mask in copies]

        other_place = place if rng.random() < 0.6 else look_alikes.backdrop(rng, collages)
        other, other_region = _shown(rng, collages, name, other_place)
        row = 0 if rng.random() < _UNCHANGED_SHARE else int(rng.integers(1, len(CONDITIONS)))
        rough = augment.roughly(rng, CONDITIONS[row])
        pixels, mask = conditions.changed_crop(masked_crop(other, other_region), rough)
        query = (pixels if rough.kind == "grey" else augment.with_noise(rng, pixels)), mask
        light = conditions.light_of(conditions.changed_picture(other, rough))
        expected, measured = conditions.expected(taught, rgb), conditions.measured(query, light)
        yield Pair(taught, changes, copies, expected, query, row, measured)


def _shown(
    rng: np.random.Generator, collages: Collages, name: str, place: Array
) -> tuple[Array, Region]:
    length = np.exp(rng.uniform(np.log(55), np.log(170)))
    roll = rng.uniform(0, 360) if rng.random() < 0.15 else rng.normal(0, 8)
    rgb, mask = look_alikes.laid(collages.view_of(rng, name), place, length, roll)
    region = Region.from_mask(mask)
    if region is None or region.area < 100:  # a thin cut-out
        return _shown(rng, collages, collages.any_names(rng, 1)[0], place)
    return augment.any_light(rng, rgb, 0.35), region
