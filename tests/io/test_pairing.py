from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import header

from aga_ros.io.pairing import Pairer, stamp_ns

TOPICS = {"rgb": "/left", "right": "/right"}
RGBD = {"rgb": "/colour", "depth": "/depth"}


def paired(pairer, arrivals, roles=TOPICS):
    """Takes (role, milliseconds), and gives the milliseconds of each pair."""
    sets = [pairer.add(role, SimpleNamespace(header=header(ms * 10**6))) for role, ms in arrivals]
    return [tuple(stamp_ns(paired[role]) // 10**6 for role in roles) for paired in sets if paired]


@given(
    st.sets(st.integers(1, 25)),
    st.sets(st.integers(1, 25)),
    st.integers(-4, 4),
    st.integers(-200, 200),
)
def test_exactly_the_frames_that_both_cameras_sent_are_paired(left, right, skew, delay):
    arrivals = [(33 * n, "rgb", 33 * n) for n in left] + [
        (33 * n + delay, "right", 33 * n + skew) for n in right
    ]
    pairs = paired(Pairer(TOPICS), [arrival[1:] for arrival in sorted(arrivals)])
    assert pairs == [(33 * n, 33 * n + skew) for n in sorted(left & right)]


def test_pairing_goes_on_after_a_bag_loops():
    arrivals = [
        ("rgb", 900),
        ("right", 900),
        ("rgb", 1000),
        ("right", 100),
        ("rgb", 100),
        ("right", 1000),
    ]
    assert paired(Pairer(TOPICS), arrivals) == [(900, 900), (100, 100)]


def test_it_says_why_nothing_pairs():
    for arrivals, cause in (
        ([("rgb", 100)], "a topic is silent; messages: 1 on /left, 0 on /right"),
        ([("rgb", 0), ("right", 0)], "the stamps are 0"),
        ([("rgb", 100), ("right", 150), ("rgb", 200)], "50 ms apart"),
    ):
        pairer = Pairer(TOPICS)
        assert paired(pairer, arrivals) == [] and cause in pairer.why_unpaired(TOPICS)


def paired_with_depth(colours, depths, delay=0):
    """Depth arrives `delay` milliseconds later than colour of the same stamp."""
    arrivals = [(ms, "rgb", ms) for ms in colours] + [(ms + delay, "depth", ms) for ms in depths]
    return paired(Pairer(RGBD), [arrival[1:] for arrival in sorted(arrivals)], RGBD)


@pytest.mark.parametrize("delay", [-70, 1, 70])
@pytest.mark.parametrize(
    ("colour_rate", "depth_rate"),
    [(30, 30), (10, 10), (5, 5), (30, 15), (30, 6), (15, 90), (25, 30)],
)
def test_depth_that_runs_free_is_paired_at_the_slower_rate(colour_rate, depth_rate, delay):
    rng, period = np.random.default_rng(0), 1000 / depth_rate
    colours = [round(ms) for ms in np.arange(1000, 4000, 1000 / colour_rate)]
    depths = [round(ms + rng.uniform(-1, 1)) for ms in np.arange(1000 + period / 2, 4700, period)]
    known = depths[1] + max(delay, 0)  # when the depth's period can first be measured
    pairs = [pair for pair in paired_with_depth(colours, depths, delay) if pair[0] > known]
    assert len(pairs) >= min(colour_rate, depth_rate) * (4000 - known) / 1000 - 2
    assert len({depth for _, depth in pairs}) == len(pairs)
    faster = max(colour_rate, depth_rate)
    assert max(abs(colour - depth) for colour, depth in pairs) <= max(620 / faster, 20)


@pytest.mark.parametrize("delay", [-70, 1, 70])
def test_a_synchronised_camera_keeps_each_frame_with_its_depth(delay):
    colours = list(range(1000, 2000, 33))
    depths = colours[:9] + colours[10:20]
    assert paired_with_depth(colours, depths, delay) == [(ms, ms) for ms in depths]


def test_old_depth_is_not_used_and_its_silence_is_named():
    pairs = paired_with_depth(range(1000, 3500, 50), [1000, 2000, 3000])
    assert pairs == [(1000, 1000), (2000, 2000), (3000, 3000)]
    pairer = Pairer(RGBD)
    arrivals = [("depth", 100), *(("rgb", ms) for ms in range(100, 400, 33))]
    assert paired(pairer, arrivals, RGBD) == [(100, 100)]
    assert pairer.is_stuck and "a topic is silent" in pairer.why_unpaired(RGBD)


def test_depth_from_before_a_loop_is_not_used_after_it():
    arrivals = [("rgb", 110), ("depth", 110), ("rgb", 100), ("depth", 100)]
    assert paired(Pairer(RGBD), arrivals, RGBD) == [(110, 110), (100, 100)]
