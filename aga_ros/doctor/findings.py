"""The result of one check."""

from __future__ import annotations

from typing import NamedTuple

from aga_ros.problems import Problem

OK, WARNING, FAULT = "ok", "warning", "FAULT"


class Finding(NamedTuple):
    level: str
    subject: str
    text: str
    fix: str = ""

    @classmethod
    def of(cls, level: str, subject: str, problem: Problem) -> Finding:
        return cls(level, subject, problem.symptom, problem.fix)

    def __str__(self) -> str:
        line = f"{self.level:8}{self.subject}: {self.text}"
        return f"{line}\n{'':8}fix: {self.fix}" if self.fix else line
