"""The settings. ROS parameters, YAML files and command-line flags all fill this one object."""

from __future__ import annotations

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from aga_ros.errors import InputError
from aga_ros.paths import TRAINED_MODELS
from aga_ros.yaml_files import read_mapping

RUNTIMES = ("auto", "onnxruntime", "tensorrt")
BACKBONES = ("mobilenet", "convnext")
SEARCH_FEATURES = ("student", "teacher")
MATCHERS = ("cosine", "musl")
PRECISIONS = ("fp16", "fp32")
ADJUSTABLE = ("threshold", "min_depth", "max_depth", "discover", "max_rate")


@dataclass(frozen=True)
class Settings:
    """config/aga.yaml explains each one."""

    runtime: str = "auto"
    models: str = ""
    threads: int = 2
    threshold: float = 0.5
    min_depth: float = 0.2
    max_depth: float = 10.0
    discover: bool = True
    backbone: str = "mobilenet"
    trained: str = ""
    matcher: str = "cosine"
    max_rate: float = 0.0
    precision: str = "fp16"
    search_features: str = "student"

    def __post_init__(self) -> None:
        for field in fields(self):
            value = _typed(field.name, getattr(self, field.name), type(field.default))
            object.__setattr__(self, field.name, value)
        rules = {
            "runtime": (self.runtime in RUNTIMES, f"one of {', '.join(RUNTIMES)}"),
            "backbone": (self.backbone in BACKBONES, f"one of {', '.join(BACKBONES)}"),
            "search_features": (
                self.search_features in SEARCH_FEATURES,
                f"one of {', '.join(SEARCH_FEATURES)}",
            ),
            "matcher": (self.matcher in MATCHERS, f"one of {', '.join(MATCHERS)}"),
            "precision": (self.precision in PRECISIONS, f"one of {', '.join(PRECISIONS)}"),
            "max_rate": (0 <= self.max_rate < math.inf, "0, for no limit, or more"),
            "threads": (self.threads >= 1, "at least 1"),
            "threshold": (0 < self.threshold < 1, "between 0 and 1"),
            "min_depth": (0 < self.min_depth < self.max_depth, "above 0 and below max_depth"),
            "max_depth": (math.isfinite(self.max_depth), "finite"),
        }
        for name, (holds, rule) in rules.items():
            if not holds:
                raise InputError(f"setting {name} must be {rule}, not {getattr(self, name)!r}")

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Settings:
        names = [field.name for field in fields(cls)]
        for key in values:
            if key not in names:
                close = difflib.get_close_matches(str(key), names, n=1)
                hint = f"did you mean {close[0]}?" if close else f"known: {', '.join(names)}"
                raise InputError(f"unknown setting {key!r}; {hint}")
        return cls(**values)

    @classmethod
    def load(cls, path: Path | None, **overrides: Any) -> Settings:
        """From a YAML file, if there is one. A relative folder in it counts from that file."""
        values = read_mapping(path) if path else {}
        for key in ("models", "trained"):
            if path and values.get(key) and isinstance(values[key], str):
                values[key] = path.absolute().parent / Path(values[key]).expanduser()
        return cls.from_mapping({**values, **overrides})

    def adjusted(self, values: Mapping[str, Any]) -> Settings:
        for key in set(values) - set(ADJUSTABLE):
            raise InputError(f"{key} cannot change while running; {', '.join(ADJUSTABLE)} can")
        return replace(self, **values)

    @property
    def models_folder(self) -> Path | None:
        return Path(self.models).expanduser() if self.models else None

    @property
    def trained_folder(self) -> Path:
        return Path(self.trained).expanduser() if self.trained else TRAINED_MODELS


def _typed(name: str, value: object, kind: type) -> object:
    if kind is str and isinstance(value, Path):
        return str(value)
    if isinstance(value, np.generic):
        value = value.item()
    # YAML 1.1 reads 1e-3 as text.
    if kind is float and isinstance(value, (int, float, str)) and not isinstance(value, bool):
        try:
            return float(value)
        except ValueError:
            pass
    if type(value) is not kind:
        wanted = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
        raise InputError(f"setting {name} must be {wanted[kind]}, not {value!r}")
    return value
