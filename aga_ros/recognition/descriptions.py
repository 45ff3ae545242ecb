"""A second, costly look at a mask for the words that fit it, and what follows for a phrase."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import softmax

from aga_ros.arrays import Array
from aga_ros.attributes import semantic
from aga_ros.attributes.nouns import nouns
from aga_ros.attributes.phrases import Phrase
from aga_ros.attributes.vocabulary import IS_COLOUR
from aga_ros.errors import ModelError
from aga_ros.imaging import logit, sigmoid
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import DESCRIBER_SIDE, MaskedCrop
from aga_ros.problems import Effect, Problem
from aga_ros.recognition.config import WORDING as CONFIG
from aga_ros.recognition.embedding import described, masked_crop
from aga_ros.records import Detection, Ranked, Region, Sighting

_RETRY_SECONDS = 5.0  # the least time between two attempts to load the describer
_RETRY_SHARE = 0.05  # of a stream's time, which failed attempts may take at most


class Reading(NamedTuple):
    """(N, WORDS) probabilities, and after a close look (N, concepts) that add up to 1."""

    attributes: Array
    concepts: Array | None = None

    @classmethod
    def close(
        cls, networks: Networks, rgb: Array, regions: Sequence[Region], attributes: Array
    ) -> Reading:
        """Joins the describer's view of each mask with the `attributes` that its features gave."""
        crops = [masked_crop(rgb, region, DESCRIBER_SIDE) for region in regions]
        # Surroundings help to tell a thing, but lend it its neighbour's name. So it is seen twice.
        plain, alone = np.split(networks.describer([*crops, *map(_set_apart, crops)]), 2)
        both = cls.of(networks.weights, (plain + alone) / 2, attributes)
        return cls.of(networks.weights, plain, attributes)._replace(concepts=both.concepts)

    @classmethod
    def of(cls, weights: Mapping[str, Array], embeddings: Array, attributes: Array) -> Reading:
        if len(weights["words.concepts"]) != len(nouns().concepts):
            raise ModelError("words.safetensors was made for other nouns", "run `aga train words`")
        logits = embeddings @ weights["words.directions"] + weights["words.bias"]
        logits = logits + CONFIG.first_look * logit(attributes.clip(1e-4, 1 - 1e-4))
        similarities = embeddings @ weights["words.concepts"].T
        return cls(sigmoid(logits), softmax(CONFIG.sharpness * similarities, axis=1))

    def odds(self, phrase: Phrase) -> Array:
        """That each fits. The odds against its words add up, so the worst word counts most."""
        is_wished, leads = phrase.wishes != 0, np.where(IS_COLOUR, 0, CONFIG.doubt)
        logits = logit(np.nan_to_num(self.attributes, nan=0.5).clip(1e-4, 1 - 1e-4))
        against = np.exp(-(logits * phrase.wishes + leads))[:, is_wished].sum(axis=1)
        against /= (is_wished.sum() + bool(phrase.noun)) ** CONFIG.corroboration
        if phrase.noun and self.concepts is not None:
            share = self.concepts[:, nouns().columns[phrase.noun]].sum(axis=1)
            against += CONFIG.even_share * (1 - share) / (share + 1e-6)
        elif phrase.noun:
            against += 1
        return 1 / (against + 1 / CONFIG.most_odds)


class Descriptions:
    """The objects that were enrolled from words alone, by id. They get what views leave."""

    def __init__(self, networks: Networks, phrases: Mapping[str, Phrase]) -> None:
        self._networks, self._phrases = networks, phrases
        self._problem: Problem | None = None
        self._retry_at = 0.0

    def problem(self) -> Problem | None:
        """Loads the describer if these objects need it, and says why they cannot be found, if so.

        A failed load is tried again now and then, so that fetching the weights heals a node.
        """
        if self._phrases and (started := time.monotonic()) >= self._retry_at:
            try:
                self._networks.describer([])
                self._problem = None
            except ModelError as error:
                cause = f"objects that have only a description cannot be found: {error.cause}"
                self._problem = Problem(Effect.NONE, cause, error.fix)
                ended = time.monotonic()
                self._retry_at = ended + max(_RETRY_SECONDS, (ended - started) / _RETRY_SHARE)
        return self._problem

    def beliefs(self, reading: Reading, objectness: Array, left: Array) -> Array:
        """(N, objects). Words fit a patch of table as well as they fit an object."""
        if self.problem():  # without the describer, no match could be verified
            return np.zeros((len(left), len(self._phrases)))
        odds = np.reshape(
            [reading.odds(phrase) for phrase in self._phrases.values()], (-1, len(left))
        ).T
        share = np.clip((objectness - CONFIG.min_objectness) / CONFIG.objectness_span, 0, 1)
        return odds * (left * share / (1 + odds.sum(axis=1)))[:, None]

    def checked(self, rgb: Array, sightings: Sequence[Sighting]) -> list[Sighting]:
        """Returns the sightings with the beliefs that a close look leaves of these objects."""
        result, keys = list(sightings), self._phrases.keys()
        rows = [
            row
            for row, sighting in enumerate(sightings)
            if sum(sighting.beliefs.get(key, 0) for key in keys & sighting.beliefs.keys())
            > CONFIG.min_belief
        ]
        if not rows:
            return result
        regions, objectness, _, _, _, attributes, beliefs, *_ = zip(
            *(sightings[row] for row in rows)
        )
        viewed = [{key: old[key] for key in old if key not in keys} for old in beliefs]
        reading = Reading.close(self._networks, rgb, regions, np.array(attributes))
        left = 1 - np.array([sum(old.values()) for old in viewed])
        for row, old, new in zip(rows, viewed, self.beliefs(reading, np.array(objectness), left)):
            result[row] = sightings[row]._replace(beliefs={**old, **dict(zip(keys, new.tolist()))})
        return result


def matches(
    networks: Networks,
    rgb: Array,
    phrase: Phrase,
    detections: Sequence[Detection],
    threshold: float,
) -> list[Ranked]:
    """Returns the detections that fit, in the phrase's order or else the likeliest first."""
    if not detections:
        return []
    odds = _reading_of(networks, rgb, detections).odds(phrase)
    scores = (odds / (1 + odds)).round(4).tolist()
    fitting = [Ranked(found, x) for found, x in zip(detections, scores) if x >= threshold]
    fitting.sort(key=Ranked.order)
    if not phrase.order:
        return fitting
    ordered = phrase.order.applied(fitting)
    if not any(names[0] == phrase.noun for names in nouns().concepts):
        return ordered  # a broad word, such as "container", has no clear examples
    # A bowl that may pass for a mug must not be "the biggest mug" while there are clear ones.
    return sorted(ordered, key=lambda match: (match.score or 0) < CONFIG.clear_fit)


def redescribed(networks: Networks, rgb: Array, detection: Detection) -> Detection:
    """Returns it with the attributes of a close look."""
    (attributes,) = _reading_of(networks, rgb, [detection]).attributes
    return replace(detection, attributes=semantic.by_name(attributes, withheld=()))


def _set_apart(crop: MaskedCrop) -> MaskedCrop:
    rgb, mask = crop
    return np.where(mask[..., None] > 127, rgb, cv2.GaussianBlur(rgb, (0, 0), 7)), mask


def _reading_of(networks: Networks, rgb: Array, detections: Sequence[Detection]) -> Reading:
    regions = [detection.region for detection in detections]
    return Reading.close(networks, rgb, regions, described(networks, rgb, regions)[1])
