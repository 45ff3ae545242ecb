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
from aga_ros.network import graphs
from aga_ros.network.backbones import SMALL
from aga_ros.network.onnx_runtime import OnnxRunner
from aga_ros.network.runtime import crop_inputs, load_table, run_in_batches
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
        self._runners: dict[Path, OnnxRunner] = {}

    def require(self, attribute: str) -> None:
        files = sorted((self._settings.trained_folder / "rankers").glob("*.safetensors"))
        if attribute not in MEASURED and self._path(attribute) not in files:
            known = ", ".join([*(unquote(path.stem) for path in files), *MEASURED])
            raise InputError(f"unknown attribute {attribute!r}; known: {known}")

    def rate(self, attribute: str, crops: Sequence[tuple[Array, Array]]) -> list[Rating]:
        self.require(attribute)
        if not crops:
            return []
        path, settings = self._path(attribute), self._settings
        if path not in self._runners:
            weights = {**SMALL.weights.load(settings.models_folder), **load_table(path)}
            self._runners[path] = OnnxRunner(graphs.ranker_graph(weights).model, settings.threads)
        levels = run_in_batches(self._runners[path], crop_inputs(crops)).values()
        return [
            Rating(
                float(sum(level.mean() for level in own)),
                np.sum([cv2.resize(level[0], (graphs.CROP_SIDE,) * 2) for level in own], axis=0),
            )
            for own in zip(*levels)
        ]

    def _path(self, attribute: str) -> Path:
        return ranker_path(self._settings.trained_folder, attribute)
