"""Other people's weights: downloaded once, at a pinned revision, and checked on every load."""

from __future__ import annotations

import hashlib
import logging
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from safetensors import safe_open

from aga_ros.arrays import Array
from aga_ros.errors import ModelError
from aga_ros.paths import cache_folder, new_file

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
        if path.is_file() and self._is_intact(path):
            return path
        from huggingface_hub import hf_hub_download  # slow to import, and needed only once

        _log.info("downloading %s (%d MB) to %s", self.repo, self.megabytes, path.parent)
        try:
            download = hf_hub_download(self.repo, "model.safetensors", revision=self.revision)
        except Exception as error:  # the hub client's error types differ between its versions
            raise ModelError(
                f"cannot download {self.repo} ({type(error).__name__}); on a connected machine run "
                f"`aga models fetch{self.fetch_options} --models DIR`, copy DIR here and name it "
                "as `models`"
            ) from error
        if not self._is_intact(Path(download)):
            raise ModelError(f"the download of {self.repo} does not have the expected SHA-256")
        with Path(download).open("rb") as source, new_file(path) as copy:
            shutil.copyfileobj(source, copy)
        return path

    def load(self, folder: Path | None = None, prefix: str = "") -> dict[str, Array]:
        """Returns the weights whose names have this prefix, without it."""
        path = self.path(folder)
        fix = f"aga models fetch{self.fetch_options}" + (f" --models {folder}" if folder else "")
        if not path.is_file():
            raise ModelError(f"{path} is missing; run `{fix}`")
        if not self._is_intact(path):
            raise ModelError(f"{path} is damaged (wrong SHA-256); run `{fix}`")
        with safe_open(path, "numpy") as file:
            names = filter(lambda name: name.startswith(prefix), file.keys())
            return {name[len(prefix) :]: file.get_tensor(name) for name in names}

    def _is_intact(self, path: Path) -> bool:
        digest = hashlib.sha256()
        with path.open("rb") as file:
            for block in iter(lambda: file.read(2**20), b""):
                digest.update(block)
        return digest.hexdigest() == self.sha256
