"""What is true of an object, for each word: 1, 0, or NaN where that is unclear."""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.vocabulary import GROUPS, WORDS
from aga_ros.yaml_files import read_mapping

_HUES = {"red": 14, "orange": 40, "yellow": 72, "green": 172, "blue": 255, "purple": 305}
_PRESENT, _ABSENT = 0.25, 0.07  # shares of an object's pixels


def parsed(text: str, words: tuple[str, ...] = WORDS) -> Array:
    """From the notation of labels.yaml."""
    labels = dict.fromkeys(words, 0.0)
    for token in text.split():
        name = token.lstrip("?")
        for word in GROUPS.get(name, (name,)):
            labels[word] = np.nan if token != name else 1.0
    return np.array([labels[word] for word in words], np.float32)


def listed(key: str) -> tuple[str, str] | None:
    """The family and the words of a training object or class."""
    for family, members in _families().items():
        for pattern, text in members.items():
            if fnmatchcase(key, pattern):
                return family, text
    return None


def with_colours(labels: Array, crop: Array, mask: Array) -> Array:
    """The colours are those that cover much of the object, once its shaded side is lifted."""
    pixels = crop[mask >= min(200, mask.max())]
    hue, saturation, value = cv2.cvtColor(pixels[None] / np.float32(255), cv2.COLOR_RGB2HSV)[0].T
    lit = np.percentile(value, 85)
    value = np.where(value > 0.5 * lit, np.maximum(value, 0.25 * value + 0.75 * lit), value)
    names = np.array([*_HUES, "pink", "red"])[np.digitize(hue, [*_HUES.values(), 342])]
    is_warm = np.isin(names, ["orange", "yellow"]) | ((names == "red") & (saturation < 0.5))
    names[is_warm & ((value < 0.55) | ((hue < 48) & (saturation < 0.5)))] = "brown"
    names[(np.abs(hue - 180) > 166) & (saturation < 0.5) & (value > 0.6)] = "pink"
    is_neutral = saturation < 0.17 + 0.02 / np.maximum(value, 0.05) + 0.07 * (
        is_warm & (value > 0.7)
    )
    names[is_neutral] = np.where(value[is_neutral] > 0.64, "white", "grey")
    names[value < 0.27] = "black"
    shares = np.array([np.mean(names == colour) for colour in GROUPS["colour"]])
    colours = np.where(shares > _PRESENT, 1, np.where(shares < _ABSENT, 0, np.nan))
    return np.concatenate([colours, labels[len(colours) :]]).astype(np.float32)


@lru_cache(maxsize=None)
def _families() -> dict[str, dict[str, str]]:
    return read_mapping(Path(__file__).with_name("labels.yaml"))
