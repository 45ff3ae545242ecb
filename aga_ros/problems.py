"""Why a result is withheld or doubtful, for diagnostics, the replay's report and the doctor."""

from __future__ import annotations

from enum import Enum

from aga_ros.errors import AgaError


class Effect(Enum):
    """What a problem costs. The value leads its text."""

    NO_3D = "no 3D"
    NO_DEPTH = "no depth"
    NO_POSITION = "no position"
    NO_NAME = "no name"
    NO_POSES = "no poses"
    NO_UP = "no up direction"
    NO_MAP = "no map"
    TOO_MANY = "too many objects"
    NOTHING_REPORTED = "nothing is reported"
    NONE = ""


class Problem(str):
    """A line for a person to read. Code looks at its `effect`, and never at its words."""

    effect: Effect
    cause: str
    fix: str

    def __new__(cls, effect: Effect, cause: str, fix: str = "") -> Problem:
        text = "; ".join(filter(None, [": ".join(filter(None, [effect.value, cause])), fix]))
        problem = super().__new__(cls, text)
        problem.effect, problem.cause, problem.fix = effect, cause, fix
        return problem

    def __getnewargs__(self) -> tuple[Effect, str, str]:  # type: ignore[override]
        return self.effect, self.cause, self.fix

    @classmethod
    def of(cls, effect: Effect, error: AgaError) -> Problem:
        return cls(effect, error.cause, error.fix)

    @property
    def symptom(self) -> str:
        """The text without its fix."""
        return Problem(self.effect, self.cause)

    @property
    def kind(self) -> tuple[Effect, str]:
        """What stays the same while the figures in its cause vary."""
        return self.effect, self.fix
