"""Each figure of docs/results.md, on a slice, against what was measured on that slice."""

import json
from pathlib import Path

import pytest
from support import aga

from aga_ros import Settings
from aga_ros.evaluation.suite import PROTOCOLS
from aga_ros.evaluation.trial import PRODUCT, Trial
from aga_ros.yaml_files import read_mapping

MEASURED = read_mapping(Path(__file__).with_name("measured.yaml"))
# For each kind of figure: 1 if more is better, and by how much it may get worse.
KINDS = {
    "percent": (1, 3),
    "fraction": (1, 0.03),
    "percent error": (-1, 3),
    "error": (-1, 0.03),
    "centimetres": (-1, 0.3),
    "count": (-1, 0),
}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_figures_hold(protocol, data, networks, tmp_path):
    measured = dict(MEASURED[protocol])
    trial = Trial(data, tmp_path, Settings(), networks, measured.pop("share"), with_baselines=False)
    figures = PROTOCOLS[protocol](trial).figures
    assert measured
    for kind, rows in measured.items():
        sign, slack = KINDS[kind]
        for row, values in rows.items():
            for name, value in values.items():
                assert sign * (figures[row][name] - value) >= -slack, (row, name, figures[row])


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
