"""Replays a folder of bags in parallel. Each bag succeeds or fails alone."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2

from aga_ros.errors import AgaError, InputError
from aga_ros.io.bag_files import is_ros2_bag
from aga_ros.io.footage import is_footage
from aga_ros.perceiver import Perceiver
from aga_ros.replay.anomalies import tallies
from aga_ros.replay.executors import open_executor
from aga_ros.replay.results import is_result_bag
from aga_ros.replay.runs import SUMMARY, Run

_SUFFIXES = (".bag", ".db3", ".mcap")

_log = logging.getLogger(__name__)


class Verdict(NamedTuple):
    bag: Path
    text: str
    has_failed: bool = False


def is_batch(path: Path) -> bool:
    """A folder with pictures and no bags is one recording."""
    return _is_plain_folder(path) and (not is_footage(path) or any(_bags_in(path, None)))


def replay_folder(run: Run, jobs: int | None = None, scheduler: str = "") -> list[Verdict]:
    """`run.bags` is the folder. What an earlier call finished is kept, so a call resumes."""
    folder, out = run.bags[0].absolute(), run.out.absolute()
    bags = list(_bags_in(folder, out))
    if not bags:
        raise InputError(f"{run.bags[0]} holds no bags or pictures; name a video itself")
    perceiver = Perceiver(run.gallery, run.settings)  # so that features are computed once, here
    jobs = min(jobs or os.cpu_count() or 1, len(bags))
    threads = run.settings.threads if scheduler else max((os.cpu_count() or 1) // jobs, 1)
    settings = replace(run.settings, threads=min(threads, run.settings.threads))
    names = [bag.relative_to(folder).with_suffix("") for bag in bags]
    shared = replace(run, gallery=perceiver.gallery.folder, settings=settings)
    verdicts, waiting = [], {}
    for bag, name in zip(bags, names):
        results = out / (name if names.count(name) == 1 else bag.relative_to(folder))
        bag_run, summary = replace(shared, bags=[bag], out=results), results / SUMMARY
        if run.overwrite or not summary.exists():
            waiting[bag] = bag_run
        elif json.loads(summary.read_bytes())["made_with"] == bag_run.made_with(perceiver):
            verdicts.append(Verdict(bag, "done already"))
        else:
            text = f"{results} holds results of another bag, gallery or setting; use --overwrite"
            verdicts.append(Verdict(bag, text, has_failed=True))
    _log.info("replaying %d of %d bags", len(waiting), len(bags))
    with open_executor(jobs, scheduler) as executor:
        # As an argument, Dask would take the dataclass apart.
        futures = {bag: executor.submit(partial(_attempt, waiting[bag])) for bag in waiting}
        verdicts += [_verdict(bag, future) for bag, future in futures.items()]
    return sorted(verdicts)


def _attempt(run: Run) -> Verdict:
    cv2.setNumThreads(run.settings.threads)
    try:
        summary = run.execute(shows_progress=False)
    except (AgaError, OSError) as error:
        return Verdict(run.bags[0], str(error), has_failed=True)
    anomalies = [f"{kind.title}: {total}" for kind, total, _ in tallies(summary) if total]
    return Verdict(run.bags[0], "; ".join([f"{summary['frames']} frames", *anomalies]))


def _verdict(bag: Path, future: Future[Verdict]) -> Verdict:
    try:
        return future.result()
    except BrokenExecutor:
        cause = "its worker died; if memory ran out, run again with fewer --jobs"
    except Exception as error:  # whatever one bag or its machine does, the others go on
        cause = repr(error)
    return Verdict(bag, cause, has_failed=True)


def _is_plain_folder(path: Path) -> bool:
    """A ROS 2 bag is a folder too."""
    return path.is_dir() and not is_ros2_bag(path)


def _bags_in(folder: Path, out: Path | None) -> Iterator[Path]:
    for path in sorted(folder.glob("[!.]*")):
        if path == out:
            continue
        if _is_plain_folder(path):
            yield from _bags_in(path, out)
        elif path.is_dir() or (path.suffix in _SUFFIXES and not is_result_bag(path)):
            yield path
