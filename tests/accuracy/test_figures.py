"""Each figure of docs/results.md on a slice. A slice is noisy, so its bar is a little lower."""

import json

import pytest
from support import aga

from aga_ros import Settings
from aga_ros.evaluation.suite import PROTOCOLS
from aga_ros.evaluation.trial import PRODUCT, Trial

GUARDS = {
    "conveyor": (
        1,
        {
            "reference frames": (37, 37),
            "found %": (90, 100),
            "track ids": (1, 1),
            "depth within 5%": (90, 100),
            "false labels": (0, 0),
        },
    ),
    "search": (0.15, {"F1": (55, 100), "ghosts a frame": (0, 0.3)}),
    "twins": (0.25, {"both found %": (70, 100)}),
    "discovery": (0.25, {"F1": (78, 100)}),
    "click": (0.08, {"mean IoU": (0.72, 1)}),
    "depth": (1, {"within 3%": (87, 100), "over 10% off": (0, 2)}),
    "solids": (0.15, {"centre cm": (0, 2), "size %": (0, 16), "long axis degrees": (0, 10)}),
    "shelf": (
        1,
        {"upright %": (97, 100), "placed %": (75, 100), "spread cm, 95th percentile": (0, 5)},
    ),
    "kitchen": (1, {"upright %": (100, 100), "spread cm, 95th percentile": (0, 3.3)}),
    "coil": (0.2, {"mean": (94, 100)}),
    "lmo": (0.12, {"unchanged": (90, 100)}),
    "photos": (0.5, {"right nearest %": (85, 100), "right label %": (70, 100)}),
    "strangers": (0.3, {"right label %": (78, 100), "strangers named %": (0, 7)}),
    "attributes": (0.1, dict.fromkeys(("colour", "shape", "material", "parts"), (0.82, 1))),
    "words": (0.3, {"top-1 %": (40, 100)}),
    "unusual": (0.15, {"right %": (70, 100)}),
    "ranking": (0.25, dict.fromkeys(("elongated", "textured", "shiny", "boxy"), (82, 100))),
    "tracking": (0.15, {"IDF1": (82, 100)}),
}


@pytest.mark.parametrize("protocol", GUARDS)
def test_the_figures_hold(protocol, data, networks, tmp_path):
    share, bounds = GUARDS[protocol]
    trial = Trial(data, tmp_path, Settings(), networks, share, with_baselines=False)
    figures = PROTOCOLS[protocol](trial).figures[PRODUCT]
    for name, (least, most) in bounds.items():
        assert least <= figures[name] <= most, figures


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
