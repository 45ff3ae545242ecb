import multiprocessing
import os
import shutil
import signal
import threading
import time

import pytest
from support import demo_records, lines_of, write_bag

from aga_ros import InputError


@pytest.fixture
def bags(tmp_path):
    (tmp_path / "bags/monday").mkdir(parents=True)
    write_bag(tmp_path / "bags/a.bag", demo_records(1))
    return write_bag(tmp_path / "bags/monday/b.bag", demo_records(2))


def test_a_bad_bag_fails_alone_and_a_second_call_resumes(run, bags, demo_gallery, tmp_path):
    command = "replay", "bags", "--gallery", demo_gallery, "--out", "OUT"
    whole = bags.read_bytes()
    bags.write_bytes(whole[:50_000])
    with pytest.raises(InputError, match="1 of 2 bags failed") as failure:
        run(*command)
    assert "a.bag: 1 frames" in failure.value.printed and "reindex" in failure.value.printed
    bags.write_bytes(whole)
    (tmp_path / "OUT/monday/b").mkdir(parents=True)
    (tmp_path / "OUT/monday/b/partial.detections.bag").write_text("from an interrupted run")
    assert "a.bag: done already" in run(*command)
    run("replay", bags, "--gallery", demo_gallery, "--out", "ALONE")
    assert lines_of("OUT/monday/b") == lines_of("ALONE")
    with pytest.raises(InputError, match="2 of 2"):
        run(*command, "--threshold", 0.9)


def test_an_existing_cluster_does_the_work(run, bags, demo_gallery):
    import distributed

    options = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "dashboard_address": None,
        "processes": False,
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        address = cluster.scheduler_address
        run("replay", "bags", "--gallery", demo_gallery, "--out", "OUT", "--scheduler", address)
        assert cluster.workers[0].state.executed_count >= 2
    assert len(lines_of("OUT/monday/b")) == 2


def test_results_are_told_from_recordings_by_what_they_hold(run, bags, demo_gallery, tmp_path):
    run("replay", bags, "--gallery", demo_gallery, "--out", "bags/earlier")
    shutil.copy("bags/earlier/detections.bag", "bags/renamed.bag")
    for name in ("partial.detections.bag", "partial.detections.jsonl"):
        (tmp_path / "bags/earlier" / name).touch()
    shutil.move("bags/a.bag", "bags/night_detections.bag")
    bags.rename(bags.with_name("detections.bag"))
    printed = run("replay", "bags", "--gallery", demo_gallery, "--out", "OUT", "--jobs", 1)
    assert [line.rpartition("bags/")[2] for line in printed.splitlines()] == [
        "monday/detections.bag: 2 frames",
        "night_detections.bag: 1 frames",
    ]


def test_a_worker_that_dies_fails_its_bag_alone(run, bags, demo_gallery):
    def kill_the_first_worker():
        while not (workers := set(multiprocessing.active_children()) - others):
            time.sleep(0.01)
        os.kill(workers.pop().pid, signal.SIGKILL)

    others = set(multiprocessing.active_children())
    shutil.copy("bags/a.bag", "bags/z.bag")
    threading.Thread(target=kill_the_first_worker, daemon=True).start()
    with pytest.raises(InputError, match="1 of 3 bags failed") as failure:
        run("replay", "bags", "--gallery", demo_gallery, "--out", "OUT", "--jobs", 2)
    assert failure.value.printed.count("FAILED: its worker died") == 1
    assert len(lines_of("OUT/z")) == 1 and set(multiprocessing.active_children()) == others
