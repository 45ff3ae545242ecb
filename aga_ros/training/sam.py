"""SAM 2.1 (Ravi et al. 2024), as transformers defines it, at a quarter of its usual pixels."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from torch import Tensor, nn

from aga_ros.networks.tasks import SEGMENTER_SIDE
from aga_ros.training.backbones import normalised


def sam_model(attention: str) -> Any:
    """Returns SAM 2.1 Hiera-tiny, frozen, with random weights."""
    transformers: Any = import_module("transformers")  # slow to import
    config = transformers.Sam2Config(attn_implementation=attention)
    config.prompt_encoder_config.image_size = SEGMENTER_SIDE
    config.vision_config.backbone_feature_sizes = [[SEGMENTER_SIDE // n] * 2 for n in (4, 8, 16)]
    return transformers.Sam2Model(config).eval().requires_grad_(False)


class SamEncoder(nn.Module):
    """Gives the feature maps of one picture."""

    OUTPUTS = ("stride4", "stride8", "stride16")

    def __init__(self, attention: str = "eager") -> None:
        super().__init__()
        self.published = sam_model(attention)
        self.published.vision_encoder.backbone._get_pos_embed = self._positions

    def _positions(self, _: object) -> Tensor:
        """As published, but for one size, so that the exported graph has no branch."""
        backbone, side = self.published.vision_encoder.backbone, SEGMENTER_SIDE // 4
        smooth = nn.functional.interpolate(backbone.pos_embed, (side, side), mode="bicubic")
        return (smooth + backbone.pos_embed_window.repeat(1, 1, side // 8, side // 8)).permute(
            0, 2, 3, 1
        )

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.published.get_image_embeddings(normalised(image)))


class SamDecoder(nn.Module):
    """Gives four masks for each prompt, with their expected IoUs.

    The first mask is for a prompt that leaves no doubt, and the others for an ambiguous one.
    """

    OUTPUTS = ("logits", "quality")

    def __init__(self, attention: str = "eager") -> None:
        super().__init__()
        self.published = sam_model(attention)
        self.published.mask_decoder._dynamic_multimask_via_stability = lambda *all_four: all_four

    def forward(
        self, stride4: Tensor, stride8: Tensor, stride16: Tensor, points: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor]:
        sam = self.published
        sparse, dense = sam.prompt_encoder(points[None], labels[None].long(), None, None)
        positions = sam.get_image_wide_positional_embeddings()
        logits, quality, *_ = sam.mask_decoder(
            stride16, positions, sparse, dense, False, [stride4, stride8]
        )
        return logits[0], quality[0]
