"""Attributes from an object's masked features, and what follows from them (Farhadi et al. 2009)."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.vocabulary import IS_COLOUR, WORDS, in_words
from aga_ros.imaging import sigmoid

# On real photos, the features alone tell these too poorly. The describer's close look has them.
UNSURE = ("glass", "cloth", "blade")
# Shapes, parts and materials show differently from each side, and light changes what looks white.
_IS_STEADY = IS_COLOUR & ~np.isin(WORDS, ["white", "grey", "black"])


@dataclass(frozen=True)
class AttributeConfig:
    typical: float = 0.75  # above this probability, an object has a word
    atypical: float = 0.15  # below this, which is under what any word starts from, it lacks it


CONFIG = AttributeConfig()


def with_discriminative(weights: Mapping[str, Array], standard: Array) -> Array:
    """Each discriminative attribute tells a few classes from a few others by a few features."""
    picked = standard[:, weights["attributes.split_features"]]
    margins = np.einsum("nsf,sf->ns", picked, weights["attributes.split_weights"])
    return np.hstack([standard, np.tanh(margins + weights["attributes.split_bias"])])


def probabilities(weights: Mapping[str, Array], raw: Array, is_grey: bool = False) -> Array:
    """(N, WORDS) from raw features. A grey picture leaves the colours NaN."""
    standard = (raw - weights["attributes.mean"]) / weights["attributes.spread"]
    logits = with_discriminative(weights, standard) @ weights["attributes.weights"]
    return np.where(is_grey & IS_COLOUR, np.nan, sigmoid(logits + weights["attributes.bias"]))


def expectations(views: Array, wishes: Array) -> Array:
    """The wishes, and -1 for each colour that none of an object's (N, WORDS) views has.

    That a word of the views is missing is too often wrong on real photos to be reported.
    """
    known = np.isfinite(views).any(axis=0) & _IS_STEADY
    return np.where(wishes != 0, wishes, -1.0 * (known & ~(views > CONFIG.atypical).any(axis=0)))


def unusual(expected: Array, attributes: Array) -> tuple[str, ...]:
    """Such as ("green", "not yellow")."""
    seen = 1.0 * (attributes > CONFIG.typical) - (attributes < CONFIG.atypical)
    return in_words(np.where(seen * expected < 0, seen, 0))


def printedness(attributes: Array) -> float:
    """The probability that an object shows text."""
    return float(attributes[WORDS.index("text")])


def by_name(attributes: Array, withheld: Collection[str] = UNSURE) -> dict[str, float]:
    rounded = attributes.astype(float).round(3).tolist()
    return {
        word: value for word, value in zip(WORDS, rounded) if value >= 0 and word not in withheld
    }
