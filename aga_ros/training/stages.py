"""The order in which the files of `models/` are made."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from aga_ros.attributes.relative import SHIPPED, ranker_path
from aga_ros.errors import InputError
from aga_ros.network.backbones import BACKBONES, SMALL
from aga_ros.network.runtime import (
    TABLES,
    Networks,
    describer_graph,
    fetch_weights,
    load_networks,
    load_tables,
)
from aga_ros.paths import TRAINED_MODELS
from aga_ros.recognition.features import reduced
from aga_ros.recognition.similarity import Metric
from aga_ros.settings import Settings
from aga_ros.training import (
    calibration,
    cutter,
    finder,
    masking,
    musl,
    poser,
    ranker,
    recogniser,
    semantic,
    specimens,
)
from aga_ros.training.dataset import Dataset
from aga_ros.training.examples import CLUTTERED_SCENES, CropStore, Examples
from aga_ros.training.fitting import Tables, copy_models, save_tables
from aga_ros.training.hints import imagenet_hints

SHARED_STAGES = ("render", "finder", "cutter", "poser", "rankers")
BACKBONE_STAGES = ("masking", "metric", "synthesizer", "attributes", "musl", "calibration")


def run(
    names: Sequence[str], data: Path, cache: Path, out: Path, backbones: Sequence[str] = ()
) -> None:
    """`out` starts as a copy of the shipped models, so any stage can be run alone."""
    for name in set(names) - {*SHARED_STAGES, *BACKBONE_STAGES}:
        known = ", ".join([*SHARED_STAGES, *BACKBONE_STAGES])
        raise InputError(f"unknown stage {name!r}; known: {known}")
    copy_models(TRAINED_MODELS, out)
    for number, backbone in enumerate(backbones or BACKBONES):
        workshop = Workshop(data, cache, Settings(backbone=backbone, trained=str(out)))
        for name in BACKBONE_STAGES if number else (*SHARED_STAGES, *BACKBONE_STAGES):
            if name in names or not names:
                getattr(workshop, name)()


def use_device(name: str) -> None:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA GPU; train with --device cpu")
    if name == "cuda" or (name == "auto" and torch.cuda.is_available()):
        torch.set_default_device("cuda")


class Workshop:
    """The stages for one backbone. Each reads what earlier ones left on disk."""

    def __init__(self, data: Path, cache: Path, settings: Settings) -> None:
        fetch_weights(settings)
        self.settings, self.backbone = settings, BACKBONES[settings.backbone]
        self.datasets = [Dataset(data, cache, split) for split in ("train", "validation")]
        self._data, self._cache = data, cache
        self._folder = settings.trained_folder / settings.backbone
        self._is_slow = self.backbone != SMALL  # ten times, so it is given fewer crops

    @property
    def tables(self) -> Tables:
        return load_tables(self._folder)

    def store(self, split: int) -> CropStore:
        """0 is the training set, and 1 the validation set."""
        dataset = self.datasets[split]
        if not dataset.has_scene(min(len(dataset), CLUTTERED_SCENES) - 1):
            dataset.render()
        return CropStore.of(dataset, self._networks(before="basis").cutter)

    def raw(self, split: int, tables: Tables) -> Examples:
        return self.described(self.store(split), tables)

    def described(self, store: CropStore, tables: Tables) -> Examples:
        graph = describer_graph(self.backbone, self.backbone.weights.load(), tables)
        return store.described(graph.model, 2 if self._is_slow else 1)

    def render(self) -> None:
        for dataset in self.datasets:
            dataset.render()

    def finder(self) -> None:
        finder.train(self.datasets[0], self.settings.trained_folder / "finder.onnx")

    def cutter(self) -> None:
        cutter.train(self.datasets[0], self.settings.trained_folder / "cutter.onnx")

    def poser(self) -> None:
        poser.train(self.store(0).examples, self.settings.trained_folder)

    def masking(self) -> None:
        gates = masking.fixed_gates(self.store(0), self.backbone)
        weights = masking.train(self.store(0), self.backbone, gates, 5 if self._is_slow else 1)
        save_tables(self._folder, {**gates, "masking.weights": weights}, ["describer"])

    def metric(self) -> None:
        save_tables(self._folder, recogniser.fit_metric(self.raw(0, self.tables)))

    def synthesizer(self) -> None:
        tables = self.tables
        raw, held_out = (self.raw(split, tables) for split in (0, 1))
        save_tables(self._folder, recogniser.fit_synthesis(raw, held_out, tables))

    def rankers(self) -> None:
        known = self._specimens()
        frozen = ranker.cached_responses(known, self._cache)
        for attribute in SHIPPED:
            fitted = ranker.train(frozen, ranker.batches(attribute, known), ranker.STEPS)
            fitted.save(ranker_path(self.settings.trained_folder, attribute))

    def attributes(self) -> None:
        known = self._specimens()
        known = known.take(np.arange(len(known.kind))[:: 2 if self._is_slow else 1])
        raw = specimens.raw_of(known, self._networks(before="basis"))
        hints = imagenet_hints(raw) if self.backbone == SMALL else None
        save_tables(self._folder, semantic.train(raw, known, hints))

    def musl(self) -> None:
        save_tables(self._folder, musl.train(self._held_out(), Metric(self.tables)))

    def calibration(self) -> None:
        networks, every = self._networks(before="calibration"), 4 if self._is_slow else 1
        fitted = calibration.train(self.datasets[1], networks, self._held_out(), every)
        save_tables(self._folder, fitted)

    def _held_out(self) -> Examples:
        tables = self.tables
        return self.raw(1, tables).mapped(partial(reduced, tables))

    def _specimens(self) -> specimens.Specimen:
        return specimens.training_specimens(self._data, self._cache, self._networks(before="basis"))

    def _networks(self, before: str) -> Networks:
        settings = replace(self.settings, runtime="onnxruntime", threads=torch.get_num_threads())
        return load_networks(settings, needed=TABLES[: TABLES.index(before)])
