"""Variants of the recogniser with one part changed, each refitted like the product itself."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

from aga_ros.arrays import Array, rows_by_object
from aga_ros.networks.weights import load_weights
from aga_ros.recognition.colours import COLOUR_FEATURES
from aga_ros.recognition.synthesis import ATTRIBUTES, TARGETS, change
from aga_ros.training import masking, recogniser
from aga_ros.training.data.crops import Crop
from aga_ros.training.data.examples import CropStore, Examples
from aga_ros.training.fitting import Weights, save_weights
from aga_ros.training.stages import Trainer

NO_TARGETS = TARGETS[:0]
POSE_TARGETS = TARGETS[~TARGETS[:, ATTRIBUTES.index("range") :].any(axis=1)]
DEPTH_TARGETS = np.array([change(range=step) for step in (-0.5, 0.5, 1, 1.5)])
MASKINGS = MULTI_LAYER, BOX_ONLY, INPUT_MASKING, EARLY_BLEND, _ = (
    "multi-layer masking",
    "box only",
    "input masking",
    "early mask-and-blend",
    "last-layer masking",
)


class Arms:
    """Each method gives a whole set of weights, which is kept in the training cache."""

    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.complete = trainer, trainer.weights
        key = hashlib.sha256(self.complete["basis.directions"].tobytes()).hexdigest()[:8]
        self._folder = trainer.datasets[0].folder.with_name(f"arms-{key}")

    def with_targets(self, name: str, weights: Weights, targets: Array) -> Weights:
        def fitted() -> Weights:
            raw, held_out = (self.trainer.raw(split, weights) for split in (0, 1))
            return recogniser.fit_synthesis(raw, held_out, weights, targets)

        return {**weights, **self._kept(name, fitted)}

    def plain(self) -> Weights:
        """Without the learned metric; its synthesizer is still to be fitted."""
        return {
            **self.complete,
            **self._kept(
                "plain",
                lambda: recogniser.fit_metric(self.trainer.raw(0, self.complete), is_learned=False),
            ),
        }

    def without_colour(self) -> Weights:
        def colourless(split: int) -> Examples:
            raw = self.trainer.raw(split, self.complete)
            raw.values[:, -COLOUR_FEATURES:] = 0
            return raw

        def fitted() -> Weights:
            weights = _refitted(colourless)
            weights["basis.directions"][-COLOUR_FEATURES:] = 0
            return weights

        return {**self.complete, **self._kept("no colour", fitted)}

    def input_masked(self) -> Weights:
        weights = {**self.complete, "masking.weights": self._blend_weights(INPUT_MASKING)}
        raw = partial(self.trainer.raw, weights=weights)
        return {**weights, **self._kept(INPUT_MASKING, lambda: _refitted(raw))}

    def masked_by(self, kind: str) -> Weights:
        """With the linear part of the metric alone, fitted to a fifth of the objects, for speed.

        All but the box pool their responses under the mask, as the product does.
        """
        store = self.trainer.store(0)

        def some_crops() -> Iterator[Crop]:
            rows = np.concatenate(rows_by_object(store.examples.names)[::5])
            for row in np.sort(rows):
                name, attributes, is_shown, pixels = (column[row] for column in store.examples)
                mask = boxed(pixels[..., 3]) if kind == BOX_ONLY else pixels[..., 3]
                yield Crop(name, attributes, is_shown, pixels[..., :3], mask)

        def fitted() -> Weights:
            blend = {"masking.weights": self._blend_weights(kind)}
            some = CropStore(store.folder / ("boxed" if kind == BOX_ONLY else "some"), some_crops)
            raw = self.trainer.described(some, {**self.complete, **blend})
            return {**blend, **recogniser.fit_linear(raw)}

        return {**self.complete, **self._kept(f"{kind}, linear", fitted)}

    def _blend_weights(self, kind: str) -> Array:
        fitted, trainer = self.complete["masking.weights"], self.trainer
        if kind == EARLY_BLEND:
            return masking.train(trainer.store(0), trainer.settings, self.complete, 3, levels=1)
        if kind == MULTI_LAYER:
            return fitted
        return np.float32(kind == INPUT_MASKING) * (np.arange(len(fitted)) == 0)

    def _kept(self, name: str, fit: Callable[[], Weights]) -> Weights:
        folder = self._folder / name
        if not (folder / "done").exists():
            save_weights(folder, fit())
            (folder / "done").touch()
        return load_weights(folder)


def boxed(mask: Array) -> Array:
    x, y, w, h = cv2.boundingRect((mask > 127).view(np.uint8))
    filled = np.zeros(mask.shape, np.uint8)
    filled[y : y + h, x : x + w] = 255
    return filled


def _refitted(raw: Callable[[int], Examples]) -> Weights:
    training = raw(0)
    weights = recogniser.fit_metric(training)
    return {**weights, **recogniser.fit_synthesis(training, raw(1), weights)}
