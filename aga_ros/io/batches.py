"""Replays a folder of bags through Dask. Each bag succeeds or fails alone."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import dask

from aga_ros.errors import AgaError, InputError
from aga_ros.io.runs import SUMMARY, Run
from aga_ros.perceiver import Perceiver

_SUFFIXES = (".bag", ".db3", ".mcap")

_log = logging.getLogger(__name__)


class Verdict(NamedTuple):
    bag: Path
    text: str
    has_failed: bool = False


def is_batch(path: Path) -> bool:
    """A ROS 2 bag is a folder too."""
    return path.is_dir() and not (path / "metadata.yaml").exists()


def replay_folder(run: Run, jobs: int | None = None, scheduler: str = "") -> list[Verdict]:
    """`run.bags` is the folder. What an earlier call finished is kept, so a call resumes."""
    folder, out = run.bags[0].absolute(), run.out.absolute()
    bags = list(_bags_in(folder, out))
    if not bags:
        raise InputError(f"{run.bags[0]} holds no bags")
    eye = Perceiver(run.gallery, run.settings)  # so that features are computed once, and here
    jobs = min(jobs or os.cpu_count() or 1, len(bags))
    threads = run.settings.threads if scheduler else max((os.cpu_count() or 1) // jobs, 1)
    settings = replace(run.settings, threads=min(threads, run.settings.threads))
    names = [bag.relative_to(folder).with_suffix("") for bag in bags]
    verdicts, tasks = [], []
    for bag, name in zip(bags, names):
        own = out / (name if names.count(name) == 1 else bag.relative_to(folder))
        one = replace(run, bags=[bag], out=own, gallery=eye.gallery.folder, settings=settings)
        if run.overwrite or not (own / SUMMARY).exists():
            tasks.append(dask.delayed(_attempt, traverse=False)(_Opaque(one)))  # type: ignore[attr-defined]
        elif json.loads((own / SUMMARY).read_bytes())["made_with"] == one.made_with(eye):
            verdicts.append(Verdict(bag, "done already"))
        else:
            text = f"{own} holds results of another bag, gallery or setting; use --overwrite"
            verdicts.append(Verdict(bag, text, has_failed=True))
    _log.info("replaying %d of %d bags", len(tasks), len(bags))
    return sorted([*verdicts, *_computed(tasks, jobs, scheduler)])


class _Opaque:
    """Dask would take a dataclass apart, and hash its arrays."""

    def __init__(self, run: Run) -> None:
        self.run = run


def _computed(tasks: list[Any], jobs: int, scheduler: str) -> list[Verdict]:
    compute: Any = dask.compute  # type: ignore[attr-defined]
    if not scheduler:
        return list(compute(*tasks, scheduler="processes", num_workers=jobs, chunksize=1))
    try:
        from distributed import Client
    except ModuleNotFoundError as error:
        raise InputError("--scheduler needs Dask's `distributed`, the `cluster` extra") from error
    with Client(scheduler):  # type: ignore[no-untyped-call]
        return list(compute(*tasks))


def _attempt(task: _Opaque) -> Verdict:
    run = task.run
    cv2.setNumThreads(run.settings.threads)
    try:
        summary = run.execute(shows_progress=False)
    except Exception as error:  # whatever one bag does, the others go on
        cause = str(error) if isinstance(error, AgaError) else repr(error)
        return Verdict(run.bags[0], cause, has_failed=True)
    return Verdict(run.bags[0], f"{summary['frames']} frames")


def _bags_in(folder: Path, out: Path) -> Iterator[Path]:
    for path in sorted(folder.glob("[!.]*")):
        if path == out or path.name.endswith("detections.bag"):
            continue
        if is_batch(path):
            yield from _bags_in(path, out)
        elif path.is_dir() or path.suffix in _SUFFIXES:
            yield path
