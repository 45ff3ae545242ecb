"""The published backbones, as timm defines them, with the feature maps that this project reads."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.arrays import Array
from aga_ros.training.timm_models import timm_model

_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Network = TypeVar("Network", bound=nn.Module)


class Response(NamedTuple):
    """A feature map that is worth pooling. A stage's output is also what the next stage sees."""

    values: Tensor
    stride: int
    ends_stage: bool = False


class Backbone(nn.Module):
    """A timm model that is run stage by stage, and gives the outputs of some inner layers too."""

    STRIDES: Sequence[int]

    def __init__(
        self, model: Any, stages: Sequence[Sequence[nn.Module]], inner_layers: Sequence[nn.Module]
    ) -> None:
        super().__init__()
        self.timm, self._stages = model, stages
        self._inner: list[Tensor] = []
        for layer in inner_layers:
            layer.register_forward_hook(lambda _layer, _inputs, output: self._inner.append(output))

    def responses(
        self, image: Tensor, blend: Callable[[Tensor, int], Tensor] = lambda maps, _: maps
    ) -> Iterator[Response]:
        """Yields the responses to a normalised image, and computes only those that are taken.

        What follows a stage sees `blend(maps, stride)`.
        """
        maps = image
        for layers, stride in zip(self._stages, self.STRIDES):
            self._inner.clear()
            for layer in layers:
                maps = layer(maps)
            yield from [Response(self._channels_first(inner), stride) for inner in self._inner]
            yield Response(maps, stride, ends_stage=True)
            maps = blend(maps, stride)
        yield from self._top(maps)

    def gated_blocks(self) -> dict[str, Any]:
        """Returns the blocks that have a squeeze-and-excitation gate, by their published names."""
        blocks = self.timm.named_modules()
        return {name: block for name, block in blocks if hasattr(getattr(block, "se", 0), "gate")}

    def fix_gates(self) -> None:
        """Makes each gate a weight, so that the background of a crop cannot move it."""
        for block in self.gated_blocks().values():
            block.se, block.conv_pwl = nn.Identity(), _GatedProjection(block.conv_pwl.weight)

    def _channels_first(self, inner: Tensor) -> Tensor:
        return inner

    def _top(self, maps: Tensor) -> list[Response]:
        return []


class MobileNet(Backbone):
    """MobileNetV3-Large. Its last response is the classifier's input."""

    STRIDES = (2, 4, 8, 16, 32)

    def __init__(self) -> None:
        model = timm_model("mobilenetv3_large_100")
        groups = list(model.blocks)
        stages = [[model.conv_stem, model.bn1, groups[0]], groups[1:2], groups[2:3], groups[3:5]]
        # The wide inside of a block counts many more patterns than its narrow output can.
        inner_layers = [block.bn2 for group in groups[1:5] for block in group]
        model.conv_head = nn.Identity()
        super().__init__(model, [*stages, groups[5:6]], inner_layers)

    def _top(self, maps: Tensor) -> list[Response]:
        return [Response(self.timm.blocks[6](maps), self.STRIDES[-1])]


class ConvNext(Backbone):
    """ConvNeXt-Tiny."""

    STRIDES = (4, 8, 16, 32)

    def __init__(self) -> None:
        model = timm_model("convnext_tiny")
        first, *others = model.stages
        places = ((0, 2), (1, 2), (2, 4))
        inner_layers = [model.stages[stage].blocks[block].mlp.act for stage, block in places]
        super().__init__(model, [[model.stem, first], *([stage] for stage in others)], inner_layers)

    def _channels_first(self, inner: Tensor) -> Tensor:
        return inner.permute(0, 3, 1, 2)


BACKBONES: Mapping[str, type[MobileNet | ConvNext]] = {"mobilenet": MobileNet, "convnext": ConvNext}


class _GatedProjection(nn.Module):
    """A 1 x 1 convolution of gated channels. The gate scales the kernel, which costs nothing."""

    def __init__(self, weight: nn.Parameter) -> None:
        super().__init__()
        self.weight = weight
        self.gate = nn.Parameter(torch.ones(1, weight.shape[1], 1, 1), requires_grad=False)

    def forward(self, maps: Tensor) -> Tensor:
        return F.conv2d(maps, self.weight * self.gate)


def normalised(rgb: Tensor) -> Tensor:
    """Returns what ImageNet's networks expect, from pixel values of 0 to 255."""
    mean = torch.tensor([[[[255 * value]] for value in _IMAGENET_MEAN]])
    return (rgb - mean) * torch.tensor([[[[1 / (255 * value)]] for value in _IMAGENET_SPREAD]])


def stored_name(parameter: str) -> str:
    """Returns the name that a network's parameter has in the published or trained file."""
    return re.split(r"\b(?:timm|published)\.", parameter)[-1].replace(".conv_pwl.gate", ".gate")


def with_weights(network: Network, weights: Mapping[str, Array]) -> Network:
    """Returns the network in evaluation mode, with every parameter taken from `weights`."""
    names = network.state_dict()
    network.load_state_dict({name: torch.tensor(weights[stored_name(name)]) for name in names})
    return network.eval()
