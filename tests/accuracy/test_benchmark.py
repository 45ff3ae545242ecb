from aga_ros import Perceiver, Settings
from aga_ros.evaluation.benchmark import calls, workloads
from aga_ros.evaluation.benchmark.stopwatch import _STAGES, NETWORKS, Stopwatch
from aga_ros.evaluation.trial import Trial


def test_the_stopwatch_reaches_every_stage_of_a_stream(demo_gallery, networks, frames):
    watch = Stopwatch()
    perceiver = Perceiver(demo_gallery, networks=watch.on(networks))
    with watch.on_stages():
        for frame in frames[:8]:
            perceiver.track(frame)
    assert set(watch.lap) == {*NETWORKS, *(stage for stage, *_ in _STAGES)}


def test_every_call_that_is_timed_is_right(data, networks, tmp_path):
    trial = Trial(data, tmp_path, Settings(), networks)
    crowds = {"three": workloads.crowd(trial, 3, 2)}
    figures = calls.run(trial, {"simulated": workloads.simulated(trial, 3)}, crowds).figures
    assert {name: row["right %"] for name, row in figures.items()} == dict.fromkeys(figures, 100)
    assert len(figures) == 11
