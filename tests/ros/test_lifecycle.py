"""The node beside a clock that loops, a gallery that fills, and a master that restarts."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import actionlib
import rosgraph
import rospy
from actionlib_msgs.msg import GoalID, GoalStatus, GoalStatusArray
from aga_ros.msg import FindAction, FindActionGoal, FindActionResult, FindGoal
from clients import DEMO_CAMERA
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger
from support import wait_until
from visualization_msgs.msg import Marker, MarkerArray

from aga_ros import Gallery
from aga_ros.gallery.store import Arriving
from aga_ros.paths import DEMO_BAG

ROOT = Path(__file__).parents[2]
NODE = sys.executable, ROOT / "scripts/aga_node"


def test_find_and_markers_under_a_looping_clock(ros, graph, demo_gallery):
    rospy.set_param("/use_sim_time", True)
    try:
        node = ros.launch(name="aga", gallery=demo_gallery, max_rate=5, **DEMO_CAMERA).ready()
        clock, markers = node.listen("/clock", Clock), node.listen("markers", MarkerArray)
        statuses = node.listen("find/status", GoalStatusArray)
        ros.play("--clock", "--loop", "--duration", 1, DEMO_BAG)
        node.next_objects()
        example = "/usr/bin/python3", ROOT / "examples/find_object.py", "mug"
        assert subprocess.check_output(example, text=True, timeout=60).startswith("mug at 0.")
    finally:
        rospy.delete_param("/use_sim_time")

    def next_loop():
        seen = len(clock)
        wait_until(lambda: any(b.clock < a.clock for a, b in zip(clock[seen:], clock[seen + 1 :])))

    # A goal, and a request to cancel all before it, from later in the bag than the next goal.
    results = node.listen("find/result", FindActionResult)
    goals = rospy.Publisher("/aga/find/goal", FindActionGoal, queue_size=5)
    cancels = rospy.Publisher("/aga/find/cancel", GoalID, queue_size=5)
    wait_until(
        lambda: all(topic.get_num_connections() for topic in (goals, cancels, node.subscribers[-1]))
    )
    end = clock[-1].clock + rospy.Duration(5)
    goals.publish(goal_id=GoalID(end, "late"), goal=FindGoal("mug", 600, "moon"))
    wait_until(lambda: "late" in {status.goal_id.id for status in statuses[-1].status_list})
    cancels.publish(GoalID(end, ""))
    assert wait_until(lambda: results)[0].status.status == GoalStatus.PREEMPTED
    next_loop()
    seen = len(statuses)
    wait_until(lambda: len(statuses) > seen + 3)
    goals.publish(goal_id=GoalID(clock[-1].clock, "early"), goal=FindGoal("mug", 30, ""))
    assert wait_until(lambda: results[1:])[0].result.message == "1 in view"

    def are_shown():
        return [marker.action for marker in markers[-1].markers] != [Marker.DELETEALL]

    boxes = [marker for array in markers for marker in array.markers[1:]]
    assert boxes and all(marker.lifetime > rospy.Duration(0) for marker in boxes)
    rospy.ServiceProxy("/aga/pause", Trigger)()
    node.status("paused")
    assert not are_shown()
    rospy.ServiceProxy("/aga/resume", Trigger)()
    wait_until(are_shown)
    graph.stop(node.launcher)
    wait_until(lambda: not are_shown())
    goals.unregister()
    cancels.unregister()


def test_it_publishes_and_finds_while_it_learns_an_import(ros, camera, demo_gallery, tmp_path):
    source, gallery = Gallery(demo_gallery), Gallery(tmp_path / "G")
    node = ros.launch(gallery="G", image="image_rect").ready()
    client = actionlib.SimpleActionClient(f"/{node.name}/find", FindAction)
    assert client.wait_for_server(rospy.Duration(30))
    tracks = {found.track_id for found in node.next_objects()}

    def arrival(number, name, model):
        key = f"{number:032x}"
        row = {**source.view_row(source.named(model).view_ids[0]), "id": key}
        return Arriving(name, key, None, (key,), [row])

    filler = [arrival(number, f"copy {number}", "mustard_bottle") for number in range(1, 600)]
    gallery.merge([arrival(0, "banana", "banana"), *filler, arrival(600, "mug", "mug")])
    assert node.status("learning").level == 1
    wait_until(lambda: "banana" in {found.label for found in node.next_objects()})
    with closing(sqlite3.connect(gallery.path, 30)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        client.send_goal_and_wait(FindGoal("banana", 30, ""))
        assert client.get_result().outcome == "found"
    client.send_goal_and_wait(FindGoal("mug", 30, ""))
    (mug,) = client.get_result().objects
    assert mug.track_id in tracks and int(node.values()["views left to learn"]) > 0


# The node, with a worker that never comes back from its first frame.
STUCK = """
import sys, time
from aga_ros import Perceiver
from aga_ros.ros import node
Perceiver.track = lambda *_, **__: time.sleep(600)
sys.exit(node.main())
"""


def test_find_ends_while_the_worker_is_stuck(graph, camera, demo_gallery):
    words = "__name:=stuck", "_image:=image_rect", f"_gallery:={demo_gallery}", "_watchdog:=500"
    node = graph.start(sys.executable, "-c", STUCK, *words)
    client = actionlib.SimpleActionClient("/stuck/find", FindAction)
    assert client.wait_for_server(rospy.Duration(60))
    for timeout in (1.5, 0.2):
        client.send_goal(FindGoal("mug", timeout, ""))
        assert client.wait_for_result(rospy.Duration(60))
        assert client.get_result().outcome == "no_camera"
    graph.stop(node)


def test_after_the_master_restarts_it_is_respawned_with_its_parameters(graph, demo_gallery):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    uri = f"http://127.0.0.1:{port}"
    master, there = rosgraph.Master("/tests", uri), ("env", f"ROS_MASTER_URI={uri}")

    def offers_services():
        return master.is_online() and "/aga/enroll" in dict(master.getSystemState()[2])

    started = [graph.start(*there, "roscore", "-p", port)]
    try:
        wait_until(lambda: master.is_online() and master.hasParam("/run_id"))
        launch = "roslaunch", "--skip-log-check", "aga_ros", "aga.launch"
        started.append(graph.start(*there, *launch, f"gallery:={demo_gallery}", "read_only:=true"))
        wait_until(offers_services)
        graph.stop(started[0])
        started.append(graph.start(*there, "roscore", "-p", port))
        wait_until(offers_services)
        reply = subprocess.check_output([*there, "rosservice", "call", "/aga/list"], text=True)
        assert "mug" in reply and master.getParam("/aga/read_only") is True
    finally:
        for process in started[1:] + started[:1]:
            graph.stop(process)


def test_ctrl_c_while_it_starts_is_quiet(graph):
    """Once among the imports, and once as the models load."""
    environment = {**os.environ, "PYTHONUNBUFFERED": "1", "PYTHONPROFILEIMPORTTIME": "1"}
    for cue in (" numpy", " aga_ros.ros.middleware"):
        pipes = {"stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL, "text": True}
        with subprocess.Popen([*NODE, "__name:=brief"], env=environment, **pipes) as node:
            next(line for line in node.stderr if line.rstrip().endswith(cue))
            if cue != " numpy":
                wait_until(lambda: "/brief" in str(rosgraph.Master("/tests").getSystemState()))
            node.send_signal(signal.SIGINT)
            try:
                assert "Traceback" not in node.communicate(timeout=60)[1] and node.returncode == 0
            finally:
                node.kill()  # or leaving the block would wait for it
