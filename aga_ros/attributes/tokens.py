"""Splits a phrase into tokens, and refuses any word or sign that is not in the vocabulary."""

from __future__ import annotations

import difflib
import re
import unicodedata
from functools import lru_cache

from aga_ros.attributes.nouns import nouns
from aga_ros.attributes.superlatives import ORDERS
from aga_ros.attributes.vocabulary import SPELLINGS
from aga_ros.errors import InputError

MOST_CHARACTERS = 500

ARTICLES = ("a", "an", "the", "my", "your", "our", "this", "that", "some", "any")
NEGATIONS = ("not", "no", "non", "without")
SEPARATORS = (",", "and", "but")
PLACEHOLDERS = (
    "one", "ones", "thing", "things", "object", "objects", "item", "items", "something",
)  # fmt: skip
_SUBJECTS = ("", "that ", "which ", "it ")
BEING = tuple(subject + verb for subject in _SUBJECTS for verb in ("is", "are"))
HAVING = ("with", *(subject + verb for subject in _SUBJECTS for verb in ("has", "have")))
QUANTITIES = ("pair of", "piece of")
COLOURED, SHAPED, MADE_OF, IN = ("coloured", "colored"), "shaped", "made of", "in"
PLACES = {
    place: ORDERS[side]
    for side in ("left", "right", "top", "bottom", "front")
    for place in (f"on the {side}", f"at the {side}", *["in front"] * (side == "front"))
}
# These are no misspellings, so they are refused by the grammar and get no suggestions.
_RELATIONS = (
    "on", "at", "of", "to", "by", "from", "or", "behind", "beside", "under", "above", "below",
    "next", "inside", "between",
)  # fmt: skip
_DEGREES = ("dark", "light", "bright", "pale", "very")
_LONGEST_TOKEN = 4  # words


def tokens_of(text: str) -> list[str]:
    """Returns the words and commas. Words that belong together, such as a name, are one token."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"a phrase has at most {MOST_CHARACTERS} characters, not {len(text)}")
    words, tokens = _words(text), []
    while words:
        starts = (" ".join(words[:n]).replace("'", "") for n in range(_LONGEST_TOKEN, 1, -1))
        token = next((start for start in starts if " " in start and start in _known()), words[0])
        if token in _DEGREES:
            raise InputError(f"shades and degrees are not told apart; leave out {token!r}")
        if token not in _known():
            raise InputError(f"unknown word {token!r}; {_nearest(token)}")
        tokens.append(token)
        del words[: token.count(" ") + 1]
    return tokens


@lru_cache(maxsize=None)
def noun_names() -> dict[str, str]:
    """Returns the noun of each name. A "bottle of water" is a "water bottle"."""
    known, names = nouns(), {}
    foods = {*known.columns["fruit"], *known.columns["vegetable"]}
    for name, noun in known.spellings.items():
        if name.count(" ") == 1 and name.split()[0] not in SPELLINGS:
            names[" of ".join(reversed(name.split()))] = noun
        if foods.issuperset(known.columns[noun]):  # a "can of corn" is a "food can"
            names[f"can of {name}"] = names[f"cans of {name}"] = known.spellings["food can"]
    return {**names, **known.spellings}


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").replace(";", ",")
    # A hyphen only joins two words. Anywhere else, it might be a minus.
    plain = re.sub(r"(?<=\w)[-\u2010](?=\w)", " ", plain.rstrip().rstrip(".!?"))
    if sign := re.search(r"[^\w\s,']", plain):
        raise InputError(f"the sign {sign[0]!r} is not understood; say it in words: mug, not red")
    return [word for word in re.findall(r"[\w']+|,", plain) if word != "please"]


@lru_cache(maxsize=None)
def _known() -> frozenset[str]:
    return frozenset(
        (
            *noun_names(), *SPELLINGS, *ORDERS, *ARTICLES, *NEGATIONS, *SEPARATORS, *PLACEHOLDERS,
            *BEING, *HAVING, *QUANTITIES, *COLOURED, SHAPED, MADE_OF, IN, *PLACES, *_RELATIONS,
        )
    )  # fmt: skip


def _nearest(token: str) -> str:
    known = [*SPELLINGS, *ORDERS, *nouns().spellings]
    close = difflib.get_close_matches(token, known, 3, 0.5)
    return f"the nearest known are {', '.join(close)}" if close else "`aga words` lists the known"
