import hashlib
import shutil

import numpy as np
import pytest
import safetensors.numpy

from aga_ros import ModelError, Perceiver, Settings
from aga_ros.networks import superseded
from aga_ros.paths import TRAINED_MODELS

CALIBRATION = "mobilenet/calibration.safetensors"


@pytest.fixture
def old(tmp_path, monkeypatch):
    """A folder like those of 0.2.0: its two heads and its calibration, and none of today's."""
    folder = tmp_path / "old"
    for part in ("mobilenet", "rankers"):
        shutil.copytree(TRAINED_MODELS / part, folder / part)
    shutil.copy(folder / "rankers/shiny.safetensors", folder / "rankers/riper.safetensors")
    short = safetensors.numpy.save(dict.fromkeys(("found", "given"), np.zeros(12, np.float16)))
    (folder / CALIBRATION).write_bytes(short)
    (folder / "mobilenet/conditions.safetensors").unlink()
    for name, data in {"finder.onnx": b"1", "cutter.onnx": b"2"}.items():
        (folder / name).write_bytes(data)
        monkeypatch.setitem(superseded._COPIES, name, hashlib.sha256(data).hexdigest()[:16])
    return folder


def test_untouched_copies_are_passed_over_and_a_users_ranker_works(old, networks, frames):
    perceiver = Perceiver(old / "gallery", Settings(trained=old, runtime="onnxruntime"))
    assert perceiver.networks.fingerprint == networks.fingerprint
    ours, shipped = (
        [entry.score for entry in perceiver.rank(name, frames[0])] for name in ("riper", "shiny")
    )
    assert len(ours) == 6 and ours == shipped


@pytest.mark.parametrize(
    ("file", "stages"),
    [("cutter.onnx", "cutter score"), ("mobilenet/basis.safetensors", "conditions score")],
)
def test_a_part_that_the_user_trained_is_refused_with_its_command(old, file, stages):
    basis = safetensors.numpy.load_file(TRAINED_MODELS / "mobilenet/basis.safetensors")
    (old / file).write_bytes(safetensors.numpy.save({**basis, "mean": basis["mean"] + 1}))
    with pytest.raises(ModelError, match=f"aga train {stages} .*--out {old}"):
        Perceiver(old / "gallery", Settings(trained=old))
