"""A table of picture pairs, as spreadsheets save it: first, second, and more, less or equal."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from aga_ros.errors import InputError
from aga_ros.io.pictures import PICTURE_SUFFIXES

_VERDICTS = {"more": 1.0, ">": 1.0, "equal": 0.5, "=": 0.5, "less": 0.0, "<": 0.0}
_FILE_NAME = re.compile(r".*\S\.[a-z][a-z\d]{1,3}", re.I)
# The headers of the columns of pictures start with such words, or differ only in such an ending.
_HEADER_WORDS = (("first", "left"), ("second", "right"))
_HEADER_ENDINGS = (("a", "b"), ("1", "2"), ("first", "second"), ("left", "right"))


class Pair(NamedTuple):
    """`truth` is 1 if the first has more of the attribute, 0.5 if they are equal, and else 0."""

    first: Path
    second: Path
    truth: float


def read_pairs(path: Path) -> list[Pair]:
    """Cells are told apart by what they hold, so titles, headers and other columns do no harm."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8; save it as "CSV UTF-8"') from error
    tables = [_rows(path, text, delimiter) for delimiter in ",;\t|"]
    rows = max(tables, key=lambda rows: sum(len(_files(cells)) >= 2 for _, cells in rows))
    pairs: list[Pair] = []
    order = 0
    for line, cells in rows:
        pictures = [_found(path.parent, name) for name in _pictures(cells)[:: order or 1]]
        verdicts = [_VERDICTS[word] for cell in cells if (word := cell.casefold()) in _VERDICTS]
        files, is_judged = _files(cells), len(verdicts) == 1 and sum(map(bool, cells)) > 2
        if not (pictures or len(files) >= 2 or is_judged or (pairs and verdicts)):
            if order * _order_in(cells) < 0:
                raise InputError(
                    f"{path}, line {line}: {', '.join(filter(None, cells))!r} reads as a header "
                    "that swaps the pictures' columns; remove it, or keep one order throughout"
                )
            order = order or _order_in(cells)
            continue
        order = order or 1
        if len(pictures) < 2 <= len(files):
            name = next(name for name in files if name not in _pictures(cells))
            raise InputError(
                f"{path}, line {line}: {name} is of a type that cannot be read; "
                f"convert it to one of {', '.join(PICTURE_SUFFIXES)}"
            )
        if len(pictures) != 2 or len(verdicts) != 1:
            raise InputError(
                f"{path}, line {line}: a row needs two pictures and one of more, less or equal, "
                f"not {', '.join(filter(None, cells))!r}"
            )
        for picture in pictures:
            if not picture.is_file():
                raise InputError(f"{path}, line {line}: {picture} does not exist")
        pairs.append(Pair(pictures[0], pictures[1], verdicts[0]))
    if all(pair.truth == 0.5 for pair in pairs):
        raise InputError(f"{path} has no row with two pictures and more or less")
    return pairs


def _rows(path: Path, text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        return [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error


def _order_in(cells: list[str]) -> int:
    """Returns 1 for a header of the first and then the second picture, -1 for the reverse, or 0."""
    for (place, first), (other_place, second) in permutations(enumerate(filter(None, cells)), 2):
        if _are_headers(first.casefold(), second.casefold()):
            return 1 if place < other_place else -1
    return 0


def _are_headers(first: str, second: str) -> bool:
    return all(map(str.startswith, (first, second), _HEADER_WORDS)) or any(
        re.fullmatch(rf"\D*{ending}", first) and second == first[: -len(ending)] + other_ending
        for ending, other_ending in _HEADER_ENDINGS
    )


def _found(folder: Path, name: str) -> Path:
    """Windows writes backslashes, and macOS splits accents from their letters."""
    forms = [name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]
    paths = [folder / form.replace("\\", "/") for form in forms]
    return next(filter(Path.exists, paths), paths[0])


def _pictures(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.casefold().endswith(PICTURE_SUFFIXES)]


def _files(cells: list[str]) -> list[str]:
    return list(filter(_FILE_NAME.fullmatch, cells))
