"""The words that describe objects, and their other spellings."""

from __future__ import annotations

import numpy as np

from aga_ros.arrays import Array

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
IS_COLOUR = np.isin(WORDS, GROUPS["colour"])

_SYNONYMS = {
    "yellow": "gold golden",
    "blue": "navy turquoise cyan",
    "purple": "violet lilac",
    "pink": "magenta",
    "brown": "beige tan",
    "white": "cream",
    "grey": "gray silver",
    "round": "spherical circular",
    "boxy": "square rectangular",
    "cylindrical": "cylinder",
    "flat": "thin",
    "elongated": "long",
    "metal": "metallic steel aluminium aluminum",
    "wood": "wooden",
    "glass": "transparent clear",
    "cloth": "fabric textile plush",
    "paper": "cardboard",
    "ceramic": "porcelain china clay",
    "shiny": "glossy polished",
    "handle": "handles",
    "lid": "lids",
    "wheel": "wheels wheeled",
    "text": "writing printed label",
    "legs": "leg",
    "blade": "blades",
}
SPELLINGS = {name: word for word in WORDS for name in (word, *_SYNONYMS.get(word, "").split())}


def in_words(wishes: Array) -> tuple[str, ...]:
    """From 1 for each of WORDS that is present, and -1 for each that is absent."""
    present, absent = (np.flatnonzero(sign * wishes > 0) for sign in (1, -1))
    return (*(WORDS[place] for place in present), *(f"not {WORDS[place]}" for place in absent))
