import json

import numpy as np
import pytest
from support import PROMPTS, aga, true_box

from aga_ros import InputError, Perceiver, Settings
from aga_ros.io.pictures import encode_picture
from aga_ros.training import adaptation
from aga_ros.training.data.labelled import labelled_pictures


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_picture(pixels.astype(np.uint8), ".png"))


@pytest.fixture
def albums(tmp_path, frames):
    """As a file manager leaves them: odd names, capitals, and files that are not pictures."""
    for name in PROMPTS:
        for number in (0, 12, 24, 36):
            window = true_box(name, number).grown(25, (480, 640))
            write(
                tmp_path / f"albums/{name} grün/IMG {number}.PNG", frames[number].rgb[window.slices]
            )
        (tmp_path / f"albums/{name} grün/._IMG 0.PNG").write_bytes(b"resource fork")
        (tmp_path / f"albums/{name} grün/Thumbs.db").write_bytes(b"thumbnails")
    return tmp_path / "albums"


def test_adapted_models_are_used_through_the_trained_setting(albums, taught, frames, tmp_path):
    result = aga("train", "--adapt", albums, "--out", tmp_path / "mine")
    assert result.returncode == 0, result.stderr
    assert "adapted to 4 objects; held-out views" in result.stdout
    perceiver = Perceiver(tmp_path / "gallery", Settings(trained=tmp_path / "mine"))
    assert not np.allclose(
        *(source.networks.weights["metric.linear"] for source in (perceiver, taught))
    )
    for name, box in PROMPTS.items():
        perceiver.enroll(name, frames[0], box=box)
    assert sorted(found.label for found in perceiver.detect(frames[40]) if found.label) == sorted(
        PROMPTS
    )
    with pytest.raises(InputError, match="not empty"):
        adaptation.adapt(albums, tmp_path / "mine", Settings())


def test_a_bop_scene_is_read_less_what_is_hidden(tmp_path):
    scene, pose = tmp_path / "train/000001", {"cam_R_m2c": [0] * 9, "cam_t_m2c": [0] * 3}
    write(scene / "rgb/000007.png", np.zeros((32, 32, 3)))
    write(scene / "mask_visib/000007_000001.png", 255 * np.eye(32))
    infos = [{"bbox_visib": [0, 0, 32, 32], "visib_fract": share} for share in (0.1, 0.9)]
    (scene / "scene_gt.json").write_text(json.dumps({"7": [{"obj_id": n, **pose} for n in (4, 5)]}))
    (scene / "scene_gt_info.json").write_text(json.dumps({"7": infos}), encoding="utf-8-sig")
    (instance,) = labelled_pictures(tmp_path)
    assert (instance.name, instance.mask().sum(), instance.frame().rgb.shape) == (
        "object 5",
        32,
        (32, 32, 3),
    )
    (scene / "scene_gt_info.json").write_text("{")
    with pytest.raises(InputError, match="000001 is not a whole BOP scene"):
        labelled_pictures(tmp_path)


def test_too_little_data_is_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match="neither"):
        adaptation.adapt(tmp_path, tmp_path / "out", Settings())
    write(tmp_path / "mug/a.png", np.zeros((32, 32, 3)))
    with pytest.raises(InputError, match="at least two objects"):
        adaptation.adapt(tmp_path, tmp_path / "out", Settings())
    assert not (tmp_path / "out").exists()
