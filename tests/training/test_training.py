import shutil
from functools import partial

import numpy as np
import pytest
import torch
from support import PROMPTS

from aga_ros import Perceiver, Settings
from aga_ros.attributes.nouns import nouns
from aga_ros.evaluation.baselines import augmenters
from aga_ros.evaluation.protocols import ablation
from aga_ros.evaluation.trial import Trial
from aga_ros.networks.runtime import load_graphs
from aga_ros.networks.weights import load_weights
from aga_ros.paths import TRAINED_MODELS
from aga_ros.recognition.embedding import embed
from aga_ros.recognition.score import CUES, log_odds
from aga_ros.recognition.synthesis import TARGETS, synthesize
from aga_ros.training import (
    agreement,
    basis,
    chooser,
    click_adapter,
    conditions,
    dense_features,
    mask_decoder,
    masking,
    paper_aga,
    pose,
    proposal_network,
    ranker,
    recogniser,
    score,
    semantic,
    shape_metric,
    siglip,
    stages,
    synthesizer,
    viewpoint_head,
    words,
)
from aga_ros.training.data import crops, dataset, real_photos, score_cases, specimens
from aga_ros.training.data.examples import Examples
from aga_ros.training.fitting import as_array, restored
from aga_ros.training.metric import LearnedMetric
from aga_ros.training.simulation import shapes


def test_look_alikes_share_a_split_and_the_demos_objects_are_never_trained_on():
    assert len({shapes.split_of(f"{letter}_cups") for letter in "abcdefghij"}) == 1
    assert {shapes.split_of(name) for name in PROMPTS} == {"test"}


def test_the_heads_run_in_numpy_as_they_were_trained(networks):
    torch.manual_seed(0)
    weights, features = networks.weights, networks.weights["metric.strangers"][:5]
    source = torch.tensor(features)
    network = restored(synthesizer.Synthesizer(features.shape[1]), "synthesizer", weights)
    for mirrored, trained in (
        (synthesize(weights, features, TARGETS), network(source, TARGETS)),
        (embed(weights, features), LearnedMetric.of(weights)(source)),
    ):
        assert np.allclose(mirrored, as_array(trained), atol=1e-3)


def test_selection_keeps_a_word_from_learning_its_companion():
    """Wheels and metal go together, and metal is the easier to see; but some cars lack wheels."""
    rng = np.random.default_rng(0)
    is_metal = rng.random(2000) < 0.5
    has_wheel = is_metal & (rng.random(2000) < 0.9)
    features = rng.normal(size=(2000, 20)).astype(np.float32)
    features[:, 0] += 1.5 * has_wheel
    features[:, 1:6] += 3 * is_metal[:, None]
    own = features, has_wheel[:, None].astype(np.float32), np.ones(2000, np.float32)
    chosen = semantic.selection(*own, np.where(is_metal, "cars", "plants"))
    plain, selected = (
        np.abs(semantic.classifiers(*own, selected)[0][:, 0]) for selected in (None, chosen)
    )
    assert plain[1:6].sum() > plain[0] and chosen[0, 0]
    assert selected[1:6].sum() / selected[0] < plain[1:6].sum() / plain[0]


def test_the_blend_weights_that_hide_the_most_clutter_are_found():
    rng, best = np.random.default_rng(0), np.array([0.3, 0.7])
    names = np.repeat(np.arange(40), 4)
    identity, clutter = rng.normal(size=(40, 200))[names], rng.normal(size=(3, 160, 200))

    def responses(weights):
        return identity + 2 * clutter[0] + 6 * np.tensordot(weights - best, clutter[1:], 1)

    assert masking.fit(responses, names, 2) == pytest.approx(best, abs=0.1)


def test_the_papers_synthesizers_reach_their_targets_without_pairs(monkeypatch):
    monkeypatch.setattr(paper_aga, "_POSES", paper_aga._POSES[:1])
    rng = np.random.default_rng(0)
    attributes = np.zeros((2000, 8))
    attributes[:, 0], attributes[:, 3] = rng.uniform(0, np.pi, 2000), rng.uniform(-0.2, 1.8, 2000)
    features = np.hstack([attributes[:, [0, 3]], rng.normal(size=(2000, 6))]).astype(np.float32)
    by_range, _ = paper_aga.train(Examples(np.full(2000, ""), attributes, np.zeros(2000), features))
    near = features[attributes[:, 3] < 0.1][:20]
    made = np.array([rows[:4] for rows in paper_aga.augmented([by_range], near)])
    assert np.all(np.diff(made[..., 1].mean(axis=0)) > 0.15)


def test_the_score_recovers_the_odds_that_made_its_data_and_keeps_each_cues_direction(monkeypatch):
    monkeypatch.setattr(score, "STEPS", 500)
    # The shipped noise is meant to flatten the odds, so the fit is checked with little of it.
    monkeypatch.setattr(score, "_NOISE", 0.1)
    monkeypatch.setattr(score, "_EMBEDDING_NOISE", 0)
    rng, names = np.random.default_rng(0), list(CUES)
    cues = rng.normal(size=(6000, 2, len(CUES))).astype(np.float32)
    cues[..., [names.index("has_patches"), names.index("has_keypoints")]] = 1  # all are measured
    similarity, too_long = names.index("similarity"), names.index("too_long")
    truth = 2 * cues[..., similarity] - 1
    noisy = np.pad(truth, ((0, 0), (0, 1))) + rng.gumbel(size=(6000, 3))
    is_right = (noisy.argmax(axis=1)[:, None] == np.arange(2)).astype(int)
    cues[..., too_long] += is_right  # an accident, which contradicts that cue's direction
    ones, no_rankings = np.ones(6000), np.empty((0, 2), int)
    weights = score.fit(score.Table(cues, is_right, ones > 0, ones, no_rankings))
    assert np.abs(log_odds(weights, cues) - truth).mean() < 0.35
    longer = cues + np.eye(len(CUES), dtype=np.float32)[too_long]
    assert np.all(log_odds(weights, longer) <= log_odds(weights, cues) + 1e-5)


