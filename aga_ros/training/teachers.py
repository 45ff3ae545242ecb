"""Labels real photos with DINOv2's patches and SAM's masks. What is in the cache is kept."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.attention.cells import scan
from aga_ros.attention.guesses import box_prompt
from aga_ros.attention.proposals import propose
from aga_ros.camera.picture import Picture
from aga_ros.errors import InputError
from aga_ros.imaging import network_input, resized, scaled_size
from aga_ros.io.pictures import read_picture
from aga_ros.networks.dino import timm_weights
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import SEGMENTER_SIDE, Segments
from aga_ros.paths import write_atomically
from aga_ros.settings import Settings
from aga_ros.training.backbones import normalised, with_weights
from aga_ros.training.data.photos import outlined
from aga_ros.training.data.real_photos import PATCHES, SEGMENT_GAIN, RealPhotos
from aga_ros.training.fitting import as_array, low_precision
from aga_ros.training.sam import SamDecoder, SamEncoder
from aga_ros.training.timm_models import timm_model

_DINO_PATCH, _PUBLISHED_SIDE = 14, 518
_PROPOSALS = 10  # of a photo, that SAM is asked about


class TorchSegmenter:
    """The segmenter on torch's default device, which BF16 makes twice as fast as its graph."""

    def __init__(self, settings: Settings) -> None:
        manifest = Manifest(settings)
        manifest.fetch("segmenter_encoder")
        weights = manifest.published_weights("segmenter_encoder")
        self._encoder = with_weights(SamEncoder("sdpa"), weights)
        self._decoder = with_weights(SamDecoder("sdpa"), weights)
        self._image = np.empty(0)
        self._maps: dict[str, Array] = {}

    def __call__(self, image: Array, prompts: Sequence[Array]) -> list[Segments]:
        return self.decode(self.encode(image), prompts)

    def encode(self, image: Array) -> dict[str, Array]:
        if not np.array_equal(image, self._image):
            with torch.inference_mode(), low_precision():
                maps = self._encoder(torch.tensor(network_input(image[None])))
            self._image = image
            self._maps = {key: as_array(x.float()) for key, x in zip(SamEncoder.OUTPUTS, maps)}
        return self._maps

    def decode(self, maps: Mapping[str, Array], prompts: Sequence[Array]) -> list[Segments]:
        with torch.inference_mode(), low_precision():
            inputs = [torch.as_tensor(maps[name]) for name in SamEncoder.OUTPUTS]
            rows = (torch.tensor(prompt[None], dtype=torch.float32) for prompt in prompts)
            outputs = [self._decoder(*inputs, row[..., :2], row[..., 2]) for row in rows]
        return [Segments(*(as_array(values[0].float()) for values in output)) for output in outputs]


def label(splits: Sequence[RealPhotos], networks: Networks, settings: Settings) -> None:
    """The first split, which is for training, also gives the probe that tells people."""
    for photos in splits:
        _label_patches(photos, settings)
    _fit_person_probe(splits[0])
    segmenter = TorchSegmenter(settings)
    for photos in splits:
        for path in tqdm(photos.keys, desc="SAM", mininterval=5):
            if path.name not in photos.outlines and not photos.segments_file(path).is_file():
                _label_segments(photos, path, networks, segmenter)


def _label_patches(photos: RealPhotos, settings: Settings) -> None:
    manifest = Manifest(settings)
    manifest.fetch("dinov2")
    weights = timm_weights(manifest.published_weights("dinov2"), (_PUBLISHED_SIDE,) * 2)
    dino = with_weights(timm_model("vit_small_patch14_dinov2", dynamic_img_size=True), weights)
    for path in tqdm(photos.keys, desc="DINOv2", mininterval=5):
        if not photos.patches_file(path).is_file():
            rgb, file = resized(read_picture(path), (PATCHES * _DINO_PATCH,) * 2), io.BytesIO()
            with torch.inference_mode(), low_precision():
                tokens = dino.forward_features(normalised(torch.tensor(network_input(rgb[None]))))
            np.save(file, as_array(tokens[0, 1:].half()).reshape(PATCHES, PATCHES, -1))
            write_atomically(photos.patches_file(path), file.getvalue())


def _fit_person_probe(photos: RealPhotos) -> None:
    """COCO's people teach it, and on DINOv2's features that is enough to tell a hand."""
    rng, patches, truths = np.random.default_rng(0), [], []
    for path in (path for path in photos.keys if path.name in photos.outlines):
        people = [
            {**thing, "kind": ""}
            for thing in photos.outlines[path.name]
            if thing["kind"] == "person"
        ]
        mask = (outlined(people, read_picture(path).shape) > 0).astype(np.float32)
        is_person = cv2.resize(mask, (PATCHES,) * 2, interpolation=cv2.INTER_AREA) > 0.5
        is_taken = rng.random(is_person.shape) < np.where(is_person, 0.5, 0.12)
        patches.append(np.load(photos.patches_file(path))[is_taken])
        truths.append(is_person[is_taken])
    if not any(truth.any() for truth in truths):
        raise InputError(
            f"{photos.folder} needs COCO photos of people, with their instances_*.json"
        )
    probe = LogisticRegression(C=0.01).fit(np.vstack(patches).astype(np.float32), np.hstack(truths))
    np.save(photos.cache / "person_probe.npy", np.append(probe.coef_, probe.intercept_))


def _label_segments(
    photos: RealPhotos, path: Path, networks: Networks, segmenter: TorchSegmenter
) -> None:
    """Asks about the photo's middle, its best proposals, and its people."""
    rgb = read_picture(path)
    rgb = resized(rgb, scaled_size(rgb.shape, SEGMENTER_SIDE / max(rgb.shape)))
    proposals = propose(scan(networks.proposal_network, Picture(rgb)))
    shares = [
        *([margin] * 2 + [1 - margin] * 2 for margin in (0.05, 0.22)),
        *proposals.corners[proposals.scores > 0.2][:_PROPOSALS] / np.tile(rgb.shape[1::-1], 2),
    ]
    if (people := photos.people(path) > 0).mean() > 0.03:
        x, y, w, h = cv2.boundingRect(people.view(np.uint8))
        shares.append(np.array([x, y, x + w, y + h]) / PATCHES)
    boxes, file = SEGMENTER_SIDE * np.array(shares), io.BytesIO()
    masks = segmenter(resized(rgb, (SEGMENTER_SIDE,) * 2), [*map(box_prompt, boxes)])
    logits = (
        np.array([SEGMENT_GAIN * mask.logits[0] for mask in masks]).clip(-127, 127).astype(np.int8)
    )
    np.savez_compressed(
        file, logits=logits, quality=[mask.quality[0] for mask in masks], boxes=boxes
    )
    write_atomically(photos.segments_file(path), file.getvalue())
