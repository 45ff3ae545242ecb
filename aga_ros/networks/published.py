"""Other people's weights: downloaded once, at a pinned revision, and checked on every load."""

from __future__ import annotations

import hashlib
import logging
import re
from pathlib import Path
from typing import NamedTuple

import safetensors.numpy

from aga_ros.arrays import Array
from aga_ros.errors import ModelError
from aga_ros.paths import cache_folder, write_atomically

_log = logging.getLogger(__name__)


class Published(NamedTuple):
    """`folder` is the `models` setting; None means the user's cache."""

    repo: str
    revision: str
    sha256: str
    megabytes: int
    fetch_options: str = ""

    def path(self, folder: Path | None = None) -> Path:
        stem = re.sub(r"\.[a-z]\w*$", "", self.repo.partition("/")[2])  # less timm's tag
        return (folder or cache_folder() / "models") / f"{stem}.safetensors"

    def fetch(self, folder: Path | None = None) -> Path:
        """Downloads the weights unless they are already there."""
        path = self.path(folder)
        if path.is_file() and self._is_intact(path.read_bytes()):
            return path
        from huggingface_hub import hf_hub_download  # slow to import, and needed only once

        _log.info("downloading %s (%d MB) to %s", self.repo, self.megabytes, path.parent)
        try:
            download = hf_hub_download(self.repo, "model.safetensors", revision=self.revision)
            data = Path(download).read_bytes()
        except Exception as error:  # the hub client's error types differ between its versions
            raise ModelError(
                f"cannot download {self.repo} ({type(error).__name__}); on a connected machine run "
                f"`aga models fetch{self.fetch_options} --models DIR`, copy DIR here and name it "
                "as `models`"
            ) from error
        if not self._is_intact(data):
            raise ModelError(f"the download of {self.repo} does not have the expected SHA-256")
        write_atomically(path, data)
        return path

    def load(self, folder: Path | None = None) -> dict[str, Array]:
        path = self.path(folder)
        fix = f"aga models fetch{self.fetch_options}" + (f" --models {folder}" if folder else "")
        if not path.is_file():
            raise ModelError(f"{path} is missing; run `{fix}`")
        data = path.read_bytes()
        if not self._is_intact(data):
            raise ModelError(f"{path} is damaged (wrong SHA-256); run `{fix}`")
        return dict(safetensors.numpy.load(data))

    def _is_intact(self, data: bytes) -> bool:
        return hashlib.sha256(data).hexdigest() == self.sha256
