"""Loads the manifest's per-frame networks into the backend that the settings ask for."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from aga_ros.arrays import Array
from aga_ros.networks import describer, dino
from aga_ros.networks.backends.onnx_runtime import CPU_BATCH
from aga_ros.networks.backends.selection import start_backend
from aga_ros.networks.graphs import Graph
from aga_ros.networks.manifest import Manifest, existing
from aga_ros.networks.memory import release_unused
from aga_ros.networks.segmenter import GraphSegmenter
from aga_ros.networks.tasks import (
    ENGINE_BATCH,
    PER_FRAME_TASKS,
    SEGMENTER_TASKS,
    TASKS,
    Embedder,
    MaskDecoder,
    ProposalNetwork,
    Segmenter,
    ShapeEmbedder,
    Teacher,
    ViewpointHead,
)
from aga_ros.networks.threads import Workers
from aga_ros.networks.weights import (
    SHARED_WEIGHT_FILES,
    WEIGHT_FILES,
    embedder_weights,
    named_weights,
)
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
    shape_embedder: ShapeEmbedder
    segmenter: Segmenter
    describer: Embedder
    weights: Mapping[str, Array]
    fingerprint: str
    runtime: str
    is_on_cpu: bool
    warning: str | None = None
    teacher: Teacher | None = None
    workers: Workers = field(default_factory=lambda: Workers(1))

    @cached_property
    def reference_moment(self) -> Array:
        """The second moment of many things' dense features, which a track's filter ignores."""
        cells = self.weights["reference.cells"]
        return cells.T @ cells / len(cells)


def fetch_weights(settings: Settings) -> list[Path]:
    """Downloads the published weights that these settings need, unless they are there."""
    return Manifest(settings).fetch(
        *_per_frame_tasks(settings), "ranker", "describer", *SEGMENTER_TASKS
    )


def load_graphs(settings: Settings, weights: Mapping[str, Array]) -> list[Graph]:
    manifest = Manifest(settings)
    return [
        dino.graph(manifest, task)
        if task in dino.SIZES
        else manifest.graph(task, embedder_weights(weights) if task == "embedder" else None)
        for task in _per_frame_tasks(settings)
    ]


def load_networks(
    settings: Settings,
    needed: Sequence[str] = WEIGHT_FILES,
    progress: Callable[[str], None] = _log.info,
    may_download: bool = False,
) -> Networks:
    """`progress` hears of each engine that is built. Training needs fewer files of weights.

    With `may_download`, published weights are fetched when they are first needed.
    """
    if may_download:
        Manifest(settings).fetch(*_per_frame_tasks(settings))
    manifest, folder = Manifest(settings), settings.trained_folder / settings.backbone
    for name in needed:
        if name != "conditions":  # an earlier release's folder takes the shipped one
            existing(folder / f"{name}.safetensors")
    files = [*(f"{settings.backbone}/{name}.safetensors" for name in needed), *SHARED_WEIGHT_FILES]
    ours, shipped = (
        one.files("segmenter_encoder").published for one in (manifest, Manifest(Settings()))
    )
    if not (ours and shipped and ours.sha256 == shipped.sha256):
        files.remove("clicks.safetensors")  # it adapts SAM's own features, and no others
    paths = [manifest.path_of(file) for file in files]
    fingerprint, weights = _fingerprint(settings, paths), named_weights(paths)
    backend = start_backend(load_graphs(settings, weights), settings, progress)
    release_unused()
    _log.info("runtime: %s", backend.description)
    networks: dict[str, Any] = {
        name: TASKS[name](runner)
        for name, runner in zip(_per_frame_tasks(settings), backend.runners)
    }
    on_request = replace(settings, runtime="onnxruntime") if backend.is_on_cpu else settings
    return Networks(
        **networks,
        segmenter=GraphSegmenter(on_request, may_download),
        describer=describer.LazyDescriber(on_request, may_download),
        weights=weights,
        fingerprint=fingerprint,
        runtime=backend.description,
        is_on_cpu=backend.is_on_cpu,
        warning=backend.warning,
        workers=Workers(settings.threads, CPU_BATCH if backend.is_on_cpu else ENGINE_BATCH),
    )


def build_engines(settings: Settings, progress: Callable[[str], None]) -> str:
    """Builds and caches every engine, also of what loads on first use. Returns the runtime."""
    settings = replace(settings, runtime="tensorrt")
    runtime, manifest = load_networks(settings, progress=progress).runtime, Manifest(settings)
    start_backend([*map(manifest.graph, SEGMENTER_TASKS)], settings, progress)
    start_backend([describer.graph(manifest)], settings, progress)
    return runtime


def _per_frame_tasks(settings: Settings) -> list[str]:
    return [*PER_FRAME_TASKS, *["teacher"] * (settings.search_features == "teacher")]


def _fingerprint(settings: Settings, weight_files: Sequence[Path]) -> str:
    models = list(map(Manifest(settings).files, _per_frame_tasks(settings)))
    digest = hashlib.sha256()
    for files in models:
        digest.update(files.published.sha256.encode() if files.published else b"")
    for path in [*(path for files in models for path in files.paths), *weight_files]:
        digest.update(existing(path).read_bytes())
    return digest.hexdigest()[:16]
