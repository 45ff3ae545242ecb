"""Makes a graph that can run from a weightless one, its weights, and any trained head.

A weightless graph has an input for each weight, named as in the file that holds it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Tuple

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import NodeProto, compose, helper, numpy_helper

from aga_ros.arrays import Array
from aga_ros.errors import ModelError

OPSET, IR_VERSION = 17, 8  # the newest that ONNX Runtime reads on Python 3.8

Shape = Tuple[int, ...]


class ShapeRange(NamedTuple):
    least: Shape
    usual: Shape
    most: Shape


class Graph(NamedTuple):
    """A model with its weights, and the shapes for which a GPU's engine is built."""

    name: str
    model: onnx.ModelProto
    shapes: Mapping[str, ShapeRange]


def read_model(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path)
    except DecodeError as error:
        raise ModelError(f"{path} is damaged, or is no ONNX file") from error
    if not model.graph.output:
        raise ModelError(f"{path} is damaged: its graph has no output")
    return model


def with_head(model: onnx.ModelProto, head: onnx.ModelProto) -> onnx.ModelProto:
    """Feeds the model's outputs to the head's inputs of the same names, and keeps all outputs."""
    given = [output.name for output in model.graph.output]
    links = [(value.name, value.name) for value in head.graph.input if value.name in given]
    merged = compose.merge_models(model, head, links)
    merged.graph.output.extend(value for value in model.graph.output if (value.name,) * 2 in links)
    return merged


def with_outputs(model: onnx.ModelProto, names: Collection[str]) -> onnx.ModelProto:
    """Drops the model's other outputs, and the nodes and inputs that only they need."""
    graph, needed = model.graph, set(names)
    for place in reversed(range(len(graph.node))):
        if needed.intersection(graph.node[place].output):
            needed.update(graph.node[place].input)
        else:
            del graph.node[place]
    # In place, since a copy would double the memory that the weights take.
    for values, kept in ((graph.input, needed), (graph.output, names), (graph.initializer, needed)):
        for place in reversed(range(len(values))):
            if values[place].name not in kept:
                del values[place]
    graph.ClearField("value_info")
    return model


def filled(weightless: onnx.ModelProto, weights: Mapping[str, Array]) -> onnx.ModelProto:
    """Returns the model with each input that `weights` names as a constant.

    Arithmetic on weights alone, and batch normalisation, are done here, so that FP16 can keep a
    whole run of layers in one precision.
    """
    source, constants = weightless.graph, {}
    for value in source.input:
        if value.name in weights:
            constants[value.name] = np.asarray(weights[value.name], np.float32)
            shape = tuple(side.dim_value for side in value.type.tensor_type.shape.dim)
            if constants[value.name].shape != shape:
                found = constants[value.name].shape
                raise ModelError(f"the weights {value.name} have the shape {found}, not {shape}")
    model = onnx.ModelProto()
    model.CopyFrom(weightless)
    graph = model.graph
    nodes = _folded(list(graph.node), constants)
    used = {name for node in nodes for name in node.input}
    for field in ("node", "input", "value_info"):
        graph.ClearField(field)
    graph.node.extend(nodes)
    graph.input.extend(value for value in source.input if value.name not in constants)
    graph.initializer.extend(
        numpy_helper.from_array(values, name) for name, values in constants.items() if name in used
    )
    return model


def _folded(nodes: list[NodeProto], constants: dict[str, Array]) -> list[NodeProto]:
    """Returns the nodes that are left to run, and adds what the others give to `constants`."""
    kept: dict[str, NodeProto] = {}  # by first output
    readers = Counter(name for node in nodes for name in node.input)
    for node in nodes:
        unknown = [name for name in node.input if name not in constants]
        if node.op_type == "Transpose" and not unknown:
            order = _attribute(node, "perm", None)
            constants[node.output[0]] = constants[node.input[0]].transpose(order)
        elif node.op_type == "Mul" and not unknown:
            constants[node.output[0]] = constants[node.input[0]] * constants[node.input[1]]
        elif (
            node.op_type == "BatchNormalization"
            and unknown == node.input[:1]
            and readers[unknown[0]] == 1
            and _is_plain_convolution(kept.get(unknown[0]), constants)
        ):
            kept[node.output[0]] = _normalised(kept.pop(unknown[0]), node, constants)
        else:
            kept[node.output[0]] = node
    return list(kept.values())


def _is_plain_convolution(node: NodeProto | None, constants: Mapping[str, Array]) -> bool:
    """Tells whether the node is a convolution with a known kernel and no bias."""
    return bool(
        node and node.op_type == "Conv" and len(node.input) == 2 and node.input[1] in constants
    )


def _normalised(conv: NodeProto, norm: NodeProto, constants: dict[str, Array]) -> NodeProto:
    """Returns the convolution, changed so that it gives the normalisation's output."""
    scale, bias, mean, variance = (constants[name] for name in norm.input[1:])
    gain = scale / np.sqrt(variance + _attribute(norm, "epsilon", 1e-5))
    kernel, shift = f"{norm.output[0]}/kernel", f"{norm.output[0]}/shift"
    constants[kernel] = constants[conv.input[1]] * gain[:, None, None, None]
    constants[shift] = bias - mean * gain
    conv.input[1:], conv.output[0] = [kernel, shift], norm.output[0]
    return conv


def _attribute(node: NodeProto, name: str, default: Any) -> Any:
    given = (helper.get_attribute_value(field) for field in node.attribute if field.name == name)
    return next(given, default)
