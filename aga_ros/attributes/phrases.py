"""Reads an ordinary phrase, such as "the largest red box" or "yellow, round, not metal"."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.nouns import nouns
from aga_ros.attributes.superlatives import ORDERS, Order
from aga_ros.attributes.vocabulary import SPELLINGS, WORDS, in_words
from aga_ros.errors import InputError

_NEGATIONS = ("not", "no", "non", "without")
_ARTICLES = ("a", "an", "the", "my", "your", "our", "this", "that", "some", "any")
_LINKS = (",", "with", "of", "on", "in", "at", "has", "have", "is", "are", "which", "made")
_FILLERS = (
    *_ARTICLES, *_LINKS, "and", "but", "it", "its", "one", "ones", "thing", "things", "object",
    "objects", "item", "items", "something", "please", "pair", "piece", "very", "dark", "light",
    "bright", "pale", "coloured", "colored", "shaped",
)  # fmt: skip
_LONGEST_NAME = 3  # words


class Phrase(NamedTuple):
    """`wishes` has, for each of WORDS, 1 if it is asked for, -1 if it is ruled out, or else 0."""

    wishes: Array
    noun: str | None = None
    order: Order | None = None

    @property
    def description(self) -> str:
        """What is stored of it. It reads as the same phrase, less the order."""
        return ", ".join([*filter(None, [self.noun]), *in_words(self.wishes)])

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.order and self.order.word, self.description]))


def phrase_of(text: str) -> Phrase:
    tokens = list(_tokens(text))
    is_noun = [_is_noun(tokens, place) for place in range(len(tokens))]
    wishes, sign = np.zeros(len(WORDS), np.float32), 1
    orders: list[str] = []
    clauses: list[list[str]] = [[]]  # of nouns
    for token, names_a_thing in zip(tokens, is_noun):
        if token in _NEGATIONS:
            sign = -1
        elif names_a_thing or token in ORDERS:
            if sign < 0:
                raise InputError(
                    f"only a colour, shape, material or part can be ruled out, not {token}"
                )
            (clauses[-1] if names_a_thing else orders).append(token)
        elif token in SPELLINGS:
            place = WORDS.index(SPELLINGS[token])
            if wishes[place] == -sign:
                raise InputError(f"the description says both {token} and not {token}")
            wishes[place], sign = sign, 1
        elif token not in _FILLERS:
            raise InputError(f"unknown word {token!r}; {_nearest(token)}")
        elif token != "of" and (token in _LINKS or token in _ARTICLES or token == "and"):
            clauses.append([])
        elif token == "of" and clauses[-1]:
            clauses[-1].append(token)
    if sign < 0:
        raise InputError(f"the description {text!r} ends before it says what is absent")
    heads = {_head(clause) for clause in clauses if clause}
    if len(heads) > 1 or len({ORDERS[word][1:] for word in orders}) > 1:
        both = " and ".join(sorted(heads) if len(heads) > 1 else orders)
        raise InputError(f"a phrase names one thing and compares it in one way, not {both}")
    if not (heads or (wishes > 0).any()):
        raise InputError(
            "a description needs a word for what the object is or has: mug, red, round"
        )
    return Phrase(wishes, min(heads, default=None), ORDERS[orders[0]] if orders else None)


def _tokens(text: str) -> Iterator[str]:
    """Yields words and commas. A name of several words is one token."""
    plain = re.sub("['\u2019]", "", unicodedata.normalize("NFKC", text).casefold())
    words, names = re.findall(r"\w+|,", plain.replace(";", ",")), nouns().spellings
    while words:
        count = max(
            n for n in range(1, _LONGEST_NAME + 1) if n == 1 or " ".join(words[:n]) in names
        )
        yield " ".join(words[:count])
        words = words[count:]


def _is_noun(tokens: list[str], place: int) -> bool:
    """ "An orange" is a fruit, but "orange" and "the orange mug" speak of a colour."""
    if tokens[place] not in nouns().spellings or tokens[place] not in SPELLINGS:
        return tokens[place] in nouns().spellings
    ends_clause = place + 1 == len(tokens) or tokens[place + 1] in _LINKS
    starts_phrase = not any(token in _LINKS or token in _NEGATIONS for token in tokens[:place])
    return ends_clause and starts_phrase and (tokens[0] in _ARTICLES or tokens[0] in ORDERS)


def _head(clause: list[str]) -> str:
    """A "can of corn" is a can, and so is a "corn can"."""
    names = nouns().spellings
    own, contents = (clause[: clause.index("of")], clause[-1]) if "of" in clause else (clause, "")
    return names.get(f"{contents} {own[-1]}") or names[own[-1]]


def _nearest(token: str) -> str:
    known = [*SPELLINGS, *ORDERS, *nouns().spellings]
    close = difflib.get_close_matches(token, known, 3, 0.5)
    return f"the nearest known are {', '.join(close)}" if close else "`aga words` lists the known"
