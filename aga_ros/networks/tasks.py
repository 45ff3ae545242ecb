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
CELL = 8  # pixels along each side of a cell of the dense features
DENSE_FEATURES = 96
DEPTH_CHANNELS = 4
HINT_CHANNELS = DEPTH_CHANNELS + 2
ANGLE_BINS = 24
SEGMENTER_SIDE = 512
EXCLUDED, INCLUDED, BOX_START, BOX_END = range(4)  # the labels of a segmenter's points
DINO_SIDE = 224  # of the crops that the DINOv2 baseline takes
DINO_PATCH = 14
SHAPE_SIDE = CROP_SIDE // DINO_PATCH * DINO_PATCH  # of a crop, as the shape embedder sees it
DESCRIBER_SIDE = 160  # of the crops that SigLIP takes; it was published at 224
TEACHER_SIZE = (644, 476)  # width and height
ENGINE_BATCH = 8  # crops that a GPU takes at once
_PROMPT_POINTS = (1, 3, 64)  # the fewest, usual and most that a GPU takes in one prompt

# Pixels, (CROP_SIDE, CROP_SIDE, 3), and their mask from 0 to 255.
MaskedCrop = Tuple[Array, Array]


class ProposalMaps(NamedTuple):
    """What each 8 x 8 cell proposes, as (channels, rows, columns).

    `score` is the logit of how well its box fits an object, and `reach` the pixels from its centre
    to that box's left, top, right and bottom. `features` have length 1, and `person` is a logit.
    """

    score: Array
    reach: Array
    features: Array
    person: Array


class DecodedMasks(NamedTuple):
    """Logits of each mask, (N, MASK_SIDE, MASK_SIDE), and of its IoU with an object, (N,).

    `features` are each crop's dense ones, (N, DENSE_FEATURES, rows, columns).
    """

    logits: Array
    quality: Array
    features: Array


class Segments(NamedTuple):
    """Logits of the masks that one prompt may mean, (N, rows, columns), and their IoUs, (N,)."""

    logits: Array
    quality: Array


class PatchFeatures(NamedTuple):
    """Each crop's pooled features, (N, F), and those of its patches row by row, (N, patches, D)."""

    features: Array
    patches: Array


class ViewAngles(NamedTuple):
    """Each crop's elevation in radians, (N,), and logits for its roll, (N, ANGLE_BINS)."""

    elevation: Array
    roll: Array


class ProposalNetwork(Protocol):
    def __call__(self, images: Array, depth_features: Array) -> list[ProposalMaps]:
        """Takes (N, H, W, 3) pixels, in multiples of 32, and (N, DEPTH_CHANNELS, H/2, W/2)."""


class MaskDecoder(Protocol):
    def __call__(self, images: Array, hints: Array, filters: Array) -> DecodedMasks:
        """Takes (N, CROP_SIDE, CROP_SIDE, 3) pixels, (N, HINT_CHANNELS, *[MASK_SIDE] * 2), and the
        (N, DENSE_FEATURES) filters of the views that are looked for, or zeros."""


class Segmenter(Protocol):
    def __call__(self, image: Array, prompts: Sequence[Array]) -> list[Segments]:
        """Takes a square of SEGMENTER_SIDE pixels, and prompts with rows of x, y and a label."""

    def encode(self, image: Array) -> dict[str, Array]:
        """Returns the feature maps of such a square, by name."""

    def decode(self, maps: Mapping[str, Array], prompts: Sequence[Array]) -> list[Segments]:
        """Answers the prompts from those maps, which may have been changed."""


class Teacher(Protocol):
    def __call__(self, image: Array) -> Array:
        """Takes pixels of TEACHER_SIZE, and returns (rows, columns, D) features of its patches."""


class Embedder(Protocol):
    def __call__(self, crops: Sequence[MaskedCrop]) -> Array:
        """Returns (N, F) responses to what lies under each mask."""


class ShapeEmbedder(Protocol):
    def __call__(self, crops: Sequence[MaskedCrop]) -> PatchFeatures:
        """Returns DINOv2's responses to what lies under each mask."""


class ViewpointHead(Protocol):
    def __call__(self, crops: Sequence[MaskedCrop]) -> ViewAngles:
        """Returns how each object is turned."""


class Ranker(Protocol):
    def __call__(self, crops: Sequence[MaskedCrop]) -> list[Array]:
        """Returns (N, rows, columns) maps of evidence, whose means add up to each crop's score."""


def _crop_shape(channels: int, side: int = CROP_SIDE) -> ShapeRange:
    return ShapeRange(*[(ENGINE_BATCH, channels, side, side)] * 3)


