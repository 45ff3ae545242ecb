"""What is particular to ROS 2: launch files, parameters, vision_msgs and recordings."""

import json
import os
import runpy
import shlex
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from unittest import mock

import pytest
import yaml
from aga_ros.msg import ObjectArray
from live import Camera, Node
from mcap.writer import Writer
from rcl_interfaces.srv import DescribeParameters
from rclpy.serialization import serialize_message
from std_msgs.msg import String
from support import PROMPTS, wait_until
from vision_msgs.msg import Detection2DArray, Detection3DArray

from aga_ros import Gallery, srv
from aga_ros.io.message_types import ros2_types
from aga_ros.io.pairing import stamp_ns
from aga_ros.node.demo import CAMERA
from aga_ros.node.player import Player
from aga_ros.paths import DEMO_BAG
from aga_ros.ros2.fastdds import default_to_profile, forget_profile, ignored_profile_warning
from aga_ros.ros2.launching import declared, parameters_of
from aga_ros.service.parameters import Parameters
from examples import ROOT, commands

NAMES = OLD_NAME, NEW_NAME = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"


def test_every_launch_line_of_the_manual_gives_valid_parameters():
    files = set()
    for line in commands("ros2 launch aga_ros"):
        _, _, _, file, *words = shlex.split(line)
        driver = runpy.run_path(ROOT / "launch" / file).get("DRIVER")
        defaults = {key: argument.default for key, argument in declared(driver).items()}
        given = dict(word.split(":=") for word in words)
        assert given.keys() <= defaults.keys(), line
        values = parameters_of({**defaults, **given}, driver)
        del values["use_sim_time"]
        source = Parameters.from_mapping(values, str).source
        assert source.rgb and bool(source.right) != bool(source.depth), line
        files.add(file)
    assert files == {path.name for path in ROOT.glob("launch/*.launch.py")}
    assert yaml.safe_load((ROOT / "rviz/aga2.rviz").read_text())["Visualization Manager"][
        "Displays"
    ]


def test_parameters_vision_messages_and_a_caller_that_leaves(graph, client, frames, demo_gallery):
    with Camera(client, frames[0]), Node(
        graph, client, {"gallery": demo_gallery, "max_rate": 2}
    ) as node:
        names = ["threshold", "max_rate", "gallery"]
        described = node.call("describe_parameters", DescribeParameters, names=names).descriptors
        assert [one.read_only for one in described] == [False, False, True]
        assert all(one.description for one in described)
        for topic, kind in (
            ("detections_2d", Detection2DArray),
            ("detections_3d", Detection3DArray),
        ):
            heard = node.listen(topic, kind)
            detections = wait_until(lambda heard=heard: heard)[0].detections
            assert {x.hypothesis.class_id for one in detections for x in one.results} == {*PROMPTS}
            assert len({int(one.id) for one in detections}) == 6
        teacher = graph.start("aga", "teach", "gone", "--click", "--node", node.name)
        wait_until(lambda: "waiting for a click on gone" in graph.log.read_text())
        teacher.send_signal(signal.SIGINT)
        wait_until(lambda: "'gone' is not enrolled: the request" in graph.log.read_text())
    assert len(Gallery(demo_gallery).objects()) == len(PROMPTS)


@pytest.mark.parametrize("variable", [OLD_NAME, NEW_NAME])
def test_a_caller_that_is_discovered_late_gets_its_reply(
    variable, graph, client, monkeypatch, tmp_path
):
    """Jazzy ignores the new name, so the node then takes its own profile, and says so."""
    monkeypatch.delenv(OLD_NAME)
    monkeypatch.setenv(variable, str(ROOT / "config/fastdds.xml"))
    logged = len(graph.log.read_text()) if graph.log.exists() else 0
    with Node(graph, client, {"gallery": tmp_path}) as node:
        # The node hears of the reader for its reply only after all of these.
        node.process.send_signal(signal.SIGSTOP)
        for number in range(600):
            node.listen(f"unused{number}", String)
        caller = client.node.create_client(srv.List, f"{node.name}/list")
        assert caller.wait_for_service(30)
        reply = caller.call_async(srv.List.Request())
        node.process.send_signal(signal.SIGCONT)
        wait_until(reply.done, 30)
    assert (f"ignores {NEW_NAME}" in graph.log.read_text()[logged:]) == (variable == NEW_NAME)


