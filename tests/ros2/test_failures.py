"""A ROS 2 node outlives failed handlers, damaged messages and DDS programs that are no nodes."""

import os
import sys
import time
from pathlib import Path

import pytest
from rcl_interfaces.msg import Parameter, ParameterValue
from rcl_interfaces.srv import SetParameters
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger
from support import wait_until
from tf2_msgs.msg import TFMessage
from type_description_interfaces.msg import IndividualTypeDescription

from aga_ros import srv


def fail(*_):
    raise OSError("the disk is gone")


@pytest.mark.parametrize(
    "name, handle, cause",
    [("/raises", fail, "the disk is gone"), ("/bad_reply", lambda *_: {"message": 7}, "message")],
)
def test_a_handler_that_fails_gives_its_cause_as_the_reply(client, name, handle, cause):
    client.serve(name, Trigger, handle)
    for _ in range(2):
        reply = client.call(name, Trigger, 20)
        assert not reply.success and cause in reply.message


def test_a_failed_list_has_no_revision(client):
    client.serve("/list", srv.List, fail)
    assert client.call("/list", srv.List, 20).revision == ""


def test_a_parameter_of_no_known_type_is_refused(client):
    parameters = [Parameter(name="use_sim_time", value=ParameterValue(type=99))]
    reply = client.call(f"{client.name}/set_parameters", SetParameters, 20, parameters=parameters)
    (result,) = reply.results
    assert not result.successful and "99" in result.reason


def test_a_message_that_cannot_be_taken_stops_no_subscription(client):
    """rclpy checks the fields of a received message too, and this name may have 255 letters."""
    kind, heard, publishers = IndividualTypeDescription, [], []
    for topic in ("/first", "/second"):
        client.subscribe(topic, kind, lambda message: heard.append(message.type_name), 10)
        publishers.append(client.publisher(topic, kind, 10))
    wait_until(lambda: all(publisher.has_audience for publisher in publishers))
    too_long = serialize_message(String(data="x" * 299)) + bytes(4)  # and an empty list of fields
    with pytest.raises(TypeError, match="Unable to convert"):
        deserialize_message(too_long, kind)
    publishers[0].publish(too_long)
    publishers[0].publish(kind(type_name="first"))
    wait_until(lambda: heard, 20)
    publishers[1].publish(kind(type_name="second"))
    wait_until(lambda: heard == ["first", "second"], 20)


def test_a_plain_dds_reader_of_tf_is_an_audience(graph, client):
    publisher = client.publisher("/tf", TFMessage)
    script = Path(__file__).with_name("plain_dds_reader.py")
    reader = graph.start(sys.executable, script, os.environ["ROS_DOMAIN_ID"])
    try:
        (end,) = wait_until(lambda: client.node.get_subscriptions_info_by_topic("/tf"))
        assert not end.node_namespace.startswith("/")
        wait_until(lambda: publisher.has_audience, 20)
    finally:
        graph.stop(reader)
        publisher.close()


def test_a_goal_whose_answer_comes_before_rclpy_has_noted_the_request(client, monkeypatch):
    class SlowFuture(Future):
        """rclpy makes one after it has sent a request, and before it notes that request."""

        def __init__(self):
            time.sleep(0.3)
            super().__init__()

    monkeypatch.setattr("rclpy.action.client.Future", SlowFuture)
    client.serve_goals("/quick", "Find", lambda goal: goal.finish({"outcome": "found"}, True, ""))
    assert client.send_goal("/quick", "Find").result(20).outcome == "found"
