"""The `aga` command, each time in a new process."""

from __future__ import annotations

import json
import subprocess
import sys

from aga_ros.evaluation.benchmark.timing import timed
from aga_ros.evaluation.benchmark.workloads import Workload
from aga_ros.evaluation.protocols.streams import conveyor_figures
from aga_ros.evaluation.trial import Outcome, Trial

_AGA = "from aga_ros.cli.main import main; main()"
_STARTS = 5


def run(trial: Trial, real: Workload) -> Outcome:
    """At default settings. A replay also writes its video and its report."""
    bare, _ = _started("import numpy, cv2")
    rows = {"import numpy, cv2": {"seconds": bare}}
    for name, words, expected in (
        ("--help", ["--help"], "replay"),
        ("gallery list", ["gallery", "list", "--gallery", real.gallery], "box"),
    ):
        seconds, printed = _started(_AGA, *words)
        right = 100 * (expected in printed)
        rows[name] = {"seconds": seconds, "times that": seconds / bare, "right %": right}
    folder = trial.folder("conveyor")
    for name, part in (("a tenth", ["--start", 4, "--duration", 0.8]), ("all", [])):
        out = trial.scratch / f"replay of {name}"
        words = ["replay", folder / "conveyor.bag", "--gallery", real.gallery, "--out", out, *part]
        seconds, _ = timed(_printed, _AGA, *words)
        lines = [*map(json.loads, (out / "detections.jsonl").read_text().splitlines())]
        frames = [(line["stamp"], line["objects"]) for line in lines]
        rows[f"replay, {name} of a 1280x720 bag"] = {
            "seconds": seconds,
            "frames": len(frames),
            "right %": conveyor_figures(frames, folder / "reference.jsonl")["found %"],
        }
    return Outcome("Commands", rows)


def _started(code: str, *words: object) -> tuple[float, str]:
    return min(timed(_printed, code, *words) for _ in range(_STARTS))


def _printed(code: str, *words: object) -> str:
    command = [sys.executable, "-c", code, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
