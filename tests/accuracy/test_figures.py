"""Runs each protocol as guards.yaml says, and compares its figures with measured.yaml."""

import json
import math
import os
from pathlib import Path

import pytest
from support import aga

from aga_ros import Settings
from aga_ros.evaluation.measured import entry_name, read_figures
from aga_ros.evaluation.suite import PROTOCOLS
from aga_ros.evaluation.trial import PRODUCT, Trial
from aga_ros.yaml_files import read_mapping
from examples import ROOT

GUARDS, MEASURED = read_mapping(Path(__file__).with_name("guards.yaml")), read_figures(ROOT)
# For each kind of figure: the lowest and the highest value that may follow a measured one.
KINDS = {
    "percent": lambda value: (value - 3, math.inf),
    "fraction": lambda value: (value - 0.03, math.inf),
    "count": lambda value: (value, math.inf),
    "percent error": lambda value: (-math.inf, value + 3),  # also for degrees
    "error": lambda value: (-math.inf, value + 0.03),
    "centimetres": lambda value: (-math.inf, value + 0.3),
    "error count": lambda value: (-math.inf, value),
    # A fall fails too, so that a gain is recorded, and so that no network can escape the count.
    "cost": lambda value: (0.85 * value, 1.15 * value),
}


def bounds(protocol):
    """Yields each guarded figure's method and measure, with its lowest and highest value."""
    guard = dict(GUARDS[protocol])
    measured = MEASURED[entry_name(protocol, guard.pop("share", 1))]
    guard.pop("optional", None)
    for kind, rows in guard.items():
        for method, measures in rows.items():
            for measure in measures:
                yield method, measure, *KINDS[kind](measured[method][measure])


def broken(protocol, figures):
    return [
        f"{method}, {measure}: {figures[method][measure]:.4g} is not in {low:.4g} to {high:.4g}"
        for method, measure, low, high in bounds(protocol)
        if not low <= figures[method][measure] <= high
    ]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_figures_hold(protocol, networks, tmp_path, request):
    guard = GUARDS[protocol]
    if guard.get("optional") and not os.environ.get("AGA_ALL_GUARDS"):
        pytest.skip("an optional guard; set AGA_ALL_GUARDS=1 to run it")
    data = tmp_path if protocol == "demo" else request.getfixturevalue("data")
    trial = Trial(data, tmp_path, Settings(), networks, guard.get("share", 1), with_baselines=False)
    faults = broken(protocol, PROTOCOLS[protocol](trial).figures)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_no_guard_is_met_by_making_no_error(protocol):
    """A product that finds nothing makes no error, so each guard must also ask for a result."""
    assert any(low > 0 and high == math.inf for *_, low, high in bounds(protocol))


def test_swaps_fails_if_nothing_is_ever_named(data, networks, tmp_path, monkeypatch):
    monkeypatch.setattr("aga_ros.Perceiver.track", lambda *_: [])
    trial = Trial(data, tmp_path, Settings(), networks, 0.02, with_baselines=False)
    faults = broken("swaps", PROTOCOLS["swaps"](trial).figures)
    assert len(faults) == 2 and all("named before the swap %: 0 " in fault for fault in faults)


def test_eval_writes_tables_with_baselines_and_pictures(data, networks, tmp_path):
    result = aga(
        "eval", "lmo", "viewpoint", "synthesis", "--share", 0.05, "--data", data, "--out", tmp_path
    )
    assert result.returncode == 0, result.stderr
    figures = json.loads((tmp_path / "lmo.json").read_text())
    assert (
        figures[PRODUCT]["unchanged"] > 75 and figures["DINOv2-S, masked input"]["unchanged"] > 60
    )
    low, high = figures[PRODUCT]["unchanged, 95%"]
    assert low <= figures[PRODUCT]["unchanged"] <= high
    assert (
        "| colour histogram |" in result.stdout and "lmo.png" in (tmp_path / "lmo.md").read_text()
    )
    assert (tmp_path / "synthesis.png").stat().st_size and "range, scans" in result.stdout
    synthetic = json.loads((tmp_path / "synthesis.json").read_text())["synthetic"]
    assert synthetic["nearer than the source, features %"] > 70
