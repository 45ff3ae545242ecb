"""Learns a user's own relative attribute from pairs of pictures."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.attributes.relative import MEASURED, ranker_path
from aga_ros.camera.picture import Picture
from aga_ros.errors import InputError
from aga_ros.gallery.store import clean_name
from aga_ros.networks.runtime import fetch_weights, load_networks
from aga_ros.recognition.embedding import masked_crop
from aga_ros.settings import Settings
from aga_ros.training import ranker
from aga_ros.training.adaptation import region_in
from aga_ros.training.data import augment
from aga_ros.training.data.labelled import Instance, mask_beside
from aga_ros.training.data.pairs import read_pairs
from aga_ros.training.fitting import copy_models

STEPS = 120
_COPIES, _BATCH = 4, 24
_LEAST_TO_HOLD_OUT = 20


def learn(name: str, table: Path, out: Path, settings: Settings) -> str:
    """Adds the ranker to a `trained` folder, and returns a line that says how well it orders."""
    name, pairs = clean_name(name), read_pairs(table)
    path = ranker_path(out, name)
    if (
        name.casefold() in MEASURED
        or path.exists()
        or ranker_path(settings.trained_folder, name).exists()
    ):
        raise InputError(f"there is an attribute named {name!r} already; choose another name")
    pictures = sorted({picture for pair in pairs for picture in pair[:2]})
    frozen = ranker.Frozen.of(_crops(pictures, settings), settings)
    rows = np.array([[pictures.index(picture) * _COPIES for picture in pair[:2]] for pair in pairs])
    truths, report = np.array([pair.truth for pair in pairs]), "too few to hold any out"
    is_held_out = (np.arange(len(pairs)) % 5 == 4) & (truths != 0.5)
    if len(pairs) >= _LEAST_TO_HOLD_OUT and is_held_out.any():
        scores = _fitted(frozen, rows[~is_held_out], truths[~is_held_out], settings).scores(frozen)
        first, second = scores[rows[is_held_out]].T
        report = (
            f"{np.mean((first > second) == truths[is_held_out]):.0%} of held-out pairs in order"
        )
    fitted = _fitted(frozen, rows, truths, settings)
    copy_models(settings.trained_folder, out)
    fitted.save(path)
    return f"learned {name} from {len(pairs)} pairs; {report}"


def _crops(pictures: Sequence[Path], settings: Settings) -> list[tuple[Array, Array]]:
    """Each picture's object as it is, and then mirrored and in other lights."""
    fetch_weights(settings)
    rng, networks, crops = np.random.default_rng(0), load_networks(settings), []
    for path in tqdm(pictures, desc="pictures"):
        instance = Instance(path.stem, path, mask_beside(path))
        rgb = instance.frame().rgb
        crop, mask = masked_crop(rgb, region_in(networks, instance, Picture(rgb)))
        for copy in range(_COPIES):
            lit, way = augment.any_light(rng, crop, 0.3) if copy else crop, (-1) ** copy
            crops.append((lit[:, ::way], mask[:, ::way]))
    return crops


def _fitted(
    frozen: ranker.Frozen, rows: Array, truths: Array, settings: Settings
) -> ranker.LastLayers:
    def draw(rng: np.random.Generator) -> ranker.Batch:
        chosen, places = rng.integers(len(rows), size=_BATCH), np.arange(_BATCH)
        wanted = np.full((2 * _BATCH,) * 2, np.nan)
        wanted[places, _BATCH + places] = truths[chosen]
        return rows[chosen].T.ravel() + rng.integers(_COPIES, size=2 * _BATCH), wanted

    return ranker.train(frozen, draw, STEPS, settings)
