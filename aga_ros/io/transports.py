"""Tells which transports of one image topic are intact, where a recording holds several."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from aga_ros.errors import InputError
from aga_ros.io.images import decode_colour, decode_depth, is_jpeg
from aga_ros.io.source import without_transport
from aga_ros.io.video_packets import is_video_packet

_LEAST_SHARE = 0.95  # of the fullest transport's messages, since a recorder joins each in turn


def damaged_transports(
    firsts: Mapping[str, Any], counts: Mapping[str, int], is_depth: Callable[[str], bool]
) -> set[str]:
    """Returns the topics whose images another transport holds in a better state.

    A transport is damaged if its first message cannot be decoded, as with depth in JPEG or colour
    in compressedDepth, or if the recorder has dropped its messages.
    """
    groups = defaultdict(list)
    for topic in firsts:
        groups[without_transport(topic)].append(topic)
    damaged: set[str] = set()
    for topics in (topics for topics in groups.values() if len(topics) > 1):
        decode = decode_depth if any(map(is_depth, topics)) else decode_colour
        usable = [topic for topic in topics if _decodes(decode, firsts[topic])] or topics
        least = _LEAST_SHARE * max(counts.get(topic, 0) for topic in usable)
        damaged.update(x for x in topics if x not in usable or counts.get(x, 0) < least)
    return damaged


def fidelity(message: Any) -> int:
    """Ranks raw images first, then lossless compression, then JPEG, and video last."""
    if is_video_packet(message):
        return 0
    if hasattr(message, "format"):
        return 1 if is_jpeg(message.data) else 2
    return 3


def _decodes(decode: Callable[[Any], object], message: Any) -> bool:
    if is_video_packet(message):  # one packet is too little to tell by
        return decode is decode_colour
    try:
        decode(message)
    except InputError:
        return False
    return True
