"""Variants of the recogniser with one part changed, each refitted like the product itself."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from functools import partial

import cv2
import numpy as np

from aga_ros.arrays import Array, rows_by_object
from aga_ros.network.runtime import load_tables
from aga_ros.recognition.colours import COLOUR_FEATURES
from aga_ros.recognition.synthesis import ATTRIBUTES, TARGETS, change
from aga_ros.training import masking, recogniser
from aga_ros.training.crops import Crop
from aga_ros.training.examples import CropStore, Examples
from aga_ros.training.fitting import Tables, save_tables
from aga_ros.training.stages import Workshop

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
    """Each method gives a whole set of tables, which is kept in the training cache."""

    def __init__(self, workshop: Workshop) -> None:
        self.workshop, self.complete = workshop, workshop.tables
        key = hashlib.sha256(self.complete["basis.directions"].tobytes()).hexdigest()[:8]
        self._folder = workshop.datasets[0].folder.with_name(f"arms-{key}")

    def with_targets(self, name: str, tables: Tables, targets: Array) -> Tables:
        def fitted() -> Tables:
            raw, held_out = (self.workshop.raw(split, tables) for split in (0, 1))
            return recogniser.fit_synthesis(raw, held_out, tables, targets)

        return {**tables, **self._kept(name, fitted)}

    def plain(self) -> Tables:
        """Without the learned metric; its synthesizer is still to be fitted."""
        return {
            **self.complete,
            **self._kept(
                "plain",
                lambda: recogniser.fit_metric(
                    self.workshop.raw(0, self.complete), is_learned=False
                ),
            ),
        }

    def without_colour(self) -> Tables:
        def colourless(split: int) -> Examples:
            raw = self.workshop.raw(split, self.complete)
            raw.values[:, -COLOUR_FEATURES:] = 0
            return raw

        def fitted() -> Tables:
            tables = _refitted(colourless)
            tables["basis.directions"][-COLOUR_FEATURES:] = 0
            return tables

        return {**self.complete, **self._kept("no colour", fitted)}

    def input_masked(self) -> Tables:
        tables = {**self.complete, "masking.weights": self._blend_weights(INPUT_MASKING)}
        raw = partial(self.workshop.raw, tables=tables)
        return {**tables, **self._kept(INPUT_MASKING, lambda: _refitted(raw))}

    def masked_by(self, kind: str) -> Tables:
        """With the linear part of the metric alone, fitted to a fifth of the objects, for speed.

        All but the box pool their responses under the mask, as the product does.
        """
        store = self.workshop.store(0)

        def some_crops() -> Iterator[Crop]:
            rows = np.concatenate(rows_by_object(store.examples.names)[::5])
            for row in np.sort(rows):
                name, attributes, is_shown, pixels = (column[row] for column in store.examples)
                mask = boxed(pixels[..., 3]) if kind == BOX_ONLY else pixels[..., 3]
                yield Crop(name, attributes, is_shown, pixels[..., :3], mask)

        def fitted() -> Tables:
            weights = {"masking.weights": self._blend_weights(kind)}
            some = CropStore(store.folder / ("boxed" if kind == BOX_ONLY else "some"), some_crops)
            raw = self.workshop.described(some, {**self.complete, **weights})
            return {**weights, **recogniser.fit_linear(raw)}

        return {**self.complete, **self._kept(f"{kind}, linear", fitted)}

    def _blend_weights(self, kind: str) -> Array:
        fitted, workshop = self.complete["masking.weights"], self.workshop
        if kind == EARLY_BLEND:
            return masking.train(workshop.store(0), workshop.backbone, self.complete, 3, levels=1)
        if kind == MULTI_LAYER:
            return fitted
        return np.float32(kind == INPUT_MASKING) * (np.arange(len(fitted)) == 0)

    def _kept(self, name: str, fit: Callable[[], Tables]) -> Tables:
        folder = self._folder / name
        if not (folder / "done").exists():
            save_tables(folder, fit())
            (folder / "done").touch()
        return load_tables(folder)


def boxed(mask: Array) -> Array:
    x, y, w, h = cv2.boundingRect((mask > 127).view(np.uint8))
    filled = np.zeros(mask.shape, np.uint8)
    filled[y : y + h, x : x + w] = 255
    return filled


def _refitted(raw: Callable[[int], Examples]) -> Tables:
    training = raw(0)
    tables = recogniser.fit_metric(training)
    return {**tables, **recogniser.fit_synthesis(training, raw(1), tables)}
