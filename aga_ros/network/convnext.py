"""ConvNeXt-Tiny as ONNX nodes, from its published weights."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from aga_ros.arrays import Array
from aga_ros.network.nodes import Nodes, Response

_BLOCKS = (3, 3, 9, 3)
_POOLED_INSIDE = {(0, 2), (1, 2), (2, 4)}  # stage and block


class ConvNext:
    STRIDES = (4, 8, 16, 32)

    def __init__(self, nodes: Nodes, weights: Mapping[str, Array]) -> None:
        self._nodes, self._weights = nodes, weights

    def responses(self, image: str, blend: Callable[[str, int], str]) -> list[Response]:
        """`blend(tensor, stride)` is what the stage after `tensor` sees."""
        nodes, weights, responses = self._nodes, self._weights, []
        x = self._channels_first(self._norm(self._conv(image, "stem.0", strides=[4, 4]), "stem.1"))
        for stage, (blocks, stride) in enumerate(zip(_BLOCKS, self.STRIDES)):
            if stage:
                x = self._norm(blend(x, stride // 2), f"stages.{stage}.downsample.0")
                x = self._conv(
                    self._channels_first(x), f"stages.{stage}.downsample.1", strides=[2, 2]
                )
            for block in range(blocks):
                at = f"stages.{stage}.blocks.{block}"
                gain = weights[f"{at}.gamma"]
                y = self._conv(x, f"{at}.conv_dw", pads=[3] * 4, group=len(gain))
                y = nodes.gelu(nodes.linear(self._norm(y, f"{at}.norm"), weights, f"{at}.mlp.fc1"))
                if (stage, block) in _POOLED_INSIDE:
                    responses.append(Response(self._channels_first(y), stride, 4 * len(gain)))
                y = nodes.add("Mul", nodes.linear(y, weights, f"{at}.mlp.fc2"), gain)
                x = nodes.add("Add", x, self._channels_first(y))
            responses.append(Response(x, stride, len(gain), ends_stage=True))
        return responses

    def _conv(self, x: str, at: str, **attributes: Any) -> str:
        kernel, bias = self._weights[f"{at}.weight"], self._weights[f"{at}.bias"]
        return self._nodes.add("Conv", x, kernel, bias, **attributes)

    def _norm(self, x: str, at: str) -> str:
        """The result has its channels last."""
        x = self._nodes.add("Transpose", x, perm=[0, 2, 3, 1])
        return self._nodes.layer_norm(x, self._weights, at)

    def _channels_first(self, x: str) -> str:
        return self._nodes.add("Transpose", x, perm=[0, 3, 1, 2])
