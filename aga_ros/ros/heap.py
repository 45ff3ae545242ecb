"""Tunes glibc's allocator for a stream of images."""

from __future__ import annotations

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_freed_images() -> None:
    """Otherwise each image's pages come new from the kernel, which costs more than filling them."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 8 * 2**20)
    libc.mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)
    libc.malloc_trim(0)
