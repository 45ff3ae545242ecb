"""Fits the weights that turn a match's cues into a probability.

It runs the product's own search on held-out scenes, against galleries of held-out objects.
"""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.attention.inputs import Picture
from aga_ros.attention.search import search
from aga_ros.errors import InputError
from aga_ros.network.runtime import Networks
from aga_ros.recognition.features import describe
from aga_ros.recognition.lengths import length_of
from aga_ros.recognition.matching import CUES, Matcher
from aga_ros.recognition.templates import Template
from aga_ros.recognition.views import View
from aga_ros.records import Region
from aga_ros.training import augment, clutter
from aga_ros.training.dataset import Dataset
from aga_ros.training.fitting import save_tables
from aga_ros.training.photos import Scene

_VIEWS_PER_OBJECT = 4
_PAINTS = 6
_GALLERIES_PER_SCENE = 4
_LIGHT_STRENGTH = 0.6  # a robot mostly enrolls and searches with one camera, in one building


class Seen(NamedTuple):
    """The candidates of one scene. `names` says which object each is; "" for none."""

    features: Array
    objectness: Array
    lengths: Array
    names: Array
    present: list[str]


def train(dataset: Dataset, networks: Networks, path: Path) -> None:
    rng = np.random.default_rng(0)
    views = _enrolled_views(rng, dataset, networks)
    if len(views) < 2:
        raise InputError("too few held-out objects are seen clearly in two scenes to calibrate on")
    alone = [(number,) for number in range(len(dataset))]
    in_fours = [tuple(range(first, first + 4)) for first in range(0, len(dataset) - 3, 2)]
    episodes = []
    for numbers in tqdm(alone + in_fours, desc="calibration", mininterval=5):
        seen = _seen(rng, dataset, numbers, networks, views)
        if len(seen.names):
            episodes += [
                _episode(rng, networks, views, numbers, seen) for _ in range(_GALLERIES_PER_SCENE)
            ]
            # A robot often searches the very place where it was shown the object.
            episodes += [
                _judged(networks, {name: own[numbers[0]]}, seen)
                for name, own in views.items()
                if len(numbers) == 1 and numbers[0] in own
            ] * _GALLERIES_PER_SCENE
    save_tables(path, {"weights": fit(episodes)})


def fit(episodes: list[tuple[Array, Array]]) -> Array:
    """Maximum likelihood. Each episode is (masks, objects, CUES) and which pairs are right."""
    cues = np.vstack([one.reshape(-1, len(CUES)) for one, _ in episodes])
    right = np.concatenate([truth.ravel() for _, truth in episodes])
    widths = np.concatenate([[truth.shape[1]] * len(truth) for _, truth in episodes])
    starts = np.cumsum([0, *widths[:-1]])

    def cost(weights: Array) -> tuple[float, Array]:
        logits = np.minimum(cues @ weights, 50)
        totals = 1 + np.add.reduceat(np.exp(logits), starts)
        errors = np.exp(logits) / np.repeat(totals, widths) - right
        return (np.log(totals).sum() - logits[right].sum()) / len(starts), errors @ cues / len(
            starts
        )

    return minimize(cost, np.zeros(len(CUES)), jac=True, method="BFGS").x


def _scene(dataset: Dataset, number: int) -> Scene:
    """Real rooms hold more look-alikes than a few dozen objects of random colours do."""
    scene = dataset.scene(number)
    return augment.in_few_colours(scene, _PAINTS) if number % 2 == 0 else scene


def _enrolled_views(
    rng: np.random.Generator, dataset: Dataset, networks: Networks
) -> dict[str, dict[int, Template]]:
    """For each object, by scene, the views that a user would choose: whole and unhidden."""
    options: dict[str, list[tuple[float, int, Region]]] = defaultdict(list)
    for number in range(len(dataset)):
        scene = _scene(dataset, number)
        for label, name in enumerate(scene.names, 1):
            region = Region.from_mask(scene.labels == label) if name else None
            if (
                region
                and region.area > 1200
                and region.box.grown(1, region.image_shape)[2:]
                == (region.box.w + 2, region.box.h + 2)
            ):
                others = ~np.isin(scene.labels[region.box.slices], (0, label))
                options[name].append((others.mean() + 0.1 * rng.random(), number, region))
    views: dict[str, dict[int, Template]] = defaultdict(dict)
    for name, found in options.items():
        for _, number, region in sorted(found, key=lambda option: option[0])[:_VIEWS_PER_OBJECT]:
            scene = _scene(dataset, number)
            rgb = augment.any_light(rng, scene.rgb, _LIGHT_STRENGTH)
            template = Template.of(networks, View.capture(rgb, region, None, None, None))
            length = length_of(region, scene.stereo_depth, scene.focal)
            views[name][number] = template._replace(length=np.array([length]))
    return {name: found for name, found in views.items() if len(found) > 1}


def _seen(
    rng: np.random.Generator,
    dataset: Dataset,
    numbers: tuple[int, ...],
    networks: Networks,
    views: dict[str, dict[int, Template]],
) -> Seen:
    parts = [_scene(dataset, number) for number in numbers]
    scene = parts[0] if len(parts) == 1 else clutter.mosaic(parts)
    rgb = augment.any_light(rng, scene.rgb, _LIGHT_STRENGTH)
    picture = Picture(rgb, scene.stereo_depth if numbers[0] % 3 else None, scene.focal)
    truths = [
        (name, Region.from_mask(scene.labels == label))
        for label, name in enumerate(scene.names, 1)
        if name in views
    ]
    present = sorted({name for name, region in truths if region})
    looks = [
        _other_view(rng, views[name], numbers).look
        for name in [*present[::2], *rng.choice(list(views), 4)]
    ]
    found = search(networks, picture, np.array(looks))
    names = [
        next(
            (
                name
                for name, truth in truths
                if truth and truth.box.iou(one.region.box) >= 0.5 and truth.iou(one.region) > 0.3
            ),
            "",
        )
        for one in found
    ]
    features = describe(networks, rgb, [one.region for one in found])
    objectness = np.array([one.objectness for one in found])
    lengths = np.array([length_of(one.region, picture.depth, picture.focal) for one in found])
    return Seen(features, objectness, lengths, np.array(names), present)


def _episode(
    rng: np.random.Generator,
    networks: Networks,
    views: dict[str, dict[int, Template]],
    numbers: tuple[int, ...],
    scene: Seen,
) -> tuple[Array, Array]:
    """A gallery of any size. A robot mostly looks where some of its objects are."""
    size = int(np.exp(rng.uniform(0, np.log(len(views)))))
    in_view = rng.permutation(scene.present)[: rng.binomial(size, rng.uniform(0.2, 1))].tolist()
    absent = [name for name in rng.permutation(list(views)) if name not in scene.present]
    names = [*in_view, *absent][:size]
    return _judged(
        networks, {name: _other_view(rng, views[name], numbers) for name in names}, scene
    )


def _judged(networks: Networks, gallery: dict[str, Template], scene: Seen) -> tuple[Array, Array]:
    tables = {**networks.tables, "calibration.weights": np.zeros(len(CUES))}
    matcher = Matcher(tables, [[template] for template in gallery.values()])
    cues = matcher.cues(scene.features, scene.objectness, scene.lengths)
    return cues, scene.names[:, None] == np.array(list(gallery))


def _other_view(
    rng: np.random.Generator, views: dict[int, Template], shown: tuple[int, ...]
) -> Template:
    return views[rng.choice([number for number in views if number not in shown] or list(views))]
