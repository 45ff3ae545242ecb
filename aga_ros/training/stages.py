"""The order in which the files of `models/` are made."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from aga_ros.errors import InputError
from aga_ros.network.model_files import fetch_backbone
from aga_ros.network.runtime import load_networks, load_tables
from aga_ros.settings import Settings
from aga_ros.training import calibration, cutter, finder, metric, synthesizer
from aga_ros.training.dataset import Dataset
from aga_ros.training.features import described


def run(names: Sequence[str], data: Path, cache: Path, out: Path) -> None:
    """A stage reads what earlier ones left in `cache` and `out`."""
    training, held_out = Dataset(data, cache, "train"), Dataset(data, cache, "validation")

    def render() -> None:
        training.render()
        held_out.render()

    stages: dict[str, Callable[[], object]] = {
        "render": render,
        "finder": lambda: finder.train(training, out / "finder.onnx"),
        "cutter": lambda: cutter.train(training, out / "cutter.onnx"),
        "metric": lambda: metric.train(described(training), out),
        "synthesizer": lambda: synthesizer.train(
            described(training), load_tables(out), out / "synthesizer.safetensors"
        ),
        "calibration": lambda: calibration.train(
            held_out, load_networks(Settings(), out), out / "calibration.safetensors"
        ),
    }
    for name in set(names) - set(stages):
        raise InputError(f"unknown stage {name!r}; known: {', '.join(stages)}")
    fetch_backbone()
    for name, stage in stages.items():
        if name in names or not names:
            stage()
