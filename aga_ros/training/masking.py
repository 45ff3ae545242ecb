"""Fits each layer's blend weight by nonlinear least squares (Wallenberg and Forssén, 2017)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from scipy.linalg import solve
from scipy.optimize import least_squares
from tqdm import tqdm

from aga_ros.arrays import Array, rows_by_object
from aga_ros.errors import InputError
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import GraphEmbedder
from aga_ros.settings import Settings
from aga_ros.training.architectures import MaskedEmbedder
from aga_ros.training.backbones import BACKBONES, with_weights
from aga_ros.training.data.examples import CropStore
from aga_ros.training.fitting import Weights, as_array
from aga_ros.training.torch_runner import TorchRunner, embedder_for

_GALLERY, _SHARPNESS = 30, 25
_STEP = 0.05  # of the finite differences
LEAST_VIEWS, _MOST_VIEWS = 6, 8
ROUNDS = 4


def fixed_gates(store: CropStore, settings: Settings) -> Weights:
    """Each squeeze-and-excitation gate at its mean.

    A gate reads the whole crop, so through it the background would change every response.
    """
    backbone = with_weights(
        BACKBONES[settings.backbone](), Manifest(settings).published_weights("embedder")
    )
    gates: dict[str, list[torch.Tensor]] = {name: [] for name in backbone.gated_blocks()}
    for name, block in backbone.gated_blocks().items():
        block.se.gate.register_forward_hook(lambda _, __, gate, seen=gates[name]: seen.append(gate))
    network = MaskedEmbedder(backbone, fixes_gates=False)
    store.responses(GraphEmbedder(TorchRunner(network, network.OUTPUTS)), _crowded(store, 1)[::15])
    return {
        f"describer.{name}.gate": as_array(torch.cat(seen).mean(0, keepdim=True))
        for name, seen in gates.items()
    }


def train(
    store: CropStore, settings: Settings, gates: Weights, every: int = 1, levels: int | None = None
) -> Array:
    """On one in `every` of the objects. With `levels`, only the first so many are blended."""
    rows, count = _crowded(store, every), 1 + len(BACKBONES[settings.backbone].STRIDES)

    def padded(blend_weights: Array) -> Array:
        return np.pad(blend_weights, (0, count - len(blend_weights)))

    def responses(blend_weights: Array) -> Array:
        weights = {**gates, "masking.weights": padded(blend_weights)}
        return store.responses(embedder_for(settings, weights), rows)

    return padded(fit(responses, store.examples.names[rows], levels or count))


def _crowded(store: CropStore, every: int) -> Array:
    names, attributes, *_ = store.examples
    members = rows_by_object(np.where(np.isnan(attributes[:, 0]), names, ""))
    enough = [rows[:_MOST_VIEWS] for rows in members if len(rows) >= LEAST_VIEWS]
    if len(enough[::every]) < 4:
        raise InputError(f"masking needs four objects that are each in {LEAST_VIEWS} scenes")
    return np.concatenate(enough[::every])


def fit(responses: Callable[[Array], Array], names: Array, levels: int) -> Array:
    """The weights under which the crops of crowded scenes are most surely given their `names`.

    `responses(weights)` describes those crops.
    """
    progress = tqdm(desc="masking", unit=" trials")
    known: dict[bytes, Array] = {}

    def residuals(weights: Array) -> Array:
        if weights.tobytes() not in known:
            known[weights.tobytes()] = found = doubts(responses(weights), names)
            progress.set_postfix(error=np.mean(found**2), mu=weights.round(2), refresh=False)
            progress.update()
        return known[weights.tobytes()]

    def slopes(weights: Array) -> Array:
        steps = np.where(weights > 0.5, -_STEP, _STEP)
        changed = np.array([residuals(moved) for moved in weights + np.diag(steps)])
        return (changed - residuals(weights)).T / steps

    start = np.full(levels, 0.5)
    with progress:
        return least_squares(residuals, start, slopes, (0, 1), "dogbox", 1e-3, max_nfev=ROUNDS).x


def doubts(features: Array, names: Array) -> Array:
    """For each crop, one minus the probability of its name, given one other view of each object.

    Each half of the objects is judged in a metric that is fitted to the other half, since weights
    that only suit a metric of earlier weights would never move.
    """
    spread = features.std(axis=0)
    standard = (features - features.mean(axis=0)) / (spread + 0.3 * np.median(spread))
    objects = np.unique(names, return_inverse=True)[1]
    found = []
    for half in (objects % 2 == 0, objects % 2 == 1):
        similarity = _whitened_similarities(standard[half], standard[~half], objects[~half])
        odds, is_same = np.exp(_SHARPNESS * similarity), objects[half, None] == objects[half]
        others = (_GALLERY - 1) * odds.mean(axis=1, where=~is_same, keepdims=True)
        np.fill_diagonal(is_same, False)
        found.append(1 - (odds / (odds + others)).mean(axis=1, where=is_same))
    return np.concatenate(found)


def _whitened_similarities(judged: Array, examples: Array, objects: Array) -> Array:
    """Cosines, less the directions in which one object varies; solved over the rows."""
    is_same = (objects[:, None] == objects).astype(np.float32)
    within = examples - is_same @ examples / is_same.sum(axis=1, keepdims=True)
    gram, shared = within @ within.T, within @ judged.T
    gram[np.diag_indices_from(gram)] += 0.5 * np.trace(gram) / examples.shape[1]
    products = judged @ judged.T - shared.T @ solve(gram, shared, assume_a="pos")
    lengths = np.sqrt(np.diag(products))
    return products / lengths / lengths[:, None]
