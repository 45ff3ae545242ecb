"""A table of picture pairs, as spreadsheets save it: first, second, and more, less or equal."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from aga_ros.errors import InputError
from aga_ros.io.pictures import PICTURE_SUFFIXES

_VERDICTS = {"more": 1.0, ">": 1.0, "equal": 0.5, "=": 0.5, "less": 0.0, "<": 0.0}
# Headers of the two columns of pictures.
_FIRST, _SECOND = r"first.*|left.*|(.*[ _])?a|.*1", r"second.*|right.*|(.*[ _])?b|.*2"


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
    rows = max(tables, key=lambda rows: sum(len(_pictures(cells)) == 2 for _, cells in rows))
    pairs: list[Pair] = []
    order = 1
    for line, cells in rows:
        pictures = [_found(path.parent, name) for name in _pictures(cells)[::order]]
        verdicts = [_VERDICTS[word] for cell in cells if (word := cell.casefold()) in _VERDICTS]
        if not pictures and not (pairs and verdicts):
            order = _order_in(cells) or order
            continue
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


def _order_in(header: list[str]) -> int:
    """-1 if it puts the second picture's column before the first's, and 0 if it names neither."""
    first, second = (
        [place for place, cell in enumerate(header) if re.fullmatch(pattern, cell.casefold())]
        for pattern in (_FIRST, _SECOND)
    )
    return (1 if first < second else -1) if len(first) == len(second) == 1 else 0


def _found(folder: Path, name: str) -> Path:
    """Windows writes backslashes, and macOS splits accents from their letters."""
    forms = [name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD"))]
    paths = [folder / form.replace("\\", "/") for form in forms]
    return next(filter(Path.exists, paths), paths[0])


def _pictures(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.casefold().endswith(PICTURE_SUFFIXES)]
