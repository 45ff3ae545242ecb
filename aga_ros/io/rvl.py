"""Decodes RVL, the fast lossless format of compressed_depth_image_transport (Wilson, 2017)."""

from __future__ import annotations

import struct

import numpy as np

from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.records import check_limits

_SIZE = struct.Struct("<II")
_MOST_NIBBLES = 10  # of a number, which then fits 32 bits
_DAMAGED = "an RVL depth image is damaged"


def decode_rvl(data: bytes | Array) -> Array:
    """Returns the (H, W) uint16 image from its width, its height and its runs.

    A run is a count of holes, a count of values, and each value's difference from the one before.
    """
    if len(data) <= _SIZE.size:
        raise InputError(_DAMAGED)
    width, height = _SIZE.unpack(bytes(data[: _SIZE.size]))
    check_limits("an RVL depth image", width, height)
    words = np.frombuffer(data, "<u4", (len(data) - _SIZE.size) // 4, _SIZE.size)
    numbers = _numbers(words)
    counts = _places_of_counts(numbers, width * height)
    is_value = np.repeat(np.tile([False, True], len(counts) // 2), numbers[counts])
    zigzag = np.delete(numbers[: counts[-1] + 1 + numbers[counts[-1]]], counts)
    pixels = np.zeros(width * height, np.uint16)
    pixels[is_value] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1), dtype=np.int32)
    return pixels.reshape(height, width)


def _numbers(words: Array) -> Array:
    """Each nibble holds three bits of a number, lowest first, and a flag that more follow."""
    octets = words.byteswap().view(np.uint8)  # a word is filled from its top
    nibbles = np.stack([octets >> 4, octets & 15], axis=1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    numbers = nibbles[ends].astype(np.int32)
    lengths = np.diff(ends, prepend=-1)
    longer = np.flatnonzero(lengths > 1)
    for back in range(1, _MOST_NIBBLES):
        numbers[longer] = (numbers[longer] << 3) | (nibbles[ends[longer] - back] & 7)
        longer = longer[lengths[longer] > back + 1]
    if longer.size:
        raise InputError(_DAMAGED)
    return numbers


def _places_of_counts(numbers: Array, pixel_count: int) -> Array:
    """Only this step is serial, and it visits runs, not pixels."""
    quick, starts, place = numbers.data, [], 0
    last = len(numbers) - 1
    while pixel_count > 0 and place < last:
        starts.append(place)
        value_count = quick[place + 1]
        pixel_count -= quick[place] + value_count
        place += 2 + value_count
    if pixel_count or place > len(numbers) or not starts:
        raise InputError(_DAMAGED)
    return np.add.outer(starts, [0, 1]).ravel()
