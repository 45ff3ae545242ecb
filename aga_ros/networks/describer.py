"""SigLIP's picture encoder, which phrases and descriptions use. It loads on first use."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import unit
from aga_ros.networks.backends.on_request import OnRequest
from aga_ros.networks.graphs import Graph
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import DESCRIBER_SIDE, GraphDescriber, MaskedCrop
from aga_ros.settings import Settings

_PATCH, _POSITIONS = 16, "embeddings.position_embedding.weight"


def graph(manifest: Manifest) -> Graph:
    published = manifest.files("describer").published
    if published is None:
        return manifest.graph("describer")
    weights = published.load(manifest.models_folder, "vision_model.")
    side, width = round(len(weights[_POSITIONS]) ** 0.5), weights[_POSITIONS].shape[1]
    planes = [
        cv2.resize(plane, (DESCRIBER_SIDE // _PATCH,) * 2, interpolation=cv2.INTER_CUBIC)
        for plane in weights[_POSITIONS].T.reshape(width, side, side)
    ]
    weights[_POSITIONS] = np.reshape(planes, (width, -1)).T
    return manifest.graph("describer", weights, with_published=False)


class LazyDescriber:
    def __init__(self, settings: Settings, may_download: bool) -> None:
        self._settings, self._may_download = settings, may_download
        self._network: GraphDescriber | None = None
        self._lock = threading.Lock()

    def __call__(self, crops: Sequence[MaskedCrop]) -> Array:
        with self._lock:
            if self._network is None:
                manifest = Manifest(self._settings)
                if self._may_download:
                    manifest.fetch("describer")
                backend = OnRequest([graph(manifest)], self._settings)
                self._network = GraphDescriber(partial(backend.run, 0))
        return unit(self._network(crops)) if crops else np.empty((0, 0), np.float32)
