"""Asks the segmenter, with its trained adapter, for the whole object under a click."""

from __future__ import annotations

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import scan
from aga_ros.attention.click_hints import HintMaps
from aga_ros.attention.mask_decoding import region_from_logits
from aga_ros.camera.picture import Picture
from aga_ros.imaging import resized
from aga_ros.networks import click_adapter
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import INCLUDED, SEGMENTER_SIDE
from aga_ros.records import Region


def whole_object_at(networks: Networks, picture: Picture, point: Array) -> Region | None:
    """Returns None if the mask is empty, or if a swapped segmenter has no adapter."""
    if not click_adapter.is_in(networks.weights):
        return None
    size = np.array(picture.rgb.shape[1::-1])
    hints = HintMaps.of(picture, scan(networks.proposal_network, picture)).at(point)
    maps = networks.segmenter.encode(resized(picture.rgb, (SEGMENTER_SIDE,) * 2))
    click = np.array([[*point / size * SEGMENTER_SIDE, INCLUDED]])
    (masks,) = networks.segmenter.decode(
        click_adapter.adapted(networks.weights, maps, hints), [click]
    )
    return region_from_logits(masks.logits[0], np.array([0.0, 0, *size]), picture.rgb.shape)
