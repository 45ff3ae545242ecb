"""The array type used in annotations, whose shapes and units the docstrings give."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    Array = np.ndarray[Any, np.dtype[Any]]
else:
    Array = np.ndarray  # not subscriptable on Python 3.8


def rows_by_object(names: Array) -> list[Array]:
    """One-offs, which have no name, are left out."""
    order = np.argsort(names, kind="stable")
    groups = np.split(order, np.unique(names[order], return_index=True)[1][1:])
    return [rows for rows in groups if names[rows[0]]]
