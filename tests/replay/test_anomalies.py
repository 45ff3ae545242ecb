import json
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from support import (
    PROMPTS,
    RIGHT,
    START_NS,
    box_region,
    demo_records,
    edited,
    image,
    rgbd_records,
    stamped,
    transform,
    write_bag,
)

from aga_ros import Detection, InputError
from aga_ros.io.images import decode_colour
from aga_ros.io.pairing import stamp_ns
from aga_ros.problems import Effect, Problem
from aga_ros.records import Box
from aga_ros.replay.anomalies import Anomalies


def counted(frames, period=0.1, problems=()):
    """Each frame lists the mugs' places along x, None for one without a position."""
    anomalies, region = Anomalies(), box_region((0, 0, 9, 9))
    for number, places in enumerate(frames):
        mugs = [Detection(region, "mug", position=x and (x, 0, 1)) for x in places]
        anomalies.add(
            SimpleNamespace(
                placed=[*mugs, Detection(region), Detection(region)],
                synced=SimpleNamespace(offset=number * period),
                problems=[Problem(Effect.NONE, problem.format(number)) for problem in problems],
            )
        )
    return {key: counts for key, counts in anomalies.summary().items() if counts}


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([[1], [1.02], [0.99], [], [1]], {}),
        ([[1], [None], [None], [1]], {"without_position": {"mug": 2}}),
        ([[1], [2, 1], [1, 2], [2]], {"duplicate_names": {"mug": 2}}),
        ([[1], [1], [1.15], [1], [1]], {"jumps": {"mug": 2}}),
        ([[1], [], [], [1.59], [1.59]], {"jumps": {"mug": 1}}),
        ([[1], *[[]] * 20, [1.59]], {}),
        ([[1], [1.08], [1.22], [1.42], [1.62], [1.82]], {}),
    ],
)
def test_each_kind_is_counted_and_honest_motion_is_not(frames, expected):
    assert counted(frames) == expected


def test_a_problem_is_one_while_its_figures_vary():
    summary = counted([[]] * 12, problems=["rows are {}.5 px apart"])
    assert summary == {"problems": {"rows are 0.5 px apart": 12}}


def test_the_replay_and_the_doctor_count_the_same(run, perceiver, frames, tmp_path):
    """The depth steps back by 15 cm, and then fails. A second mug stands beside the first."""
    rgb, box = frames[0].rgb.copy(), Box(*PROMPTS["mug"]).grown(8, (480, 640))
    perceiver.enroll("<mug>", rgb_frame := replace(frames[0], right=None), box=PROMPTS["mug"])
    rgb[box._replace(x=20, y=20).slices] = rgb[box.slices]
    stream = [replace(rgb_frame, rgb=rgb)] * 4
    near, far, blind = (rgbd_records(stream, metres) for metres in (0.8, 0.95, 0))
    bag = write_bag(tmp_path / "a.bag", [*near[:6], *far[6:9], *blind[9:]])
    printed = run("replay", bag, "--gallery", "gallery", "--out", "OUT")
    checked = run("doctor", bag, "--gallery", "gallery")
    page = Path("OUT/report.html").read_text("utf-8").lower()
    summary = json.loads(Path("OUT/summary.json").read_text())
    for key, title, count in (
        ("without_position", "sightings without a position", 2),
        ("duplicate_names", "duplicate names", 4),
        ("jumps", "jumps in position", 1),
    ):
        line = f"{title}: {count} (<mug> {count})"
        assert summary[key] == {"<mug>": count}
        assert line in printed and f"warning {line}\n        fix: " in checked
        assert line.replace("<mug>", "&lt;mug&gt;") in page
    assert summary["topics"] == {"rgb": near[1][0], "depth": near[2][0]}
    assert f"{near[1][0]} (rgb), {near[2][0]} (depth)" in page


def test_the_doctor_reports_what_withholds_results(run, demo_gallery, tmp_path):
    def knocked(sent):
        return image(np.roll(decode_colour(sent), 6, axis=0), "rgb8", stamp_ns(sent))

    bag = write_bag(tmp_path / "a.bag", edited(demo_records(3), RIGHT, knocked))
    with pytest.raises(InputError, match="checks failed") as failure:
        run("doctor", bag, "--gallery", demo_gallery)
    assert re.search("FAULT   tracking: in 3 of 3 frames, no depth.*\n +fix", failure.value.printed)


@pytest.mark.parametrize(
    ("child", "cause"),
    [
        ("elsewhere", "no transform connects 'left_optical' with 'map'"),
        ("left_optical", r"is \d{9,}\.\d+ s later.*different clocks"),
    ],
)
def test_positions_that_tf_withholds_are_put_down_to_tf(run, demo_gallery, child, cause):
    """The camera's stamps count from boot, and those of TF from 1970."""
    records = edited(demo_records(2), "", lambda x: stamped(x, stamp_ns(x) - START_NS + 50 * 10**9))
    records.insert(0, ("/tf", transform("map", child, START_NS, (0, 0, 1))))
    bag = write_bag(Path("a.bag"), records, period_ns=10**7)
    printed = run("replay", bag, "--gallery", demo_gallery, "--target-frame", "map", "--out", "OUT")
    assert re.search(f"sightings without a position: 8 .*{cause}.*publish TF", printed)
    assert "give the camera depth" not in printed + Path("OUT/report.html").read_text("utf-8")
