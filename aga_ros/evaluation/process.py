"""The memory and the processor time of a process, as Linux accounts for them."""

from __future__ import annotations

import os
import re
from pathlib import Path


class Process:
    def __init__(self, pid: int) -> None:
        self.pid = pid

    def megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
