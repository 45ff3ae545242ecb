import resource
from contextlib import contextmanager

import numpy as np
import pytest
from support import demo_records, lines_of, write_bag

from aga_ros import InputError
from aga_ros.io.bags import Recording
from aga_ros.io.video import Video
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
