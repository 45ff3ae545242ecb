"""The networks that can describe objects. Attention always runs on the small one."""

from __future__ import annotations

from typing import NamedTuple

from aga_ros.network.convnext import ConvNext
from aga_ros.network.mobilenet import MobileNet
from aga_ros.network.published import Published


class Backbone(NamedTuple):
    name: str
    network: type[MobileNet | ConvNext]
    weights: Published


SMALL = Backbone(
    "mobilenet",
    MobileNet,
    Published(
        "timm/mobilenetv3_large_100.ra_in1k",
        "96f46a1c52932f27492dff66c72378eb99b443a7",
        "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
        megabytes=22,
    ),
)
LARGE = Backbone(
    "convnext",
    ConvNext,
    Published(
        "timm/convnext_tiny.fb_in22k",
        "342f2588bb2ea79d793d0712c9be16ec6ae0149a",
        "2b40f8d53b566a8c08c0c75f93ff5ac6fa33bd213afb27ee40766af7ffe5943b",
        megabytes=179,
        fetch_options=" --backbone convnext",
    ),
)
BACKBONES = {backbone.name: backbone for backbone in (SMALL, LARGE)}
