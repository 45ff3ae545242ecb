"""What the stages ask of a network, and the inputs and outputs of a graph that does each task.

Images are RGB from 0 to 255. Every task takes any number of crops.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol, Tuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import network_input
from aga_ros.networks.backends.batches import Runner
from aga_ros.networks.graphs import ShapeRange

CROP_SIDE = 128
MASK_SIDE = 64
FRAME_SIDE = 640
DEPTH_CHANNELS = 4
HINT_CHANNELS = DEPTH_CHANNELS + 2
ANGLE_BINS = 24
DINO_SIDE = 224  # of the crops that the DINOv2 baseline takes
_ENGINE_BATCH = 8

# Pixels, (CROP_SIDE, CROP_SIDE, 3), and their mask from 0 to 255.
MaskedCrop = Tuple[Array, Array]


class ProposalMaps(NamedTuple):
    """What each 8 x 8 cell proposes, as (channels, rows, columns).

    `score` is the logit of how well its box fits an object, and `reach` the pixels from its centre
    to that box's left, top, right and bottom.
    """

    score: Array
    reach: Array
    embedding: Array


class DecodedMasks(NamedTuple):
    """Logits of each mask, (N, MASK_SIDE, MASK_SIDE), and of its IoU with an object, (N,)."""

    logits: Array
    quality: Array


class ViewAngles(NamedTuple):
    """Each crop's elevation in radians, (N,), and logits for its roll, (N, ANGLE_BINS)."""

    elevation: Array
    roll: Array


class ProposalNetwork(Protocol):
    def __call__(self, image: Array, depth_features: Array) -> ProposalMaps:
        """Takes (H, W, 3) pixels, with sides that 32 divides, and (DEPTH_CHANNELS, H/2, W/2)."""


class MaskDecoder(Protocol):
    def __call__(self, images: Array, hints: Array) -> DecodedMasks:
        """Takes (N, CROP_SIDE, CROP_SIDE, 3) pixels and (N, HINT_CHANNELS, *[MASK_SIDE] * 2)."""


class Embedder(Protocol):
    def __call__(self, crops: Sequence[MaskedCrop]) -> Array:
        """Returns (N, F) responses to what lies under each mask."""


class ViewpointHead(Protocol):
    def __call__(self, crops: Sequence[MaskedCrop]) -> ViewAngles:
        """Returns how each object is turned."""


class Ranker(Protocol):
    def __call__(self, crops: Sequence[MaskedCrop]) -> list[Array]:
        """Returns (N, rows, columns) maps of evidence, whose means add up to each crop's score."""


def _crop_shape(channels: int, side: int = CROP_SIDE) -> ShapeRange:
    return ShapeRange(*[(_ENGINE_BATCH, channels, side, side)] * 3)


def _frame_shape(channels: int, stride: int) -> ShapeRange:
    sizes = ((32, 32), (FRAME_SIDE * 3 // 4, FRAME_SIDE), (FRAME_SIDE, FRAME_SIDE))
    return ShapeRange(
        *((1, channels, height // stride, width // stride) for height, width in sizes)
    )


class GraphTask:
    """A task done by a graph with these `INPUTS` and at least these `OUTPUTS`."""

    INPUTS: ClassVar[Mapping[str, ShapeRange]] = {"image": _crop_shape(3), "mask": _crop_shape(1)}
    OUTPUTS: ClassVar[Sequence[str]] = ("features",)

    def __init__(self, runner: Runner) -> None:
        self.runner = runner


class GraphProposalNetwork(GraphTask):
    INPUTS: ClassVar = {"image": _frame_shape(3, 1), "relief": _frame_shape(DEPTH_CHANNELS, 2)}
    OUTPUTS = ProposalMaps._fields

    def __call__(self, image: Array, depth_features: Array) -> ProposalMaps:
        maps = self.runner({"image": network_input(image[None]), "relief": depth_features[None]})
        return ProposalMaps(*(maps[name][0] for name in self.OUTPUTS))


class GraphMaskDecoder(GraphTask):
    INPUTS: ClassVar = {"image": _crop_shape(3), "hints": _crop_shape(HINT_CHANNELS, MASK_SIDE)}
    OUTPUTS = DecodedMasks._fields

    def __call__(self, images: Array, hints: Array) -> DecodedMasks:
        outputs = self.runner({"image": network_input(images), "hints": hints})
        return DecodedMasks(outputs["logits"][:, 0], outputs["quality"][:, 0])


class GraphEmbedder(GraphTask):
    def __call__(self, crops: Sequence[MaskedCrop]) -> Array:
        return self.runner(crop_inputs(crops))["features"]


class GraphViewpointHead(GraphTask):
    def __call__(self, crops: Sequence[MaskedCrop]) -> ViewAngles:
        features = self.runner(crop_inputs(crops))["features"]
        # A head that release 0.2.0 trained has further columns.
        return ViewAngles(features[:, 0], features[:, 1 : 1 + ANGLE_BINS])


class GraphRanker(GraphTask):
    OUTPUTS = ()  # every output is a map of evidence

    def __call__(self, crops: Sequence[MaskedCrop]) -> list[Array]:
        return [maps[:, 0] for maps in self.runner(crop_inputs(crops)).values()]


PER_FRAME_TASKS: Mapping[str, type[GraphTask]] = {
    "proposal_network": GraphProposalNetwork,
    "mask_decoder": GraphMaskDecoder,
    "viewpoint_head": GraphViewpointHead,
    "embedder": GraphEmbedder,
}
TASKS: Mapping[str, type[GraphTask]] = {**PER_FRAME_TASKS, "ranker": GraphRanker}


def crop_inputs(crops: Sequence[MaskedCrop]) -> dict[str, Array]:
    images, masks = (np.stack(column) for column in zip(*crops))
    return {"image": network_input(images), "mask": network_input(masks[..., None]) / 255}
