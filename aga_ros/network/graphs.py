"""The three per-frame networks. All share the published backbone and take RGB from 0 to 255."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Tuple

import numpy as np
import onnx
from onnx import compose, helper

from aga_ros.arrays import Array
from aga_ros.network.mobilenet import STAGES, MobileNet, Nodes

OPSET, IR_VERSION = 17, 8  # the newest that ONNX Runtime reads on Python 3.8
CROP_SIDE = 128
MASK_SIDE = 64
FRAME_SIDE = 640
MAX_BATCH = 32
RELIEF_CHANNELS = 4
HINT_CHANNELS = RELIEF_CHANNELS + 2
# mu for the input and each stage: the best of a few settings that were tried, not yet a fit.
BLEND_WEIGHTS = (0.5, 0.5, 0.5, 0.5, 0.5, 0.0)

Shape = Tuple[int, ...]


@dataclass(frozen=True)
class Graph:
    """A model with the smallest, usual and largest shape of each input."""

    name: str
    model: onnx.ModelProto
    shapes: Mapping[str, tuple[Shape, Shape, Shape]]


def backbone_model(weights: Mapping[str, Array]) -> onnx.ModelProto:
    """`image` to the feature map of every stage."""
    nodes = Nodes()
    network = MobileNet(nodes, weights)
    network.stages(network.normalised("image"))
    outputs = {name: ["n", channels, None, None] for name, channels in STAGES.items()}
    return _model(nodes, {"image": ["n", 3, "height", "width"]}, outputs)


def finder_graph(weights: Mapping[str, Array], head: onnx.ModelProto) -> Graph:
    """A whole frame to, for each 8 x 8 cell, an object's `score`, `reach` and `embedding`."""
    sizes = ((32, 32), (FRAME_SIDE * 3 // 4, FRAME_SIDE), (FRAME_SIDE, FRAME_SIDE))

    def shapes(channels: int, stride: int) -> tuple[Shape, Shape, Shape]:
        least, usual, most = ((1, channels, h // stride, w // stride) for h, w in sizes)
        return least, usual, most

    inputs = {"image": shapes(3, 1), "relief": shapes(RELIEF_CHANNELS, 2)}
    return Graph("finder", _on_backbone(weights, head), inputs)


def cutter_graph(weights: Mapping[str, Array], head: onnx.ModelProto) -> Graph:
    """Crops around boxes to the `logits` of a mask and that mask's expected `quality`."""
    inputs = {"image": _batches(3, CROP_SIDE), "hints": _batches(HINT_CHANNELS, MASK_SIDE)}
    return Graph("cutter", _on_backbone(weights, head), inputs)


def describer_graph(
    weights: Mapping[str, Array], blend_weights: Sequence[float] = BLEND_WEIGHTS
) -> Graph:
    """Crops and their masks to `features`: every stage's response, averaged under the mask.

    `blend_weights` holds mu for the input and each stage: what follows sees
    mu * masked + (1 - mu) * plain.
    """
    nodes = Nodes()
    network = MobileNet(nodes, weights)
    masks = {"input": "mask"}
    for finer, stage in zip(["input", *STAGES], STAGES):
        masks[stage] = nodes.add("AveragePool", masks[finer], kernel_shape=[2, 2], strides=[2, 2])
    mu = dict(zip(masks, blend_weights))

    def blend(x: str, stage: str) -> str:
        masked_share = nodes.add("Mul", masks[stage], np.array(mu[stage]))
        return nodes.add("Mul", x, nodes.add("Add", masked_share, np.array(1 - mu[stage])))

    def mean_under(mask: str, x: str) -> str:
        total = nodes.add("GlobalAveragePool", nodes.add("Mul", x, mask))
        area = nodes.add("Add", nodes.add("GlobalAveragePool", mask), np.array(1e-4))
        return nodes.add("Div", total, area)

    last = network.stages(blend(network.normalised("image"), "input"), blend)
    pooled = [mean_under(masks[stage], stage) for stage in STAGES]
    pooled.append(mean_under(masks["stride32"], network.top(last)))
    nodes.add("Flatten", nodes.add("Concat", *pooled, axis=1), name="features")
    side = [CROP_SIDE, CROP_SIDE]
    model = _model(
        nodes, {"image": ["n", 3, *side], "mask": ["n", 1, *side]}, {"features": ["n", None]}
    )
    inputs = {"image": _batches(3, CROP_SIDE), "mask": _batches(1, CROP_SIDE)}
    return Graph("describer", model, inputs)


def _batches(channels: int, side: int) -> tuple[Shape, Shape, Shape]:
    least, usual, most = ((count, channels, side, side) for count in (1, 8, MAX_BATCH))
    return least, usual, most


def _on_backbone(weights: Mapping[str, Array], head: onnx.ModelProto) -> onnx.ModelProto:
    used = [(value.name, value.name) for value in head.graph.input if value.name in STAGES]
    model = compose.merge_models(backbone_model(weights), head, used)
    del model.graph.output[:]
    model.graph.output.extend(head.graph.output)
    return model


def _model(
    nodes: Nodes,
    inputs: Mapping[str, Sequence[str | int | None]],
    outputs: Mapping[str, Sequence[str | int | None]],
) -> onnx.ModelProto:
    def declared(shapes: Mapping[str, Sequence[str | int | None]]) -> list[onnx.ValueInfoProto]:
        kind = onnx.TensorProto.FLOAT
        return [helper.make_tensor_value_info(name, kind, shape) for name, shape in shapes.items()]

    graph = helper.make_graph(
        nodes.nodes, "aga", declared(inputs), declared(outputs), nodes.constants
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
    )
