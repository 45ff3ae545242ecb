"""The graphs that robots run, against the torch networks that define them."""

import numpy as np
import onnx
import pytest
import torch
import transformers

from aga_ros import Settings
from aga_ros.attributes.relative import Rankers, ranker_path
from aga_ros.imaging import network_input, resized, unit
from aga_ros.networks import describer, dino
from aga_ros.networks.backends.onnx_runtime import OnnxRunner
from aga_ros.networks.graphs import filled
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import (
    DINO_SIDE,
    PER_FRAME_TASKS,
    TEACHER_SIZE,
    GraphEmbedder,
    crop_inputs,
)
from aga_ros.networks.weights import load_weights
from aga_ros.paths import TRAINED_MODELS
from aga_ros.training import export, ranker
from aga_ros.training.architectures import Stages, inputs_of
from aga_ros.training.backbones import normalised, with_weights
from aga_ros.training.heads import HEADS, DenseHead
from aga_ros.training.sam import sam_model
from aga_ros.training.timm_models import timm
from aga_ros.training.torch_runner import eager_networks, embedder_for, torch_embedder


@pytest.fixture(scope="module")
def crops(frames):
    masks = np.zeros((2, 128, 128), np.uint8)
    masks[0, 20:90, 30:100] = masks[1, 50:, :70] = 255
    return list(zip([frames[0].rgb[200:328, left : left + 128] for left in (140, 430)], masks))


def agree(ours, theirs):
    theirs = np.asarray(theirs)
    return ours.shape == theirs.shape and np.abs(ours - theirs).max() < 1e-4 * np.abs(theirs).max()


def as_published(manifest, name):
    """timm's own model, with the hub's file loaded as it is."""
    manifest.fetch(name)
    model = timm.create_model(manifest.files(name).published.repo.partition("/")[2]).eval()
    weights = manifest.published_weights(name)
    model.load_state_dict({key: torch.tensor(values) for key, values in weights.items()})
    return model.requires_grad_(False)


def preprocessed(model, image):
    mean, spread = (
        torch.tensor(model.pretrained_cfg[key])[:, None, None] for key in ("mean", "std")
    )
    return (torch.tensor(image) / 255 - mean) / spread


@pytest.mark.parametrize("name", export.WEIGHTLESS)
def test_the_committed_graphs_are_what_the_export_gives(name):
    committed = onnx.load(TRAINED_MODELS / "graphs" / f"{name}.onnx")
    is_current = committed == export.weightless_graph(name)
    assert is_current, "run python -m aga_ros.training.export"
    onnx.checker.check_model(committed)
    assert committed.ir_version == 8 and committed.opset_import[0].version == 17
    assert all(node.op_type != "LayerNormalization" for node in committed.graph.node)


@pytest.mark.parametrize("name", HEADS)
def test_the_shipped_heads_have_the_layers_that_training_exports(name):
    def layers(model):
        shapes = {tensor.name: tuple(tensor.dims) for tensor in model.graph.initializer}
        return [(node.op_type, [*map(shapes.get, node.input)]) for node in model.graph.node]

    head, task = HEADS[name](), name if name in PER_FRAME_TASKS else "proposal_network"
    for values in head.state_dict().values():
        values.copy_(torch.rand(values.shape))  # the exporter would merge equal weights
    shapes = PER_FRAME_TASKS[task].INPUTS
    inputs = {key: torch.zeros(1, *shape.least[1:]) for key, shape in shapes.items()}
    inputs.update(zip(Stages.OUTPUTS, Stages().eval()(inputs["image"])))
    dense = DenseHead().eval()
    inputs.update(zip(dense.OUTPUTS, dense(*(inputs[key] for key in inputs_of(dense)))))
    shipped = Manifest(Settings()).files(task).heads[-1 if name == task else 0]
    exported = export.head_graph(head, inputs, "head")
    exported = export.stored_in_half(exported) if name == "viewpoint_head" else exported
    assert layers(exported) == layers(onnx.load(shipped))


def test_the_exported_segmenter_is_transformers_own(frames, networks):
    image, prompt = frames[0].rgb[:, 64:576], np.array([[120.0, 190.0, 1.0]])
    image = np.ascontiguousarray(np.pad(image, ((0, 32), (0, 0), (0, 0))))
    weights = Manifest(Settings()).published_weights("segmenter_encoder")
    published = with_weights(sam_model("eager"), weights)
    pixels = normalised(torch.tensor(image.transpose(2, 0, 1)[None].astype(np.float32)))
    theirs = published(pixels, torch.tensor([[[[120.0, 190.0]]]]), torch.tensor([[[1]]]))
    (ours,) = networks.segmenter(image, [prompt])
    assert np.abs(ours.logits[1:] - theirs.pred_masks[0, 0].numpy()).max() < 0.01
    assert ours.quality[1:] == pytest.approx(theirs.iou_scores[0, 0].numpy(), abs=1e-3)


def test_the_exported_describer_is_transformers_own_and_holds_in_int8(frames, networks):
    manifest, crop = Manifest(Settings()), frames[0].rgb[180:340, 420:580]
    weights = manifest.files("describer").published.load(None, "vision_model.")
    config = transformers.SiglipVisionConfig()
    published = with_weights(transformers.SiglipVisionModel(config), weights)
    with torch.no_grad():
        pixels = torch.tensor(network_input(crop[None])) / 127.5 - 1
        theirs = published(pixel_values=pixels, interpolate_pos_encoding=True).pooler_output.numpy()
    whole = [(crop, np.full((160, 160), 255, np.uint8))]
    assert agree(GraphEmbedder(OnnxRunner(describer.graph(manifest).model, 1))(whole), theirs)
    assert networks.describer(whole)[0] @ unit(theirs[0]) > 0.98


