"""The small networks that are trained on top of the frozen backbone's feature maps.

Each argument names an output of the backbone or of an earlier head, or an input of the task.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aga_ros.networks.tasks import (
    ANGLE_BINS,
    DENSE_FEATURES,
    DEPTH_CHANNELS,
    HINT_CHANNELS,
    MASK_SIDE,
)

STUDENT_FEATURES = 64  # the first of the dense features, from which DINOv2's can be read
_OPPONENT = [[[[gain]] for gain in row] for row in ((0.5, 0.5, 0.5), (2, 0, -2), (-2, 4.0, -2))]


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def up(x: Tensor, mode: str = "nearest") -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode=mode)


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.body = conv(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


class DenseHead(nn.Module):
    """For each 8 x 8 cell: `features` of length 1, and the logit that it shows a `person`."""

    OUTPUTS = ("features", "person")

    def __init__(self) -> None:
        super().__init__()
        self.colour = nn.Sequential(conv(3, 24, 1), conv(24, 32, 1))
        self.fine = conv(32 + 16 + 24 + 40, 80, 1)
        self.at32 = nn.Sequential(conv(160, 128, 1), Residual(128))
        self.in16 = conv(112 + 80, 128, 1)
        self.at16 = nn.Sequential(Residual(128), Residual(128), conv(128, 80, 1))
        self.at8 = nn.Sequential(conv(80 + 80, 64, 1), Residual(64))
        self.predict = nn.Conv2d(64 + 80 + 80, DENSE_FEATURES, 1)
        self.person = nn.Conv2d(64, 1, 1)

    def forward(
        self,
        colours: Tensor,
        stride2: Tensor,
        stride4: Tensor,
        stride8: Tensor,
        stride16: Tensor,
        stride32: Tensor,
    ) -> tuple[Tensor, Tensor]:
        # In logs, a change of light is only a shift.
        colour = self.colour(F.conv2d(torch.log(colours + 12) - 4.5, torch.tensor(_OPPONENT)))
        pooled = F.avg_pool2d(colour, 2), F.avg_pool2d(stride2, 4), F.avg_pool2d(stride4, 2)
        fine = self.fine(torch.cat([*pooled, stride8], 1))
        middle = self.in16(torch.cat([stride16, F.avg_pool2d(fine, 2)], 1))
        context = up(self.at16(middle + up(self.at32(stride32))), "bilinear")
        mixed = self.at8(torch.cat([fine, context], 1))
        features = self.predict(torch.cat([mixed, fine, context], 1))
        length = torch.sqrt((features * features).sum(1, keepdim=True) + 1e-4)
        return features / length, self.person(mixed)


class ProposalHead(nn.Module):
    """For each 8 x 8 cell: `score`, the logit of how well its box fits an object, and `reach`, the
    pixels from its centre to that box's left, top, right and bottom."""

    OUTPUTS = ("score", "reach")

    def __init__(self) -> None:
        super().__init__()
        self.depth4 = conv(DEPTH_CHANNELS, 16, stride=2)
        self.down8 = conv(24 + 16, 40, stride=2)
        self.down16 = conv(40, 48, stride=2)
        self.in16 = conv(112 + 48, 80, 1)
        self.down32 = conv(80, 64, stride=2)
        self.at32 = nn.Sequential(conv(160 + 64, 80, 1), Residual(80), Residual(80), Residual(80))
        self.at16 = nn.Sequential(Residual(80), conv(80, 64), Residual(64))
        self.at8 = nn.Sequential(conv(64 + 40 + 40, 48, 1), Residual(48), Residual(48))
        self.predict = nn.Conv2d(48, 5, 3, padding=1)
        nn.init.normal_(self.predict.weight, std=0.005)
        self.predict.bias = nn.Parameter(torch.tensor([-3.0, 0, 0, 0, 0]))

    def forward(
        self,
        stride4: Tensor,
        stride8: Tensor,
        stride16: Tensor,
        stride32: Tensor,
        depth_features: Tensor,
    ) -> tuple[Tensor, Tensor]:
        fine = self.down8(torch.cat([stride4, self.depth4(depth_features)], 1))
        middle = self.in16(torch.cat([stride16, self.down16(fine)], 1))
        coarse = self.at32(torch.cat([stride32, self.down32(middle)], 1))
        middle = self.at16(middle + up(coarse))
        cells = self.predict(self.at8(torch.cat([up(middle), stride8, fine], 1)))
        return cells[:, :1], 24 * torch.exp(cells[:, 1:].clamp(-4, 4))


