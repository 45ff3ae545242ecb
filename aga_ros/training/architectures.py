"""The networks that are built on published weights. They take RGB from 0 to 255."""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.networks.tasks import CROP_SIDE, DINO_PATCH, SHAPE_SIDE, TEACHER_SIZE
from aga_ros.training.backbones import Backbone, MobileNet, Response, normalised
from aga_ros.training.timm_models import timm_model

_LAYOUT_STRIDES = (4, 8, 16)
_RANKER_FEATURES = 3720  # the channels of all MobileNet's responses


class Stages(nn.Module):
    """Gives the output of each of MobileNet's stages, and the colours, for the heads."""

    OUTPUTS = (*(f"stride{stride}" for stride in MobileNet.STRIDES), "colours")

    def __init__(self) -> None:
        super().__init__()
        self.backbone = MobileNet()

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        responses = self.backbone.responses(normalised(image))
        stages = (values for values, _, ends_stage in responses if ends_stage)
        return (*islice(stages, len(MobileNet.STRIDES)), F.avg_pool2d(image, 4))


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


class PatchTeacher(nn.Module):
    """Gives DINOv2's features of each patch."""

    OUTPUTS = ("features",)

    def __init__(self) -> None:
        super().__init__()
        self.timm = timm_model("vit_small_patch14_dinov2", img_size=TEACHER_SIZE[::-1])

    def forward(self, image: Tensor) -> Tensor:
        *_, tokens = _dino_tokens(self.timm, image)
        return self.timm.norm(tokens)[1:]


class DinoEmbedder(nn.Module):
    """Gives DINOv2's features of one masked crop, and the patches of its last layer.

    The features are the class token, and the object's mean patch at four depths.
    """

    OUTPUTS = ("features", "patches")

    def __init__(self) -> None:
        super().__init__()
        self.timm = timm_model("vit_small_patch14_dinov2", img_size=SHAPE_SIDE)

    def forward(self, image: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        image, mask = (crop[..., 1 : 1 + SHAPE_SIDE, 1 : 1 + SHAPE_SIDE] for crop in (image, mask))
        cover = F.avg_pool2d(mask, DINO_PATCH).reshape(1, -1) + 1e-4
        depths = list(_dino_tokens(self.timm, 120 + (image - 120) * F.max_pool2d(mask, 3, 1, 1)))
        normed = [self.timm.norm(tokens) for tokens in depths[2::3]]
        means = [cover / cover.sum() @ tokens[1:] for tokens in normed]
        return torch.cat([normed[-1][:1], *means], 1), normed[-1][None, 1:]


def _dino_tokens(dino: Any, image: Tensor) -> Iterator[Tensor]:
    """Yields each block's. As in timm, but with fixed shapes and no batch, for TensorRT's FP16."""
    patches = dino.patch_embed.proj(normalised(image)).reshape(dino.embed_dim, -1).T
    cls_token, positions = (
        values.reshape(-1, dino.embed_dim) for values in (dino.cls_token, dino.pos_embed)
    )
    tokens = torch.cat([cls_token, patches]) + positions
    for block in dino.blocks:
        heads, width = block.attn.num_heads, block.attn.head_dim
        parts = block.attn.qkv(block.norm1(tokens)).reshape(-1, 3 * heads, width).transpose(0, 1)
        query, key, value = (parts[n * heads : (n + 1) * heads] for n in range(3))
        attention = (query * block.attn.scale @ key.transpose(1, 2)).softmax(2)
        mixed = (attention @ value).transpose(0, 1).reshape(-1, dino.embed_dim)
        tokens = tokens + block.ls1(block.attn.proj(mixed))
        tokens = tokens + block.ls2(block.mlp(block.norm2(tokens)))
        yield tokens


class WithHeads(nn.Module):
    """Runs heads in turn on MobileNet's stages, and gives the outputs with these names."""

    def __init__(
        self, stages: Stages, heads: Sequence[Any], inputs: Sequence[str], outputs: Sequence[str]
    ) -> None:
        super().__init__()
        self.parts, self._inputs, self._outputs = nn.ModuleList([stages, *heads]), inputs, outputs

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        values = dict(zip(self._inputs, inputs))
        part: Any
        for part in self.parts:
            results = part(*(values[name] for name in inputs_of(part)))
            values.update(zip(part.OUTPUTS, [results] if isinstance(results, Tensor) else results))
        return [values[name] for name in self._outputs]


def inputs_of(network: nn.Module) -> list[str]:
    """Returns the names of its inputs, which are those of its arguments."""
    return list(inspect.signature(network.forward).parameters)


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
