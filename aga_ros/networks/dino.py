"""DINOv2-S, a teacher and the strongest baseline: its published weights in timm's architecture."""

from __future__ import annotations

from collections.abc import Mapping

import cv2
import numpy as np
import onnx

from aga_ros.arrays import Array
from aga_ros.networks.graphs import Graph
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import DINO_PATCH, DINO_SIDE, SHAPE_SIDE, TEACHER_SIZE

SIZES = {"teacher": TEACHER_SIZE, "shape_embedder": (SHAPE_SIDE, SHAPE_SIDE)}
_PUBLISHED_GRID = 37
_TIMM_WORDS = {
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "embeddings.cls_token": "cls_token",
    "encoder.layer": "blocks",
    "attention.output.dense": "attn.proj",
    "attention.attention.query": "attn.qkv",
    "layer_scale": "ls",
    "lambda1": "gamma",
    "layernorm": "norm",
}


def model(manifest: Manifest) -> onnx.ModelProto:
    """Returns the graph from one `image` to its class token, as `features`."""
    return manifest.model("dinov2", timm_weights(manifest.published_weights("dinov2")))


def graph(manifest: Manifest, task: str) -> Graph:
    """Returns the graph of one of `SIZES`."""
    return manifest.graph(task, timm_weights(manifest.published_weights(task), SIZES[task]))


def timm_weights(
    published: Mapping[str, Array], size: tuple[int, int] = (DINO_SIDE, DINO_SIDE)
) -> dict[str, Array]:
    """Returns the weights as timm names and packs them, with positions for this size."""
    weights = {}
    for name, values in published.items():
        if ".query." in name:
            parts = (name.replace("query", part) for part in ("query", "key", "value"))
            values = np.concatenate([published[part] for part in parts])
        for word, replacement in _TIMM_WORDS.items():
            name = name.replace(word, replacement)
        weights[name] = values
    positions = published["embeddings.position_embeddings"][0]
    grid = positions[1:].reshape(_PUBLISHED_GRID, _PUBLISHED_GRID, -1)
    grid = cv2.resize(
        grid, tuple(side // DINO_PATCH for side in size), interpolation=cv2.INTER_CUBIC
    )
    weights["pos_embed"] = np.vstack([positions[:1], grid.reshape(-1, grid.shape[2])])[None]
    return weights
