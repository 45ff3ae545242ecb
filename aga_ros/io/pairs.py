"""A table of picture pairs, as spreadsheets save it: first, second, and more, less or equal."""

from __future__ import annotations

import csv
import io
from pathlib import Path
from typing import NamedTuple

from aga_ros.errors import InputError
from aga_ros.io.pictures import PICTURE_SUFFIXES

_VERDICTS = {"more": 1.0, ">": 1.0, "equal": 0.5, "=": 0.5, "less": 0.0, "<": 0.0}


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
    for line, cells in rows:
        pictures = [path.parent / name.replace("\\", "/") for name in _pictures(cells)]
        verdicts = [_VERDICTS[word] for cell in cells if (word := cell.casefold()) in _VERDICTS]
        if not pictures and not (pairs and verdicts):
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


def _pictures(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.casefold().endswith(PICTURE_SUFFIXES)]
