"""Reads an ordinary phrase, such as "the largest red box" or "yellow, round, not metal".

A phrase is a list of items: one noun, attributes, attributes that are ruled out, and one
comparison. Every token must have its place in that grammar, or the phrase is refused.
"""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple, NoReturn

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.nouns import nouns
from aga_ros.attributes.superlatives import ORDERS, Order
from aga_ros.attributes.tokens import (
    ARTICLES,
    BEING,
    COLOURED,
    HAVING,
    IN,
    MADE_OF,
    NEGATIONS,
    PLACEHOLDERS,
    PLACES,
    QUANTITIES,
    SEPARATORS,
    SHAPED,
    noun_names,
    tokens_of,
)
from aga_ros.attributes.vocabulary import GROUPS, SPELLINGS, WORDS, in_words
from aga_ros.errors import InputError

_COLOURS, _SHAPES, _MATERIALS, _PARTS = _SPELLED_GROUPS = [
    {spelling for spelling, word in SPELLINGS.items() if word in GROUPS[group]}
    for group in ("colour", "shape", "material", "parts")
]
_ADJECTIVES = {*_COLOURS, *_SHAPES, *_MATERIALS, "wheeled", "printed"}
_PART_NOUNS = _PARTS - _ADJECTIVES
_SIZES = {word for word, order in ORDERS.items() if order.measure in ("size", "height", "length")}
# These names state a material that their noun does not imply.
_NAMES_WITH_MATERIAL = ("cardboard box", "wooden block", "plastic bag", "paper bag", "plastic cup")


class Phrase(NamedTuple):
    """`wishes` has, for each of WORDS, 1 if it is asked for, -1 if it is ruled out, or else 0."""

    wishes: Array
    noun: str | None = None
    order: Order | None = None

    @property
    def description(self) -> str:
        """The text that a gallery stores. Raises InputError if the phrase has a comparison."""
        if self.order:
            raise InputError(
                f"{self.order.word!r} compares the objects in one view, so it cannot be a part of "
                "a description; leave it out"
            )
        return str(self)

    def __str__(self) -> str:
        items = [self.order and self.order.word, self.noun, *in_words(self.wishes)]
        return ", ".join(filter(None, items))


def phrase_of(text: str) -> Phrase:
    """Raises InputError for a text that is not understood in full."""
    return _Parser(tokens_of(text)).phrase()


