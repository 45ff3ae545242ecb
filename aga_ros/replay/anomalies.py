"""Counts what is wrong or doubtful in a stream's results, for the report and the doctor."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.problems import Effect, Problem
from aga_ros.service.processing import Outcome

_JUMP_METRES, _JUMP_SPEED = 0.1, 1.0  # a jump is both longer and faster (m/s)
_WITHHOLDING = (Effect.NO_3D, Effect.NO_DEPTH, Effect.NO_POSES, Effect.NO_POSITION)
_CAUSES = "without_position_causes"  # the key in summary.json
_FIX_TF = "publish TF from the camera to the target frame, stamped by the camera's clock"


class Kind(NamedTuple):
    """`key` names its counts in summary.json."""

    key: str
    title: str
    fix: str


WITHOUT_POSITION = Kind(
    "without_position",
    "sightings without a position",
    "give the camera depth and a calibration, and keep the objects within its range",
)
DUPLICATE_NAMES = Kind(
    "duplicate_names",
    "duplicate names",
    "unless there are several of the object, enroll its look-alike too, or raise `threshold`",
)
JUMPS = Kind(
    "jumps",
    "jumps in position",
    "unless the object or the camera moved that fast, check the depth, and enroll any look-alike",
)
KINDS = (WITHOUT_POSITION, DUPLICATE_NAMES, JUMPS)


class _Whereabouts(NamedTuple):
    """The (N, 3) positions that a name last had, and how it moved to get there."""

    time: float
    positions: Array
    velocity: Array


class Anomalies:
    """`counts` holds each kind's by object name. `problems` counts the frames that have each."""

    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = {kind.key: Counter() for kind in KINDS}
        self.problems: Counter[Problem] = Counter()
        self._wordings: dict[object, Problem] = {}
        self._causes: Counter[object] = Counter()  # sightings without a position, by problem kind
        self._latest: dict[object, Problem] = {}
        self._last: dict[str, _Whereabouts] = {}

    def add(self, outcome: Outcome) -> None:
        self.problems.update({self._first_wording(problem) for problem in outcome.problems})
        positions = defaultdict(list)
        for detection in outcome.placed:
            if detection.label:
                positions[detection.label].append(detection.position)
        self._explain(outcome, sum(places.count(None) for places in positions.values()))
        for name, places in positions.items():
            known = [place for place in places if place]
            self.counts[WITHOUT_POSITION.key][name] += len(places) - len(known)
            self.counts[DUPLICATE_NAMES.key][name] += len(places) > 1
            if known:
                time = outcome.synced.offset
                self.counts[JUMPS.key][name] += self._follow(name, np.array(known), time)

    def summary(self) -> dict[str, dict[str, int]]:
        """Returns the entries of summary.json."""
        counts = {
            **self.counts,
            _CAUSES: Counter({str(self._latest[kind]): n for kind, n in self._causes.items()}),
            "problems": Counter({str(text): n for text, n in self.problems.items()}),
        }
        return {key: dict(sorted((+counter).items())) for key, counter in counts.items()}

    def _explain(self, outcome: Outcome, unplaced: int) -> None:
        """Counts a frame's sightings without a position under the problem that withheld it."""
        problem = next((one for one in outcome.problems if one.effect in _WITHHOLDING), None)
        if problem and unplaced:
            if problem.effect is Effect.NO_POSES and not problem.fix:
                problem = Problem(problem.effect, problem.cause, _FIX_TF)
            # The latest wording is kept, since the first frames may come before any transform.
            self._latest[problem.kind] = problem
            self._causes[problem.kind] += unplaced

    def _first_wording(self, problem: Problem) -> Problem:
        """A problem stays the same one while the figures in it vary."""
        return self._wordings.setdefault(problem.kind, problem)

    def _follow(self, name: str, positions: Array, time: float) -> bool:
        """Returns whether it jumped: it neither stayed near, nor kept its velocity."""
        last, velocity, has_jumped = self._last.get(name), np.zeros(3), False
        if last:
            elapsed = max(time - last.time, 1e-3)
            steps = (positions[:, None] - last.positions).reshape(-1, 3)
            step = steps[np.linalg.norm(steps, axis=1).argmin()]
            surprise = np.linalg.norm([step, step - last.velocity * elapsed], axis=1).min()
            velocity = step / elapsed
            has_jumped = bool(surprise > max(_JUMP_METRES, _JUMP_SPEED * elapsed))
        self._last[name] = _Whereabouts(time, positions, velocity)
        return has_jumped


def tallies(summary: Mapping[str, Any]) -> Iterator[tuple[Kind, int, str]]:
    """Yields each kind with its total in a summary, and that as text: "3 (mug 2, tin 1)".

    Where problems explain the missing positions, they take the place of that kind's usual fix.
    """
    for kind in KINDS:
        total = sum(summary[kind.key].values())
        names = ", ".join(f"{name} {count}" for name, count in summary[kind.key].items())
        if kind is WITHOUT_POSITION and (causes := summary[_CAUSES]):
            rest = [f"for the others, {kind.fix}"] * (sum(causes.values()) < total)
            kind = kind._replace(fix="; ".join([*causes, *rest]))
        yield kind, total, f"{total} ({names})" if total else "0"
