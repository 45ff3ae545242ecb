"""The backbone's last stage in torch, so that the describer's copy of it can be fine-tuned."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.network.graphs import BLEND_WEIGHTS
from aga_ros.network.mobilenet import STAGES
from aga_ros.training.features import Described

_GROUPS = ("blocks.5.", "blocks.6.")
_FIRST_FEATURE = sum(STAGES.values()) - STAGES["stride32"]


class Tail(nn.Module):
    """It computes what `describer_graph` does after stride 16. Batch statistics stay frozen."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        super().__init__()
        self._weights = {
            name: torch.tensor(values, dtype=torch.float32)
            for name, values in weights.items()
            if name.startswith(_GROUPS)
        }
        # The gates have as many weights as all the rest, and gain little from a few objects.
        self._tuned = {
            name: nn.Parameter(values)
            for name, values in self._weights.items()
            if name.endswith(("weight", "bias")) and ".se." not in name
        }
        self._weights.update(self._tuned)
        self.tuned = nn.ParameterList(self._tuned.values())

    def changed_weights(self) -> dict[str, Array]:
        return {name: values.detach().numpy() for name, values in self._tuned.items()}

    def forward(self, examples: Described, rows: Array) -> Tensor:
        """These rows' raw features, with the last stage's part computed anew."""
        mask, mu = torch.tensor(examples.masks[rows]), BLEND_WEIGHTS[-2]
        x = torch.tensor(examples.maps[rows]).float() * (mu * mask + 1 - mu)
        x = x.contiguous(memory_format=torch.channels_last)
        for block in range(3):
            x = self._block(x, f"blocks.5.{block}", is_first=block == 0)
        mask, mu = F.avg_pool2d(mask, 2), BLEND_WEIGHTS[-1]
        top = F.hardswish(self._conv(x * (mu * mask + 1 - mu), "blocks.6.0.conv", "blocks.6.0.bn1"))
        area = mask.mean((2, 3)) + 1e-4
        pooled = torch.cat([(one * mask).mean((2, 3)) / area for one in (x, top)], dim=1)
        raw = torch.tensor(examples.raw[rows])
        before, after = raw[:, :_FIRST_FEATURE], raw[:, _FIRST_FEATURE + pooled.shape[1] :]
        return torch.cat([before, pooled, after], dim=1)

    def raw_features(self, examples: Described, rows: Array) -> Array:
        with torch.no_grad():
            batches = np.array_split(rows, len(rows) // 64 + 1)
            return torch.cat([self(examples, batch) for batch in batches]).numpy()

    def _block(self, x: Tensor, at: str, is_first: bool) -> Tensor:
        y = F.hardswish(self._conv(x, f"{at}.conv_pw", f"{at}.bn1"))
        y = F.hardswish(self._conv(y, f"{at}.conv_dw", f"{at}.bn2", stride=2 if is_first else 1))
        gate = F.relu(self._linear(y.mean((2, 3)), f"{at}.se.conv_reduce"))
        gate = F.hardsigmoid(self._linear(gate, f"{at}.se.conv_expand"))
        y = self._conv(y * gate[..., None, None], f"{at}.conv_pwl", f"{at}.bn3")
        return y if is_first else x + y

    def _conv(self, x: Tensor, conv: str, norm: str, stride: int = 1) -> Tensor:
        weights, kernel = self._weights, self._weights[f"{conv}.weight"]
        gain = weights[f"{norm}.weight"] / torch.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
        groups = len(kernel) if conv.endswith("_dw") else 1
        kernel = kernel * gain[:, None, None, None]
        return F.conv2d(x, kernel, bias, stride, kernel.shape[2] // 2, groups=groups)

    def _linear(self, x: Tensor, conv: str) -> Tensor:
        return F.linear(
            x, self._weights[f"{conv}.weight"].flatten(1), self._weights[f"{conv}.bias"]
        )