class MaskHead(nn.Module):
    """The mask of the object that the crop is centred on, and the logit of that mask's IoU.

    A first rough mask gives the object's mean appearance. Each pixel's distance from it then
    guides the fine mask, which works alike for objects that were never seen in training.
    `filter` is that of the taught view that is looked for, or zeros.
    """

    OUTPUTS = ("logits", "quality")

    def __init__(self) -> None:
        super().__init__()
        self.hints32 = conv(HINT_CHANNELS, 16, stride=2)
        self.in32 = conv(24 + 16 + 16, 24, 1)
        self.down16 = conv(24, 32, stride=2)
        self.down8 = conv(32, 48, stride=2)
        self.in8 = conv(160 + 112 + 48, 80, 1)
        self.place = nn.Parameter(torch.zeros(1, 80, MASK_SIDE // 8, MASK_SIDE // 8))
        self.first8 = Residual(80)
        self.dense16 = conv(DENSE_FEATURES + 1, 24, 1)
        self.heat16 = nn.Sequential(conv(24 + 2, 32), Residual(32))
        self.heat_to8 = nn.Conv2d(32, 80, 2, 2)
        self.heat_to16 = nn.Conv2d(32, 40, 1)
        self.dense_to16 = nn.Conv2d(1, 32, 3, padding=1)
        self.whole = nn.Conv2d(80, 80, 1)
        self.at8 = nn.Sequential(Residual(80), conv(80, 64))
        self.in16 = conv(64 + 40 + 32, 40, 1)
        self.first16 = Residual(40)
        self.rough = nn.Conv2d(40, 1, 1)
        self.compare16 = nn.Conv2d(40 + 32, 24, 1)
        self.at16 = nn.Sequential(conv(40 + 24, 32), conv(32, 24, 1))
        self.compare32 = nn.Conv2d(24, 16, 1)
        self.at32 = nn.Sequential(conv(24 + 24 + 16, 24, 1), conv(24, 16))
        self.in64 = nn.Conv2d(16 + HINT_CHANNELS, 8, 1)
        self.from32 = nn.Conv2d(16, 8, 1)
        self.at64 = nn.Sequential(nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 1, 3, padding=1))
        self.judge = nn.Sequential(conv(24 + 1, 32, stride=2), conv(32, 48, stride=2))
        self.quality = nn.Sequential(conv(48 + 64, 64, 1), nn.Conv2d(64, 1, 1))

    def forward(
        self,
        stride2: Tensor,
        stride4: Tensor,
        stride8: Tensor,
        stride16: Tensor,
        stride32: Tensor,
        features: Tensor,
        person: Tensor,
        hints: Tensor,
        filter: Tensor,
    ) -> tuple[Tensor, ...]:
        x32 = self.in32(torch.cat([stride4, F.avg_pool2d(stride2, 2), self.hints32(hints)], 1))
        x16 = self.down16(x32)
        x8 = self.in8(torch.cat([up(stride32), stride16, self.down8(x16)], 1))
        heat = (features * filter).sum(1, keepdim=True)
        dense = self.dense16(torch.cat([8 * features, torch.sigmoid(person)], 1))
        guide = self.heat16(torch.cat([dense, 3 * heat, 3 * torch.sigmoid(9 * heat - 4.5)], 1))
        x8 = self.first8(x8 + self.place + self.heat_to8(guide))
        x8 = self.at8(x8 + self.whole(_mean(x8)))
        y16 = self.first16(self.in16(torch.cat([up(x8), stride8, x16], 1)) + self.heat_to16(guide))
        rough = self.rough(y16)

        inside = torch.sigmoid(rough).detach() ** 2
        unlike = _distance(self.compare16(torch.cat([stride8, x16], 1)), inside)
        likeness = (features * _mean(features * inside)).sum(1, keepdim=True) / (
            _mean(inside) + 1e-3
        )
        y16 = self.at16[1](
            self.at16[0](torch.cat([y16, unlike], 1)) + self.dense_to16(3 * likeness)
        )
        unlike = _distance(self.compare32(x32), up(inside))
        y32 = self.at32(torch.cat([up(y16, "bilinear"), x32, unlike], 1))
        y64 = up(self.from32(y32), "bilinear") + self.in64(torch.cat([stride2, hints], 1))
        logits = self.at64(y64) * 2

        doubt = F.avg_pool2d(torch.tanh(logits.detach() / 4), 4)
        verdict = torch.cat([_mean(self.judge(torch.cat([y16, doubt], 1))), _mean(x8)], 1)
        quality = self.quality(verdict).flatten(1)
        return (logits, quality, rough) if self.training else (logits, quality)


def _mean(x: Tensor) -> Tensor:
    return x.mean(dim=(2, 3), keepdim=True)


def _distance(features: Tensor, inside: Tensor) -> Tensor:
    return (features - _mean(features * inside) / (_mean(inside) + 1e-3)).abs()


class AngleHead(nn.Module):
    """Its `features` are an elevation, and then logits for the roll."""

    OUTPUTS = ("features",)

    def __init__(self) -> None:
        super().__init__()
        halving = nn.Conv2d(40 + 1, 48, 2, 2, bias=False)
        self.fine = nn.Sequential(halving, nn.BatchNorm2d(48), nn.ReLU(inplace=True))
        self.mix = conv(48 + 112, 64, 1)
        self.whole = nn.Sequential(
            *(Residual(64), conv(64, 96, stride=2), Residual(96), conv(96, 128, stride=2)),
            *(nn.Dropout(0.2), nn.Conv2d(128, 1 + ANGLE_BINS, 2), nn.Flatten()),
        )

    def forward(self, stride8: Tensor, stride16: Tensor, mask: Tensor) -> Tensor:
        mask8 = F.avg_pool2d(mask, 8)
        mask16 = F.avg_pool2d(mask8, 2)
        fine = self.fine(torch.cat([stride8 * mask8, mask8], 1))
        return self.whole(self.mix(torch.cat([fine, 0.3 * stride16 * mask16], 1)))


HEADS: dict[str, type[DenseHead | ProposalHead | MaskHead | AngleHead]] = {
    "dense_features": DenseHead,
    "proposal_network": ProposalHead,
    "mask_decoder": MaskHead,
    "viewpoint_head": AngleHead,
}
