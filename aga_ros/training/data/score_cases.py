"""Runs the product's own teaching, search and verification on lessons, to get the score's cues."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.attention.mask_decoding import Prompt, decode_masks
from aga_ros.attention.search import candidates_at, distinct, masks_of, visible_proposals
from aga_ros.camera import scene as scenes
from aga_ros.camera.frame import Frame
from aga_ros.camera.model import Camera
from aga_ros.camera.picture import Picture
from aga_ros.gallery.views import View
from aga_ros.geometry.lengths import length_in
from aga_ros.imaging import sampled
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.descriptions import Descriptions
from aga_ros.recognition.matching import Matcher, Templates
from aga_ros.recognition.print_search import PrintSearch
from aga_ros.recognition.sightings import sightings_of
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.templates import Template
from aga_ros.recognition.verification import Examination, Verifier
from aga_ros.records import Candidate, Region
from aga_ros.settings import Settings
from aga_ros.training.data import look_alikes
from aga_ros.training.data.collages import Collages
from aga_ros.training.data.look_alikes import LookAlikes
from aga_ros.training.data.photos import Scene

ASKED, FILLERS = 12, 1000
_VIEWS = (1, 1, 1, 2, 3, 6, 6, 10, 20)
_MOST_WRONG_BOXES = 9  # in a picture
_LEAST_TRUTH = 100  # pixels of an object that counts as present


class Lesson(NamedTuple):
    """`kind` names its source. Its masks come from the search if it `is_searched`."""

    kind: str
    pictures: LookAlikes
    is_searched: bool


class Case(NamedTuple):
    """One mask, with the cheap `cues` of its likeliest objects, and its `examination` if any.

    The mask shows the object `name`, or "" for none, and has this `iou` with it.
    """

    cues: dict[str, Array]
    examination: Examination | None
    name: str
    iou: float
    region: Region
    objectness: float


class Trial(NamedTuple):
    """One picture against one gallery. `truths` are the enrolled objects that it shows."""

    kind: str
    is_searched: bool
    gallery: dict[str, int]  # the number of views of each object of the lesson
    fillers: int
    truths: list[tuple[str, Region]]
    cases: list[Case]
    is_crowded: bool = False


def lessons(
    collages: Collages, sets: dict[str, list[Scene]], rounds: int, seed: int = 0
) -> Iterator[Lesson]:
    """The collages must be held out. Each of the named `sets` has pictures of real objects."""
    rng, dataset = np.random.default_rng(seed), collages.dataset
    tables = [scene for scene in map(dataset.scene, range(len(dataset))) if scene.depth is not None]
    turntable = look_alikes.turntable(collages)
    for some in sets.values():
        collages.add_objects(some)
    sets = {**sets, "turntable": turntable}
    for number in tqdm(range(rounds), desc="lessons", mininterval=5):
        views, is_searched = partial(rng.choice, _VIEWS), number % 2 == 0
        real = {
            name: look_alikes.photographed(rng, some, ASKED // min(len(some[0].names), 3), views())
            for name, some in sets.items()
        }
        absent = look_alikes.absent(rng, collages, [*real.values()][number % len(real)])
        for kind, pictures, searches in (
            *((name, some, rng.random() < 0.65) for name, some in real.items()),
            ("absent", absent, True),
            ("printed", look_alikes.printed(rng, collages, ASKED, 1), number % 4 > 0),
            ("printed", look_alikes.printed(rng, collages, ASKED, min(views(), 6)), is_searched),
            (
                "patterned",
                look_alikes.patterned(rng, collages, ASKED, min(views(), 6)),
                is_searched,
            ),
            ("recoloured", look_alikes.recoloured(rng, collages, ASKED), is_searched),
            ("plain", look_alikes.plain(rng, collages, 2 * ASKED, views()), False),
            ("plain", look_alikes.plain(rng, collages, 2 * ASKED, views()), True),
            ("rendered", look_alikes.rendered(rng, tables, ASKED // 3, views()), number % 4 > 0),
            ("heaped", look_alikes.heaped(rng, collages, ASKED // 3, min(views(), 6)), True),
        ):
            if pictures.taught:
                yield Lesson(kind, look_alikes.partly_harsh(rng, pictures), searches)


def fillers(networks: Networks, collages: Collages) -> list[Template]:
    """Returns templates of the photos' objects, in any colours, which fill galleries up."""
    rng, metric, templates = np.random.default_rng(0), Metric(networks.weights), []
    for number in tqdm(range(FILLERS), desc="fillers", mininterval=5):
        view = collages.view_of(rng, collages.photographed[number % len(collages.photographed)])
        view = np.dstack([view[..., rng.permutation(3)], view[..., 3]])
        rgb, mask = look_alikes.laid(view, look_alikes.backdrop(rng, collages), 110, 0)
        if region := Region.from_mask(mask):
            templates.append(Template.bare(networks, metric, Picture(rgb), region, rgb))
    return templates


