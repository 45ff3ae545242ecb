import math
from types import SimpleNamespace

import numpy as np
import pytest

from aga_ros.tracking.clock import StreamClock


def times_of(stamps):
    clock, picture, times = StreamClock(), SimpleNamespace(rgb=np.zeros((4, 4, 3))), []
    for stamp in stamps:
        clock.advance(SimpleNamespace(stamp=stamp, picture=picture))
        times.append((clock.now, clock.elapsed))
    return times


def test_the_date_of_a_recording_does_not_change_its_times():
    early, late = (times_of(start + np.arange(100) / 30) for start in (1.0, 1.7e9))
    assert early == late
    assert early[-1][0] - early[0][0] == pytest.approx(99 / 30, rel=0.01)


def test_stamps_that_go_back_break_the_stream_and_time_goes_on():
    (_, (before, step), (after, jump)) = times_of([5.0, 5.5, 1.0])
    assert step == 0.5 and jump == math.inf and after > before
