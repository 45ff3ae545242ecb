"""A phrase is understood as a whole, or it is refused."""

import random
from contextlib import suppress

import numpy as np
import pytest

from aga_ros import InputError
from aga_ros.attributes.nouns import nouns
from aga_ros.attributes.phrases import Phrase, phrase_of
from aga_ros.attributes.superlatives import ORDERS
from aga_ros.attributes.vocabulary import GROUPS, SPELLINGS, WORDS

QUALITIES = [word for word in WORDS if word not in (*GROUPS["parts"], *nouns().spellings)]
NOUNS = ["mug", "banana", "bowl", "bottle", "book", "hammer"]


@pytest.mark.parametrize(
    "text",
    [
        "mug near banana",
        "near banana",
        "the thing in the bowl",
        "the cup on the red thing",
        "the red one left of the glass",
        "a mug with an orange",
        "the mug with a small handle",
        "the bottle with a red top",
        "a white bottle with a red lid",
        "a mug with a handle on the left",
        "a mug with a handle, which is red",
        "the bottle lid",
        "the red lid",
        "the mug's handle",
        "a mug, not red and blue",
        "a mug, not red, green and blue",
        "a mug, not shiny metal",
        "a mug, not not red",
        "a mug without a handle and lid",
        "a mug with no handle, lid",
        "a mug without a red handle",
        "a red mug and a blue mug",
        "the bottle and glass",
        "an iron pot",
        "a box of paper",
        "a banana-shaped thing",
        "the dark mug",
        "mug -red",
        "mug !red",
        "mug \u2260 red",
        "red/blue mug",
    ],
)
def test_a_phrase_that_the_grammar_cannot_express_is_refused(text):
    with pytest.raises(InputError):
        phrase_of(text)


def composed(rng):
    """Returns a random phrase that must be understood, and its meaning."""
    order, noun = rng.choice([None, *ORDERS]), rng.choice(NOUNS)
    first, second, denied = rng.sample(QUALITIES, 3)
    present, absent = rng.sample(GROUPS["parts"], 2)
    adjectives = rng.choice([" ", ", ", " and "]).join([first, second])
    clauses = [f"with a {present}", f"without a {absent}", f"not {denied}"]
    rng.shuffle(clauses)
    text = f"the {order or ''} {adjectives} {noun} {rng.choice([', ', ' and ']).join(clauses)}"
    wishes = np.isin(WORDS, [first, second, present]) * 1 - np.isin(WORDS, [absent, denied])
    return text, str(Phrase(wishes, noun, ORDERS.get(order)))


def test_a_phrase_keeps_its_meaning_and_is_refused_with_a_relation_or_a_sign():
    rng = random.Random(0)
    for _ in range(300):
        text, meaning = composed(rng)
        assert str(phrase_of(text)) == meaning, text
        relation = rng.choice(["near", "nearest", "on", "in", "at", "of", "with", "and", "left of"])
        other = rng.choice(["", "the ", "a red "]) + rng.choice([*NOUNS, "thing", "one"])
        words = text.split()
        words[rng.randrange(len(words))] += " " + rng.choice("-!~^<>/|&+=*#(")
        for spoiled in (f"{text} {relation} {other}", " ".join(words) + "red"):
            with pytest.raises(InputError):
                phrase_of(spoiled)


def test_no_word_of_a_random_phrase_is_dropped():
    rng, understood = random.Random(0), 0
    links = [",", ",", "and", "the", "a", "with", "not", "without", "on", "in", "of", "that is"]
    kinds = [links, links, NOUNS, QUALITIES, GROUPS["parts"], ["big", "near", "top", "dark"]]
    for _ in range(5000):
        words = [rng.choice(rng.choice(kinds)) for _ in range(rng.randint(2, 6))]
        with suppress(InputError):
            items = str(phrase_of(" ".join(words))).split(", ")
            understood += 1
            read = {item.replace("not ", "") for item in items}
            assert {SPELLINGS.get(word, word) for word in words if word not in links} <= read, words
            denials = sum(item.startswith("not ") for item in items)
            assert denials == words.count("not") + words.count("without"), words
    assert understood > 200


def test_every_description_that_a_gallery_can_hold_reads_the_same():
    rng = np.random.default_rng(0)
    longest = np.array([1, *[-1] * (len(WORDS) - 1)])
    for noun in [*nouns().columns, *[None] * 200]:
        wishes = rng.choice([-1, 0, 1], len(WORDS), p=[0.05, 0.9, 0.05])
        wishes[rng.integers(len(WORDS))] = 1
        for stored in (Phrase(wishes, noun).description, Phrase(longest, noun).description):
            assert phrase_of(stored).description == stored
