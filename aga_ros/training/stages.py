"""The order in which the files of `models/` are made."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from aga_ros.arrays import Array
from aga_ros.attributes.relative import SHIPPED, ranker_path
from aga_ros.attributes.vocabulary import WORDS
from aga_ros.errors import InputError
from aga_ros.networks.runtime import Networks, fetch_weights, load_networks
from aga_ros.networks.weights import WEIGHT_FILES, load_weights
from aga_ros.paths import TRAINED_MODELS
from aga_ros.recognition.embedding import reduced
from aga_ros.recognition.similarity import Metric
from aga_ros.settings import BACKBONES, Settings
from aga_ros.training import (
    chooser,
    click_adapter,
    conditions,
    dense_features,
    mask_decoder,
    masking,
    musl,
    patches,
    pose,
    proposal_network,
    ranker,
    recogniser,
    score,
    semantic,
    shape_metric,
    teachers,
    viewpoint_head,
    words,
)
from aga_ros.training.data import condition_pairs, look_alikes, specimens
from aga_ros.training.data.collages import Collages
from aga_ros.training.data.dataset import Dataset
from aga_ros.training.data.examples import CLUTTERED_SCENES, CropStore, Examples
from aga_ros.training.data.found import Found, described_specimens
from aga_ros.training.data.real_photos import RealPhotos
from aga_ros.training.fitting import Weights, copy_models, save_weights

SHARED_STAGES = (
    "render",
    "teachers",
    "dense",
    "finder",
    "cutter",
    "chooser",
    "clicks",
    "poser",
    "words",
    "rankers",
    "shape",
    "patches",
    "pose",
)
BACKBONE_STAGES = ("masking", "metric", "synthesizer", "conditions", "attributes", "musl")
STAGES = (*SHARED_STAGES, *BACKBONE_STAGES, "score")  # that is shared, but needs a backbone


def run(
    names: Sequence[str],
    data: Path,
    cache: Path,
    out: Path,
    backbones: Sequence[str] = (),
    photos: Path | None = None,
) -> None:
    """`out` starts as a copy of the shipped models, so any stage can be run alone."""
    for name in set(names) - set(STAGES):
        known = ", ".join(STAGES)
        raise InputError(f"unknown stage {name!r}; known: {known}")
    copy_models(TRAINED_MODELS, out)
    for number, backbone in enumerate(backbones or BACKBONES):
        trainer = Trainer(data, cache, Settings(backbone=backbone, trained=str(out)), photos)
        for name in BACKBONE_STAGES if number else STAGES:
            if name in names or not names:
                getattr(trainer, name)()


def use_device(name: str) -> None:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA GPU; train with --device cpu")
    if name == "cuda" or (name == "auto" and torch.cuda.is_available()):
        torch.set_default_device("cuda")


class Trainer:
    """The stages for one backbone, named as `aga train` names them.

    Each reads what earlier ones left on disk.
    """

    def __init__(
        self, data: Path, cache: Path, settings: Settings, photos: Path | None = None
    ) -> None:
        fetch_weights(settings)
        self.settings = settings
        self.datasets = [Dataset(data, cache, split) for split in ("train", "validation")]
        self._data, self._cache = data, cache
        folder = photos or data / "coco"
        self.photos = [RealPhotos(folder, cache, split) for split in ("train", "validation")]
        self._collages: dict[int, Collages] = {}
        self._folder = settings.trained_folder / settings.backbone
        self._is_slow = settings.backbone == "convnext"  # ten times, so it is given fewer crops

    @property
    def weights(self) -> Weights:
        return load_weights(self._folder)

    def store(self, split: int) -> CropStore:
        """0 is the training set, and 1 the validation set."""
        dataset = self.datasets[split]
        if not dataset.has_scene(min(len(dataset), CLUTTERED_SCENES) - 1):
            dataset.render()
        return CropStore.of(dataset, self._networks(before="basis").mask_decoder)

    def raw(self, split: int, weights: Weights) -> Examples:
        return self.described(self.store(split), weights)

    def described(self, store: CropStore, weights: Weights) -> Examples:
        return store.described(self.settings, weights, 2 if self._is_slow else 1)

    def render(self) -> None:
        for dataset in self.datasets:
            dataset.render()

    def collages(self, split: int) -> Collages:
        if split not in self._collages:
            if not self.datasets[split].has_scene(len(self.datasets[split]) - 1):
                self.datasets[split].render()
            self.teachers()
            self._collages[split] = Collages(self.datasets[split], self.photos[split])
        return self._collages[split]

    def teachers(self) -> None:
        teachers.label(self.photos, self._networks(before="basis"), self.settings)

    def dense(self) -> None:
        dense_features.train(self.collages(0), self.photos[0], self.settings)
        save_weights(self.settings.trained_folder, dense_features.teacher_basis(self.photos[0]))
        network = self._networks(before="basis").proposal_network
        save_weights(
            self.settings.trained_folder, dense_features.reference_cells(self.collages(0), network)
        )

    def finder(self) -> None:
        proposal_network.train(self.collages(0), self.settings)

    def cutter(self) -> None:
        mask_decoder.train(self.collages(0), self.settings)

    def chooser(self) -> None:
        segmenter = teachers.TorchSegmenter(self.settings)
        networks = replace(self._networks(before="basis"), segmenter=segmenter)
        examples = list(chooser.choices(self.collages(1), networks, chooser.SCENES))
        save_weights(self.settings.trained_folder, chooser.fit(examples))

    def clicks(self) -> None:
        networks = self._networks(before="basis")
        lessons = list(click_adapter.lessons(self.collages(0), networks, click_adapter.PICTURES))
        fitted = click_adapter.fit(lessons, self.settings, click_adapter.STEPS)
        save_weights(self.settings.trained_folder, fitted)

    def poser(self) -> None:
        viewpoint_head.train(self.store(0).examples, self.settings)

    def shape(self) -> None:
        fitted = shape_metric.fit(shape_metric.examples(self.store(0), self.settings))
        save_weights(self.settings.trained_folder, fitted)

    def pose(self) -> None:
        fitted = pose.train(self._data, self._cache, self._networks(before="basis"))
        save_weights(self.settings.trained_folder, fitted)

    def patches(self) -> None:
        pairs = condition_pairs.pairs(self.collages(0), conditions.PAIRS * 2 // 3)
        fitted = patches.train(pairs, self._networks(before="basis"))
        save_weights(self.settings.trained_folder, fitted)

    def score(self) -> None:
        folders = sorted(self.photos[0].folder.glob("objects/*"))
        sets = {folder.name: look_alikes.scenes_in(folder) for folder in folders}
        fitted = score.train(self.collages(1), sets, self.collages(0), self._networks(before=None))
        save_weights(self.settings.trained_folder, fitted)

    def masking(self) -> None:
        gates = masking.fixed_gates(self.store(0), self.settings)
        blend = masking.train(self.store(0), self.settings, gates, 5 if self._is_slow else 1)
        save_weights(self._folder, {**gates, "masking.weights": blend}, ["describer"])

    def metric(self) -> None:
        save_weights(self._folder, recogniser.fit_metric(self.raw(0, self.weights)))

    def synthesizer(self) -> None:
        weights = self.weights
        raw, held_out = (self.raw(split, weights) for split in (0, 1))
        save_weights(self._folder, recogniser.fit_synthesis(raw, held_out, weights))

    def words(self) -> None:
        networks = self._networks(before="basis")
        labelled = described_specimens(self._specimens(), self._cache, networks)
        found = Found.of(self.photos[0], networks).embeddings
        save_weights(self.settings.trained_folder, words.train(*labelled, found, self.settings))

    def rankers(self) -> None:
        _, known = self._with_found()
        frozen = ranker.cached_responses(known, self._cache, self.settings)
        for attribute in SHIPPED:
            fitted = ranker.train(
                frozen, ranker.batches(attribute, known), ranker.STEPS, self.settings
            )
            fitted.save(ranker_path(self.settings.trained_folder, attribute))

    def attributes(self) -> None:
        save_weights(self._folder, semantic.train(*self._with_found()))

    def musl(self) -> None:
        save_weights(self._folder, musl.train(self._held_out(), Metric(self.weights)))

    def conditions(self) -> None:
        pairs = condition_pairs.pairs(self.collages(0), conditions.PAIRS // (1 + 2 * self._is_slow))
        save_weights(self._folder, conditions.train(pairs, self._networks(before="synthesizer")))

    def _held_out(self) -> Examples:
        weights = self.weights
        return self.raw(1, weights).mapped(partial(reduced, weights))

    def _specimens(self) -> specimens.Specimen:
        return specimens.training_specimens(self._data, self._cache, self._networks(before="basis"))

    def _with_found(self) -> tuple[Array, specimens.Specimen]:
        """Returns raw features and their specimens, with real objects that the teacher labels."""
        networks, known = self._networks(before="basis"), self._specimens()
        found = Found.of(self.photos[0], networks)
        every = 4 if self._is_slow else 1
        known = known.take(np.arange(len(known.kind))[::every])
        found = Found(*(column[::every] for column in found))
        real = found.labelled(np.zeros((len(found.photos), len(WORDS))))
        raw, real_raw = (specimens.raw_of(some, networks) for some in (known, real))
        labels = words.teacher_labels(networks.weights, known, raw, real_raw, found.embeddings)
        joined = map(np.concatenate, zip(known, found.labelled(labels)))
        return np.vstack([raw, real_raw]), specimens.Specimen(*joined)

    def _networks(self, before: str | None) -> Networks:
        settings = replace(self.settings, runtime="onnxruntime", threads=torch.get_num_threads())
        return load_networks(
            settings,
            needed=WEIGHT_FILES[: WEIGHT_FILES.index(before) if before else None],
            may_download=True,
        )