def test_every_stage_runs_and_leaves_models_that_load(data, frames, tmp_path, monkeypatch):
    """On a few objects and scenes, for a few steps."""
    small = tmp_path / "data"
    scans = [path.parent for path in sorted(data.glob("meshes/ycb/*/model.obj.gz"))]
    real = sorted((data / "eth80").iterdir())
    for folder in [
        data / "coco",
        data / "categories/flowers",
        data / "categories/textures",
        data / "coil",
        data / "lmo",
        *scans[::3],
        *real[::8],
    ]:
        link = small / folder.relative_to(data)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(folder)
    for module, name, value in (
        (dataset, "SCENES", {"train": 8, "validation": 24}),
        (dataset, "MADE_UP_OBJECTS", {"train": 16, "validation": 3}),
        (dataset, "PROCEDURAL_OBJECTS", {"train": 9, "validation": 3}),
        (dataset, "VIEWS_PER_OBJECT", 2),
        (dataset, "PROPS", 12),
        (crops, "CROPS_PER_OBJECT", 4),
        (crops, "SHOWN_PER_OBJECT", 1),
        (crops, "_RECOLOURED", 0),
        (crops, "_PAINTED", 0),
        (masking, "LEAST_VIEWS", 2),
        (masking, "ROUNDS", 1),
        (paper_aga, "STEPS", 1),
        (specimens, "MADE_UP", 8),
        (specimens, "SCAN_VIEWS", 2),
        (specimens, "REAL_VIEWS", 2),
        (specimens, "_LEAST_AREA", 30_000),
        (ranker, "STEPS", 1),
        (words, "THINGS", ("object",)),
        (words, "nouns", lambda: nouns()._replace(concepts=[c[:1] for c in nouns().concepts])),
        (siglip, "_TOKENS", 12),
        (semantic, "STEPS", 2),
        (semantic, "SPLITS_TRIED", 50),
        (chooser, "SCENES", 1),
        (chooser, "STEPS", 2),
        (click_adapter, "PICTURES", 2),
        (click_adapter, "STEPS", 2),
        (shape_metric, "STEPS", 2),
        (pose, "BATCHES", 1),
        (pose, "OBJECTS", 3),
        (pose, "STEPS", 2),
        (conditions, "PAIRS", 12),
        (conditions, "STEPS", 2),
        (score, "ROUNDS", 1),
        (score, "STEPS", 2),
        (agreement, "STEPS", 2),
        (score_cases, "ASKED", 3),
        (score_cases, "FILLERS", 10),
        (score_cases, "_VIEWS", (1, 2)),
        (dense_features, "REFERENCE_SCENES", 3),
        (real_photos, "_HELD_OUT", 2),
        (basis, "IDENTITY_FEATURES", 24),
        (augmenters, "_EPISODES", 1),
        (recogniser, "STEPS", dict.fromkeys(recogniser.STEPS, 2)),
        *(
            (module, "train", partial(module.train, steps=2))
            for module in (dense_features, proposal_network, mask_decoder, viewpoint_head)
        ),
    ):
        monkeypatch.setattr(module, name, value)
    models, cache = tmp_path / "models", tmp_path / "cache"
    settings, shipped = Settings(trained=models), load_weights(TRAINED_MODELS / "mobilenet")
    photos = tmp_path / "photos"
    shutil.copytree(data / "coco/annotations", photos)
    for path in [*sorted(data.glob("coco/val2017/*.jpg"))[:14], real[0] / "090-000.jpg"]:
        shutil.copy(path, photos)
    # A head of two steps finds nothing, so the later stages get the shipped one back.
    for names in (
        ["render", "teachers", "dense"],
        ["finder", "cutter"],
        ["chooser", "clicks", "poser", "words", "rankers"],
        ["shape", "patches", "pose", "score"],
    ):
        before = {path.name: path.read_bytes() for path in TRAINED_MODELS.glob("*.*")}
        stages.run(names, small, cache, models, ["mobilenet"], photos)
        assert len(load_graphs(settings, shipped)) == 5
        trained = [
            path.name for path in models.glob("*.*") if path.read_bytes() != before[path.name]
        ]
        assert len(trained) >= 2
        for name in trained:
            shutil.copy(TRAINED_MODELS / name, models)
    stages.run(stages.BACKBONE_STAGES, small, cache, models, ["mobilenet"], photos)
    for path in (models / "mobilenet").iterdir():
        assert path.read_bytes() != (TRAINED_MODELS / "mobilenet" / path.name).read_bytes()
    perceiver = Perceiver(tmp_path / "gallery", settings)
    mask = np.zeros((480, 640), bool)
    mask[230:300, 460:530] = True
    perceiver.enroll("mug", frames[0], mask=mask)
    same, table = perceiver.identify(frames[0], [mask, np.roll(mask, 150, axis=0)])
    assert same.nearest == "mug" and same.score > table.score

    trial = Trial(small, tmp_path, settings, perceiver.networks, share=0.08, cache=cache)
    figures = ablation.ablation(trial).figures
    assert (
        figures["complete"]["COIL, 5 views"] > 50 and "LM-O, complete's gain" in figures["no AGA"]
    )
