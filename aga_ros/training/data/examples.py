"""A split's crops and what an embedder makes of them, computed once and kept beside its renders."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import CROP_SIDE, Embedder, MaskDecoder
from aga_ros.networks.weights import embedder_weights
from aga_ros.recognition.colours import colour_features
from aga_ros.settings import Settings
from aga_ros.training.data import crops
from aga_ros.training.data.dataset import Dataset
from aga_ros.training.fitting import Weights
from aga_ros.training.torch_runner import embedder_for

CLUTTERED_SCENES = 1500
_CROPS_IN_MEMORY = 64


class Examples(NamedTuple):
    """The columns of `crops.Crop`. `values` holds pixels, raw features or features."""

    names: Array
    attributes: Array
    is_shown: Array
    values: Array

    def take(self, rows: Array) -> Examples:
        return Examples(*(column[rows] for column in self))

    def mapped(self, function: Callable[[Array], Array]) -> Examples:
        parts = np.array_split(self.values, len(self.values) // 4096 + 1)
        return self._replace(values=np.concatenate([function(part) for part in parts]))


class CropStore:
    """`examples.values` are (N, side, side, 4) pixels with their masks, read from disk on use."""

    def __init__(self, folder: Path, make: Callable[[], Iterable[crops.Crop]]) -> None:
        self.folder = folder
        if not (folder / "crops.npz").is_file():
            self._write(make())
        with np.load(folder / "crops.npz") as index:
            pixels = np.memmap(folder / "crops.bin", np.uint8, "r")
            columns = (index[name] for name in Examples._fields[:3])
            self.examples = Examples._make([*columns, pixels.reshape(-1, CROP_SIDE, CROP_SIDE, 4)])
            self._colours = index["colours"]

    @classmethod
    def of(cls, dataset: Dataset, mask_decoder: MaskDecoder) -> CropStore:
        def make() -> Iterable[crops.Crop]:
            posed = crops.posed(dataset, dataset.object_names())
            return chain(posed, crops.in_clutter(dataset, mask_decoder, CLUTTERED_SCENES))

        return cls(dataset.folder, make)

    def described(self, settings: Settings, weights: Weights, every: int = 1) -> Examples:
        """The raw features of the shown crops, and of one in `every` of the others."""
        names, attributes, is_shown, _ = self.examples
        rows = np.flatnonzero(is_shown | (np.arange(len(names)) % every == 0))
        graph = Manifest(settings).graph("embedder", embedder_weights(weights))
        key = hashlib.sha256(graph.model.SerializeToString()).hexdigest()[:8]
        path = self.folder / f"responses-{key}-{every}.npy"
        if not path.is_file():
            found = self.responses(embedder_for(settings, weights), rows, "features")
            np.save(path.with_name("draft.npy"), found.astype(np.float16))
            path.with_name("draft.npy").replace(path)
        raw = np.hstack([np.load(path), self._colours[rows]])
        return Examples(names[rows], attributes[rows], is_shown[rows], raw)

    def responses(self, embedder: Embedder, rows: Array, title: str = "") -> Array:
        parts = np.array_split(rows, len(rows) // _CROPS_IN_MEMORY + 1)
        return np.concatenate(
            [
                embedder([(crop[..., :3], crop[..., 3]) for crop in self.examples.values[part]])
                for part in tqdm(parts, desc=title, mininterval=5, disable=not title)
            ]
        )

    def _write(self, made: Iterable[crops.Crop]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        rows = []
        with (self.folder / "crops.bin").open("wb") as file:
            for crop in tqdm(made, desc="crops", mininterval=5):
                file.write(np.dstack([crop.rgb, crop.mask]).tobytes())
                rows.append((*crop[:3], colour_features(crop.rgb, crop.mask).astype(np.float16)))
        columns = dict(zip([*Examples._fields[:3], "colours"], map(np.array, zip(*rows))))
        np.savez(self.folder / "crops.npz", **columns)
