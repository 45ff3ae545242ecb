"""The words that describe objects, and the descriptions that users make of them."""

from __future__ import annotations

import re

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import InputError

GROUPS = {
    "colour": (
        "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white",
        "grey",
    ),
    "shape": ("round", "boxy", "cylindrical", "flat", "elongated", "hollow"),
    "material": (
        "metal", "plastic", "wood", "glass", "cloth", "paper", "ceramic", "organic", "shiny",
    ),
    "parts": ("handle", "lid", "wheel", "text", "legs", "blade", "screen"),
}  # fmt: skip
WORDS = tuple(word for group in GROUPS.values() for word in group)

_SPELLINGS = {
    **{word: word for word in WORDS},
    **{f"{part}s": part for part in ("handle", "wheel", "blade")},
    **{"gray": "grey", "leg": "legs", "wooden": "wood", "metallic": "metal"},
}
_NEGATIONS = ("not", "no", "non", "without")
_FILLERS = ("a", "an", "and", "but", "has", "is", "with")


def wishes_of(description: str) -> Array:
    """For each of WORDS: 1 if the description asks for it, -1 if it rules it out, else 0."""
    wishes, sign = np.zeros(len(WORDS), np.float32), 1
    for token in re.findall(r"\w+", description.casefold()):
        if token in _NEGATIONS:
            sign = -1
        elif token in _SPELLINGS:
            place = WORDS.index(_SPELLINGS[token])
            if wishes[place] == -sign:
                raise InputError(f"the description says both {token} and not {token}")
            wishes[place], sign = sign, 1
        elif token not in _FILLERS:
            raise InputError(f"unknown word {token!r}; {_listing()}")
    if sign < 0:
        raise InputError(f"the description {description!r} ends before it says what is absent")
    if not (wishes > 0).any():
        raise InputError(f"a description needs a word for what the object has; {_listing()}")
    return wishes


def in_words(wishes: Array) -> tuple[str, ...]:
    present, absent = (np.flatnonzero(sign * wishes > 0) for sign in (1, -1))
    return (*(WORDS[place] for place in present), *(f"not {WORDS[place]}" for place in absent))


def _listing() -> str:
    return "the vocabulary is " + "; ".join(
        f"{group}: {', '.join(words)}" for group, words in GROUPS.items()
    )
