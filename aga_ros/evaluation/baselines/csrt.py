"""OpenCV's CSRT tracker. Its package would replace the OpenCV that aga_ros uses, so it runs as a
script in an environment of its own."""

from __future__ import annotations

import json
import subprocess
import sys
import time
import venv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_PACKAGE = "opencv-contrib-python-headless==4.11.0.86"


def tracked(
    cache: Path, pictures: Sequence[Path], box: Sequence[int], threads: int
) -> tuple[list[list[int] | None], float]:
    """Returns its box in each picture after the first, and the mean seconds of an update."""
    python, installed = cache / "csrt/bin/python", cache / "csrt/installed"
    if not installed.exists():
        venv.create(cache / "csrt", with_pip=True)
        subprocess.run([python, "-Im", "pip", "install", "--quiet", _PACKAGE], check=True)
        installed.touch()
    request = json.dumps([list(map(str, pictures)), list(box), threads])
    reply = subprocess.check_output([python, "-I", __file__], input=request, text=True)
    boxes, seconds = json.loads(reply)
    return boxes, seconds


def _track(pictures: list[str], box: list[int], threads: int) -> tuple[list[Any], float]:
    import cv2

    cv2.setNumThreads(threads)
    first, *others = map(cv2.imread, pictures)
    tracker = cv2.TrackerCSRT.create()  # type: ignore[attr-defined]
    tracker.init(first, box)
    started = time.perf_counter()
    updates = [tracker.update(picture) for picture in others]
    seconds = (time.perf_counter() - started) / len(others)
    return [found if is_found else None for is_found, found in updates], seconds


if __name__ == "__main__":
    json.dump(_track(*json.load(sys.stdin)), sys.stdout)
