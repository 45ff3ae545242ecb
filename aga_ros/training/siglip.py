"""SigLIP B/16 (Zhai et al. 2023), as transformers defines it. It relates pictures to words."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.imaging import unit
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import DESCRIBER_SIDE
from aga_ros.settings import Settings
from aga_ros.training.backbones import with_weights
from aga_ros.training.fitting import as_array, low_precision

_CONTEXT = 0.7  # the contrast that is left of what is not the object
_TOKENS, _BATCH = 64, 32


class Describer(nn.Module):
    """Gives the embedding of one masked crop. It has no batch, for the same reason as DINOv2's."""

    OUTPUTS = ("features",)

    def __init__(self) -> None:
        super().__init__()
        transformers: Any = import_module("transformers")  # slow to import
        config = transformers.SiglipVisionConfig(
            image_size=DESCRIBER_SIDE, attn_implementation="eager"
        )
        self.published = transformers.SiglipVisionModel(config).eval().requires_grad_(False)

    def forward(self, image: Tensor, mask: Tensor) -> Tensor:
        model, pixels = self.published, (image / 127.5 - 1) * (_CONTEXT + (1 - _CONTEXT) * mask)
        width, heads = model.config.hidden_size, model.config.num_attention_heads

        def attended(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            query, key, value = (
                rows.reshape(-1, heads, width // heads).transpose(0, 1)
                for rows in (query * (width // heads) ** -0.5, key, value)
            )
            mixed = (query @ key.transpose(1, 2)).softmax(2) @ value
            return mixed.transpose(0, 1).reshape(-1, width)

        patches = model.embeddings.patch_embedding(pixels).reshape(width, -1).T
        tokens = patches + model.embeddings.position_embedding.weight
        for layer in model.encoder.layers:
            own, normed = layer.self_attn, layer.layer_norm1(tokens)
            parts = (project(normed) for project in (own.q_proj, own.k_proj, own.v_proj))
            tokens = tokens + own.out_proj(attended(*parts))
            tokens = tokens + layer.mlp(layer.layer_norm2(tokens))
        head, pooling = model.head, model.head.attention
        rows = torch.cat([head.probe.reshape(1, width), model.post_layernorm(tokens)])
        all_three = nn.functional.linear(rows, pooling.in_proj_weight, pooling.in_proj_bias)
        query, key, value = (all_three[:, n * width : (n + 1) * width] for n in range(3))
        pooled = pooling.out_proj(attended(query[:1], key[1:], value[1:]))
        return pooled + head.mlp(head.layernorm(pooled))


def text_embeddings(texts: Sequence[str], settings: Settings) -> Array:
    """Returns a unit vector for each text."""
    transformers: Any = import_module("transformers")
    manifest = Manifest(settings)
    manifest.fetch("describer")
    published = manifest.files("describer").published
    assert published
    vocabulary = hf_hub_download(published.repo, "tokenizer.json", revision=published.revision)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=vocabulary, pad_token="</s>")
    model = with_weights(
        transformers.SiglipTextModel(
            transformers.SiglipTextConfig(bos_token_id=None, eos_token_id=1)
        ),
        published.load(settings.models_folder, "text_model."),
    )
    rows = []
    for start in tqdm(range(0, len(texts), _BATCH), desc="texts", mininterval=5):
        some = list(texts[start : start + _BATCH])
        ids = tokenizer(some, padding="max_length", truncation=True, max_length=_TOKENS)[
            "input_ids"
        ]
        with torch.inference_mode(), low_precision():
            rows.append(as_array(model(input_ids=torch.tensor(ids)).pooler_output.float()))
    return unit(np.vstack(rows))
