from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st
from support import header

from aga_ros.io.pairing import Pairer, stamp_ns

TOPICS = {"rgb": "/left", "right": "/right"}


def paired(pairer, arrivals):
    """Takes (role, milliseconds), and gives the milliseconds of each pair."""
    sets = [pairer.add(role, SimpleNamespace(header=header(ms * 10**6))) for role, ms in arrivals]
    return [tuple(stamp_ns(one[role]) // 10**6 for role in TOPICS) for one in sets if one]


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
