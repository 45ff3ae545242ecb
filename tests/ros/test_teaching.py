"""Requests to enroll that must store nothing."""

import signal

import pytest
import rospy
from clients import roi
from geometry_msgs.msg import PointStamped
from std_msgs.msg import Header
from support import PROMPTS, wait_until

from aga_ros import Gallery, InputError


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--track", 0), "no track 0"),
        (("--track", -1), "no track -1"),
        (("--description", ""), "needs a word"),
        (("--description", " "), "needs a word"),
        (("--click", "--description", ""), "at most one"),
        (("--box", "nan", 0, 9, 9), "finite"),
        (("--description", "red", "--preview", "seen.png"), "no picture"),
    ],
)
def test_an_empty_prompt_is_an_error_and_not_the_main_object(run, words, cause):
    with pytest.raises(InputError, match=cause):
        run("teach", "mug", *words)


def test_a_cancelled_or_empty_request_stores_nothing(ros, graph, camera, tmp_path):
    node = ros.launch(gallery="G", image="image_rect", max_rate=2).ready()
    for request in (
        {"prompt": "track"},
        {"prompt": "track", "track_id": -1},
        {"prompt": "point"},
        {"prompt": "box"},
        {"prompt": "box", "box": roi((100, 100, 0, 50))},
        {"prompt": "description"},
        {"prompt": "description", "description": " "},
    ):
        assert not node.call("enroll", name="mug", **request).success
    teach = "aga", "teach", "--node", f"/{node.name}"
    assert graph.start(*teach, "mug", "--wait", 0, "--preview", "/proc/seen.png").wait(60) == 1

    banana = max(node.next_objects(), key=lambda found: found.box.y_offset)
    clicks = rospy.Publisher("/clicked_point", PointStamped, queue_size=1)
    wait_until(clicks.get_num_connections)

    def waiting(name, *command):
        client = graph.start(*command)
        wait_until(lambda: f"waiting for a click on {name}" in ros.log())
        return client

    def click():
        clicks.publish(PointStamped(Header(frame_id="camera"), banana.position))

    service = "rosservice", "call", f"/{node.name}/enroll"
    for name, command, stop in (
        ("interrupted", (*teach, "interrupted", "--click"), signal.SIGINT),
        ("killed", (*service, "{name: killed, prompt: click}"), signal.SIGKILL),
        ("typed", (*service, "{name: typed, prompt: click}"), signal.SIGINT),
    ):
        client = waiting(name, *command)
        client.send_signal(stop)
        client.wait(60)
        click()
        wait_until(lambda name=name: f"{name!r} is not enrolled: the request" in ros.log())
    assert not Gallery(tmp_path / "G").objects()

    older = waiting("older", *service, "{name: older, prompt: click}")
    newer = waiting("newer", *service, "{name: newer, prompt: click}")
    older.wait(60)
    click()
    newer.wait(60)
    assert [entry.name for entry in Gallery(tmp_path / "G").objects()] == ["newer"]
    clicks.unregister()


def test_teaching_by_turning(ros, graph, camera, tmp_path):
    node = ros.launch(gallery="G", image="image_rect", max_rate=2).ready()
    assert "up to 120" in node.call("enroll_turning", name="mug").message
    teach = "aga", "teach", "--node", f"/{node.name}", "mug", "--box", *PROMPTS["mug"]
    assert graph.start(*teach, "--turn", 1).wait(120) == 0
    reply = node.call(
        "enroll_turning", name="mug", seconds=0.5, prompt="box", box=roi(PROMPTS["mug"])
    )
    assert reply.success and reply.view_count > len(reply.view_ids) > 0
    assert "mug" in {found.label for found in node.next_objects()}


def test_a_counterexample_is_stored_by_the_service_and_by_teach(ros, graph, camera, tmp_path):
    node = ros.launch(gallery="G", image="image_rect", max_rate=2).ready()
    banana = {"name": "mug", "prompt": "box", "box": roi(PROMPTS["banana"])}
    assert "no enrolled object" in node.call("reject", **banana).message
    assert node.call("enroll", name="mug", prompt="box", box=roi(PROMPTS["mug"])).success
    assert "stored counterexample 1" in node.call("reject", **banana).message
    teach = "aga", "teach", "--node", f"/{node.name}", "mug", "--not"
    assert graph.start(*teach, "--box", *PROMPTS["power_drill"]).wait(120) == 0
    entry = Gallery(tmp_path / "G").named("mug")
    assert (len(entry.view_ids), len(entry.counterexample_ids)) == (1, 2)
    assert [found.label for found in node.next_objects() if found.label] == ["mug"]