def test_the_exported_mobilenet_is_timms(frames):
    manifest, image = Manifest(Settings()), frames[0].rgb[None, 160:320, 96:320]
    image = image.transpose(0, 3, 1, 2).astype(np.float32)
    model = as_published(manifest, "proposal_network")
    stages = filled(
        onnx.load(manifest.files("proposal_network").graph),
        manifest.published_weights("proposal_network"),
    )
    ours = OnnxRunner(stages, 1)({"image": image})
    theirs = model.forward_intermediates(
        preprocessed(model, image),
        indices=[1, 2, 3, 5, 6],
        intermediates_only=True,
        extra_blocks=True,
    )
    assert len(theirs) == 5 and all(map(agree, ours.values(), theirs))
    crop = image[..., :128, :128].copy()
    pooled = OnnxRunner(manifest.model("plain_mobilenet"), 1)({"image": crop})["features"]
    assert agree(pooled, model.forward_features(preprocessed(model, crop)).mean((2, 3)))


@pytest.mark.parametrize("backbone", ["mobilenet", "convnext"])
def test_under_a_whole_mask_an_embedder_ends_with_timms_features(backbone, crops):
    settings = Settings(backbone=backbone)
    model, gates = as_published(Manifest(settings), "embedder"), {}
    for name, module in model.named_modules():
        if name.endswith(".se.gate"):
            key = f"describer.{name.replace('.se.', '.')}"
            module.register_forward_hook(lambda _, __, gate, key=key: gates.update({key: gate}))
    whole = [(crops[0][0], np.full((128, 128), 255, np.uint8))]
    theirs = model.forward_features(preprocessed(model, crop_inputs(whole)["image"])).mean((2, 3))
    ours = embedder_for(settings, {**load_weights(TRAINED_MODELS / backbone), **gates})(whole)
    assert agree(ours[:, -theirs.shape[1] :] * (1 + 1e-4), theirs)


def test_the_exported_dinov2_is_timms(frames):
    manifest = Manifest(Settings())
    manifest.fetch("dinov2")
    model = timm.create_model("vit_small_patch14_dinov2", img_size=DINO_SIDE).eval()
    weights = dino.timm_weights(manifest.published_weights("dinov2"))
    model.load_state_dict({name: torch.tensor(weights[name]) for name in model.state_dict()})
    image = frames[0].rgb[None, -DINO_SIDE:, -DINO_SIDE:].transpose(0, 3, 1, 2).astype(np.float32)
    ours = OnnxRunner(dino.model(manifest), 1)({"image": image})["features"]
    assert agree(ours, model(preprocessed(model, image)).detach())


def test_the_exported_teacher_is_timms(frames):
    manifest = Manifest(Settings())
    manifest.fetch("teacher")
    model = timm.create_model("vit_small_patch14_dinov2", img_size=TEACHER_SIZE[::-1]).eval()
    weights = dino.timm_weights(manifest.published_weights("teacher"), TEACHER_SIZE)
    model.load_state_dict({name: torch.tensor(weights[name]) for name in model.state_dict()})
    image = network_input(resized(frames[0].rgb, TEACHER_SIZE)[None])
    ours = OnnxRunner(dino.graph(manifest, "teacher").model, 1)({"image": image})["features"]
    with torch.no_grad():
        assert agree(ours, model.forward_features(preprocessed(model, image))[0, 1:])


@pytest.mark.parametrize("backbone", ["mobilenet", "convnext"])
def test_an_embedder_in_torch_computes_what_its_graph_does(backbone, crops):
    settings, weights = Settings(backbone=backbone), load_weights(TRAINED_MODELS / backbone)
    Manifest(settings).fetch("embedder")
    in_torch = GraphEmbedder(torch_embedder(settings, weights))
    assert agree(embedder_for(settings, weights)(crops), in_torch(crops))


def test_a_saved_ranker_scores_as_it_did_in_training(crops, tmp_path):
    settings = Settings(trained=tmp_path)
    frozen = ranker.Frozen.of(crops, settings)
    fitted = ranker.train(frozen, lambda _: (np.arange(2), np.tri(2) - np.eye(2) / 2), 5, settings)
    fitted.save(ranker_path(tmp_path, "second"))
    scores = [rating.score for rating in Rankers(settings).rate("second", crops)]
    assert scores == pytest.approx(fitted.scores(frozen), rel=0.02) and scores[0] < scores[1]


def test_the_eager_baseline_does_each_task(networks, crops):
    images, hints = np.stack([crop for crop, _ in crops]), np.zeros((2, 6, 64, 64), np.float32)
    calls = {
        "proposal_network": (images[:1], hints[:1, :4]),
        "mask_decoder": (images, hints, np.zeros((2, 96), np.float32)),
        "viewpoint_head": (crops,),
        "embedder": (crops,),
        "shape_embedder": (crops,),
    }
    with eager_networks(Settings(threads=1), networks.weights, on_gpu=False) as eager:
        for task, arguments in calls.items():
            results = (network(*arguments) for network in (eager[task], getattr(networks, task)))
            ours, theirs = (
                [part.shape for part in (result[0] if isinstance(result, list) else result)]
                for result in results
            )
            assert ours == theirs
