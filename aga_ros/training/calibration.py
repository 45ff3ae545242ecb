"""Fits the weights that turn a match's cues into a probability.

It runs the product's own search on held-out scenes, against galleries of held-out objects.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple, Tuple

import numpy as np
from scipy.optimize import minimize
from tqdm import tqdm

from aga_ros.arrays import Array, rows_by_object
from aga_ros.attention.search import search
from aga_ros.camera.picture import Picture
from aga_ros.errors import InputError
from aga_ros.gallery.views import View
from aga_ros.geometry.lengths import length_of
from aga_ros.imaging import unit
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import DENSE_FEATURES
from aga_ros.recognition.embedding import describe
from aga_ros.recognition.matching import Found, Matcher
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.synthesis import ATTRIBUTES
from aga_ros.recognition.templates import Template
from aga_ros.records import Region
from aga_ros.training.data import augment, clutter
from aga_ros.training.data.collages import Collages
from aga_ros.training.data.dataset import Dataset
from aga_ros.training.data.examples import Examples
from aga_ros.training.data.photos import Scene
from aga_ros.training.fitting import Weights

_VIEWS_PER_OBJECT = 4
_PAINTS = 6
_GALLERIES = 6  # for each scene
_REVISITS = 4  # scenes for each one
_SEARCHED = 12  # views
# Of the things that a robot looks at. It keeps held-out look-alike strangers that get a name to 5%.
_KNOWN_SHARE = 0.15
_ASKED = 40
_LIGHT_STRENGTH = 0.6  # a robot mostly enrolls and searches with one camera, in one building

Episode = Tuple[Array, Array]  # (masks, objects, CUES), and which pairs are right


class Seen(NamedTuple):
    """The candidates of one scene. `names` says which object each is; "" for none."""

    features: Array
    found: Found | None
    lengths: Array
    names: Array

    def as_if_given(self) -> Seen:
        """The real objects that have a depth. `_LookAlikes` stands for those that have none."""
        real = (self.names != "") & np.isfinite(self.lengths)
        return Seen(self.features[real], None, self.lengths[real], self.names[real])


def train(collages: Collages, networks: Networks, held_out: Examples, every: int = 1) -> Weights:
    """On one in `every` of the scenes. `held_out` are the features of the split's crops."""
    rng, look_alikes = np.random.default_rng(0), _LookAlikes(Metric(networks.weights), held_out)
    found, given = searches(collages, networks, every)
    given += [look_alikes.episode(rng) for _ in range(3 * len(collages.dataset))]
    return {"calibration.found": fit(found), "calibration.given": fit(given)}


