"""Scores that order objects by an attribute (Souri et al. 2016). They are computed on request."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.networks.backends.onnx_runtime import OnnxRunner
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import CROP_SIDE, GraphRanker, MaskedCrop, Ranker
from aga_ros.networks.weights import read_weights
from aga_ros.records import Detection
from aga_ros.settings import Settings

# Computed amounts that differ by this much are clearly ordered, and by a third of it, equal.
CLEAR = {"elongated": np.log(1.5), "textured": np.log(2), "shiny": 0.5, "boxy": 0.3}
SHIPPED = tuple(CLEAR)
MEASURED = ("size", "distance")


class Rating(NamedTuple):
    """`evidence` spans the crop, and its mean is the score."""

    score: float
    evidence: Array


def ranker_path(trained: Path, attribute: str) -> Path:
    name = unicodedata.normalize("NFC", attribute).strip().casefold()
    return trained / "rankers" / f"{quote(name, safe='')}.safetensors"


def measured(attribute: str, found: Detection) -> float | None:
    """In metres: the diagonal of the oriented box, or the way to its centre."""
    vector = found.size if attribute == "size" else found.position
    if vector:
        return float(np.linalg.norm(vector))
    return found.depth if attribute == "distance" else None


class Rankers:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rankers: dict[Path, Ranker] = {}

    def require(self, attribute: str) -> None:
        files = sorted((self._settings.trained_folder / "rankers").glob("*.safetensors"))
        if attribute not in MEASURED and self._path(attribute) not in files:
            known = ", ".join([*(unquote(path.stem) for path in files), *MEASURED])
            raise InputError(f"unknown attribute {attribute!r}; known: {known}")

    def rate(self, attribute: str, crops: Sequence[MaskedCrop]) -> list[Rating]:
        self.require(attribute)
        if not crops:
            return []
        path, settings = self._path(attribute), self._settings
        if path not in self._rankers:
            manifest = Manifest(settings)
            graph = manifest.graph("ranker", read_weights(manifest.path_of(f"rankers/{path.name}")))
            self._rankers[path] = GraphRanker(OnnxRunner(graph.model, settings.threads))
        return [
            Rating(
                float(sum(level.mean() for level in levels)),
                np.sum([cv2.resize(level, (CROP_SIDE,) * 2) for level in levels], axis=0),
            )
            for levels in zip(*self._rankers[path](crops))
        ]

    def _path(self, attribute: str) -> Path:
        return ranker_path(self._settings.trained_folder, attribute)
