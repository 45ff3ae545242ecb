"""Other people's weights: downloaded once, at a pinned revision, and checked on every load."""

from __future__ import annotations

import errno
import hashlib
import logging
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from safetensors import safe_open

from aga_ros.arrays import Array
from aga_ros.errors import ModelError
from aga_ros.paths import cache_folder

_FILE_NAME = "model.safetensors"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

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
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # On the same file system, so that the checked file can be renamed into its place.
            with tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent) as drafts:
                draft = Path(drafts) / _FILE_NAME
                if not self._reuse_hub_cache(draft):
                    self._download(draft)
                draft.replace(path)
        except OSError as error:
            raise ModelError(
                f"cannot write {self.repo} ({self.megabytes} MB) to {path.parent}: "
                f"{error.strerror or error}",
                "make room there, or name another folder as `models`",
            ) from error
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

    def _reuse_hub_cache(self, draft: Path) -> bool:
        """Takes the weights from Hugging Face's own cache, if they are intact there."""
        from huggingface_hub import try_to_load_from_cache  # slow to import, and needed only once

        cached = try_to_load_from_cache(self.repo, _FILE_NAME, revision=self.revision)
        if not (isinstance(cached, str) and self._is_intact(Path(cached))):
            return False
        try:
            os.link(os.path.realpath(cached), draft)  # this takes no more room
        except OSError:  # the cache is on another file system
            shutil.copyfile(cached, draft)
        return True

    def _download(self, draft: Path) -> None:
        """Bypasses Hugging Face's cache, which would keep a second copy and never check it."""
        from huggingface_hub import hf_hub_download

        folder = draft.parent
        if shutil.disk_usage(folder).free < self.megabytes * 10**6:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        _log.info("downloading %s (%d MB) to %s", self.repo, self.megabytes, folder.parent)
        try:
            hf_hub_download(
                self.repo, _FILE_NAME, revision=self.revision, local_dir=folder, cache_dir=folder
            )
        except Exception as error:  # the hub client's error types differ between its versions
            if isinstance(error, OSError) and error.errno in _NO_ROOM:
                raise
            raise ModelError(
                f"cannot download {self.repo} ({type(error).__name__}); on a connected machine run "
                f"`aga models fetch{self.fetch_options} --models DIR`, copy DIR here and name it "
                "as `models`"
            ) from error
        if not self._is_intact(draft):
            raise ModelError(f"the download of {self.repo} does not have the expected SHA-256")

    def _is_intact(self, path: Path) -> bool:
        digest = hashlib.sha256()
        with path.open("rb") as file:
            for block in iter(lambda: file.read(2**20), b""):
                digest.update(block)
        return digest.hexdigest() == self.sha256
