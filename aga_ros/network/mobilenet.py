"""MobileNetV3-Large as ONNX nodes, from its published weights, so robots need no torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from aga_ros.arrays import Array

# The name of each stage's output, by its stride, and its channels.
STAGES = {"stride2": 16, "stride4": 24, "stride8": 40, "stride16": 112, "stride32": 160}

# For each group of blocks in the published file: its first stride, and the stage that it ends.
_GROUPS = (
    (1, "stride2"),
    (2, "stride4"),
    (2, "stride8"),
    (2, None),
    (1, "stride16"),
    (2, "stride32"),
)
_FIRST_HARD_SWISH_GROUP = 3
_MEAN, _SPREAD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


class Nodes:
    """Collects ONNX nodes. Array arguments become constants."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, op: str, *inputs: str | Array, name: str = "", **attributes: Any) -> str:
        output = name or f"{op}_{len(self.nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(op, names, [output], name=output, **attributes))
        return output

    def _constant(self, value: Array) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, np.float32), name))
        return name


class MobileNet:
    def __init__(self, nodes: Nodes, weights: Mapping[str, Array]) -> None:
        self._add, self._weights = nodes.add, weights

    def normalised(self, rgb: str) -> str:
        """From pixel values of 0 to 255."""
        centred = self._add("Sub", rgb, (255 * _MEAN).reshape(1, 3, 1, 1))
        return self._add("Mul", centred, (1 / (255 * _SPREAD)).reshape(1, 3, 1, 1))

    def stages(self, image: str, blend: Callable[[str, str], str] = lambda x, _: x) -> str:
        """Adds the tensors named in STAGES. `blend(tensor, stage)` is what the next one sees."""
        x = self._hard_swish(self._conv(image, "conv_stem", "bn1", stride=2))
        for group, (stride, stage) in enumerate(_GROUPS):
            block = 0
            while f"blocks.{group}.{block}.conv_dw.weight" in self._weights:
                x = self._block(x, group, block, stride if block == 0 else 1)
                block += 1
            if stage:
                x = blend(self._add("Identity", x, name=stage), stage)
        return x

    def top(self, x: str) -> str:
        """The 960 channels that follow the last stage."""
        return self._hard_swish(self._conv(x, "blocks.6.0.conv", "blocks.6.0.bn1"))

    def _block(self, x: str, group: int, block: int, stride: int) -> str:
        at = f"blocks.{group}.{block}"
        if group == 0:
            y = self._add("Relu", self._conv(x, f"{at}.conv_dw", f"{at}.bn1"))
            return self._add("Add", x, self._conv(y, f"{at}.conv_pw", f"{at}.bn2"))

        def activated(y: str) -> str:
            return self._hard_swish(y) if group >= _FIRST_HARD_SWISH_GROUP else self._add("Relu", y)

        y = activated(self._conv(x, f"{at}.conv_pw", f"{at}.bn1"))
        y = activated(self._conv(y, f"{at}.conv_dw", f"{at}.bn2", stride))
        if f"{at}.se.conv_reduce.weight" in self._weights:
            gate = self._biased_conv(self._add("GlobalAveragePool", y), f"{at}.se.conv_reduce")
            gate = self._biased_conv(self._add("Relu", gate), f"{at}.se.conv_expand")
            y = self._add("Mul", y, self._hard_sigmoid(gate))
        y = self._conv(y, f"{at}.conv_pwl", f"{at}.bn3")
        return self._add("Add", x, y) if block > 0 else y

    def _conv(self, x: str, conv: str, norm: str, stride: int = 1) -> str:
        """A convolution with its batch normalisation folded in."""
        weights, kernel = self._weights, self._weights[f"{conv}.weight"]
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        return self._add(
            "Conv",
            x,
            kernel * gain[:, None, None, None],
            weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain,
            strides=[stride] * 2,
            pads=[kernel.shape[2] // 2] * 4,
            group=len(kernel) if conv.endswith("_dw") else 1,
        )

    def _biased_conv(self, x: str, conv: str) -> str:
        return self._add("Conv", x, self._weights[f"{conv}.weight"], self._weights[f"{conv}.bias"])

    def _hard_sigmoid(self, x: str) -> str:
        return self._add("HardSigmoid", x, alpha=1 / 6, beta=0.5)

    def _hard_swish(self, x: str) -> str:
        # Two nodes, because older TensorRT parsers lack HardSwish.
        return self._add("Mul", x, self._hard_sigmoid(x))
