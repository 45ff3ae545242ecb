"""The running node among faults. `make soak` gives the last test 20 minutes."""

import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
import rospy
from clients import DEMO_CAMERA, roi
from support import LEFT, PROMPTS, START_NS, aga, demo_records, wait_until, write_bag

from aga_ros import Gallery
from aga_ros.evaluation.benchmark.live import Process

SOAK_SECONDS = 60 * float(os.environ.get("AGA_SOAK_MINUTES", 0))
# The node's own script, with a fault put into its third frame.
FAULTY = """
import itertools, os, sys, time
from aga_ros import Perceiver, errors
from aga_ros.ros import node
frames, track = itertools.count(), Perceiver.track
def faulty(*arguments, **options):
    if next(frames) == 2:
        print("now", flush=True)
        exec(sys.argv[1])
    return track(*arguments, **options)
Perceiver.track = faulty
sys.exit(node.main())
"""
# The same, with the fault in a job that no frame waits for.
FAULTY_BACK_END = """
import os, sys, time
from aga_ros import errors
from aga_ros.ros import node
from aga_ros.tracking.back_end import Job
run = Job.run
def faulty(job):
    if not job._plan.is_whole:
        print("now", flush=True)
        exec(sys.argv[1])
    return run(job)
Job.run = faulty
sys.exit(node.main())
"""


@pytest.mark.parametrize("script", [FAULTY, FAULTY_BACK_END], ids=["worker", "back end"])
@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("raise errors.FatalError('CUDA failed')", 1),
        ("time.sleep(600)", 1),
        ("import ctypes; ctypes.PyDLL(None).sleep(600)", 1),  # it holds the GIL
        ("os.kill(os.getpid(), 2); time.sleep(600)", 0),
    ],
)
def test_a_fatal_fault_a_hang_or_ctrl_c_ends_the_process(camera, script, fault, status):
    name = f"faulty{len(script)}_{len(fault)}"
    watcher = rospy.Subscriber(f"/{name}/objects", rospy.AnyMsg)
    words = f"__name:={name}", "_image:=image_rect", f"_watchdog:={4 if status else 500}"
    with subprocess.Popen(
        [sys.executable, "-c", script, fault, *words], stdout=subprocess.PIPE
    ) as node:
        try:
            assert b"now\n" in node.stdout and node.wait(60) == status
        finally:
            node.kill()
    watcher.unregister()


def test_the_node_keeps_publishing_among_bad_frames_enrollments_and_restarts(ros, graph, tmp_path):
    def spoilt(topic, message):
        return (
            replace(message, data=message.data[:99])
            if topic == LEFT and message.header.seq % 7 == 5
            else message
        )

    bag = write_bag(
        tmp_path / "bad.bag", [(message[0], spoilt(*message)) for message in demo_records(24)]
    )
    rospy.set_param("/use_sim_time", True)  # and its clock never runs
    node = ros.launch(gallery="G", **DEMO_CAMERA).ready()
    rospy.delete_param("/use_sim_time")
    assert node.status("no frames")
    process, player = Process(graph.pid_of(node.launcher, f"/{node.name}")), ros.play("--loop", bag)
    stalled = graph.start("rostopic", "hz", f"/{node.name}/image_annotated")
    rospy.wait_for_message(f"/{node.name}/image_annotated", rospy.AnyMsg, 60)
    acknowledged, samples = [], []

    def enroll_by_service():
        first = rospy.Time(nsecs=START_NS + 10**8)
        reply = node.call("enroll", name="mug", prompt="box", box=roi(PROMPTS["mug"]), stamp=first)
        acknowledged.extend([reply.view_id] if reply.success else [])

    deadline, rounds = time.monotonic() + SOAK_SECONDS, 0
    while rounds < 2 or time.monotonic() < deadline:
        client = threading.Thread(target=enroll_by_service)
        client.start()
        box = "--box", *PROMPTS["banana"]
        assert not aga(
            "enroll", "banana", "--bag", bag, "--at", 0, *box, "--gallery", tmp_path / "G"
        ).returncode
        client.join()
        stalled.send_signal(signal.SIGSTOP)
        graph.stop(player)
        player, rounds = ros.play("--loop", bag), rounds + 1
        wait_until(lambda: {found.label for found in node.next_objects()} >= {"mug", "banana"})
        for _ in range(20 if SOAK_SECONDS else 1):
            node.next_objects()
            samples.append((process.megabytes(), float(node.values()["latency (ms)"] or "nan")))
        del node.arrays[:-2]
    stalled.kill()

    views = {entry.name: entry.view_ids for entry in Gallery(tmp_path / "G").objects()}
    assert list(views["mug"]) == acknowledged and len(views["banana"]) == rounds
    wait_until(lambda: any("damaged" in key for key in node.values()))
    assert graph.log.read_text().count("skipping a frame: a compressed image is damaged") >= 1
    if SOAK_SECONDS:
        fifths = np.array([np.nanmedian(part, axis=0) for part in np.array_split(samples, 5)])
        print(f"\n{rounds} rounds; median MB and worst recent ms, by fifth:\n{fifths.round()}")
        assert np.all(fifths[-1] < fifths[1] * [1.05, 1.3])
