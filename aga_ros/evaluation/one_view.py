"""The episodes of one-view identification, and their confidence intervals."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.evaluation.trial import Figure, Trial, region_of
from aga_ros.imaging import resized, scaled_size
from aga_ros.records import Region
from aga_ros.training.data.labelled import Instance, bop_instances, folder_instances

CONDITIONS = ("unchanged", "far", "rolled", "relit")
HARSH_CONDITIONS = ("overexposed", "dark", "tinted", "grey", "half hidden")
_DARK_NOISE = 3  # the standard deviation, in grey levels
_SCREEN_GREY = 120  # of what hides half of an object
_RESAMPLES = 1000


class Exam(NamedTuple):
    """Every instance is asked for in each condition, except in the episodes that enroll it."""

    instances: list[Instance]
    conditions: tuple[str, ...]
    episodes: int

    @property
    def names(self) -> Array:
        return np.array([instance.name for instance in self.instances])

    def galleries(self, views: int = 1) -> Array:
        """(episodes, objects, views) of instances. Each is enrolled about as often as any other."""
        rng, names = np.random.default_rng(0), self.names
        turns = np.arange(self.episodes)[:, None] + np.arange(views)
        orders = [rng.permutation(np.flatnonzero(names == name)) for name in np.unique(names)]
        return np.stack([order[turns % len(order)] for order in orders], axis=1)

    def pictures(self, condition: str) -> Iterator[tuple[Array, Region]]:
        rng = np.random.default_rng(self.conditions.index(condition))
        for instance in self.instances:
            rgb, mask = altered(rng, condition, instance.frame().rgb, instance.mask())
            yield rgb, region_of(mask)

    def described(self, describe: Callable[[Array, Region], Array]) -> Array:
        """(conditions, instances, features)."""
        return np.array(
            [[describe(*picture) for picture in self.pictures(c)] for c in self.conditions]
        )

    def marks(self, scores: Callable[[Array], Array], views: int = 1) -> Array:
        """(episodes, conditions, instances): 100 if right, 0 if wrong, and NaN if enrolled.

        `scores(gallery)` is (conditions, instances, objects).
        """
        marks, names = [], self.names
        for gallery in self.galleries(views):
            marks.append(100.0 * (names[gallery[:, 0]][scores(gallery).argmax(axis=-1)] == names))
            marks[-1][:, gallery.ravel()] = np.nan
        return np.array(marks)


def coil_exam(trial: Trial) -> Exam:
    """A slice has fewer objects."""
    instances = folder_instances(trial.folder("coil"))
    names = trial.slice(sorted({instance.name for instance in instances}))
    return Exam(
        [instance for instance in instances if instance.name in names], CONDITIONS, trial.count(12)
    )


def lmo_exam(trial: Trial) -> Exam:
    instances = trial.slice(bop_instances(trial.folder("lmo")))
    visible = [
        instance for instance in instances if instance.visibility >= 0.5 and instance.mask().any()
    ]
    return Exam(visible, CONDITIONS[:1], trial.count(48))


def mean_of(marks: Array) -> Figure:
    """With its 95% interval, from resampling both the episodes and the instances.

    `marks` is (episodes, ..., instances). Those of two methods, subtracted, give a paired interval.
    """
    rng, marks = np.random.default_rng(0), marks.reshape(len(marks), -1, marks.shape[-1])
    totals, counts = np.nansum(marks, axis=1), np.isfinite(marks).sum(axis=1)
    episodes, instances = (rng.multinomial(n, np.full(n, 1 / n), _RESAMPLES) for n in totals.shape)
    sums, sizes = ((episodes @ table * instances).sum(axis=1) for table in (totals, counts))
    return Figure(
        float(np.nanmean(marks)), *np.percentile(sums / np.maximum(sizes, 1), [2.5, 97.5])
    )


def altered(
    rng: np.random.Generator, condition: str, rgb: Array, mask: Array
) -> tuple[Array, Array]:
    """A condition that is a number scales the mask's size, along its signed distance."""
    if condition in HARSH_CONDITIONS:
        return _harshly_altered(rng, condition, rgb, mask)
    if condition not in CONDITIONS:
        inside, outside = (
            cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 5) for side in (mask, ~mask)
        )
        distance, area = outside - inside, round(mask.sum() * float(condition) ** 2)
        return rgb, distance <= np.partition(distance, area, axis=None)[area]
    cover: Array = mask.astype(np.uint8) * 255
    if condition == "far":
        size = scaled_size(mask.shape, rng.uniform(24, 40) / max(region_of(mask).box[2:]))
        rgb, cover = resized(rgb, size), resized(cover, size)
    elif condition == "rolled":
        rgb, cover = turned(rgb, cover, rng.uniform(0, 360))
    elif condition == "relit":
        rgb = np.clip(rgb * rng.uniform(0.6, 1.4) * rng.uniform(0.85, 1.15, 3), 0, 255).astype(
            np.uint8
        )
    return rgb, cover > 127


def _harshly_altered(
    rng: np.random.Generator, condition: str, rgb: Array, mask: Array
) -> tuple[Array, Array]:
    changed: Array
    if condition == "overexposed":
        changed = rgb * rng.uniform(2.2, 4)
    elif condition == "dark":
        changed = rgb * rng.uniform(0.15, 0.27) + rng.normal(0, _DARK_NOISE, rgb.shape)
    elif condition == "tinted":
        changed = rgb * rng.choice([(1.3, 1, 0.6), (0.6, 1, 1.3)])
    elif condition == "grey":
        changed = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    else:
        is_hidden = beyond_an_edge(rng, mask, 50)
        changed, mask = np.where(is_hidden[..., None], _SCREEN_GREY, rgb), mask & ~is_hidden
    return np.clip(changed, 0, 255).astype(np.uint8), mask


def beyond_an_edge(rng: np.random.Generator, mask: Array, percent_before: float) -> Array:
    """Returns the pixels beyond a straight edge that cuts the mask at a random angle."""
    angle = rng.uniform(0, 2 * np.pi)
    along = np.tensordot([np.cos(angle), np.sin(angle)], np.indices(mask.shape), 1)
    return along > np.percentile(along[mask], percent_before)


def turned(rgb: Array, cover: Array, degrees: float) -> tuple[Array, Array]:
    """Anticlockwise, on a canvas with room for the corners."""
    rgb, cover = (
        cv2.copyMakeBorder(image, 30, 30, 30, 30, cv2.BORDER_CONSTANT) for image in (rgb, cover)
    )
    height, width = cover.shape
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return cv2.warpAffine(rgb, warp, (width, height)), cv2.warpAffine(cover, warp, (width, height))