class _Parser:
    """Reads the tokens of one phrase from left to right."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens, self._place = tokens, 0
        self._wishes = np.zeros(len(WORDS), np.float32)
        self._noun: str | None = None
        self._order: Order | None = None
        # The head is the noun, or a word such as "thing" in its place.
        self._has_head = False
        # The last negation and the word that it ruled out, while it could cover further words.
        self._denial: tuple[str, str] | None = None

    def phrase(self) -> Phrase:
        self._take(ARTICLES)
        self._take(QUANTITIES)
        separator = ""
        while self._peek():
            if not (self._clause(separator) or self._peek() in SEPARATORS):
                self._require_unambiguous(separator)
                self._noun_group(separator)
            separator = ""
            while token := self._take(SEPARATORS):
                separator = token
            if self._peek() and not separator:
                self._require_attached()
        if separator not in ("", ","):
            self._refuse()
        if not (self._noun or (self._wishes > 0).any()):
            raise InputError(
                "a description needs a word for what the object is or has: mug, red, round"
            )
        return Phrase(self._wishes, self._noun, self._order)

    def _noun_group(self, separator: str) -> None:
        """Reads adjectives and their head, as in "big red mug". Either may be absent."""
        start, is_first = self._place, not (separator or self._has_head)
        if separator == "and" and self._is_head(start - 2):  # "the bottle and glass"
            self._refuse()
        if self._listed_part():
            return
        if separator == "and" and self._peek(-2) in _PART_NOUNS:  # "with a lid and paper"
            self._refuse()
        # After other words, "top" may be a part and "near" a relation.
        is_relation = self._peek() in ("near", "far") and not start and self._peek(1) != ","
        while is_first and self._peek() in ORDERS and not is_relation:
            self._compare(ORDERS[self._next()])
        while not self._is_head(self._place) and self._modifier():
            pass
        if self._is_head(self._place) or self._peek() in QUANTITIES:
            if self._has_head or (separator in ("and", "but") and self._place == start):
                self._refuse()
            self._head()
        elif self._place == start:
            self._refuse()

    def _modifier(self) -> bool:
        """Reads one word that can stand before a noun, and returns whether there was one."""
        if size := self._take(_SIZES):
            self._compare(ORDERS[size])
        elif self._take(["non"]):
            self._attribute(SPELLINGS, -1)
        elif self._peek() in _ADJECTIVES:
            self._attribute(_ADJECTIVES)
        else:
            return False
        return True

    def _head(self) -> None:
        self._take(QUANTITIES)
        token, self._has_head = self._expect({*PLACEHOLDERS, *noun_names()}), True
        self._noun = noun_names().get(token)
        if token.startswith(_NAMES_WITH_MATERIAL):
            self._wish(token.split()[0], 1)
        while token == "something" and self._peek() in _ADJECTIVES:
            self._attribute(_ADJECTIVES)

    def _listed_part(self) -> bool:
        """Reads a part that is an item of a list, and returns whether there was one."""
        if self._peek(-1) in (*ARTICLES, *QUANTITIES):  # "a lid" is no thing with a lid
            return False
        has_article = self._peek() in ARTICLES and self._peek(-2) in _PART_NOUNS
        if self._peek(has_article) not in _PART_NOUNS:
            return False
        self._take(ARTICLES)
        self._attribute(_PART_NOUNS)
        return True

    def _clause(self, separator: str) -> bool:
        """Reads an item that a linking word starts, and returns whether there was one."""
        start, denial, self._denial = self._place, self._denial, None
        if self._peek() in BEING and separator == "," and self._peek(-2) in _PARTS:
            self._refuse()  # "with a handle, which is red"
        is_predicate = self._take(BEING)
        if self._take(HAVING):
            self._possession()
        elif negation := self._take(("not", "no", "without")):
            self._negated(negation)
        elif self._take([MADE_OF]):
            self._attribute(_MATERIALS)
        elif place := self._take(PLACES):
            self._compare(PLACES[place])
        elif self._peek() == IN and self._peek(1) in _COLOURS:
            self._next()
            self._attribute(_COLOURS)
        elif is_predicate and (order := self._take(ORDERS)):
            self._compare(ORDERS[order])
        elif is_predicate and not self._modifier():
            self._refuse()
        if self._place == start:
            self._denial = denial
        return self._place > start

    def _possession(self) -> None:
        """Reads what follows "with". Colours are of whole objects, and not of their parts."""
        if self._take(["no"]):
            self._negated("without")
            return
        self._take(ARTICLES)
        columns = nouns().columns
        is_tool = self._noun and set(columns[self._noun]) <= set(columns["tool"])
        if is_tool and self._peek() in _COLOURS and SPELLINGS.get(self._peek(1)) == "handle":
            self._attribute(_COLOURS)  # a handle is so much of a tool that it gives the colour
        self._attribute(_PARTS)

    def _negated(self, negation: str) -> None:
        has_article = self._take(ARTICLES)
        if not self._peek():
            raise InputError("the phrase ends before it says what is absent")
        if self._peek() not in SPELLINGS and self._peek() in {*noun_names(), *ORDERS}:
            raise InputError(
                f"only a colour, shape, material or part can be ruled out, not {self._peek()}"
            )
        allowed = _PARTS if has_article else _MATERIALS if self._take([MADE_OF]) else SPELLINGS
        self._denial = negation, self._attribute(allowed, -1)

    def _attribute(self, allowed: Container[str], sign: int = 1) -> str:
        token = self._expect(allowed)
        self._wish(token, sign)
        self._take(COLOURED if token in _COLOURS else [SHAPED] if token in _SHAPES else [])
        return token

    def _wish(self, token: str, sign: int) -> None:
        place = WORDS.index(SPELLINGS[token])
        if self._wishes[place] == -sign:
            raise InputError(f"the description says both {token} and not {token}")
        self._wishes[place] = sign

    def _compare(self, order: Order) -> None:
        if self._order and self._order[1:] != order[1:]:
            both = f"{self._order.word} and {order.word}"
            raise InputError(f"a phrase names one thing and compares it in one way, not {both}")
        self._order = self._order or order

    def _is_head(self, place: int) -> bool:
        """Tells a noun from an attribute: "an orange" is a fruit, but "orange" is a colour."""
        token, after = self._peek(place - self._place), self._peek(place + 1 - self._place)
        if token not in noun_names() or token not in SPELLINGS:
            return token in noun_names() or token in PLACEHOLDERS
        heads = {*noun_names(), *PLACEHOLDERS} - SPELLINGS.keys()
        return (
            (self._tokens[0] in ARTICLES or self._tokens[0] in ORDERS)
            and after not in {*SPELLINGS, *COLOURED}
            and heads.isdisjoint(self._tokens)
            and not (self._has_head and place >= self._place)
            and self._peek(place - 1 - self._place) not in QUANTITIES
        )

    def _require_unambiguous(self, separator: str) -> None:
        """Refuses an item that the negation before it may or may not cover."""
        if not self._denial:
            return
        negation, denied = self._denial
        token = self._peek(self._peek() in ARTICLES)
        is_alike = any(denied in group and token in group for group in _SPELLED_GROUPS)
        if separator == "and":  # "not metal and wheels" turns from a quality to a part
            is_covered = negation == "without" or is_alike or token not in _PARTS
        else:
            is_covered = separator == "," and negation == "without" and is_alike
        if is_covered and token != "non":
            raise InputError(
                f"it is unclear whether {negation!r} also covers {token!r}",
                f"say 'not {denied}, not {token}', or put {token!r} first",
            )
        if separator == "but" or not is_alike:
            self._denial = None

    def _require_attached(self) -> None:
        """Without a separator, only a clause can follow, and not one that may speak of a part."""
        links = (*BEING, *HAVING, *PLACES, MADE_OF, IN, *NEGATIONS)
        if self._peek(-1) in _PART_NOUNS or self._peek() not in links or self._peek() == "non":
            self._refuse()

    def _peek(self, ahead: int = 0) -> str:
        """Returns a token by its distance from the next one, or "" beyond either end."""
        place = self._place + ahead
        return self._tokens[place] if 0 <= place < len(self._tokens) else ""

    def _next(self) -> str:
        self._place += 1
        return self._peek(-1)

    def _take(self, allowed: Container[str]) -> str:
        """Reads the next token if it is one of these, and else returns ""."""
        return self._next() if self._peek() in allowed else ""

    def _expect(self, allowed: Container[str]) -> str:
        return self._take(allowed) or self._refuse()

    def _refuse(self) -> NoReturn:
        read, rest = (
            " ".join(tokens).replace(" ,", ",")
            for tokens in (self._tokens[: self._place], self._tokens[self._place :])
        )
        cause = f"cannot understand {rest!r}" + f" after {read!r}" * bool(read)
        raise InputError(
            cause if rest else f"the phrase ends too early, after {read!r}",
            "a phrase names one thing and says what the whole of it is like, with no relation to "
            "another: the largest red mug with a handle, not metal",
        )
