import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
import safetensors.numpy
from onnx import helper

from aga_ros import ModelError, Perceiver, Settings
from aga_ros.attributes.relative import Rankers
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.runtime import load_networks
from aga_ros.paths import TRAINED_MODELS

# A whole model, which takes the left half of every crop for the object.
LEFT_HALF = """
<ir_version: 8, opset_import: ["": 17]>
left_half (float[n, 3, 128, 128] image, float[n, 6, 64, 64] hints, float[n, 96, 1, 1] filter)
    => (float[n, 1, 64, 64] logits, float[n, 1] quality, float[n, 96, 1, 1] features)
<float[64] sides = {%s}, float zero = {0}> {
    mean = ReduceMean<axes = [1]>(hints)
    spread = ReduceMean<axes = [1, 2, 3]>(image)
    both = Add(mean, spread)
    blank = Mul(both, zero)
    features = Identity(filter)
    logits = Add(blank, sides)
    quality = ReduceMax<axes = [2, 3], keepdims = 0>(logits)
}
""" % ", ".join(["9"] * 32 + ["-9"] * 32)  # noqa: UP031


@pytest.fixture
def trained(tmp_path):
    """A folder with the files that release 0.2.0 wrote: no manifest, no graphs, an azimuth head."""
    folder = tmp_path / "trained"
    unwanted = shutil.ignore_patterns("manifest.yaml", "graphs", "convnext")
    shutil.copytree(TRAINED_MODELS, folder, ignore=unwanted)
    head = onnx.load(folder / "poser.onnx")
    head.graph.node[-1].output[0] = "head/angles"
    head.graph.node.append(helper.make_node("Neg", ["head/angles"], ["head/facing"]))
    columns = ["head/angles", "head/facing"]
    head.graph.node.append(helper.make_node("Concat", columns, ["features"], axis=1))
    head.graph.output[0].type.tensor_type.shape.dim[1].dim_value = 50
    onnx.save(head, folder / "poser.onnx")
    safetensors.numpy.save_file({"output.bias": np.zeros(24)}, folder / "poser.safetensors")
    return folder


@pytest.fixture
def crops():
    """A disc and a narrow ellipse."""
    rows, columns = np.indices((128, 128))
    stripes = np.dstack([rows * 2, columns * 2, (rows + columns) // 8 % 2 * 255]).astype(np.uint8)
    masks = (np.hypot(rows - 64, (columns - 64) * squeeze) < 56 for squeeze in (1, 3))
    return [(stripes, np.uint8(255) * mask) for mask in masks]


def test_a_trained_folder_and_a_ranker_of_0_2_0_keep_their_results(trained, networks, crops):
    ranker = Path(__file__).parents[1] / "data/ranker_0.2.0.safetensors"
    shutil.copy(ranker, trained / "rankers/slimmer.safetensors")
    shutil.copy(ranker, trained / "rankers/elongated.safetensors")  # a copy, which is passed over
    settings = Settings(trained=trained)
    old = load_networks(settings)
    assert np.array_equal(old.embedder(crops), networks.embedder(crops))
    assert all(map(np.array_equal, old.viewpoint_head(crops), networks.viewpoint_head(crops)))
    scores = [rating.score for rating in Rankers(settings).rate("slimmer", crops)]
    assert scores == pytest.approx([-0.3821, 1.5713], abs=1e-3)  # as 0.2.0 gives
    ours, shipped = (Rankers(x).rate("elongated", crops)[0].score for x in (settings, Settings()))
    assert ours == shipped != scores[0]


def test_a_model_is_swapped_in_the_manifest(trained, frames, tmp_path):
    before = load_networks(Settings(trained=trained)).fingerprint
    onnx.save(onnx.parser.parse_model(LEFT_HALF), trained / "left.onnx")
    (trained / "manifest.yaml").write_text("networks: {mask_decoder: {graph: left.onnx}}")
    perceiver = Perceiver(tmp_path / "gallery", Settings(trained=trained))
    masks = perceiver.networks.mask_decoder(
        np.zeros((9, 128, 128, 3)), np.zeros((9, 6, 64, 64), "f"), np.zeros((9, 96), "f")
    )
    assert np.all((masks.logits > 0) == (np.arange(64) < 32)) and masks.quality.tolist() == [9] * 9
    (found,) = perceiver.detect(frames[0], boxes=[(200, 200, 100, 100)])
    assert found.box.x + found.box.w <= 250 and perceiver.networks.fingerprint != before


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("cutter: {graph: left.onnx}", "networks has nothing named cutter"),
        ("mask_decoder: left.onnx", "networks must hold named entries"),
        ("mask_decoder: {graph: left.onnx, haeds: [poser.onnx]}", "mask_decoder needs a graph"),
        ("mask_decoder: {graph: right.onnx}", "right.onnx is missing"),
        ("mask_decoder: {graph: manifest.yaml}", "manifest.yaml is damaged"),
        (
            "mask_decoder: {graph: left.onnx, published: clip}",
            "published clip needs repo, revision",
        ),
        ("viewpoint_head: {graph: left.onnx}", "cannot be the viewpoint_head: it has no weights"),
        (
            "mask_decoder: {graph: left.onnx, heads: [mask_head.onnx]}",
            "mask_head.onnx does not fit",
        ),
        ("mask_decoder: {graph: [}", "is not valid YAML"),
    ],
)
def test_a_mistake_in_the_manifest_is_named(trained, entry, complaint):
    onnx.save(onnx.parser.parse_model(LEFT_HALF), trained / "left.onnx")
    (trained / "manifest.yaml").write_text(f"networks:\n  {entry}")
    with pytest.raises(ModelError, match=complaint):
        load_networks(Settings(trained=trained))


