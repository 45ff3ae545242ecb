"""Writes ONNX graphs directly, so that published weights run without torch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from aga_ros.arrays import Array

OPSET, IR_VERSION = 17, 8  # the newest that ONNX Runtime reads on Python 3.8
_MEAN, _SPREAD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


class Response(NamedTuple):
    """A feature map that is worth pooling. A stage's output is also what the next stage sees."""

    tensor: str
    stride: int
    channels: int
    ends_stage: bool = False


class Nodes:
    """Collects ONNX nodes. Array arguments become constants."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add(self, op: str, *inputs: str | Array, name: str = "", **attributes: Any) -> str:
        output = name or f"{op}_{len(self._nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(op, names, [output], name=output, **attributes))
        return output

    def normalised(self, rgb: str) -> str:
        """As ImageNet's networks expect, from pixel values of 0 to 255."""
        centred = self.add("Sub", rgb, (255 * _MEAN).reshape(1, 3, 1, 1))
        return self.add("Mul", centred, (1 / (255 * _SPREAD)).reshape(1, 3, 1, 1))

    def linear(self, x: str, weights: Mapping[str, Array], at: str) -> str:
        product = self.add("MatMul", x, weights[f"{at}.weight"].T)
        return self.add("Add", product, weights[f"{at}.bias"])

    def layer_norm(self, x: str, weights: Mapping[str, Array], at: str) -> str:
        """Spelt out, because TensorRT 8.5 has no LayerNormalization."""
        centred = self.add("Sub", x, self.add("ReduceMean", x, axes=[-1]))
        variance = self.add("ReduceMean", self.add("Pow", centred, np.array(2.0)), axes=[-1])
        spread = self.add("Sqrt", self.add("Add", variance, np.array(1e-6)))
        scaled = self.add("Mul", self.add("Div", centred, spread), weights[f"{at}.weight"])
        return self.add("Add", scaled, weights[f"{at}.bias"])

    def gelu(self, x: str) -> str:
        gate = self.add("Add", self.add("Erf", self.add("Div", x, np.array(2**0.5))), np.array(1.0))
        return self.add("Mul", self.add("Mul", x, gate), np.array(0.5))

    def model(
        self,
        inputs: Mapping[str, Sequence[str | int | None]],
        outputs: Mapping[str, Sequence[str | int | None]],
    ) -> onnx.ModelProto:
        declared = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, one[name]) for name in one]
            for one in (inputs, outputs)
        )
        graph = helper.make_graph(self._nodes, "aga", next(declared), next(declared))
        graph.initializer.extend(self._constants)
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
        )

    def _constant(self, value: Array) -> str:
        name = f"constant_{len(self._constants)}"
        typed = value if value.dtype == np.int64 and value.ndim else np.asarray(value, np.float32)
        self._constants.append(numpy_helper.from_array(typed, name))
        return name
