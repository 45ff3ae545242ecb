"""Returns freed memory to the system."""

from __future__ import annotations

import ctypes


def release_unused() -> None:
    """Loading a network frees copies of its weights, which glibc would otherwise keep."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # other C libraries lack it
        trim(0)
