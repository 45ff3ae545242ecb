import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from aga_ros.paths import DEMO_BAG


def has_loaded_numpy(pid):
    return "numpy" in Path(f"/proc/{pid}/maps").read_text()


def children(pid):
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):  # it has ended
            found += [status.parent.name] * (f"PPid:\t{pid}\n" in status.read_text())
    return found


STAGES = {
    "during the imports": ("bags/a.bag", has_loaded_numpy),
    "midway": ("bags/a.bag", lambda _: Path("OUT/partial.annotated.mp4").exists()),
    "while workers start": ("bags", lambda pid: any(map(has_loaded_numpy, children(pid)))),
}


@pytest.mark.parametrize("stage", STAGES)
def test_ctrl_c_is_quiet_and_ends_every_process(stage, demo_gallery, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bags").mkdir()
    for name in "abc":
        shutil.copy(DEMO_BAG, f"bags/{name}.bag")
    source, is_due = STAGES[stage]
    command = "replay", source, "--gallery", demo_gallery, "--out", "OUT", "--jobs", "2"
    process = subprocess.Popen(
        [Path(sys.executable).with_name("aga"), *command],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # As in a terminal, even if the tests run as a background job.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not is_due(process.pid):
        assert process.poll() is None
        time.sleep(0.005)
    os.killpg(process.pid, signal.SIGINT)
    said = process.communicate(timeout=60)[1]  # which waits for all that share the pipe
    assert process.returncode in (130, -signal.SIGINT)
    progress = ("replaying 3 of 3 bags", "frames/s", "s/ frames")
    assert not [line for line in said.splitlines() if line and not any(map(line.count, progress))]
    assert not list(tmp_path.glob("OUT/**/summary.json"))
