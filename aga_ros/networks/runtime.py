"""Loads the manifest's per-frame networks into the backend that the settings ask for."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aga_ros.arrays import Array
from aga_ros.networks.backends.selection import start_backend
from aga_ros.networks.graphs import Graph
from aga_ros.networks.manifest import Manifest, existing
from aga_ros.networks.tasks import (
    PER_FRAME_TASKS,
    TASKS,
    Embedder,
    MaskDecoder,
    ProposalNetwork,
    ViewpointHead,
)
from aga_ros.networks.weights import WEIGHT_FILES, embedder_weights, load_weights
from aga_ros.settings import Settings

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Networks:
    """A network for each per-frame task, and the `weights` of the parts that run in NumPy.

    `fingerprint` covers all of them. Threads may share them.
    """

    proposal_network: ProposalNetwork
    mask_decoder: MaskDecoder
    viewpoint_head: ViewpointHead
    embedder: Embedder
    weights: Mapping[str, Array]
    fingerprint: str
    runtime: str
    is_on_cpu: bool
    warning: str | None = None


def fetch_weights(settings: Settings) -> list[Path]:
    """Downloads the published weights that these settings need, unless they are there."""
    return Manifest(settings).fetch(*TASKS)


def load_graphs(settings: Settings, weights: Mapping[str, Array]) -> list[Graph]:
    manifest = Manifest(settings)
    return [
        manifest.graph(task, embedder_weights(weights) if task == "embedder" else None)
        for task in PER_FRAME_TASKS
    ]


def load_networks(
    settings: Settings,
    needed: Sequence[str] = WEIGHT_FILES,
    progress: Callable[[str], None] = _log.info,
) -> Networks:
    """`progress` hears of each engine that is built. Training needs fewer files of weights."""
    folder = settings.trained_folder / settings.backbone
    fingerprint = _fingerprint(settings, [folder / f"{name}.safetensors" for name in needed])
    weights = load_weights(folder)
    backend = start_backend(load_graphs(settings, weights), settings, progress)
    _log.info("runtime: %s", backend.description)
    networks: dict[str, Any] = {
        name: task(runner) for (name, task), runner in zip(PER_FRAME_TASKS.items(), backend.runners)
    }
    return Networks(
        **networks,
        weights=weights,
        fingerprint=fingerprint,
        runtime=backend.description,
        is_on_cpu=backend.is_on_cpu,
        warning=backend.warning,
    )


def _fingerprint(settings: Settings, weight_files: Sequence[Path]) -> str:
    models = list(map(Manifest(settings).files, PER_FRAME_TASKS))
    digest = hashlib.sha256()
    for files in models:
        digest.update(files.published.sha256.encode() if files.published else b"")
    for path in [*(path for files in models for path in files.paths), *weight_files]:
        digest.update(existing(path).read_bytes())
    return digest.hexdigest()[:16]
