"""Where the weights live: the published backbone, and the heads that this project trains."""

from __future__ import annotations

import hashlib
import logging
from pathlib import Path

import safetensors.numpy

from aga_ros.arrays import Array
from aga_ros.errors import ModelError
from aga_ros.paths import cache_folder, write_atomically

BACKBONE_REPO = "timm/mobilenetv3_large_100.ra_in1k"
BACKBONE_SHA256 = "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85"
BACKBONE_FILE = "mobilenetv3_large_100.safetensors"

_log = logging.getLogger(__name__)


def backbone_path(folder: Path | None) -> Path:
    return (folder or cache_folder() / "models") / BACKBONE_FILE


def fetch_backbone(folder: Path | None = None) -> Path:
    """Downloads the backbone unless it is already there."""
    path = backbone_path(folder)
    if path.is_file() and _is_intact(path.read_bytes()):
        return path
    from huggingface_hub import hf_hub_download  # slow to import, and needed only once

    _log.info("downloading %s (22 MB) to %s", BACKBONE_REPO, path.parent)
    try:
        data = Path(hf_hub_download(BACKBONE_REPO, "model.safetensors")).read_bytes()
    except Exception as error:  # the hub client's error types differ between its versions
        raise ModelError(
            f"cannot download {BACKBONE_REPO} ({type(error).__name__}); on a connected machine run "
            "`aga models fetch --models DIR`, copy DIR here and name it as `models`"
        ) from error
    if not _is_intact(data):
        raise ModelError(f"the download of {BACKBONE_REPO} does not have the expected SHA-256")
    write_atomically(path, data)
    return path


def load_backbone(folder: Path | None = None) -> dict[str, Array]:
    path = backbone_path(folder)
    fix = "aga models fetch" + (f" --models {folder}" if folder else "")
    if not path.is_file():
        raise ModelError(f"{path} is missing; run `{fix}`")
    data = path.read_bytes()
    if not _is_intact(data):
        raise ModelError(f"{path} is damaged (wrong SHA-256); run `{fix}`")
    return dict(safetensors.numpy.load(data))


def _is_intact(data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == BACKBONE_SHA256
