"""Fits what reads nouns and attributes from the describer, and labels photos with it."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.nouns import nouns
from aga_ros.attributes.vocabulary import GROUPS, WORDS
from aga_ros.imaging import sigmoid, unit
from aga_ros.recognition.descriptions import Reading
from aga_ros.settings import Settings
from aga_ros.training import basis, semantic, siglip
from aga_ros.training.data.specimens import Specimen
from aga_ros.training.fitting import Weights

THINGS = ("object", "thing", "toy", "container", "tool", "item")
_SAID = {
    "round": "round, spherical",
    "boxy": "box-shaped",
    "flat": "flat, thin",
    "elongated": "long, thin",
    "hollow": "hollow, open",
    "wood": "wooden",
    "cloth": "fabric",
    "paper": "paper or cardboard",
    "organic": "living or edible",
    "shiny": "shiny, glossy",
    "text": "printed text",
    "legs": "legs",
    "wheel": "wheels",
}
_TEXT_GAIN, _TEXT_BIAS = 1.7, -1.5  # logits for a standard deviation along a word's own text
_SURE = 0.73  # a teacher's label that is less sure counts neither way


def train(specimens: Specimen, embeddings: Array, found: Array, settings: Settings) -> Weights:
    """A word's direction is that of its text, plus a probe on the labelled specimens.

    `found` are the embeddings of real objects, which set the scale.
    """
    concepts = nouns().concepts
    texts = [f"a photo of a {name}." for names in concepts for name in names]
    texts += [_sentence(word, thing) for word in ("", *WORDS) for thing in THINGS]
    *named, said = np.split(
        siglip.text_embeddings(texts, settings), np.cumsum([len(names) for names in concepts])
    )
    neutral, *said = said.reshape(1 + len(WORDS), len(THINGS), -1).mean(axis=1)
    directions = unit(np.array(said) - neutral)
    for group in ("colour", "shape", "material"):  # what a group has in common says nothing
        rows = np.isin(WORDS, GROUPS[group])
        directions[rows] -= directions[rows].mean(axis=0)
    mean = found.mean(axis=0)
    spread, shares = (found - mean).std(), semantic.weights_of(specimens.kind)
    probes, bias = semantic.classifiers(
        (embeddings - mean) / spread, specimens.labels, shares, None
    )
    joined = probes / spread + _TEXT_GAIN * directions.T / (found @ directions.T).std(axis=0)
    return {
        "words.concepts": unit(np.array([rows.mean(axis=0) for rows in named])),
        "words.directions": joined,
        "words.bias": bias + _TEXT_BIAS - mean @ joined,
    }


def teacher_labels(
    weights: Mapping[str, Array], specimens: Specimen, raw: Array, found_raw: Array, found: Array
) -> Array:
    """Returns 1, 0 or NaN for each found object and word.

    The describer is weak on colours and shapes, so a first classifier of `raw` features joins it.
    """
    mean, spread = basis.scales(raw)
    shares = semantic.weights_of(specimens.kind)
    directions, bias = semantic.classifiers((raw - mean) / spread, specimens.labels, shares, None)
    first = sigmoid((found_raw - mean) / spread @ directions + bias)
    said = Reading.of(weights, found, first).attributes
    is_sure = np.maximum(said, 1 - said) > _SURE
    return np.where(is_sure, said > 0.5, np.nan).astype(np.float32)


def _sentence(word: str, thing: str) -> str:
    if word in GROUPS["parts"]:
        return f"a {thing} with {_SAID.get(word, f'a {word}')}"
    return " ".join(filter(None, ["a", _SAID.get(word, word), thing]))
