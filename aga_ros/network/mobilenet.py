"""MobileNetV3-Large as ONNX nodes, from its published weights, so robots need no torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from aga_ros.arrays import Array
from aga_ros.network.nodes import Nodes, Response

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


class MobileNet:
    """Beside the published weights it takes, for any block, a fixed `gate`."""

    STRIDES = (2, 4, 8, 16, 32)

    def __init__(self, nodes: Nodes, weights: Mapping[str, Array]) -> None:
        self._add, self._weights = nodes.add, weights
        self._responses: list[Response] = []
        self._stride = 2
        self.blocks: dict[str, str] = {}  # the output of each, by its published name

    def stages(
        self, image: str, blend: Callable[[str, int], str] = lambda x, _: x, last: str = "stride32"
    ) -> str:
        """Adds the tensors named in STAGES. `blend(tensor, stride)` is what the next one sees."""
        x = self._hard_swish(self._conv(image, "conv_stem", "bn1", stride=2))
        for group, (stride, stage) in enumerate(_GROUPS):
            block = 0
            self._stride *= stride
            while f"blocks.{group}.{block}.conv_dw.weight" in self._weights:
                x = self._block(x, group, block, stride if block == 0 else 1)
                self.blocks[f"blocks.{group}.{block}"] = x
                block += 1
            if stage:
                self._responses.append(
                    Response(stage, self._stride, STAGES[stage], ends_stage=True)
                )
                x = blend(self._add("Identity", x, name=stage), self._stride)
            if stage == last:
                break
        return x

    def responses(self, image: str, blend: Callable[[str, int], str]) -> list[Response]:
        """The last is the classifier's input."""
        top = self._conv(self.stages(image, blend), "blocks.6.0.conv", "blocks.6.0.bn1")
        channels = len(self._weights["blocks.6.0.conv.weight"])
        return [*self._responses, Response(self._hard_swish(top), self._stride, channels)]

    def _block(self, x: str, group: int, block: int, stride: int) -> str:
        at = f"blocks.{group}.{block}"
        if group == 0:
            y = self._add("Relu", self._conv(x, f"{at}.conv_dw", f"{at}.bn1"))
            return self._add("Add", x, self._conv(y, f"{at}.conv_pw", f"{at}.bn2"))

        def activated(y: str) -> str:
            return self._hard_swish(y) if group >= _FIRST_HARD_SWISH_GROUP else self._add("Relu", y)

        y = activated(self._conv(x, f"{at}.conv_pw", f"{at}.bn1"))
        y = activated(self._conv(y, f"{at}.conv_dw", f"{at}.bn2", stride))
        # The wide inside of a block counts many more patterns than its narrow output can.
        if self._stride < 32:
            self._responses.append(Response(y, self._stride, len(self._weights[f"{at}.bn2.bias"])))
        if f"{at}.se.conv_reduce.weight" in self._weights and f"{at}.gate" not in self._weights:
            gate = self._biased_conv(self._add("GlobalAveragePool", y), f"{at}.se.conv_reduce")
            gate = self._biased_conv(self._add("Relu", gate), f"{at}.se.conv_expand")
            y = self._add("Mul", y, self._hard_sigmoid(gate, name=f"{at}.gate"))
        y = self._conv(y, f"{at}.conv_pwl", f"{at}.bn3", gate=self._weights.get(f"{at}.gate", 1))
        return self._add("Add", x, y) if block > 0 else y

    def _conv(self, x: str, conv: str, norm: str, stride: int = 1, gate: Array | int = 1) -> str:
        """A convolution with its batch normalisation, and any fixed gate before it, folded in."""
        weights = self._weights
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        kernel = weights[f"{conv}.weight"] * gain[:, None, None, None] * gate
        shift = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
        return self._add(
            "Conv",
            x,
            kernel,
            shift,
            strides=[stride] * 2,
            pads=[kernel.shape[2] // 2] * 4,
            group=len(kernel) if conv.endswith("_dw") else 1,
        )

    def _biased_conv(self, x: str, conv: str) -> str:
        return self._add("Conv", x, self._weights[f"{conv}.weight"], self._weights[f"{conv}.bias"])

    def _hard_sigmoid(self, x: str, name: str = "") -> str:
        return self._add("HardSigmoid", x, name=name, alpha=1 / 6, beta=0.5)

    def _hard_swish(self, x: str) -> str:
        # Two nodes, because older TensorRT parsers lack HardSwish.
        return self._add("Mul", x, self._hard_sigmoid(x))