def _one_shape(*sides: int) -> ShapeRange:
    return ShapeRange(*[(1, *sides)] * 3)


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
    INPUTS: ClassVar = {
        "image": _frame_shape(3, 1),
        "depth_features": _frame_shape(DEPTH_CHANNELS, 2),
    }
    OUTPUTS = ProposalMaps._fields

    def __call__(self, images: Array, depth_features: Array) -> list[ProposalMaps]:
        maps = self.runner({"image": network_input(images), "depth_features": depth_features})
        return list(map(ProposalMaps, *(maps[name] for name in self.OUTPUTS)))


class GraphMaskDecoder(GraphTask):
    INPUTS: ClassVar = {
        "image": _crop_shape(3),
        "hints": _crop_shape(HINT_CHANNELS, MASK_SIDE),
        "filter": _crop_shape(DENSE_FEATURES, 1),
    }
    OUTPUTS = DecodedMasks._fields

    def __call__(self, images: Array, hints: Array, filters: Array) -> DecodedMasks:
        inputs = {
            "image": network_input(images),
            "hints": hints,
            "filter": filters[..., None, None],
        }
        outputs = self.runner(inputs)
        return DecodedMasks(outputs["logits"][:, 0], outputs["quality"][:, 0], outputs["features"])


class GraphTeacher(GraphTask):
    INPUTS: ClassVar = {"image": _one_shape(3, *TEACHER_SIZE[::-1])}

    def __call__(self, image: Array) -> Array:
        patches = self.runner({"image": network_input(image[None])})["features"]
        return patches.reshape(*(side // DINO_PATCH for side in image.shape[:2]), -1)


class GraphEmbedder(GraphTask):
    def __call__(self, crops: Sequence[MaskedCrop]) -> Array:
        return self.runner(crop_inputs(crops))["features"]


class GraphShapeEmbedder(GraphTask):
    INPUTS: ClassVar = {
        "image": _one_shape(3, CROP_SIDE, CROP_SIDE),
        "mask": _one_shape(1, CROP_SIDE, CROP_SIDE),
    }
    OUTPUTS = PatchFeatures._fields

    def __call__(self, crops: Sequence[MaskedCrop]) -> PatchFeatures:
        outputs = self.runner(crop_inputs(crops))
        return PatchFeatures(*(outputs[name] for name in self.OUTPUTS))


class GraphDescriber(GraphEmbedder):
    INPUTS: ClassVar = {
        "image": _one_shape(3, DESCRIBER_SIDE, DESCRIBER_SIDE),
        "mask": _one_shape(1, DESCRIBER_SIDE, DESCRIBER_SIDE),
    }


class GraphViewpointHead(GraphTask):
    def __call__(self, crops: Sequence[MaskedCrop]) -> ViewAngles:
        features = self.runner(crop_inputs(crops))["features"]
        # A head that release 0.2.0 trained has further columns.
        return ViewAngles(features[:, 0], features[:, 1 : 1 + ANGLE_BINS])


class GraphRanker(GraphTask):
    OUTPUTS = ()  # every output is a map of evidence

    def __call__(self, crops: Sequence[MaskedCrop]) -> list[Array]:
        return [maps[:, 0] for maps in self.runner(crop_inputs(crops)).values()]


class SegmenterEncoder(GraphTask):
    INPUTS: ClassVar = {"image": _one_shape(3, SEGMENTER_SIDE, SEGMENTER_SIDE)}
    OUTPUTS = ("stride4", "stride8", "stride16")


class SegmenterDecoder(GraphTask):
    INPUTS: ClassVar = {
        **{
            f"stride{stride}": _one_shape(channels, *[SEGMENTER_SIDE // stride] * 2)
            for stride, channels in ((4, 32), (8, 64), (16, 256))
        },
        "points": ShapeRange(*((1, count, 2) for count in _PROMPT_POINTS)),
        "labels": ShapeRange(*((1, count) for count in _PROMPT_POINTS)),
    }
    OUTPUTS = Segments._fields


SEGMENTER_TASKS = {"segmenter_encoder": SegmenterEncoder, "segmenter_decoder": SegmenterDecoder}
PER_FRAME_TASKS: Mapping[str, type[GraphTask]] = {
    "proposal_network": GraphProposalNetwork,
    "mask_decoder": GraphMaskDecoder,
    "viewpoint_head": GraphViewpointHead,
    "embedder": GraphEmbedder,
    "shape_embedder": GraphShapeEmbedder,
}
TASKS: Mapping[str, type[GraphTask]] = {
    **PER_FRAME_TASKS,
    "teacher": GraphTeacher,
    "ranker": GraphRanker,
    "describer": GraphDescriber,
    **SEGMENTER_TASKS,
}


def crop_inputs(crops: Sequence[MaskedCrop]) -> dict[str, Array]:
    images, masks = (np.stack(column) for column in zip(*crops))
    return {"image": network_input(images), "mask": network_input(masks[..., None]) / 255}
