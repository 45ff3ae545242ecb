"""Trains the adapter with which SAM answers a click with a whole object. SAM stays frozen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.attention.cells import scan
from aga_ros.attention.click_hints import HINTS, PROPOSAL_HINTS, HintMaps
from aga_ros.camera.picture import Picture
from aga_ros.imaging import resized
from aga_ros.networks.click_adapter import WEIGHTS
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import INCLUDED, SEGMENTER_SIDE
from aga_ros.records import Region
from aga_ros.settings import Settings
from aga_ros.training.backbones import with_weights
from aga_ros.training.data import augment, clicked
from aga_ros.training.data.collages import Collages
from aga_ros.training.fitting import Weights, channels_last, low_precision, named_weights, optimise
from aga_ros.training.sam import SamDecoder, SamEncoder

PICTURES, STEPS = 900, 7000
_HIDDEN, _BATCH, _LEAST_AREA = 64, 4, 600
_SHARES = (0.66, 0.21, 0.13)  # of rendered tables, real photos and portraits
_STEREO = 0.25  # of the depth maps
_WITHOUT_PROPOSALS = 0.4  # of the clicks, since proposals are worse on real scenes than on these


class Lesson(NamedTuple):
    """One picture: SAM's maps with the channels last, its hints without and with depth, and its
    objects."""

    maps: Sequence[Array]
    hints: Sequence[HintMaps]
    objects: Sequence[Region]


class Adapter(nn.Module):
    """The layers that `networks/click_adapter.py` runs. Untrained, they change nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.features, self.hints = nn.Linear(256, _HIDDEN), nn.Linear(4 * HINTS, _HIDDEN)
        self.around = nn.Linear(9 * _HIDDEN, _HIDDEN)
        self.stride8, self.stride16 = nn.Linear(_HIDDEN, 4 * 64), nn.Linear(_HIDDEN, 256)
        for values in (*self.stride8.parameters(), *self.stride16.parameters()):
            nn.init.zeros_(values)

    def forward(self, stride8: Tensor, stride16: Tensor, hints: Tensor) -> tuple[Tensor, Tensor]:
        count, side = len(hints), stride16.shape[-1]
        quads = hints.reshape(count, side, 2, side, 2, -1).transpose(2, 3).flatten(3)
        hidden = (self.features(stride16.permute(0, 2, 3, 1)) + self.hints(quads)).relu()
        kernel = self.around.weight.reshape(_HIDDEN, 3, 3, _HIDDEN).permute(0, 3, 1, 2)
        around = F.conv2d(hidden.permute(0, 3, 1, 2), kernel, self.around.bias, padding=1)
        hidden = hidden + around.relu().permute(0, 2, 3, 1)
        fine = self.stride8(hidden).reshape(count, side, side, 2, 2, -1).transpose(2, 3)
        return (
            stride8 + fine.reshape(count, 2 * side, 2 * side, -1).permute(0, 3, 1, 2),
            stride16 + self.stride16(hidden).permute(0, 3, 1, 2),
        )


def lessons(collages: Collages, networks: Networks, count: int) -> Iterator[Lesson]:
    """Encodes each picture once, since that takes as long as learning from 25 clicks."""
    rng = np.random.default_rng(0)
    for _ in tqdm(range(count), desc="pictures", mininterval=5):
        objects: list[Region] = []
        while not objects:
            make = (clicked.table, clicked.photo, clicked.portrait)[rng.choice(3, p=_SHARES)]
            scene = make(rng, collages)
            objects = clicked.objects_in(rng, scene, _LEAST_AREA)
        rgb = augment.any_light(rng, scene.rgb, 0.5)
        pictures = [Picture(rgb)]
        if scene.depth is not None:
            sensed = augment.sensed_depth(rng, scene.depth, scene.focal / 2)
            depth = scene.stereo_depth if rng.random() < _STEREO else sensed
            pictures.append(Picture(rgb, depth, scene.focal))
        maps = networks.segmenter.encode(resized(rgb, (SEGMENTER_SIDE,) * 2))
        yield Lesson(
            [
                maps[name][0].transpose(1, 2, 0).astype(np.float16, "C")
                for name in SamEncoder.OUTPUTS
            ],
            [HintMaps.of(shown, scan(networks.proposal_network, shown)) for shown in pictures],
            objects,
        )