def searches(
    collages: Collages, networks: Networks, every: int
) -> tuple[list[Episode], list[Episode]]:
    """Returns the episodes of the masks that the search finds, and of the same as if given."""
    rng, metric, dataset = np.random.default_rng(0), Metric(networks.weights), collages.dataset
    views = _enrolled_views(rng, dataset, networks, metric, max(_VIEWS_PER_OBJECT // every, 2))
    if len(views) < 2:
        raise InputError("too few held-out objects are seen clearly in two scenes to calibrate on")
    others = [
        Template.of(networks, metric, View.capture(photo.rgb, region, None, None, None))
        for photo in collages.photos[::every]
        if (region := Region.from_mask(photo.labels == 1)) and region.area > 1000
    ]
    found, given = [], []
    for number in tqdm(range(0, len(dataset), every), desc="calibration", mininterval=5):
        scene, shown = _searched_scene(rng, collages, number)
        visible = {scene.names[label - 1] for label in np.unique(scene.labels) if label}
        present = rng.permutation(sorted(visible & set(views))).tolist()[: _SEARCHED // 2]
        absent = [name for name in rng.permutation(list(views)) if name not in visible]
        taught = {name: _other_view(rng, views[name], shown) for name in [*present, *absent]}
        filters = np.array([template.filter for template in taught.values()][:_SEARCHED])
        seen = _seen(rng, scene, networks, filters, has_depth=number % 3 > 0)
        galleries = [_gallery(rng, taught, len(present), others) for _ in range(_GALLERIES)]
        if len(seen.names):
            found += [_judged(metric, gallery, seen) for gallery in galleries]
            given.append(_judged(metric, galleries[0], seen.as_if_given()))
    for _ in tqdm(range(len(dataset) // (_REVISITS * every)), desc="revisits", mininterval=5):
        found += _revisited(rng, collages, networks, metric)
    return found, given


def _revisited(
    rng: np.random.Generator, collages: Collages, networks: Networks, metric: Metric
) -> list[Episode]:
    """A robot often searches the very place where it was shown its objects."""
    first, second = collages.revisited(rng)
    rgb, taught = augment.any_light(rng, first.rgb, _LIGHT_STRENGTH / 2), {}
    for label, name in list(enumerate(first.names, 1))[-_SEARCHED // 2 :]:  # the least hidden
        if (region := Region.from_mask(first.labels == label)) and region.area > 500:
            taught[name] = Template.of(
                networks, metric, View.capture(rgb, region, None, None, None)
            )
    filters = np.reshape([template.filter for template in taught.values()], (-1, DENSE_FEATURES))
    seen = _seen(rng, second, networks, filters, has_depth=False)
    galleries = [taught] * _GALLERIES + [{name: template} for name, template in taught.items()]
    return [_judged(metric, gallery, seen) for gallery in galleries if gallery and len(seen.names)]


def fit(episodes: list[Episode]) -> Array:
    """Maximum likelihood."""
    cues = np.vstack([episode.reshape(-1, episode.shape[2]) for episode, _ in episodes])
    right = np.concatenate([truth.ravel() for _, truth in episodes])
    widths = np.concatenate([np.full(len(truth), truth.shape[1]) for _, truth in episodes])
    starts = np.cumsum([0, *widths[:-1]])

    def cost(weights: Array) -> tuple[float, Array]:
        logits = np.minimum(cues @ weights, 50)
        totals = 1 + np.add.reduceat(np.exp(logits), starts)
        errors = np.exp(logits) / np.repeat(totals, widths) - right
        return (np.log(totals).sum() - logits[right].sum()) / len(starts), errors @ cues / len(
            starts
        )

    return minimize(cost, np.zeros(cues.shape[1]), jac=True, method="BFGS").x


def _scene(dataset: Dataset, number: int) -> Scene:
    """Real rooms hold more look-alikes than a few dozen objects of random colours do."""
    scene = dataset.scene(number)
    return augment.in_few_colours(scene, _PAINTS) if number % 2 == 0 else scene


def _enrolled_views(
    rng: np.random.Generator, dataset: Dataset, networks: Networks, metric: Metric, most: int
) -> dict[str, dict[int, Template]]:
    """For each object, by scene, the views that a user would choose: whole and unhidden."""
    options: dict[str, list[tuple[float, int, Region]]] = defaultdict(list)
    for number in range(len(dataset)):
        scene = _scene(dataset, number)
        for label, name in enumerate(scene.names, 1):
            region = Region.from_mask(scene.labels == label) if name else None
            if region and region.area > 1200 and not region.reaches_edge:
                others = ~np.isin(scene.labels[region.box.slices], (0, label))
                options[name].append((others.mean() + 0.1 * rng.random(), number, region))
    views: dict[str, dict[int, Template]] = defaultdict(dict)
    for name, found in options.items():
        for _, number, region in sorted(found, key=lambda option: option[0])[:most]:
            scene = _scene(dataset, number)
            rgb = augment.any_light(rng, scene.rgb, _LIGHT_STRENGTH)
            template = Template.of(networks, metric, View.capture(rgb, region, None, None, None))
            length = length_of(region, scene.stereo_depth, scene.focal)
            views[name][number] = template._replace(length=np.array([length]))
    return {name: found for name, found in views.items() if len(found) > 1}


def _searched_scene(
    rng: np.random.Generator, collages: Collages, number: int
) -> tuple[Scene, tuple[int, ...]]:
    """Returns a scene, four in one, or a heap on a real photo; and the scenes that it shows."""
    dataset, kind = collages.dataset, rng.random()
    if kind < 0.15:
        photo = collages.photos[rng.integers(len(collages.photos))]
        return collages.crowded(rng, photo), ()
    numbers = tuple((number + step) % len(dataset) for step in range(4 if kind < 0.4 else 1))
    parts = [_scene(dataset, part) for part in numbers]
    return (clutter.mosaic(parts) if kind < 0.4 else parts[0]), numbers


def _seen(
    rng: np.random.Generator, scene: Scene, networks: Networks, filters: Array, has_depth: bool
) -> Seen:
    rgb = augment.any_light(rng, scene.rgb, _LIGHT_STRENGTH)
    picture = Picture(rgb, scene.stereo_depth if has_depth else None, scene.focal)
    truths = [
        (name, region)
        for label, name in enumerate(scene.names, 1)
        if name and (region := Region.from_mask(scene.labels == label))
    ]
    candidates = search(networks, picture, filters)
    regions = [candidate.region for candidate in candidates]
    names = [
        next(
            (
                name
                for name, truth in truths
                if truth.box.iou(region.box) >= 0.5 and truth.iou(region) > 0.3
            ),
            "",
        )
        for region in regions
    ]
    found = Found.of(candidates) if candidates else None
    lengths = np.array([length_of(region, picture.depth, picture.focal) for region in regions])
    return Seen(describe(networks, rgb, regions), found, lengths, np.array(names))


def _gallery(
    rng: np.random.Generator, taught: dict[str, Template], present: int, others: list[Template]
) -> dict[str, Template]:
    """Of any size. The first of `taught` are `present`: a robot mostly looks where some are."""
    size, names = int(np.exp(rng.uniform(0, np.log(len(taught) + len(others))))), list(taught)
    in_view = rng.permutation(names[:present])[: rng.binomial(size, rng.uniform(0.2, 1))].tolist()
    absent = [*rng.permutation(names[present:_SEARCHED]), *names[_SEARCHED:]]
    gallery = {name: taught[name] for name in [*in_view, *absent][:size]}
    return {**gallery, **{str(n): other for n, other in enumerate(others[: size - len(gallery)])}}


class _LookAlikes:
    """Given masks without depth. What a robot meets in one place is alike: a pantry, a toolbox."""

    def __init__(self, metric: Metric, held_out: Examples) -> None:
        exposure, is_grey = (
            held_out.attributes[:, ATTRIBUTES.index(name)] for name in ("exposure", "grey")
        )
        is_steady = (np.abs(exposure) < 0.3) & (is_grey == 0) & (held_out.names != "")
        self._metric, self._crops = metric, held_out.take(is_steady)
        names, _, is_shown, features = self._crops
        self.templates = {
            int(row): Template.from_features(metric, features[row])
            for row in np.flatnonzero(is_shown)
        }
        self.names, self._objects = names, np.unique(names, return_inverse=True)[1]
        self._centres = unit(
            np.array([metric.seen(features[rows]).mean(axis=0) for rows in rows_by_object(names)])
        )

    def episode(self, rng: np.random.Generator) -> Episode:
        size = int(np.exp(rng.uniform(0, np.log(0.9 * len(self._centres)))))
        likeness = self._centres @ rng.choice(self._centres)
        is_met = np.isin(self._objects, np.argsort(-likeness)[: max(40, 4 * size)])
        shown = rng.permutation(np.flatnonzero(is_met & self._crops.is_shown))
        shown = rng.permutation(shown[np.unique(self._objects[shown], return_index=True)[1]])[:size]
        is_known = np.isin(self._objects, self._objects[shown])
        chances = _KNOWN_SHARE * is_known / is_known.sum()
        chances += (1 - _KNOWN_SHARE) * (is_met & ~is_known) / np.sum(is_met & ~is_known)
        chances[shown] = 0
        asked = self._crops.take(rng.choice(len(chances), _ASKED, p=chances / chances.sum()))
        seen = Seen(asked.values, None, np.full(_ASKED, np.nan), asked.names)
        return _judged(self._metric, {self.names[row]: self.templates[row] for row in shown}, seen)


def _judged(metric: Metric, gallery: dict[str, Template], scene: Seen) -> Episode:
    matcher = Matcher(metric, [[template] for template in gallery.values()])
    cues = matcher.cues(metric.seen(scene.features), scene.lengths, scene.found)
    return cues, scene.names[:, None] == np.array(list(gallery))


def _other_view(
    rng: np.random.Generator, views: dict[int, Template], shown: tuple[int, ...]
) -> Template:
    return views[rng.choice([number for number in views if number not in shown] or list(views))]
