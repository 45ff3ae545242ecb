"""The folders that aga_ros reads and writes."""

from __future__ import annotations

import errno
import fcntl
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

# In a checkout its entries are links to the top-level folders; in a wheel they are real files.
BUNDLED = Path(__file__).parent / "bundled"
TRAINED_MODELS = BUNDLED / "models"
DEMO_BAG, DEMO_PROMPTS = BUNDLED / "demo/demo.bag", BUNDLED / "demo/prompts.json"
DEMO_TOUR = BUNDLED / "demo/tour.bag"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aga_ros"


def training_cache() -> Path:
    return cache_folder() / "training"


def default_gallery() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "aga_ros/gallery"


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """Readers see the old file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    with new_file(path) as file:
        file.write(data)


@contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """Raises BlockingIOError if another holds it. A holder that is killed lets go."""
    with path.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOSYS):  # a file system without locks
                raise
        # Its last holder may have removed it between the opening and the locking.
        if not (path.exists() and os.path.samestat(path.stat(), os.fstat(file.fileno()))):
            raise BlockingIOError(path)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)
