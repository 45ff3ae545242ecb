import io
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from support import PROMPTS, demo_records, labels, write_bag

from aga_ros import InputError, ModelError, Perceiver
from aga_ros.io.bags import Recording
from aga_ros.recognition.verification import Verifier
from aga_ros.replay.runner import replay


def test_the_frames_after_a_failed_search_are_not_empty(taught, tmp_path, monkeypatch):
    def fail_once(*_, **__):
        monkeypatch.undo()
        raise InputError("this frame is bad")

    monkeypatch.setattr(Verifier, "examined", fail_once)
    with Recording([write_bag(tmp_path / "a.bag", demo_records(3))]) as recording:
        found = [labels(outcome.detections) for outcome in replay(taught, recording)]
        assert found == [sorted(PROMPTS)] * 2
        assert +recording.dropped == {"this frame is bad": 1}


def test_a_described_object_is_found_once_siglip_can_be_loaded(
    perceiver, frames, tmp_path, monkeypatch, caplog
):
    attempts = []

    def describer(crops):
        attempts.append(crops)
        if len(attempts) == 1:
            raise ModelError("the weights are missing")
        return perceiver.networks.describer(crops)

    perceiver.enroll("fruit", description="a yellow banana")
    networks = replace(perceiver.networks, describer=describer)
    lacking = Perceiver(perceiver.gallery.folder, networks=networks)
    clock = SimpleNamespace(monotonic=lambda: 0.0)
    monkeypatch.setattr("aga_ros.recognition.descriptions.time", clock)
    with Recording([write_bag(tmp_path / "a.bag", demo_records(2))]) as recording:
        outcomes = list(replay(lacking, recording))
    assert all(outcome.detections and not labels(outcome.detections) for outcome in outcomes)
    assert len(attempts) == caplog.text.count("cannot be found: the weights are missing") == 1
    clock.monotonic = lambda: 10.0
    assert labels(lacking.detect(frames[0])) == ["fruit"] and not lacking.scene.problems


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_drawn_only_on_a_terminal(perceiver, tmp_path, monkeypatch, is_terminal):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stderr)
    with Recording([write_bag(tmp_path / "a.bag", demo_records(1))]) as recording:
        for _ in replay(perceiver, recording):
            time.sleep(0.5)  # the bar appears only after this long
    assert ("frames" in stderr.getvalue()) == is_terminal
