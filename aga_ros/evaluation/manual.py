"""Fills the manual's tables with the current figures. The head of tables.md explains how."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from pathlib import Path

from aga_ros.errors import InputError
from aga_ros.evaluation.measured import CHECKOUT, INTERVAL, MEASURED, Rows, read_figures
from aga_ros.paths import write_atomically

TEMPLATES = MEASURED.with_name("tables.md")
TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\{(?P<path>[^{}]+?)(?::(?P<places>\d)?(?P<interval>i)?)?\}")


def filled_pages(checkout: Path) -> dict[Path, str]:
    """Returns the text that each page with figures should have."""
    figures, pages = read_figures(checkout), {}
    _, *sections = re.split(r"^## (.*)\n", (checkout / TEMPLATES).read_text("utf-8"), flags=re.M)
    for page, templates in zip(sections[::2], sections[1::2]):
        text = (checkout / page).read_text("utf-8")
        for template in TABLE.findall(templates):
            text = _with_table(text, _filled(template, figures), page)
        pages[checkout / page] = text
    return pages


def write_pages(checkout: Path) -> None:
    for path, text in filled_pages(checkout).items():
        write_atomically(path, text.encode())


def _with_table(text: str, table: str, page: str) -> str:
    """Replaces the page's table that has the same header. Rows that only the page has are kept."""
    header, *rows = table.splitlines(keepends=True)
    matches = [old for old in TABLE.findall(text) if old.startswith(header)]
    if len(matches) != 1:
        raise InputError(f"{TEMPLATES} needs exactly one table in {page} that starts {header}")
    first_cells = {row.split("|")[1] for row in (header, *rows)}
    own = [row for row in matches[0].splitlines(True) if row.split("|")[1] not in first_cells]
    return text.replace(matches[0], table + "".join(own))


def _filled(template: str, figures: Mapping[str, Rows]) -> str:
    path: list[str] = []

    def figure(placeholder: re.Match[str]) -> str:
        given = placeholder["path"].split("/")
        path[:] = [*path[: 3 - len(given)], *given]
        try:
            entry, method, measure = path
            row = figures[entry][method]
            ends = row[INTERVAL.format(measure)] if placeholder["interval"] else []
            values = [row[measure], *ends]
        except (KeyError, ValueError) as error:
            raise InputError(f"{MEASURED} lacks {'/'.join(path)}, or its interval") from error
        texts = [_number(value, int(placeholder["places"] or 1)) for value in values]
        return ("{} ({} to {})" if ends else "{}").format(*texts)

    return _PLACEHOLDER.sub(figure, template)


def _number(value: float, places: int) -> str:
    if math.isnan(value):
        return "none"
    rounded = round(value, places)
    return str(int(rounded)) if rounded in (0, 100) else f"{rounded:,.{places}f}"


if __name__ == "__main__":
    write_pages(CHECKOUT)
