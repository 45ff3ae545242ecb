from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from aga_ros import InputError, Settings
from aga_ros.yaml_files import read_mapping


def test_the_example_file_lists_every_default():
    assert read_mapping(Path(__file__).parents[1] / "config/aga.yaml") == asdict(Settings())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    path = tmp_path / "settings.yaml"
    path.write_bytes("# größer\r\nmin_depth: 1e-1\r\nmodels: weights\r\n".encode(encoding))
    assert Settings.load(path, threads=1) == Settings(
        min_depth=0.1, models=tmp_path / "weights", threads=1
    )


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"treshold": 0.4}, "did you mean threshold"),
        ({"threshold": 2}, "between 0 and 1"),
        ({"threshold": float("nan")}, "between 0 and 1"),
        ({"threads": "two"}, "a whole number"),
        ({"runtime": "cuda"}, "one of auto"),
        ({"min_depth": 11}, "below max_depth"),
    ],
)
def test_a_bad_setting_is_named(values, cause):
    with pytest.raises(InputError, match=cause):
        Settings.from_mapping(values)


def test_numpy_numbers_are_numbers():
    settings = Settings(threshold=np.float32(0.75), threads=np.int64(1), discover=np.bool_(False))
    assert settings == Settings(threshold=0.75, threads=1, discover=False)
