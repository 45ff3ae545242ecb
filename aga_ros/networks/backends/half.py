"""Writes FP16 into a graph, as TensorRT 10 and later need. Sensitive layers stay FP32."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

MATRIX_PRODUCTS = ("Gemm", "MatMul")
_HEAVY = ("Conv", *MATRIX_PRODUCTS)
# They sum over a whole map, can leave FP16's range, or name their own type.
_SENSITIVE = (
    "BatchNormalization", "Cast", "Clip", "Div", "Exp", "GlobalAveragePool", "Pow",
    "ReduceMean", "ReduceSum", "Shape", "Sqrt", "Sub",
)  # fmt: skip
# Their other inputs are scales and indices.
_ONE_OPERAND = (
    "Expand", "Gather", "Pad", "Reshape", "Resize", "Slice", "Split", "Squeeze", "Unsqueeze",
)  # fmt: skip


def halved_nodes(model: onnx.ModelProto, heavy: Sequence[str] = _HEAVY) -> set[str]:
    """The outputs of the heavy layers, and of the light ones that only they feed."""
    graph, halved = model.graph, set()
    constants = {tensor.name for tensor in graph.initializer}
    outputs = {value.name for value in graph.output}
    for node in graph.node:
        operands = [name for name in node.input if name and name not in constants]
        if not operands and node.op_type not in heavy:
            constants.update(node.output)
            continue
        is_light = node.op_type not in (*_SENSITIVE, *_HEAVY)
        follows = is_light and all(name in halved for name in operands)
        if (node.op_type in heavy or follows) and node.output[0] not in outputs:
            halved.update(node.output)
    return halved


def in_half_precision(model: onnx.ModelProto, heavy: Sequence[str] = _HEAVY) -> onnx.ModelProto:
    """Its inputs and outputs stay FP32."""
    halved, result = halved_nodes(model, heavy), onnx.ModelProto()
    result.CopyFrom(model)
    graph, weights = result.graph, {tensor.name: tensor for tensor in model.graph.initializer}
    for field in ("node", "initializer", "value_info"):
        graph.ClearField(field)
    made: set[str] = set()

    def operand(name: str, is_half: bool) -> str:
        is_right = not name or (name in halved) == is_half
        wanted = name if is_right else f"{name}/{'fp16' if is_half else 'fp32'}"
        if wanted not in made and name in weights:
            values = numpy_helper.to_array(weights[name])
            typed = values.astype(np.float16) if is_half else values
            graph.initializer.append(numpy_helper.from_array(typed, wanted))
        elif wanted not in made and not is_right:
            kind = TensorProto.FLOAT16 if is_half else TensorProto.FLOAT
            graph.node.append(helper.make_node("Cast", [name], [wanted], wanted, to=kind))
        made.add(wanted)
        return wanted

    for node in model.graph.node:
        count = 1 if node.op_type in _ONE_OPERAND else len(node.input)
        is_half = node.output[0] in halved
        inputs = [operand(name, is_half and place < count) for place, name in enumerate(node.input)]
        graph.node.append(node)
        graph.node[-1].input[:] = inputs
    return result
