import math
from itertools import islice
from types import SimpleNamespace

import pytest

from aga_ros import Perceiver, Settings
from aga_ros.evaluation.benchmark import arrivals, calls, workloads
from aga_ros.evaluation.benchmark.stopwatch import _STAGES, BACK_END, FRONT_END, NETWORKS, Stopwatch
from aga_ros.evaluation.trial import Trial
from aga_ros.records import Box


def test_the_stopwatch_reaches_every_stage_of_a_stream(demo_gallery, networks, frames):
    watch = Stopwatch()
    with watch.on_stages():
        perceiver = Perceiver(demo_gallery, networks=watch.on(networks))
        for frame in frames[:8]:
            perceiver.track(frame)
    assert {stage for _, stage in watch.lap} == {*NETWORKS, *(stage for stage, *_ in _STAGES)}
    assert [end for end, stage in watch.lap if stage == "align tracks"] == [FRONT_END]
    assert [end for end, stage in watch.lap if stage == "verify"] == [BACK_END]
    assert min(watch.lap.values()) > 0


@pytest.mark.parametrize("way", arrivals.WAYS)
def test_an_arrival_is_timed_from_when_half_of_the_object_shows(data, way):
    box = Box(700 if way == arrivals.IS_PANNED_TO else 400, 100, 120, 120)
    photo = min((data / "coco/val2017").iterdir())
    arrival = arrivals.Arrival(way, data / "eth80/apple1", photo, box, start=3, speed=10)
    _, boxes, shares = zip(*islice(arrivals.frames_of(arrival), 40))
    assert shares[2] == 0 and shares[-1] == 1
    named_at = next(number for number, share in enumerate(shares) if share >= 0.5) + 6
    answers = (
        [SimpleNamespace(label="apple1" if number >= named_at else None, box=box)]
        for number, box in enumerate(boxes)
    )
    assert arrivals.delay_of(SimpleNamespace(track=lambda _: next(answers)), arrival) == 6 / 30
    assert arrivals.delay_of(SimpleNamespace(track=lambda _: []), arrival) == math.inf


def test_every_call_that_is_timed_is_right(data, networks, tmp_path):
    trial = Trial(data, tmp_path, Settings(), networks)
    crowds = {"three": workloads.crowd(trial, 3, 2)}
    figures = calls.run(trial, {"simulated": workloads.simulated(trial, 3)}, crowds).figures
    assert {name: row["right %"] for name, row in figures.items()} == dict.fromkeys(figures, 100)
    assert len(figures) == 10
