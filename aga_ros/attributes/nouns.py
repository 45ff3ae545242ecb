"""The nouns of nouns.yaml, and how likely a described object is to be each."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from aga_ros.yaml_files import read_mapping

_IRREGULAR = {"knife": "knives", "loaf": "loaves", "mouse": "mice"}


class Nouns(NamedTuple):
    """`concepts` are what is told apart, each with its names. `columns` are a noun's concepts.

    `spellings` give the noun of each name and plural.
    """

    concepts: list[list[str]]
    columns: dict[str, list[int]]
    spellings: dict[str, str]


@lru_cache(maxsize=None)
def nouns() -> Nouns:
    listed = read_mapping(Path(__file__).with_name("nouns.yaml"))
    names = {noun: [noun, *_split(others)] for noun, others in listed["nouns"].items()}
    places = {noun: place for place, noun in enumerate(names)}
    columns = {noun: [place] for noun, place in places.items()}
    for noun, kinds in listed["kinds"].items():
        columns[noun] = [*columns.get(noun, ()), *(places[kind] for kind in _split(kinds))]
    singulars = {name: noun for noun in columns for name in names.get(noun, [noun])}
    plurals = {plural: noun for name, noun in singulars.items() for plural in _plurals(name)}
    concepts = [*names.values(), *([other] for other in _split(listed["others"]))]
    return Nouns(concepts, columns, {**plurals, **singulars})


def _split(names: str | None) -> list[str]:
    return names.split(", ") if names else []


def _plurals(name: str) -> list[str]:
    start, space, last = name.rpartition(" ")
    if last in _IRREGULAR:
        return [start + space + _IRREGULAR[last]]
    if re.search("[^aeiou]y$", name):
        return [name[:-1] + "ies"]
    return [name + "s", *[name + "es"] * name.endswith(("s", "x", "ch", "sh", "o"))]
