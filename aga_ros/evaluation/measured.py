"""Reads and writes the file of current figures, which the guards and the manual both use."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Dict

import numpy as np
import yaml

from aga_ros.paths import write_atomically
from aga_ros.yaml_files import read_mapping

CHECKOUT = Path(__file__).resolve().parents[2]
MEASURED = Path("tests/accuracy/measured.yaml")
INTERVAL = "{}, 95%"  # the name under which a measure's interval is kept
_HEADING = "# The current figures, at default settings. `aga eval NAME --record` writes them.\n"

Rows = Dict[str, Dict[str, Any]]  # by method, and then by measure


def entry_name(protocol: str, share: float) -> str:
    """A whole set's figures are kept under the protocol's name, and a slice's apart from them."""
    return protocol if share == 1 else f"{protocol}, share {share:g}"


def read_figures(checkout: Path) -> dict[str, Rows]:
    return read_mapping(checkout / MEASURED)


def record_figures(checkout: Path, entry: str, rows: Rows, keeps_other_rows: bool) -> None:
    """A run without the baselines keeps the rows that it did not measure."""
    figures = read_figures(checkout)
    rounded = {
        method: {name: np.round(value, 3).tolist() for name, value in measures.items()}
        for method, measures in rows.items()
    }
    figures[entry] = {**(figures.get(entry, {}) if keeps_other_rows else {}), **rounded}
    text = yaml.safe_dump(
        dict(sorted(figures.items())), default_flow_style=None, sort_keys=False, width=1000
    )
    write_atomically(checkout / MEASURED, (_HEADING + text).encode())
