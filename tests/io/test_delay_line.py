import pytest

from aga_ros.io.delay_line import DelayLine


def released(known_until, most_held=100):
    """Runs 5 s of a 10 Hz camera in steps of 10 ms. Returns the frames that left, by step."""
    step, left = 0, {}
    line = DelayLine(lambda frame: frame <= known_until(step), patience=3)
    for step in range(500):
        if step % 10 == 0:
            line.add(step, step / 100)
        if frames := line.due(step / 100, most_held):
            left[step] = frames
    return left


@pytest.mark.parametrize(
    ("known_until", "delay"),
    [(lambda step: step, 0), (lambda step: step - 50, 50), (lambda step: step // 100 * 100, 90)],
    ids=["timely", "late", "every second"],
)
def test_frames_leave_one_by_one_and_no_later_than_needed(known_until, delay):
    left = released(known_until)
    assert [frames for _, frames in sorted(left.items())][:40] == [[10 * n] for n in range(40)]
    assert max(step - frames[0] for step, frames in left.items()) == pytest.approx(delay, abs=1)


def test_nothing_waits_beyond_the_patience_or_the_room():
    assert min(released(lambda _: -1)) == 301
    assert min(released(lambda _: -1, most_held=5)) == 50
