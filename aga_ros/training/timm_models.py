"""Makes timm's published architectures, without downloading anything."""

from __future__ import annotations

from typing import Any

import torch

try:
    import torchvision  # noqa: F401
except RuntimeError:
    # timm imports torchvision, whose CUDA build does not import beside a CPU build of torch unless
    # these two operators are declared. Nothing here calls them.
    for operator in ("nms", "qnms"):
        torch.library.define(
            f"torchvision::{operator}",
            "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
        )

import timm


def timm_model(name: str, **options: Any) -> Any:
    """Returns the model without its classifier, frozen, and with random weights."""
    return timm.create_model(name, num_classes=0, **options).eval().requires_grad_(False)
