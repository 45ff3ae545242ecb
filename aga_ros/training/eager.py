"""Runs a backbone's or describer's ONNX graph in torch, so that training can use a GPU."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional as F

from aga_ros.arrays import Array


def _conv(x: Tensor, kernel: Tensor, shift: Tensor, **given: Any) -> Tensor:
    padding = given.get("pads", [0])[0]
    return F.conv2d(x, kernel, shift, given.get("strides", 1), padding, 1, given.get("group", 1))


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "AveragePool": lambda x, kernel_shape, strides: F.avg_pool2d(x, kernel_shape, strides),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "Div": torch.div,
    "Erf": torch.erf,
    "Flatten": lambda x: x.flatten(1),
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda x, **_: F.hardsigmoid(x),
    "Identity": lambda x: x,
    "MatMul": torch.matmul,
    "Mul": torch.mul,
    "Pow": torch.pow,
    "ReduceMean": lambda x, axes: x.mean(axes, keepdim=True),
    "Relu": F.relu,
    "Sqrt": torch.sqrt,
    "Sub": torch.sub,
    "Transpose": lambda x, perm: x.permute(perm),
}


class Eager:
    """On torch's default device."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._graph = graph = model.graph
        self._constants = {
            x.name: torch.tensor(numpy_helper.to_array(x)) for x in graph.initializer
        }

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        values = {**self._constants, **{name: torch.as_tensor(x) for name, x in inputs.items()}}
        for node in self._graph.node:
            attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
            operands = [values[name] for name in node.input]
            values[node.output[0]] = _OPERATORS[node.op_type](*operands, **attributes)
        return {one.name: values[one.name].cpu().numpy() for one in self._graph.output}
