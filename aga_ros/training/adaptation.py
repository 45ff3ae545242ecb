"""Adapts the metric to a user's own pictures, without the project's training data."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from aga_ros.arrays import Array, rows_by_object
from aga_ros.attention.prompts import from_mask, prompted
from aga_ros.camera.picture import Picture
from aga_ros.errors import InputError
from aga_ros.networks.runtime import Networks, fetch_weights, load_networks
from aga_ros.recognition.embedding import describe, embed
from aga_ros.records import Region
from aga_ros.settings import Settings
from aga_ros.training.data import augment
from aga_ros.training.data.examples import Examples
from aga_ros.training.data.labelled import Instance, labelled_pictures
from aga_ros.training.episodes import Episodes
from aga_ros.training.fitting import Weights, copy_models, named_weights, optimise, save_weights
from aga_ros.training.metric import LearnedMetric

_MOST_VIEWS, _LIGHTS = 60, 4  # of an object; and of each view, the first being its own
_LEAST_VIEWS = 2
_STEPS, _OBJECTS, _LOYALTY = 300, 64, 30


def adapt(folder: Path, out: Path, settings: Settings) -> str:
    """Writes a whole `trained` folder, and returns a line that says what was gained."""
    if out.exists() and any(out.iterdir()):
        raise InputError(
            f"{out} is not empty; name a new folder, so that no models are overwritten"
        )
    instances = labelled_pictures(folder)
    fetch_weights(settings)
    networks = load_networks(settings)
    shipped = dict(networks.weights)
    examples, is_held_out = _examples(networks, instances)
    report = "too few views to hold any out, so the gain is not measured"
    if is_held_out.any():
        trial = {**shipped, **_fitted(shipped, examples.take(~is_held_out))}
        before, after = (_top_1(weights, examples, is_held_out) for weights in (shipped, trial))
        report = f"held-out views named from one view: {before:.1f}% before, {after:.1f}% after"
    fitted = _fitted(shipped, examples)
    copy_models(settings.trained_folder, out)
    strangers = {"metric.strangers": shipped["metric.strangers"]}
    save_weights(out / settings.backbone, {**fitted, **strangers})
    return f"adapted to {len(set(examples.names))} objects; {report}"


def _examples(networks: Networks, instances: list[Instance]) -> tuple[Examples, Array]:
    """And which rows are held out: those of every fourth view."""
    rng, rows = np.random.default_rng(0), []
    members = rows_by_object(np.array([instance.name for instance in instances]))
    if sum(len(rows) >= _LEAST_VIEWS for rows in members) < 2:
        raise InputError(f"adapting needs at least two objects with {_LEAST_VIEWS} pictures each")
    for pictures_of_object in tqdm(members, desc="objects"):
        for place, index in enumerate(rng.permutation(pictures_of_object)[:_MOST_VIEWS]):
            instance = instances[index]
            rgb = instance.frame().rgb
            region = region_in(networks, instance, Picture(rgb))
            for light in range(_LIGHTS):
                lit = augment.any_light(rng, rgb, 0.6) if light else rgb
                rows.append(
                    (instance.name, not light, describe(networks, lit, [region])[0], place % 4 == 3)
                )
    names, is_shown, features, is_held_out = map(np.array, zip(*rows))
    return Examples(names, np.empty((len(names), 0)), is_shown, features), is_held_out


def region_in(networks: Networks, instance: Instance, picture: Picture) -> Region:
    try:
        return (
            from_mask(picture, instance.mask())
            if instance.mask_file
            else prompted(networks, picture)
        )
    except InputError as error:
        raise InputError(f"{instance.photo}: {error}") from error


def _fitted(weights: Weights, examples: Examples) -> Weights:
    """The reference strangers must stay as alike as they were, which keeps `score` calibrated."""
    torch.manual_seed(0)
    rng, episodes, metric = np.random.default_rng(0), Episodes(examples), LearnedMetric.of(weights)
    features, strangers = torch.tensor(examples.values), torch.tensor(weights["metric.strangers"])
    before = metric(strangers).detach()

    def losses() -> dict[str, Tensor]:
        identity = metric.loss(features, episodes.draw(rng, _OBJECTS))
        some = rng.integers(len(strangers), size=256)
        others = metric(strangers[some])
        return {
            "identity": identity,
            "loyalty": _LOYALTY * (1 - (others * before[some]).sum(dim=1)).mean(),
        }

    optimise("metric", metric.parameters(), losses, _STEPS, 2e-4, decay=0)
    return named_weights("metric", metric)


def _top_1(weights: Weights, examples: Examples, is_held_out: Array) -> float:
    rng, seen = np.random.default_rng(0), embed(weights, examples.values)
    asked = is_held_out & examples.is_shown
    options = rows_by_object(np.where(examples.is_shown & ~is_held_out, examples.names, ""))
    galleries = np.array([rng.choice(rows, 20) for rows in options]).T
    nearest = [gallery[(seen[asked] @ seen[gallery].T).argmax(axis=1)] for gallery in galleries]
    return 100 * float(np.mean(examples.names[np.array(nearest)] == examples.names[asked]))
