"""Attributes from an object's masked features, and what follows from them (Farhadi et al. 2009)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.vocabulary import GROUPS, WORDS, in_words
from aga_ros.imaging import sigmoid

_IS_COLOUR = np.isin(WORDS, GROUPS["colour"])
# A part or an opening is hidden from many sides, and light changes what looks white or shiny.
_IS_STEADY = ~np.isin(WORDS, [*GROUPS["parts"], "hollow", "shiny", "white", "grey", "black"])


@dataclass(frozen=True)
class AttributeConfig:
    typical: float = 0.75  # above this probability, an object has a word
    atypical: float = 0.1  # below this, it lacks it
    doubt: float = 0.03  # added to each probability, so that no one word decides a description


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
    return np.where(is_grey & _IS_COLOUR, np.nan, sigmoid(logits + weights["attributes.bias"]))


def description_cues(weights: Mapping[str, Array], attributes: Array, wishes: Array) -> Array:
    """(masks, descriptions, cues): how much likelier than usual each description is.

    Colours are seen more surely than the rest, and what a description leaves out counts a little.
    """
    priors = weights["attributes.priors"]
    seen = np.where(np.isnan(attributes), priors, attributes)[:, None]
    present, absent = (
        np.log((p + CONFIG.doubt) / (usual + CONFIG.doubt))
        for p, usual in ((seen, priors), (1 - seen, 1 - priors))
    )
    said, unsaid = present * (wishes > 0) + absent * (wishes < 0), absent * (wishes == 0)
    names_a_colour = (wishes * _IS_COLOUR > 0).any(axis=1)
    colours = said @ _IS_COLOUR, unsaid @ _IS_COLOUR * names_a_colour
    others = said @ ~_IS_COLOUR, unsaid @ ~_IS_COLOUR
    return np.dstack([np.ones(said.shape[:2]), *colours, *others, said.min(axis=2)])


def description_odds(weights: Mapping[str, Array], attributes: Array, wishes: Array) -> Array:
    """(masks, descriptions), against being none of them."""
    return np.exp(description_cues(weights, attributes, wishes) @ weights["attributes.description"])


def expectations(views: Array, wishes: Array) -> Array:
    """Like wishes: 1 where all of an object's (N, WORDS) views have a word, -1 where none has."""
    known = np.isfinite(views).any(axis=0) & _IS_STEADY
    shown = 1.0 * ~(views < CONFIG.typical).any(axis=0) - ~(views > CONFIG.atypical).any(axis=0)
    return np.where(wishes != 0, wishes, known * shown)


def unusual(expected: Array, attributes: Array) -> tuple[str, ...]:
    """Such as ("green", "not yellow")."""
    seen = 1.0 * (attributes > CONFIG.typical) - (attributes < CONFIG.atypical)
    return in_words(np.where(seen * expected < 0, seen, 0))


def printedness(attributes: Array) -> float:
    """The probability that an object shows text."""
    return float(attributes[WORDS.index("text")])


def by_name(attributes: Array) -> dict[str, float]:
    rounded = attributes.astype(float).round(3).tolist()
    return {word: value for word, value in zip(WORDS, rounded) if value >= 0}
