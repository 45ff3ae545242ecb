"""What the published ImageNet classifier knows about each word, as directions among the features.

Few training objects are of glass or cloth, but the classifier has seen goblets and teddy bears.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.vocabulary import WORDS
from aga_ros.networks.manifest import Manifest
from aga_ros.recognition.colours import COLOUR_FEATURES
from aga_ros.settings import Settings
from aga_ros.yaml_files import read_mapping


def imagenet_hints(raw: Array, settings: Settings) -> Array | None:
    """Returns (features, WORDS) for MobileNet's raw features, and None for another backbone's."""
    if settings.backbone != "mobilenet":
        return None
    weights = Manifest(settings).published_weights("embedder")
    kernel = weights["conv_head.weight"][..., 0, 0]
    columns = slice(-COLOUR_FEATURES - kernel.shape[1], -COLOUR_FEATURES)
    hidden = raw[:, columns] @ kernel.T + weights["conv_head.bias"]
    logits = hidden * np.clip(hidden / 6 + 0.5, 0, 1) @ weights["classifier.weight"].T
    has = _classes()
    leads = logits @ (has / np.maximum(has.sum(axis=0), 1) - ~has / (~has).sum(axis=0))
    top, hints = (
        raw[:, columns] - raw[:, columns].mean(axis=0),
        np.zeros((raw.shape[1], len(WORDS))),
    )
    hints[columns] = np.linalg.solve(top.T @ top + 10 * np.eye(top.shape[1]), top.T @ leads)
    return (hints * has.any(axis=0)).astype(np.float32)


def _classes() -> Array:
    has = np.zeros((1000, len(WORDS)), bool)
    for word, text in read_mapping(Path(__file__).with_name("imagenet.yaml")).items():
        for ends in (span.split("-") for span in text.split()):
            has[int(ends[0]) : int(ends[-1]) + 1, WORDS.index(word)] = True
    return has
