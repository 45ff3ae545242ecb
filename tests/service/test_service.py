"""The node's whole behaviour, with a binding that has no ROS in it."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import pytest
from support import PROMPTS, demo_records, labels, stamped, true_box

from aga_ros import InputError, ModelError, Perceiver, Settings
from aga_ros.io.transforms import Transforms
from aga_ros.networks.describer import LazyDescriber
from aga_ros.service.clicks import click_in_image, click_in_space
from aga_ros.service.enroll import Enroller, EnrollRequest
from aga_ros.service.find import Verdict
from aga_ros.service.health import Health, Level
from aga_ros.service.inbox import Inbox
from aga_ros.service.parameters import Parameters
from aga_ros.service.rank import rank
from aga_ros.service.worker import Worker


@contextmanager
def running(perceiver, is_calibrated=True, read_only=False):
    """A still camera at 10 Hz, and the worker."""
    values = {"stereo": "/stereo", "image": "image_rect_color", "transport": "compressed"}
    parameters, transforms = Parameters.from_mapping(values, str), Transforms()
    listener = SimpleNamespace(is_catching_up=False, transforms=lambda: transforms)
    inbox, stop, records = (
        Inbox(parameters, listener, time.time_ns),
        threading.Event(),
        dict(demo_records(1)),
    )
    node = SimpleNamespace(
        inbox=inbox, health=Health(inbox), outcomes=[], states=[], shown=[], is_on=True
    )
    outputs = SimpleNamespace(
        publish=node.outcomes.append, announce=lambda state, _: node.states.append(state)
    )
    worker = Worker(perceiver, inbox, node.health, outputs, watchdog=120)
    node.find = worker.find_service.find
    node.enroller = Enroller(perceiver, inbox, read_only, lambda _, rgb: node.shown.append(rgb))
    node.health.report_start("")
    for role, topic in parameters.source.info_topics.items() if is_calibrated else ():
        inbox.add_info(records[topic], role)

    def camera():
        while not stop.wait(0.1):
            now = time.time_ns()
            for role, topic in parameters.source.streams.items() if node.is_on else ():
                inbox.add_message(stamped(records[topic], now), role)

    with ThreadPoolExecutor() as threads:
        loops = threads.submit(camera), threads.submit(worker.run, stop.is_set)
        try:
            yield node
        finally:
            stop.set()
    for loop in loops:
        loop.result()


def test_it_enrolls_finds_ranks_and_forgets(perceiver):
    with running(perceiver) as node:
        stored, header = node.enroller.enroll(EnrollRequest("mug", "box", box=PROMPTS["mug"]))
        assert stored.detection.box.iou(true_box("mug")) > 0.8 and len(node.shown) == 1
        verdict, _, answer = node.find("mug", 60)
        assert verdict is Verdict.FOUND and not answer.doubt
        assert answer.instances[0].position == pytest.approx(stored.detection.position, abs=0.01)
        assert node.health.check()[:2] == (Level.OK, "running")

        click = click_in_space(header.frame_id, stored.detection.position)
        again, _ = node.enroller.enroll(EnrollRequest("cup", "click", dry_run=True), click=click)
        assert again.confused_with == "mug" and again.confusion > 0.9

        distances = [entry.score for entry in rank(perceiver, node.inbox, "distance")[1]]
        assert len(distances) == 6 and distances == sorted(distances, reverse=True)
        assert node.find("mug", 1, "moon").verdict is Verdict.NO_TRANSFORM
        node.enroller.forget("mug")
        assert [found.label for found in node.find("mug", 60).answer.instances] == [None]
        assert node.find("mug 7b", 1).verdict is Verdict.NOT_ENROLLED
    assert len({state["gallery_hash"] for state in node.states}) == 2


def test_a_click_teaches_only_on_our_topic_and_a_cancelled_request_stores_nothing(perceiver):
    click = click_in_image(*true_box("mustard_bottle").centre)
    with running(perceiver) as node:
        with pytest.raises(InputError, match="cancelled"):
            node.enroller.enroll(EnrollRequest("mug", "click"), is_cancelled=lambda: True)
        node.enroller.clicked(click, is_ours=False)
        assert not perceiver.gallery.objects()
        node.enroller.clicked(click, is_ours=True)
    assert [entry.name for entry in perceiver.gallery.objects()] == ["object 1"]


def test_a_further_click_replaces_the_last_view(perceiver):
    with running(perceiver) as node:
        node.enroller.correct(click_in_image(5, 5), is_included=True)  # nothing to correct yet
        first, _ = node.enroller.enroll(EnrollRequest("pair", "box", box=PROMPTS["mug"]))
        node.enroller.correct(click_in_image(*true_box("power_drill").centre), is_included=True)
    ((view_id,),) = [entry.view_ids for entry in perceiver.gallery.objects()]
    assert view_id != first.view_id and len(node.shown) == 2
    assert perceiver.gallery.view(view_id).mask.sum() > 1.2 * first.detection.region.area


def test_turning_keeps_publishing_and_stores_nothing_if_it_is_cancelled(perceiver):
    request = EnrollRequest("mug", "box", box=PROMPTS["mug"], turn=1.0)
    with running(perceiver) as node:
        with pytest.raises(InputError, match="cancelled"):
            node.enroller.enroll(request, is_cancelled=lambda: bool(node.shown))
        with pytest.raises(InputError, match="up to 120"):
            node.enroller.enroll(EnrollRequest("mug", turn=0))
        assert not perceiver.gallery.objects()
        published = len(node.outcomes)
        stored, _ = node.enroller.enroll(request)
        assert len(node.outcomes) > published + 2
    assert stored.turned == (1, (stored.view_id,), None)  # the camera stands still


def test_health_names_a_missing_calibration_and_find_a_silent_camera(taught):
    with running(taught, is_calibrated=False, read_only=True) as node:
        assert node.health.check().level is Level.ERROR
        assert node.inbox.outcome(node.inbox.after_now(), 60)
        assert node.health.check().level is Level.WARN
        assert "camera_info has no messages" in node.health.values()["calibration"]
        with pytest.raises(InputError, match="read_only"):
            node.enroller.forget("mug")
        node.is_on = False
        time.sleep(0.2)
        assert node.find("mug", 0.3).verdict is Verdict.NO_CAMERA


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"box": (1, 2, 30, 40)}, "add `prompt: box`"),
        ({"prompt": "track"}, "empty or all 0"),
        ({"prompt": "track", "track_id": -1}, "start at 1"),
        ({"prompt": "lasso"}, "prompt must be"),
    ],
)
def test_a_request_that_contradicts_itself_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        EnrollRequest("mug", **fields).arguments()


def test_without_siglip_only_described_objects_go_unfound_and_it_is_said(
    perceiver, frames, tmp_path
):
    perceiver.enroll("mug", frames[0], box=PROMPTS["mug"])
    perceiver.enroll("fruit", description="a yellow banana")
    describer = LazyDescriber(Settings(models=tmp_path), may_download=False)
    networks = replace(perceiver.networks, describer=describer)
    with running(Perceiver(perceiver.gallery.folder, networks=networks)) as node:
        assert node.find("mug", 60).verdict is Verdict.FOUND
        verdict, message, _ = node.find("fruit", 60)
        assert verdict is Verdict.NOT_ENROLLED and "aga models fetch" in message
        level, message, _ = node.health.check()
        assert level is Level.WARN and "only a description cannot be found" in message
    assert all(labels(outcome.detections) == ["mug"] for outcome in node.outcomes)


def test_frames_that_fail_are_not_published_and_find_gives_the_cause(taught, monkeypatch):
    def fail(*_, **__):
        raise ModelError("the network is broken")

    with monkeypatch.context() as patch:
        patch.setattr("aga_ros.recognition.verification.Verifier.examined", fail)
        with running(taught) as node, ThreadPoolExecutor(1) as caller:
            is_cancelled = threading.Event()
            search = caller.submit(node.find, "mug", 60, "", is_cancelled.is_set)
            while node.inbox.dropped().get("the network is broken", 0) < 3 and not search.done():
                time.sleep(0.05)
            is_cancelled.set()
            verdict, message, _ = search.result()
            assert verdict is Verdict.NO_CAMERA and "the network is broken" in message
            assert not node.outcomes
            patch.undo()
            assert node.find("mug", 60).verdict is Verdict.FOUND
    assert labels(node.outcomes[0].detections) == sorted(PROMPTS)
