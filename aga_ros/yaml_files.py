"""The one reader of the YAML files that users write."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from aga_ros.errors import InputError


def read_mapping(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, (dict, type(None))):
        raise InputError(f"{path} must hold `key: value` lines")
    return content or {}
