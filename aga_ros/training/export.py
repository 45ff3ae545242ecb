"""Exports torch networks as ONNX. As a script, it rewrites the weightless graphs of models/."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import onnx
import torch
from onnx import NodeProto, compose, helper
from torch import Tensor, nn

from aga_ros.networks.graphs import IR_VERSION, OPSET
from aga_ros.networks.tasks import CROP_SIDE, DINO_SIDE, TASKS
from aga_ros.paths import TRAINED_MODELS, write_atomically
from aga_ros.training.architectures import (
    DinoEmbedder,
    EvidenceRanker,
    MaskedEmbedder,
    PatchTeacher,
    PooledBaseline,
    Stages,
    inputs_of,
)
from aga_ros.training.backbones import ConvNext, MobileNet, stored_name
from aga_ros.training.sam import SamDecoder, SamEncoder
from aga_ros.training.siglip import Describer

# Opset 17 only adds operators, among them a LayerNormalization that TensorRT 8.5 lacks.
_EXPORTED_OPSET = 16
_CROPS = {"image": (2, 3, CROP_SIDE, CROP_SIDE), "mask": (2, 1, CROP_SIDE, CROP_SIDE)}


class Export(NamedTuple):
    """A network, an example shape of each input, and the axes that may vary.

    They vary in the `varying` inputs, or else in all.
    """

    make: Callable[[], Any]
    shapes: Mapping[str, tuple[int, ...]]
    axes: Mapping[int, str] = {0: "n"}
    varying: Sequence[str] = ()


def _shapes_of(task: str) -> dict[str, tuple[int, ...]]:
    return {name: shapes.usual for name, shapes in TASKS[task].INPUTS.items()}


WEIGHTLESS = {
    "mobilenet_stages": Export(
        Stages, {"image": (2, 3, 64, 96)}, {0: "n", 2: "rows", 3: "columns"}
    ),
    "mobilenet_embedder": Export(lambda: MaskedEmbedder(MobileNet()), _CROPS),
    "convnext_embedder": Export(lambda: MaskedEmbedder(ConvNext()), _CROPS),
    "mobilenet_ranker": Export(EvidenceRanker, _CROPS),
    "mobilenet_pooled": Export(
        lambda: PooledBaseline("mobilenetv3_large_100"), {"image": _CROPS["image"]}
    ),
    "dinov2_pooled": Export(
        lambda: PooledBaseline("vit_small_patch14_dinov2", img_size=DINO_SIDE),
        {"image": (1, 3, DINO_SIDE, DINO_SIDE)},
        {},
    ),
    "dinov2_patches": Export(PatchTeacher, _shapes_of("teacher"), {}),
    "dinov2_embedder": Export(DinoEmbedder, _shapes_of("shape_embedder"), {}),
    "siglip_describer": Export(Describer, _shapes_of("describer"), {}),
    "sam_encoder": Export(SamEncoder, _shapes_of("segmenter_encoder"), {}),
    "sam_decoder": Export(
        SamDecoder, _shapes_of("segmenter_decoder"), {1: "points"}, ("points", "labels")
    ),
}


def weightless_graph(name: str) -> onnx.ModelProto:
    """Returns the graph with an input in place of each weight, named as in the weights' file."""
    make, shapes, axes, varying = WEIGHTLESS[name]
    inputs = {input_name: torch.zeros(shape) for input_name, shape in shapes.items()}
    model = _exported(
        make().eval(), inputs, dict.fromkeys(varying or shapes, axes), has_weights=False
    )
    graph = model.graph
    names = {value.name: stored_name(value.name) for value in graph.input}
    for value in graph.input:
        value.name = names[value.name]
    inner = {name for node in graph.node for name in node.output} - {
        value.name for value in graph.output
    }
    nodes = []
    for number, node in enumerate(graph.node):
        # The exporter's own names would be most of the file.
        node.name = f"{node.op_type}{number}"
        names.update(
            {name: f"{node.name}_{n}" for n, name in enumerate(node.output) if name in inner}
        )
        node.output[:] = [names.get(name, name) for name in node.output]
        node.input[:] = [names.get(operand, operand) for operand in node.input]
        if node.op_type == "Constant":  # as an initializer, it can be stored in FP16
            graph.initializer.append(node.attribute[0].t)
            graph.initializer[-1].name = node.output[0]
        else:
            nodes += _portable(node)
    graph.ClearField("node")
    graph.node.extend(nodes)
    return model


def head_graph(head: Any, inputs: Mapping[str, Tensor], prefix: str) -> onnx.ModelProto:
    """Returns a head that takes those of the inputs that it names. Inner names get the prefix."""
    taken = {name: inputs[name].float() for name in inputs_of(head)}
    axes = {name: {0: "n", 2: f"{name}_rows", 3: f"{name}_columns"} for name in taken}
    was_training = head.training
    model = _exported(head.eval(), taken, axes, has_weights=True)
    head.train(was_training)
    return compose.add_prefix(model, f"{prefix}/", rename_inputs=False, rename_outputs=False)


def export_head(
    head: nn.Module, inputs: Mapping[str, Tensor], path: Path, in_half: bool = False
) -> None:
    model = head_graph(head, inputs, path.stem)
    write_atomically(path, (stored_in_half(model) if in_half else model).SerializeToString())


def stored_in_half(model: onnx.ModelProto) -> onnx.ModelProto:
    """Halves the file. The weights are cast back as it loads, so it still computes in FP32."""
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) > 1:
            name, stored = tensor.name, f"{tensor.name}/stored"
            halved = onnx.numpy_helper.to_array(tensor).astype("f2")
            tensor.CopyFrom(onnx.numpy_helper.from_array(halved, stored))
            cast = helper.make_node("Cast", [stored], [name], stored, to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model


def _exported(
    network: Any,
    inputs: Mapping[str, Tensor],
    axes: Mapping[str, Mapping[int, str]],
    has_weights: bool,
) -> onnx.ModelProto:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", torch.jit.TracerWarning)  # type: ignore[attr-defined]
        warnings.simplefilter("ignore", DeprecationWarning)  # the newer exporter starts at opset 18
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]  # this exporter takes a file
            input_names=list(inputs),
            output_names=list(network.OUTPUTS),
            dynamic_axes=axes,
            opset_version=_EXPORTED_OPSET,
            export_params=has_weights,
            do_constant_folding=has_weights,
            keep_initializers_as_inputs=not has_weights,  # or equal weights are merged
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    model.ir_version, model.opset_import[0].version = IR_VERSION, OPSET
    model.ClearField("producer_version")
    return model


def _portable(node: NodeProto) -> list[NodeProto]:
    """Returns the node in the form that every backend takes and runs fastest."""
    given = {field.name: helper.get_attribute_value(field) for field in node.attribute}
    if node.op_type == "ReduceMean" and given == {"axes": [2, 3], "keepdims": 1}:
        return [helper.make_node("GlobalAveragePool", node.input, node.output, node.name)]
    if node.op_type == "HardSwish":  # which older TensorRT parsers lack
        gate = f"{node.name}/gate"
        return [
            helper.make_node("HardSigmoid", node.input, [gate], gate, alpha=1 / 6, beta=0.5),
            helper.make_node("Mul", [*node.input, gate], node.output, node.name),
        ]
    return [node]


if __name__ == "__main__":
    for graph_name in WEIGHTLESS:
        contents = weightless_graph(graph_name).SerializeToString()
        write_atomically(TRAINED_MODELS / "graphs" / f"{graph_name}.onnx", contents)
