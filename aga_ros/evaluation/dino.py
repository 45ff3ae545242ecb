"""DINOv2-S on a crop whose background is blanked: the strongest of the baselines."""

from __future__ import annotations

from collections.abc import Mapping

import cv2
import numpy as np
import onnx

from aga_ros.arrays import Array
from aga_ros.network.nodes import Nodes
from aga_ros.network.published import Published

WEIGHTS = Published(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    megabytes=88,
)
SIDE = 224
_PATCH, _WIDTH, _HEADS, _LAYERS = 14, 384, 6, 12


def model(weights: Mapping[str, Array]) -> onnx.ModelProto:
    """One `image` to its class token, as `features`."""
    nodes, at = Nodes(), "embeddings.patch_embeddings.projection"
    add, positions = nodes.add, weights["embeddings.position_embeddings"][0]
    grid = positions[1:].reshape(37, 37, _WIDTH)
    grid = cv2.resize(grid, (SIDE // _PATCH,) * 2, interpolation=cv2.INTER_CUBIC)
    kernel, bias = weights[f"{at}.weight"], weights[f"{at}.bias"]
    x = add("Conv", nodes.normalised("image"), kernel, bias, strides=[_PATCH] * 2)
    x = add("Transpose", add("Reshape", x, np.array([_WIDTH, -1])))
    x = add("Concat", weights["embeddings.cls_token"][0], x, axis=0)
    x = add("Add", x, np.vstack([positions[:1], grid.reshape(-1, _WIDTH)]))
    for layer in range(_LAYERS):
        at = f"encoder.layer.{layer}"
        y = _attention(nodes, weights, nodes.layer_norm(x, weights, f"{at}.norm1"), at)
        x = add("Add", x, add("Mul", y, weights[f"{at}.layer_scale1.lambda1"]))
        y = nodes.linear(nodes.layer_norm(x, weights, f"{at}.norm2"), weights, f"{at}.mlp.fc1")
        y = nodes.linear(nodes.gelu(y), weights, f"{at}.mlp.fc2")
        x = add("Add", x, add("Mul", y, weights[f"{at}.layer_scale2.lambda1"]))
    add("Gather", nodes.layer_norm(x, weights, "layernorm"), np.array([0]), name="features")
    return nodes.model({"image": [1, 3, SIDE, SIDE]}, {"features": [1, _WIDTH]})


def _attention(nodes: Nodes, weights: Mapping[str, Array], x: str, at: str) -> str:
    add, size = nodes.add, _WIDTH // _HEADS

    def heads(part: str, order: list[int]) -> str:
        whole = nodes.linear(x, weights, f"{at}.attention.attention.{part}")
        return add("Transpose", add("Reshape", whole, np.array([-1, _HEADS, size])), perm=order)

    logits = add("MatMul", heads("query", [1, 0, 2]), heads("key", [1, 2, 0]))
    shares = add("Softmax", add("Mul", logits, np.array(size**-0.5)))
    mixed = add("Transpose", add("MatMul", shares, heads("value", [1, 0, 2])), perm=[1, 0, 2])
    return nodes.linear(
        add("Reshape", mixed, np.array([-1, _WIDTH])), weights, f"{at}.attention.output.dense"
    )
