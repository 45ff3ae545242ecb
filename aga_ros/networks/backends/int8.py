"""Writes INT8 into a transformer's matrix products, which makes them faster on a CPU."""

from __future__ import annotations

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from aga_ros.arrays import Array


def in_int8(model: onnx.ModelProto, exact: int = 0, is_fine: bool = False) -> onnx.ModelProto:
    """Needs no calibration: each token is scaled as it runs. Only ONNX Runtime takes the result.

    The first `exact` matrix products stay in FP32. `is_fine` gives the weights more levels.
    """
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes: list[NodeProto] = []
    added: dict[str, Array] = {}
    products = [
        node.output[0]
        for node in graph.node
        if node.op_type == "Gemm" and len(node.input) == 3 and node.input[1] in weights
    ]
    for node in graph.node:
        if node.output[0] in products[exact:]:
            matrix = numpy_helper.to_array(weights[node.input[1]])
            is_transposed = any(field.name == "transB" and field.i for field in node.attribute)
            matrix = matrix.T if is_transposed else matrix
            nodes += _quantised(node, matrix, _steps(matrix, is_fine), added)
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    kept = [tensor for name, tensor in weights.items() if name in used]
    kept += [numpy_helper.from_array(values, name) for name, values in added.items()]
    return helper.make_model(
        helper.make_graph(nodes, graph.name, graph.input, graph.output, kept),
        ir_version=model.ir_version,
        opset_imports=[*model.opset_import, helper.make_opsetid("com.microsoft", 1)],
    )


def _steps(matrix: Array, is_fine: bool) -> Array:
    """Returns the size of one level for each column.

    An x86 CPU without VNNI adds the products of two neighbouring rows in 16 bits. That cannot
    overflow, and so all CPUs agree, if the sum of their weights fits into 8 bits too.
    """
    largest = np.maximum(np.abs(matrix).max(axis=0), 1e-12)
    if not is_fine:
        return largest / np.float32(63)
    pairs = np.abs(matrix[:-1:2] + matrix[1::2]).max(axis=0, initial=0)
    return np.maximum(largest, pairs) / np.float32(127)


def _quantised(
    node: NodeProto, matrix: Array, step_sizes: Array, added: dict[str, Array]
) -> list[NodeProto]:
    """A few tokens are far larger than the rest, so one scale for all would drown those."""
    (rows, _, bias), (output,) = node.input, node.output
    kernel, steps, size, scale, unit, product, whole = (
        f"{output}/{part}"
        for part in ("kernel", "steps", "size", "scale", "unit", "product", "whole")
    )
    added[steps] = step_sizes
    added[kernel] = np.rint(matrix / added[steps]).astype(np.int8)
    make = helper.make_node
    return [
        make("Abs", [rows], [size]),
        make("ReduceMax", [size], [scale], axes=[1]),
        make("Div", [rows, scale], [unit]),
        make("DynamicQuantizeMatMul", [unit, kernel, steps], [product], domain="com.microsoft"),
        make("Mul", [product, scale], [whole]),
        make("Add", [whole, bias], [output]),
    ]
