"""Tunes glibc's allocator for a stream of images."""

from __future__ import annotations

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_libc = ctypes.CDLL(None)


def reuse_freed_images() -> None:
    """Otherwise each image's pages come new from the kernel, which costs more than filling them."""
    _libc.mallopt(_M_MMAP_THRESHOLD, 8 * 2**20)
    _libc.mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)
    # rospy starts a thread for each connection, and each would keep a heap of its own.
    _libc.mallopt(_M_ARENA_MAX, 1)
