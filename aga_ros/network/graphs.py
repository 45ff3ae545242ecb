"""The per-frame networks. They are built on published backbones, and take RGB from 0 to 255."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Tuple

import numpy as np
import onnx
from onnx import compose

from aga_ros.arrays import Array
from aga_ros.network.backbones import Backbone
from aga_ros.network.mobilenet import STAGES, MobileNet
from aga_ros.network.nodes import Nodes, Response

CROP_SIDE = 128
MASK_SIDE = 64
FRAME_SIDE = 640
MAX_BATCH = 32
RELIEF_CHANNELS = 4
HINT_CHANNELS = RELIEF_CHANNELS + 2
CROP_INPUTS: dict[str, list[str | int]] = {
    "image": ["n", 3, CROP_SIDE, CROP_SIDE],
    "mask": ["n", 1, CROP_SIDE, CROP_SIDE],
}
_LAYOUT_STRIDES = (4, 8, 16)

Shape = Tuple[int, ...]


@dataclass(frozen=True)
class Graph:
    """A model with the smallest, usual and largest shape of each input."""

    name: str
    model: onnx.ModelProto
    shapes: Mapping[str, tuple[Shape, Shape, Shape]]


def backbone_model(weights: Mapping[str, Array], last: str = "stride32") -> onnx.ModelProto:
    """`image` to the feature map of every stage up to the `last`."""
    nodes, names = Nodes(), list(STAGES)
    MobileNet(nodes, weights).stages(nodes.normalised("image"), last=last)
    outputs = {name: ["n", STAGES[name], None, None] for name in names[: names.index(last) + 1]}
    return nodes.model({"image": ["n", 3, "height", "width"]}, outputs)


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


def poser_graph(weights: Mapping[str, Array], head: onnx.ModelProto) -> Graph:
    """Crops and their masks to `features` that say how each object is turned."""
    return _on_crops("poser", _on_backbone(weights, head))


def describer_graph(
    backbone: Backbone, weights: Mapping[str, Array], blend_weights: Sequence[float] | Array
) -> Graph:
    """Crops and their masks to `features`: responses averaged under the mask, and their layout.

    `blend_weights` holds mu for the input and each stage: what follows sees
    mu * masked + (1 - mu) * plain.
    """
    nodes = Nodes()
    add, mu = nodes.add, dict(zip((1, *backbone.network.STRIDES), blend_weights))
    masks = _masks(nodes)

    def blend(x: str, stride: int) -> str:
        masked_share = add("Mul", masks[stride], np.array(mu[stride]))
        return add("Mul", x, add("Add", masked_share, np.array(1 - mu[stride])))

    def mean(x: str, weighting: str | Array) -> str:
        return add("GlobalAveragePool", add("Mul", x, weighting))

    image = blend(nodes.normalised("image"), 1)
    responses = backbone.network(nodes, weights).responses(image, blend)
    shares = _shares(nodes, masks, responses)
    layout = []
    for tensor, stride, _, ends_stage in responses:
        if ends_stage and stride in _LAYOUT_STRIDES:
            for ramp in _ramps(CROP_SIDE // stride):
                centred = add("Sub", ramp, mean(shares[stride], ramp))
                layout.append(mean(tensor, add("Mul", shares[stride], centred)))
    pooled = [mean(one.tensor, shares[one.stride]) for one in responses]
    add("Flatten", add("Concat", *layout, *pooled, axis=1), name="features")
    return _on_crops("describer", nodes.model(CROP_INPUTS, {"features": ["n", None]}))


def ranker_responses(
    nodes: Nodes, weights: Mapping[str, Array]
) -> tuple[list[Response], dict[int, str], dict[str, str]]:
    """Of the object alone. With the mask's shares by stride, and the blocks' outputs."""
    network, masks = MobileNet(nodes, weights), _masks(nodes)
    image = nodes.add("Mul", nodes.normalised("image"), "mask")
    responses = network.responses(image, lambda x, _: x)
    return responses, _shares(nodes, masks, responses), network.blocks


def ranker_graph(weights: Mapping[str, Array]) -> Graph:
    """Crops and their masks to a map at each stride. The maps' means add up to the score."""
    nodes = Nodes()
    responses, shares, _ = ranker_responses(nodes, weights)
    maps: dict[int, str] = {}
    ends = np.cumsum([one.channels for one in responses])[:-1]
    parts = (np.split(weights[name], ends) for name in ("direction", "mean"))
    for one, direction, mean in zip(responses, *parts):
        kernel, bias = direction.reshape(1, -1, 1, 1), -direction[None] @ mean
        own = nodes.add("Conv", one.tensor, kernel, bias)
        maps[one.stride] = nodes.add("Add", maps[one.stride], own) if one.stride in maps else own
    names = [nodes.add("Mul", x, shares[at], name=f"evidence{at}") for at, x in maps.items()]
    outputs = {name: ["n", 1, None, None] for name in names}
    return _on_crops("ranker", nodes.model(CROP_INPUTS, outputs))


def _masks(nodes: Nodes) -> dict[int, str]:
    masks = {1: "mask"}
    for stride in (2, 4, 8, 16, 32):
        masks[stride] = nodes.add(
            "AveragePool", masks[stride // 2], kernel_shape=[2, 2], strides=[2, 2]
        )
    return masks


def _shares(nodes: Nodes, masks: Mapping[int, str], responses: list[Response]) -> dict[int, str]:
    """Each mask, scaled to a mean of 1."""
    area = nodes.add("Add", nodes.add("GlobalAveragePool", masks[32]), np.array(1e-4))
    strides = dict.fromkeys(one.stride for one in responses)
    return {stride: nodes.add("Div", masks[stride], area) for stride in strides}


def _on_crops(name: str, model: onnx.ModelProto) -> Graph:
    return Graph(name, model, {"image": _batches(3, CROP_SIDE), "mask": _batches(1, CROP_SIDE)})


def _ramps(side: int) -> list[Array]:
    """Rightwards, downwards and outwards: where a response lies says how the object is turned."""
    x, y = np.meshgrid(np.linspace(-1, 1, side), np.linspace(-1, 1, side))
    return [ramp[None, None] for ramp in (x, y, np.hypot(x, y))]


def _batches(channels: int, side: int) -> tuple[Shape, Shape, Shape]:
    least, usual, most = ((count, channels, side, side) for count in (1, 8, MAX_BATCH))
    return least, usual, most


def _on_backbone(weights: Mapping[str, Array], head: onnx.ModelProto) -> onnx.ModelProto:
    used = [(value.name, value.name) for value in head.graph.input if value.name in STAGES]
    model = compose.merge_models(backbone_model(weights, used[-1][0]), head, used)
    del model.graph.output[:]
    model.graph.output.extend(head.graph.output)
    return model
