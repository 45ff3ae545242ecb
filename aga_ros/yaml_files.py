"""The one reader of the YAML files that users write, OpenCV's dialect included."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import yaml

from aga_ros.errors import InputError

_MOST_BYTES = 2**24


class _Loader(yaml.SafeLoader):
    pass


_Loader.add_constructor("tag:yaml.org,2002:opencv-matrix", _Loader.construct_yaml_map)  # type: ignore[type-var]


def read_small_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > _MOST_BYTES:
        raise InputError(f"{path} is too large for a settings or calibration file")
    return data


def read_mapping(path: Path) -> dict[str, Any]:
    data = re.sub(rb"%YAML: ?1\.\d", b"", read_small_file(path), count=1)
    try:
        content = yaml.load(data, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, (dict, type(None))):
        raise InputError(f"{path} must hold `key: value` lines")
    return content or {}