def fit(examples: Sequence[Lesson], settings: Settings, steps: int) -> Weights:
    torch.manual_seed(0)
    rng, adapter = np.random.default_rng(0), Adapter()
    decoder = with_weights(SamDecoder(), Manifest(settings).published_weights("segmenter_decoder"))

    def losses() -> dict[str, Tensor]:
        *maps, hints, points, truth = batch(rng, examples)
        with low_precision():
            kind = adapter.hints(
                hints.new_zeros(4 * HINTS)
            ).dtype  # BF16 where the processor has it
            stride4, stride8, stride16 = (values.to(kind) for values in maps)
            logits, quality = decoded(
                decoder, [stride4, *adapter(stride8, stride16, hints)], points
            )
        return mask_losses(logits, quality, truth)

    optimise("adapter", adapter.parameters(), losses, steps, 3e-3)
    return named_weights(WEIGHTS, adapter)


def decoded(decoder: SamDecoder, maps: Sequence[Tensor], points: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the logits and the quality of four masks for each picture's one (x, y) click.

    This is SAM's own decoding, for a batch, and with the channels last, which is twice as fast.
    """
    sam, labels = decoder.published, torch.full((len(points), 1, 1), INCLUDED)
    head, (stride4, stride8, stride16) = sam.mask_decoder, maps
    sparse, dense = sam.prompt_encoder(points[:, None, None], labels, None, None)
    own = torch.cat([head.obj_score_token.weight, head.iou_token.weight, head.mask_tokens.weight])
    tokens, cells = head.transformer(
        torch.cat([own.expand(len(points), 1, -1, -1), sparse], 2),
        stride16 + dense[:1, :, :1, :1].to(stride16.dtype),
        channels_last(sam.get_image_wide_positional_embeddings().to(stride16.dtype)),
        None,
    )
    cells = cells[:, 0].unflatten(1, stride16.shape[2:]).permute(0, 3, 1, 2)
    cells = F.gelu(head.upscale_layer_norm(head.upscale_conv1(cells) + stride8))
    cells = F.gelu(head.upscale_conv2(cells) + stride4).permute(0, 2, 3, 1)
    filters = [mlp(tokens[:, 0, 2 + n]) for n, mlp in enumerate(head.output_hypernetworks_mlps)]
    logits = (cells.flatten(1, 2) @ torch.stack(filters, 2)).transpose(1, 2).contiguous()
    quality = head.iou_prediction_head(tokens[:, 0, 1])
    return torch.unflatten(logits, 2, cells.shape[1:3]).float(), quality.float()


def batch(rng: np.random.Generator, lessons: Sequence[Lesson]) -> list[Tensor]:
    """Returns the three maps, the hints, the points and the true masks of some random clicks."""
    rows = []
    for number in rng.integers(len(lessons), size=_BATCH):
        maps, cameras, objects = lessons[number]
        truth, camera = objects[rng.integers(len(objects))], cameras[rng.integers(len(cameras))]
        point = clicked.any_point(rng, truth)
        hints = camera.at(point)
        hints[..., PROPOSAL_HINTS] *= rng.random() > _WITHOUT_PROPOSALS
        size = (SEGMENTER_SIDE // 4,) * 2
        mask = cv2.resize(truth.full().astype(np.float32), size, interpolation=cv2.INTER_AREA)
        spot = (point / camera.size * SEGMENTER_SIDE).astype(np.float32)
        rows.append([*maps, hints, spot, mask])
    columns = [torch.as_tensor(np.stack(column)) for column in zip(*rows)]
    return [*(values.permute(0, 3, 1, 2) for values in columns[:3]), *columns[3:]]


def mask_losses(logits: Tensor, quality: Tensor, truth: Tensor) -> dict[str, Tensor]:
    """The first mask must always be right. Of the other three, only the best one must be."""
    truth = truth[:, None].expand_as(logits)
    area = truth.sum((2, 3))

    def ious(masks: Tensor) -> Tensor:
        shared = (masks * truth).sum((2, 3))
        return shared / (masks.sum((2, 3)) + area - shared)

    entropy = F.binary_cross_entropy_with_logits(logits, truth, reduction="none").sum((2, 3))
    errors = 1 - ious(logits.sigmoid()) + 0.5 * torch.log1p(entropy / area)
    return {
        "first": errors[:, 0].mean(),
        "best": errors[:, 1:].min(1).values.mean(),
        "quality": 2 * F.mse_loss(quality, ious((logits > 0).float())),
    }