@pytest.mark.parametrize(
    "distribution, given, in_use",
    [
        ("humble", None, OLD_NAME),
        ("jazzy", OLD_NAME, OLD_NAME),
        ("", None, OLD_NAME),
        ("kilted", None, NEW_NAME),
        ("kilted", OLD_NAME, OLD_NAME),
        ("rolling", NEW_NAME, NEW_NAME),
    ],
)
def test_the_profile_is_named_in_the_variable_that_ros_reads(distribution, given, in_use):
    with mock.patch.dict(os.environ, ROS_DISTRO=distribution):
        forget_profile()
        os.environ.update({given: "own.xml"} if given else {})
        assert ignored_profile_warning() is None
        default_to_profile("fastdds.xml")
        named = {name: Path(os.environ[name]).name for name in os.environ.keys() & NAMES}
    assert named == {in_use: "own.xml" if given else "fastdds.xml"}


def test_the_dependencies_are_listed_though_the_workspace_is_sourced():
    assert not metadata.requires("aga_ros"), "the workspace's metadata should be found first"
    script = ROOT / "scripts/list_dependencies.py"
    assert "onnxruntime" in subprocess.check_output([sys.executable, script], text=True)


def test_a_bad_parameter_stops_the_node_with_its_cause(graph):
    assert graph.start_node(threshold=7.0).wait(60) == 1
    assert "threshold must be between 0 and 1" in graph.log.read_text()


@pytest.mark.parametrize("has_definitions", [True, False])
def test_the_nodes_recording_is_replayed(recorded, has_definitions, run, demo_gallery, tmp_path):
    with (tmp_path / "run.mcap").open("wb") as file:
        writer, channels = Writer(file), {}
        writer.start("ros2")
        for topic, message, stamp in sorted(recorded, key=lambda record: record[2]):
            kind = f"{message.__module__.split('.')[0]}/msg/{type(message).__name__}"
            if topic not in channels:
                text = ros2_types().generate_msgdef(kind, ros_version=2)[0] * has_definitions
                schema = writer.register_schema(kind, "ros2msg" * has_definitions, text.encode())
                channels[topic] = writer.register_channel(
                    topic, "cdr", schema, {"offered_qos_profiles": ""}
                )
            writer.add_message(channels[topic], stamp, serialize_message(message), stamp)
        writer.finish()
    count = sum(isinstance(message, ObjectArray) for _, message, _ in recorded)
    printed = run("replay", "run.mcap", "--as-recorded", "--gallery", demo_gallery, "--out", "out")
    assert f"0 of {count} frames differ" in printed and " was " not in printed
    assert json.loads((tmp_path / "out/summary.json").read_text())["sightings"]["mug"] == count


@pytest.fixture(scope="module")
def recorded(graph, client, demo_gallery):
    """(topic, message, stamp) of the camera and the node, as `ros2 bag record` would have them."""
    with Node(graph, client, {"gallery": demo_gallery, "max_rate": 4, **CAMERA}) as node:
        player, states = Player(client, DEMO_BAG, 1.5), node.listen("state", String, latch=True)
        assert player.connect() and node.call("list", srv.List).objects
        node.await_status("no frames")
        player.play()
        node.await_status("nothing more arrives")
        player.close()
    records = [*player.records, *((f"{node.name}/objects", array) for array in node.arrays)]
    stamped = [(topic, message, stamp_ns(message)) for topic, message in records]
    return [*stamped, (f"{node.name}/state", states[0], stamped[0][2])]