def test_a_trained_folder_that_is_incomplete_or_damaged_is_named(trained, tmp_path):
    with pytest.raises(ModelError, match=r"masking\.safetensors is missing"):
        load_networks(Settings(trained=tmp_path))
    safetensors.numpy.save_file({"weights": np.ones(2)}, trained / "mobilenet/masking.safetensors")
    with pytest.raises(ModelError, match=r"masking\.weights have the shape \(2,\), not \(6,\)"):
        load_networks(Settings(trained=trained))
    (trained / "mobilenet/metric.safetensors").write_bytes(b"half a copy")
    with pytest.raises(ModelError, match=r"mobilenet/metric\.safetensors is damaged"):
        load_networks(Settings(trained=trained))


def test_a_missing_or_damaged_backbone_names_the_fix(tmp_path):
    small, large = (
        Manifest(Settings(backbone=name)).files("embedder").published
        for name in ("mobilenet", "convnext")
    )
    with pytest.raises(ModelError, match="missing; run `aga models fetch --models"):
        small.load(tmp_path)
    small.path(tmp_path).write_bytes(b"half a download")
    with pytest.raises(ModelError, match="damaged"):
        small.load(tmp_path)
    with pytest.raises(ModelError, match="run `aga models fetch --backbone convnext --models"):
        large.load(tmp_path)


def test_published_weights_are_pinned_to_a_commit():
    manifest = Manifest(Settings(backbone="convnext"))
    for name in ("ranker", "embedder", "dinov2", "describer", "segmenter_encoder"):
        assert re.fullmatch("[0-9a-f]{40}", manifest.files(name).published.revision)


def test_the_networks_load_without_torch(networks, tmp_path):
    code = "import sys, aga_ros; aga_ros.Perceiver(sys.argv[1]); assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code, tmp_path]).returncode == 0


def test_the_models_stay_small_and_hold_no_published_weights():
    sizes = {path: path.stat().st_size for path in TRAINED_MODELS.rglob("*")}
    assert sum(sizes.values()) < 35e6
    assert max(size for path, size in sizes.items() if path.parent.name == "graphs") < 3e5
