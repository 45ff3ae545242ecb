"""When the networks run, and that their speed changes no result unless the stream is live."""

import threading
import time
from collections import Counter
from dataclasses import replace

import pytest
from support import PROMPTS, labels, true_box

from aga_ros import Frame, Perceiver, Settings
from aga_ros.camera import stereo

TASKS = "proposal_network", "mask_decoder", "embedder", "shape_embedder"


def watched(networks, before):
    """Returns networks that call `before` with their task's name each time that they run."""

    def wrapped(task):
        return lambda *inputs: (before(task), getattr(networks, task)(*inputs))[1]

    return replace(networks, **{task: wrapped(task) for task in TASKS})


def test_ordinary_frames_need_no_network_and_no_disparity_map(
    demo_gallery, networks, frames, monkeypatch
):
    calls, match = Counter(), stereo.bare_match
    monkeypatch.setattr(stereo, "bare_match", lambda *x: (calls.update(["stereo"]), match(*x))[1])
    perceiver = Perceiver(demo_gallery, networks=watched(networks, lambda x: calls.update([x])))
    perceiver.track(frames[0])
    assert calls["stereo"] and calls["embedder"]
    calls.clear()
    for frame in frames[1:5]:
        assert labels(found := perceiver.track(frame)) == sorted(PROMPTS)
        assert all(one.position for one in found)
    assert not calls


def test_a_slow_back_end_gives_the_same_results(demo_gallery, networks, frames):
    def results(used):
        perceiver = Perceiver(demo_gallery, networks=used)
        return [[found.to_json() for found in perceiver.track(frame)] for frame in frames[:32]]

    assert results(watched(networks, lambda _: time.sleep(0.02))) == results(networks)


def test_a_live_stream_goes_on_while_the_back_end_is_held_up(demo_gallery, networks, stage):
    gate = threading.Event()

    def held_up(task):
        if threading.current_thread() is not threading.main_thread():
            assert gate.wait(60)

    perceiver = Perceiver(demo_gallery, networks=watched(networks, held_up), is_live=True)

    def shown(number):
        objects = [("mug", 140, 180), ("banana", 400, 180)][: 1 + (number > 0)]
        return perceiver.track(Frame(stage(*objects, shift=3 * number), stamp=1 + number / 30))

    gate.set()
    shown(0)
    gate.clear()
    assert [labels(shown(number)) for number in range(1, 15)] == [["mug"]] * 14
    assert perceiver.busy_seconds > 0
    gate.set()
    while perceiver.busy_seconds:
        time.sleep(0.01)
    # The banana was found 14 frames ago, and is reported where it is now.
    (banana,) = [found for found in shown(15) if found.label == "banana"]
    assert banana.box.centre == pytest.approx([400 - 45, 180], abs=6)


def test_the_caller_may_write_each_frame_into_the_same_array(
    taught, frames, demo_gallery, networks
):
    other = Perceiver(demo_gallery, Settings(), networks=networks)
    left, right = frames[0].rgb.copy(), frames[0].right.copy()
    for frame in frames[:24]:
        left[:], right[:] = frame.rgb, frame.right
        reused = other.track(replace(frame, rgb=left, right=right))
        left[:] = right[:] = 0
        assert [x.to_json() for x in reused] == [x.to_json() for x in taught.track(frame)]


def test_a_failed_search_is_made_again_in_the_next_frame(demo_gallery, networks, frames):
    faults = [RuntimeError("once")]

    def failing(_):
        if faults:
            raise faults.pop()

    perceiver = Perceiver(demo_gallery, networks=watched(networks, failing))
    with pytest.raises(RuntimeError, match="once"):
        perceiver.track(frames[0])
    (mug,) = [found for found in perceiver.track(frames[1]) if found.label == "mug"]
    assert mug.box.iou(true_box("mug", 1)) > 0.7
