"""The array type used in annotations. Docstrings give shapes and units."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    Array = np.ndarray[Any, np.dtype[Any]]
else:
    Array = np.ndarray  # not subscriptable on Python 3.8