def trials(
    rng: np.random.Generator, networks: Networks, lesson: Lesson, others: Sequence[Template]
) -> Iterator[Trial]:
    """Asks about each picture with a few galleries, which share its masks and their features."""
    metric, taught = Metric(networks.weights), defaultdict(list)
    for shown in lesson.pictures.taught:
        for name, region in _objects(shown):
            taught[name].append(Template.of(networks, metric, View.of(_observed(shown), region)))
    if not taught:
        return
    first_views = {name: views[:1] for name, views in taught.items()}
    one = str(rng.choice(list(taught)))
    count = int(np.exp(rng.uniform(np.log(10), np.log(1000))))
    filled = {**first_views, **{f"filler {n}": [x] for n, x in enumerate(others[:count])}}
    galleries: list[Templates] = [taught, {one: taught[one]} if rng.random() < 0.6 else filled]
    galleries += [first_views] * any(len(views) > 1 for views in taught.values())
    matchers = [Matcher(networks.weights, metric, gallery) for gallery in galleries]
    nothing = Matcher(networks.weights, metric, {}), Descriptions(networks, {})
    searched_for = [view for views in taught.values() for view in views]

    for asked in lesson.pictures.asked:
        scene, truths = _observed(asked), _objects(asked)
        if lesson.is_searched:
            candidates = _found(rng, networks, scene.picture, searched_for, truths)
        else:
            candidates = _given(rng, networks, scene.picture, [region for _, region in truths])
        described = sightings_of(networks, scene.picture.rgb, candidates)
        lengths = np.array([length_in(scene, sighting.region) for sighting in described])
        answers = [_truth_of(sighting.region, truths) for sighting in described]
        for matcher in matchers:
            sightings = matcher.matched(described, lengths, not lesson.is_searched)
            examined = Verifier(networks, matcher, *nothing).examined(scene.picture, sightings)
            cases = [
                Case(dict([*x.cues.items()][:4]), examined.get(row), *answers[row], *x[:2])
                for row, x in enumerate(sightings)
            ]
            own = {name: len(views) for name, views in matcher.templates.items() if name in taught}
            present = [(name, region) for name, region in truths if name in own]
            extra = len(matcher.templates) - len(own)
            yield Trial(
                lesson.kind, lesson.is_searched, own, extra, present, cases, len(truths) > 2
            )


def _found(
    rng: np.random.Generator,
    networks: Networks,
    picture: Picture,
    views: Sequence[Template],
    truths: Sequence[tuple[str, Region]],
) -> list[Candidate]:
    """Returns the search's masks, and some that are decoded from wrong boxes of the objects.

    The search was trained on scenes like these. On real ones it more often gives a part of an
    object, or takes in its neighbour.
    """
    filters = np.array([view.filter for view in views])
    propose = partial(visible_proposals, networks, picture, filters)
    found = masks_of(networks, picture, PrintSearch(views, networks).added(picture, propose))
    prompts = [
        Prompt(_wrong_box(rng, region), score=rng.uniform(0.25, 0.8))
        for _, region in truths[-_MOST_WRONG_BOXES:]
        if rng.random() < 0.6
    ]
    return distinct([*found, *filter(None, candidates_at(networks, picture, prompts))])


def _wrong_box(rng: np.random.Generator, region: Region) -> Array:
    """Returns the corners of a mask's box, with one or two sides moved far in or far out."""
    outwards = np.array([-1, -1, 1, 1]) * np.tile(region.box[2:], 2)
    moves = np.zeros(4)
    sides = rng.integers(2, size=2) * 2 + [0, 1]
    moves[rng.permutation(sides)[: rng.integers(1, 3)]] = rng.choice([-0.5, 0.9]) * rng.uniform(
        0.7, 1.3
    )
    return region.box.corners + moves * outwards


def _given(
    rng: np.random.Generator, networks: Networks, picture: Picture, truths: Sequence[Region]
) -> list[Candidate]:
    """Returns the true masks, or the decoder's masks of their boxes."""
    if rng.random() < 0.5:
        return [Candidate(region) for region in truths]
    masks = decode_masks(networks.mask_decoder, picture, [Prompt.on(region) for region in truths])
    return [Candidate(mask.region) for mask in masks if mask]


def _truth_of(region: Region, truths: Sequence[tuple[str, Region]]) -> tuple[str, float]:
    """Returns the object that a mask shows well enough to count as found, and their IoU."""
    options = [
        (truth.iou(region), name) for name, truth in truths if truth.box.iou(region.box) >= 0.5
    ]
    iou, name = max(options, default=(0.0, ""))
    return (name, iou) if iou > 0.3 else ("", 0.0)


def _objects(scene: Scene) -> list[tuple[str, Region]]:
    regions = (
        (name, Region.from_mask(scene.labels == label)) for label, name in enumerate(scene.names, 1)
    )
    return [(name, x) for name, x in regions if name and x and x.area > _LEAST_TRUTH]


def _observed(scene: Scene) -> scenes.Scene:
    frame, (height, width) = Frame(scene.rgb), scene.labels.shape
    if scene.stereo_depth is not None:
        camera = Camera.pinhole(scene.focal, scene.focal, width / 2, height / 2)
        frame = Frame(scene.rgb, depth=sampled(scene.stereo_depth, (width, height)), camera=camera)
    return scenes.observe(frame, Settings(), None)
