"""What a node's results depend on, apart from its frames."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from aga_ros import __version__
from aga_ros.perceiver import Perceiver


def state_of(perceiver: Perceiver) -> dict[str, Any]:
    """Returns what the node latches, and what a replay is compared with."""
    return {
        "version": __version__,
        "settings": asdict(perceiver.settings),
        "models": perceiver.networks.fingerprint,
        "gallery_revision": perceiver.gallery.revision(),
        "gallery_hash": perceiver.gallery.content_hash(),
    }
