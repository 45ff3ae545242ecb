import shutil
from functools import partial

import numpy as np
import pytest
import torch
from support import PROMPTS

from aga_ros import Perceiver, Settings
from aga_ros.network.runtime import load_graphs, load_networks
from aga_ros.paths import TRAINED_MODELS
from aga_ros.recognition.matching import CUES
from aga_ros.recognition.synthesis import TARGETS, encode_changes, synthesize
from aga_ros.training import (
    calibration,
    cutter,
    dataset,
    features,
    finder,
    metric,
    shapes,
    stages,
    synthesizer,
)


def test_look_alikes_share_a_split_and_the_demos_objects_are_never_trained_on():
    assert len({shapes.split_of(f"{letter}_cups") for letter in "abcdefghij"}) == 1
    assert {shapes.split_of(name) for name in PROMPTS} == {"test"}


def test_the_synthesizer_runs_in_numpy_as_it_was_trained():
    torch.manual_seed(0)
    network, source = synthesizer.Synthesizer(), torch.randn(metric.DIMENSIONS)
    tables = {
        f"synthesizer.{name}": values.numpy() for name, values in network.state_dict().items()
    }
    trained = network(source, torch.tensor(encode_changes(TARGETS))).detach().numpy()
    assert np.allclose(synthesize(tables, source.numpy()), trained, atol=1e-5)


def test_calibration_recovers_the_weights_that_made_its_data():
    rng = np.random.default_rng(0)
    weights, episodes = rng.normal(size=len(CUES)), []
    for objects in rng.integers(1, 6, 400):
        cues = rng.normal(size=(10, objects, len(CUES)))
        noisy = np.pad(cues @ weights, ((0, 0), (0, 1))) + rng.gumbel(size=(10, objects + 1))
        episodes.append((cues, noisy.argmax(axis=1)[:, None] == np.arange(objects)))
    assert calibration.fit(episodes) == pytest.approx(weights, abs=0.15)


def test_every_stage_runs_and_leaves_models_that_load(data, frames, tmp_path, monkeypatch):
    """On a few objects and scenes, for a few steps."""
    small = tmp_path / "data"
    scans = [path.parent for path in sorted(data.glob("meshes/ycb/*/model.obj.gz"))]
    real = sorted((data / "eth80").iterdir())
    for folder in [data / "coco", data / "categories", *scans[::3], *real[::8]]:
        link = small / folder.relative_to(data)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(folder)
    for module, name, value in (
        (dataset, "SCENES", {"train": 8, "validation": 24}),
        (dataset, "MADE_UP_OBJECTS", {"train": 16, "validation": 3}),
        (dataset, "VIEWS_PER_OBJECT", 2),
        (dataset, "PROPS", 12),
        (features, "_POSES_PER_OBJECT", 2),
        (features, "_POSES_PER_LOOK_ALIKE", 1),
        *(
            (module, "train", partial(module.train, steps=2))
            for module in (finder, cutter, metric, synthesizer)
        ),
    ):
        monkeypatch.setattr(module, name, value)
    models = tmp_path / "models"
    stages.run(
        ["render", "finder", "cutter", "metric", "synthesizer"], small, tmp_path / "cache", models
    )
    assert [graph.name for graph in load_graphs(Settings(), models)] == [
        "finder",
        "cutter",
        "describer",
    ]
    # Heads of two steps find nothing to calibrate on.
    for head in TRAINED_MODELS.glob("*.onnx"):
        shutil.copy(head, models)
    stages.run(["calibration"], small, tmp_path / "cache", models)
    eye = Perceiver(tmp_path / "gallery", networks=load_networks(Settings(), tmp_path / "models"))
    mask = np.zeros((480, 640), bool)
    mask[230:300, 460:530] = True
    eye.enroll("mug", frames[0], mask=mask)
    same, table = eye.identify(frames[0], [mask, np.roll(mask, 150, axis=0)])
    assert same.nearest == "mug" and same.score > table.score
