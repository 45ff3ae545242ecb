import resource
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import demo_records, lines_of, write_bag

from aga_ros import InputError, Symmetry
from aga_ros.io.bags import Recording
from aga_ros.io.transforms import Rigid
from aga_ros.io.video import Video
from aga_ros.replay.report import Report
from aga_ros.replay.results import FILE_NAMES, Results
from aga_ros.replay.runner import replay


@contextmanager
def room_for(byte_count):
    """Past it, a write fails as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def film(path):
    with Video(path, 10) as video:
        for rgb in np.random.default_rng(0).integers(256, size=(20, 121, 161, 3), dtype=np.uint8):
            video.add(rgb)


def test_a_video_that_does_not_fit_the_disk_is_an_error(tmp_path):
    film(tmp_path / "whole.mp4")
    size = (tmp_path / "whole.mp4").stat().st_size
    for room in (0, size // 2, size - 150):
        with pytest.raises(InputError, match="cannot write the video"), room_for(room):
            film(tmp_path / "cut.mp4")


@pytest.fixture
def outcome(taught, tmp_path):
    with Recording([write_bag(tmp_path / "short.bag", demo_records(1))]) as recording:
        return next(replay(taught, recording))


def fill(results, outcome):
    results.add(outcome)
    for name in FILE_NAMES[3:]:
        results.attach(name, "")


def test_results_with_a_broken_video_stay_partial(outcome, tmp_path):
    broken = pytest.raises(InputError, match="cannot write the video")
    with broken, Results(tmp_path / "OUT", 10) as results:
        fill(results, outcome)
        (tmp_path / "OUT/partial.annotated.mp4").unlink()
    assert not any((tmp_path / "OUT" / name).exists() for name in FILE_NAMES)


def test_symmetries_reach_the_json_lines_and_the_report(outcome, tmp_path):
    mug = next(found for found in outcome.detections if found.label == "mug")
    turns = (Symmetry((0.0, 0.0, 1.0), (0.01, 0.0, 0.0), 0), Symmetry((1, 0, 0), (0, 0, 0), 2))
    rigid = Rigid(Rotation.from_euler("x", 1), np.ones(3))
    summary = defaultdict(dict)
    pages = []
    with Results(tmp_path / "OUT", 10) as results:
        for symmetries in ((), turns):
            changed = replace(
                outcome, detections=[replace(mug, symmetries=symmetries)], rigid=rigid
            )
            fill(results, changed)
            report = Report("run", [])
            report.add(changed)
            pages.append(report.html(["mug"], summary))
    without, written = (line["objects"][0]["symmetries"] for line in lines_of(tmp_path / "OUT"))
    assert without == [] and pages[0] != pages[1]
    assert (
        tuple(Symmetry(tuple(x["axis"]), tuple(x["point"]), x["order"]) for x in written) == turns
    )


def test_two_replays_cannot_share_a_folder(outcome, tmp_path):
    folder = tmp_path / "OUT"
    late = Results(folder, 10)
    with Results(folder, 10) as first:
        fill(first, outcome)
        with pytest.raises(InputError, match="another replay"), Results(folder, 10, True) as second:
            second.add(outcome)
        first.add(outcome)
    with pytest.raises(InputError, match="already holds results"), late:
        late.add(outcome)
    assert len(lines_of(folder)) == 2
    assert {path.name for path in folder.iterdir()} == set(FILE_NAMES)
