"""The result of one check."""

from __future__ import annotations

from typing import NamedTuple

OK, WARNING, FAULT = "ok", "warning", "FAULT"


class Finding(NamedTuple):
    level: str
    subject: str
    text: str
    fix: str = ""

    def __str__(self) -> str:
        line = f"{self.level:8}{self.subject}: {self.text}"
        return f"{line}\n{'':8}fix: {self.fix}" if self.fix else line
