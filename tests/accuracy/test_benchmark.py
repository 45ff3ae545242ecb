from aga_ros import Perceiver
from aga_ros.evaluation.benchmark.stopwatch import _STAGES, NETWORKS, Stopwatch


def test_the_stopwatch_reaches_every_stage_of_a_stream(demo_gallery, networks, frames):
    watch = Stopwatch()
    perceiver = Perceiver(demo_gallery, networks=watch.on(networks))
    with watch.on_stages():
        for frame in frames[:8]:
            perceiver.track(frame)
    assert set(watch.lap) == {*NETWORKS, *(stage for stage, *_ in _STAGES)}
