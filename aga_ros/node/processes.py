"""The programs of a private graph."""

from __future__ import annotations

import signal
import subprocess
from pathlib import Path


class Processes:
    """What they print goes to `log`. Those that are left end with a `with` block."""

    def __init__(self, folder: Path) -> None:
        self.log = folder / "ros.log"
        self._processes: list[subprocess.Popen[bytes]] = []

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes):
            self.stop(process)

    def start(self, *command: object, folder: Path | None = None) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self._processes.append(process)
        return process

    def stop(self, *processes: subprocess.Popen[bytes]) -> None:
        for process in processes:
            process.send_signal(signal.SIGINT)
        for process in processes:
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
