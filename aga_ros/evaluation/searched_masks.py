"""The masks that the search gives on LM-O, for the ablations that need real ones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.search import search
from aga_ros.camera.picture import Picture
from aga_ros.evaluation import datasets
from aga_ros.evaluation.trial import Trial
from aga_ros.io.pictures import read_picture
from aga_ros.records import Region
from aga_ros.training.data.labelled import Instance, bop_instances

_EPISODES, _FRAMES = 4, 24


class Searched(NamedTuple):
    """A frame, every mask that the search gave for it, and its objects that are half visible."""

    rgb: Array
    regions: list[Region]
    truths: list[Instance]


def searched_episodes(trial: Trial) -> Iterator[tuple[list[Instance], list[Searched]]]:
    for taught, asked in _episodes(trial):
        perceiver, frames = trial.perceiver(), []
        for instance in taught:
            perceiver.enroll(instance.name, instance.frame(), mask=instance.mask())
        for rgb, truths in asked:
            found = search(trial.networks, Picture(rgb), perceiver.index.filters)
            visible = [truth for truth in truths if truth.visibility >= 0.5]
            frames.append(Searched(rgb, [candidate.region for candidate in found], visible))
        yield taught, frames


def _episodes(trial: Trial) -> Iterator[tuple[list[Instance], list[tuple[Array, list[Instance]]]]]:
    """Yields a view of each LM-O object, and other frames with their objects."""
    instances = bop_instances(trial.folder("lmo"))
    photos = {instance.photo for instance in instances}
    for episode in range(trial.count(_EPISODES)):
        clear = [instance for instance in instances if instance.visibility > 0.85]
        taught = datasets.one_view_each(np.random.default_rng(episode), clear)
        unseen = sorted(photos - {instance.photo for instance in taught})
        asked = [
            (read_picture(photo), [instance for instance in instances if instance.photo == photo])
            for photo in trial.slice(unseen[episode::_EPISODES][:_FRAMES])
        ]
        yield taught, asked
