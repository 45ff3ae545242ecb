"""An object's colours, in coordinates where a change of light is only a shift."""

from __future__ import annotations

import cv2
import numpy as np

from aga_ros.arrays import Array

_SIDE = 32
_FLARE = 12  # added before the log, or the noise of dark pixels would count as colour
# From the logs of red, green and blue to lightness, warmth and tint.
_OPPONENT = np.array([[1 / 3, 1, -0.5], [1 / 3, 0, 1], [1 / 3, -1, -0.5]], np.float32)
_ABSOLUTE_BINS, _RELATIVE_BINS = (5, 9, 9), (7, 5, 5)
_LEVELS = np.array([0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97])
HISTOGRAM_BINS = int(np.prod(_ABSOLUTE_BINS) + np.prod(_RELATIVE_BINS))
COLOUR_FEATURES = 3 * len(_LEVELS) + HISTOGRAM_BINS


def log_colours(pixels: Array) -> Array:
    """Returns the lightness, warmth and tint of (..., 3) RGB pixels."""
    return np.log(pixels.astype(np.float32) + _FLARE) @ _OPPONENT


def colour_features(rgb: Array, mask: Array) -> Array:
    """Quantiles, a histogram, and one about the object's own mean, which no light moves."""
    rgb, mask = (
        cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) for image in (rgb, mask)
    )
    colours = log_colours(rgb[mask >= min(230, mask.max())])
    # Squeezed, so that the bins are finest where most things are: near grey, and near the mean.
    absolute = np.arctan(colours / np.array([1, 0.5, 0.3], np.float32)) / 2.6
    absolute[:, 0] = (colours[:, 0] - 4.3) / 2.6
    relative = np.arctan((colours - colours.mean(axis=0)) / np.array([0.5, 0.25, 0.15], np.float32))
    quantiles = np.sort(colours, axis=0)[(_LEVELS * len(colours)).astype(int)]
    return np.concatenate(
        [
            quantiles.ravel(),
            _histogram(absolute, _ABSOLUTE_BINS),
            _histogram(relative / 2.7, _RELATIVE_BINS),
        ]
    )


def _histogram(points: Array, bins: tuple[int, int, int]) -> Array:
    """Of points from -0.5 to 0.5, each shared among its eight nearest bins."""
    first, second, third = (
        np.maximum(1 - np.abs(axis[:, None] * (count - 1) - np.arange(count, dtype=np.float32)), 0)
        for axis, count in zip(np.clip(points.T + 0.5, 0, 1), bins)
    )
    counts = (first[:, :, None] * second[:, None]).reshape(len(points), -1).T @ third
    return np.sqrt(counts.ravel() / len(points))
