"""The networks that are built on published weights. They take RGB from 0 to 255."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.networks.tasks import CROP_SIDE
from aga_ros.training.backbones import Backbone, MobileNet, Response, normalised
from aga_ros.training.timm_models import timm_model

_LAYOUT_STRIDES = (4, 8, 16)
_RANKER_FEATURES = 3720  # the channels of all MobileNet's responses


class Stages(nn.Module):
    """Gives the output of each of MobileNet's stages, on which the heads are trained."""

    OUTPUTS = tuple(f"stride{stride}" for stride in MobileNet.STRIDES)

    def __init__(self) -> None:
        super().__init__()
        self.backbone = MobileNet()

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return self.first(len(self.OUTPUTS), image)

    def first(self, count: int, image: Tensor) -> tuple[Tensor, ...]:
        responses = self.backbone.responses(normalised(image))
        return tuple(islice((values for values, _, ends_stage in responses if ends_stage), count))


class MaskedEmbedder(nn.Module):
    """Gives a backbone's responses averaged under a mask, and where under it they lie.

    `masking.weights` holds mu for the input and for each stage: what follows sees
    mu * masked + (1 - mu) * plain.
    """

    OUTPUTS = ("features",)

    def __init__(self, backbone: Backbone, fixes_gates: bool = True) -> None:
        super().__init__()
        self.backbone, halves = backbone, torch.full([1 + len(backbone.STRIDES)], 0.5)
        self.masking = nn.ParameterDict({"weights": nn.Parameter(halves, requires_grad=False)})
        if fixes_gates:
            backbone.fix_gates()

    def forward(self, image: Tensor, mask: Tensor) -> Tensor:
        masks, strides = _mask_pyramid(mask), [1, *self.backbone.STRIDES]

        def blend(maps: Tensor, stride: int) -> Tensor:
            mu = self.masking["weights"][strides.index(stride)]
            return maps * (masks[stride] * mu + (1 - mu))

        responses = list(self.backbone.responses(blend(normalised(image), 1), blend))
        shares, layout = _shares(masks), []
        for values, stride, ends_stage in responses:
            if ends_stage and stride in _LAYOUT_STRIDES:
                for ramp in _ramps(CROP_SIDE // stride):
                    centred = ramp - _weighted_mean(shares[stride], ramp)
                    layout.append(_weighted_mean(values, shares[stride] * centred))
        return torch.cat([*layout, *pooled(responses, shares)], 1).flatten(1)


class EvidenceRanker(nn.Module):
    """Gives a map of evidence for an attribute at each stride. Their means add up to the score."""

    OUTPUTS = tuple(f"evidence{stride}" for stride in MobileNet.STRIDES)

    def __init__(self) -> None:
        super().__init__()
        self.backbone = MobileNet()
        self.direction = nn.Parameter(torch.zeros(_RANKER_FEATURES))
        self.mean = nn.Parameter(torch.zeros(_RANKER_FEATURES))

    def forward(self, image: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        responses, shares = isolated_responses(self.backbone, image, mask)
        channels = [int(response.values.shape[1]) for response in responses]
        directions = self.direction.split(channels)  # type: ignore[no-untyped-call]
        offsets = (self.direction * self.mean).split(channels)  # type: ignore[no-untyped-call]
        maps: dict[int, Tensor] = {}
        for (values, stride, _), direction, offset in zip(responses, directions, offsets):
            kernel = direction.reshape(1, int(values.shape[1]), 1, 1)
            evidence = F.conv2d(values, kernel) - offset.sum()
            maps[stride] = maps[stride] + evidence if stride in maps else evidence
        return tuple(evidence * shares[stride] for stride, evidence in maps.items())


class PooledBaseline(nn.Module):
    """Gives the pooled features of a timm model, as it was published."""

    OUTPUTS = ("features",)

    def __init__(self, name: str, **options: object) -> None:
        super().__init__()
        self.timm = timm_model(name, **options)

    def forward(self, image: Tensor) -> Tensor:
        features = self.timm.forward_features(normalised(image))
        is_tokens = features.dim() == 3
        return features[:, 0] if is_tokens else features.mean((2, 3))


class WithHead(nn.Module):
    """Gives what a head makes of MobileNet's stages and of one more input."""

    def __init__(self, stages: Stages, head: Any) -> None:
        super().__init__()
        self.stages, self.head = stages, head

    def forward(self, image: Tensor, extra: Tensor) -> object:
        return self.head(*self.stages.first(self.head.STAGES, image), extra)


def isolated_responses(
    backbone: Backbone, image: Tensor, mask: Tensor
) -> tuple[list[Response], dict[int, Tensor]]:
    """Returns the responses to the object with no background, and its mask's shares by stride."""
    return list(backbone.responses(normalised(image) * mask)), _shares(_mask_pyramid(mask))


def pooled(responses: Sequence[Response], shares: dict[int, Tensor]) -> list[Tensor]:
    return [_weighted_mean(values, shares[stride]) for values, stride, _ in responses]


def _weighted_mean(values: Tensor, weighting: Tensor) -> Tensor:
    return (values * weighting).mean((2, 3), keepdim=True)


def _mask_pyramid(mask: Tensor) -> dict[int, Tensor]:
    masks = {1: mask}
    for stride in MobileNet.STRIDES:
        masks[stride] = F.avg_pool2d(masks[stride // 2], 2)
    return masks


def _shares(masks: dict[int, Tensor]) -> dict[int, Tensor]:
    """Returns each mask, scaled to a mean of 1."""
    area = masks[32].mean((2, 3), keepdim=True) + 1e-4
    return {stride: masks[stride] / area for stride in MobileNet.STRIDES}


def _ramps(side: int) -> list[Tensor]:
    """Returns ramps rightwards, downwards and outwards, which say where a response lies."""
    across, down = np.meshgrid(np.linspace(-1, 1, side), np.linspace(-1, 1, side))
    ramps = (across, down, np.hypot(across, down))
    return [torch.tensor(ramp[None, None].astype(np.float32)) for ramp in ramps]
