"""Trains verification on look-alikes, with the product's own enrolling, masks and hypotheses."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from aga_ros.arrays import Array
from aga_ros.attention.mask_decoding import Prompt, decode_masks
from aga_ros.attributes.semantic import printedness
from aga_ros.camera import scene as scenes
from aga_ros.camera.frame import Frame
from aga_ros.camera.model import Camera
from aga_ros.detector import Detector
from aga_ros.gallery.store import Gallery
from aga_ros.gallery.views import View
from aga_ros.imaging import sampled
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.differences import PLACE_CUES, SHARPNESS, Overlay
from aga_ros.recognition.hypotheses import CUES, Hypothesis, all_cues
from aga_ros.recognition.index import GalleryIndex
from aga_ros.records import Candidate, Region
from aga_ros.settings import Settings
from aga_ros.training.data import look_alikes
from aga_ros.training.data.collages import Collages
from aga_ros.training.data.look_alikes import LookAlikes
from aga_ros.training.data.photos import Scene
from aga_ros.training.fitting import Weights, named_weights, optimise

ROUNDS, STEPS = 60, 3000
_ASKED, _KINDS, _HIDDEN, _BATCH = 14, 6, 32, 24
# Look-alikes are rarer in use than here, so a true match counts more. A given mask may be anything.
_TRUE_WEIGHT = {"found": 1.2, "given": 0.3, "with depth": 3.0}


class Case(NamedTuple):
    """One mask's hypotheses, and which of them are right."""

    hypotheses: list[Hypothesis]
    shape: Array
    is_right: Array
    weight: float
    shows_taught_side: bool = False


def cases(
    collages: Collages,
    sets: Sequence[Sequence[Scene]],
    networks: Networks,
    rounds: int,
    seed: int = 0,
) -> Iterator[Case]:
    """The collages must be held out. Each of the `sets` has pictures of real objects.

    Real pictures count most, since to DINOv2 renders are all alike.
    """
    rng, dataset = np.random.default_rng(seed), collages.dataset
    tables = [scene for scene in map(dataset.scene, range(len(dataset))) if scene.depth is not None]
    turned = look_alikes.turntable(collages)
    for number in tqdm(range(rounds), desc="look-alikes", mininterval=5):
        real = [look_alikes.photographed(rng, pictures, _ASKED) for pictures in (*sets, turned)]
        same_side, is_searched = look_alikes.recoloured(rng, collages, _ASKED), number % 2 == 0
        for lesson, searches, weight in (
            *((some, number % 4 > 0, 2 / min(len(some.asked[0].names), 2)) for some in real[:-1]),
            (real[-1], is_searched, 0.3),
            (look_alikes.absent(rng, collages, real[number % len(real)]), True, 2),
            *((look_alikes.printed(rng, collages, _ASKED), both, 0.5) for both in (True, False)),
            (same_side, is_searched, 0.5),
            (look_alikes.plain(rng, collages, _ASKED), is_searched, 0.2),
            (look_alikes.rendered(rng, tables, 4), is_searched, 0.5),
            (look_alikes.heaped(rng, collages), True, 1),
        ):
            for case in _examined(networks, look_alikes.partly_grey(rng, lesson), searches):
                yield case._replace(
                    weight=weight * case.weight, shows_taught_side=lesson is same_side
                )


def fit(examples: Sequence[Case]) -> Weights:
    torch.manual_seed(0)
    pairs = [
        (hypothesis.overlay, bool(is_right))
        for case in examples
        for hypothesis, is_right in zip(case.hypotheses, case.is_right)
        # A solid that has turned would teach it to overlook differences.
        if hypothesis.overlay
        and (
            printedness(hypothesis.aligned.attributes) > 0.5
            or case.shows_taught_side
            or not is_right
        )
    ]
    weights = _fit_agreement(pairs)
    examples = [case for case in examples if case.hypotheses]
    cues = [all_cues(weights, case.hypotheses, case.shape) for case in examples]
    return {**weights, **_fit_odds(cues, examples)}


def _examined(networks: Networks, lesson: LookAlikes, is_searched: bool) -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as folder:
        index = GalleryIndex(Gallery(folder), networks)
        for shown in lesson.taught:
            for name, region in _objects(shown):
                index.store(name, [View.of(_observed(shown), region).to_row()])
        index.refresh()
    detector = Detector(networks, index, Settings().threshold)
    for asked in lesson.asked:
        scene, truths = _observed(asked), _objects(asked)
        if is_searched:
            sightings = detector.find(scene)
        else:
            prompts = [Prompt.on(region) for _, region in truths]
            masks = decode_masks(networks.mask_decoder, scene.picture, prompts)
            given = [Candidate(mask.region) for mask in masks if mask]
            sightings = detector.judged(scene, detector.describe(scene, given), were_given=True)
        examined = index.verifier.examined(scene.picture, sightings, len(sightings) * is_searched)
        for row, (rivals, shape) in sorted(examined.items()):
            region = sightings[row].region
            names = [
                name
                for name, truth in truths
                if truth.box.iou(region.box) >= 0.5 and truth.iou(region) > 0.3
            ]
            is_right = np.array(
                [index.by_id[rival.object_id].name in names[:1] for rival in rivals]
            )
            kind = "given" if not is_searched else "with depth" if scene.depth else "found"
            yield Case(rivals, shape, is_right, _TRUE_WEIGHT[kind] if is_right.any() else 1)


def _objects(scene: Scene) -> list[tuple[str, Region]]:
    regions = (
        (name, Region.from_mask(scene.labels == label)) for label, name in enumerate(scene.names, 1)
    )
    return [(name, region) for name, region in regions if name and region and region.area > 100]


def _observed(scene: Scene) -> scenes.Scene:
    frame, (height, width) = Frame(scene.rgb), scene.labels.shape
    if scene.stereo_depth is not None:
        camera = Camera.pinhole(scene.focal, scene.focal, width / 2, height / 2)
        frame = Frame(scene.rgb, depth=sampled(scene.stereo_depth, (width, height)), camera=camera)
    return scenes.observe(frame, Settings(), None)


def _fit_agreement(pairs: Sequence[tuple[Overlay, bool]]) -> Weights:
    """`differences.agreement` mirrors it in NumPy."""
    rng, sizes = (
        np.random.default_rng(0),
        ((PLACE_CUES, _HIDDEN), (_HIDDEN, _KINDS), (2 * _KINDS, 1)),
    )
    net = nn.ModuleDict(dict(zip(("place", "kinds", "agreement"), (nn.Linear(*n) for n in sizes))))

    def losses() -> dict[str, Tensor]:
        batch = [pairs[row] for row in rng.integers(len(pairs), size=_BATCH)]
        rows, columns = np.max([laid.shared.shape for laid, _ in batch], axis=0)
        cues = np.zeros((_BATCH, rows, columns, PLACE_CUES + 1), np.float32)
        for padded, (laid, _) in zip(cues, batch):
            padded[: len(laid.shared), : laid.shared.shape[1]] = np.dstack([laid.cues, laid.shared])
        places, shared = torch.tensor(cues[..., :-1]), torch.tensor(cues[..., -1:])
        kinds = net["kinds"](net["place"](places).relu()).tanh() * shared
        kinds = F.avg_pool2d(kinds.permute(0, 3, 1, 2), 3, 1, 1).flatten(2)
        shares = F.normalize(shared.flatten(1), p=1)[..., None]
        worst = ((SHARPNESS * kinds).exp() @ shares).log() / SHARPNESS
        logits = net["agreement"](torch.cat([kinds @ shares, worst], 1)[..., 0])[:, 0]
        truths = torch.tensor([float(is_right) for _, is_right in batch])
        return {"agreement": F.binary_cross_entropy_with_logits(logits, truths)}

    optimise("agreement", net.parameters(), losses, STEPS, 2e-2, decay=0.01)
    return named_weights("verifier", net)


def _fit_odds(cues: Sequence[Array], examples: Sequence[Case]) -> Weights:
    """Maximum likelihood, of a softmax that includes a stranger.

    It is linear, since a deeper model learns to tell the kinds of lesson apart.
    """
    values, is_right = (
        nn.utils.rnn.pad_sequence([torch.tensor(rows).float() for rows in column], True, -1)
        for column in (cues, [case.is_right for case in examples])
    )
    shares = F.normalize(torch.tensor([float(case.weight) for case in examples]), p=1, dim=0)
    odds = nn.Linear(len(CUES), 1)
    solver = torch.optim.LBFGS(odds.parameters(), max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        solver.zero_grad()
        logits = odds(values)[..., 0]
        total = F.pad(logits.masked_fill(is_right < 0, -1e3), (0, 1)).logsumexp(1)
        error = shares @ (total - (logits * (is_right > 0)).sum(1))
        torch.autograd.backward(error := error + 1e-6 * odds.weight.square().sum())
        return error

    solver.step(loss)  # type: ignore[no-untyped-call]
    return named_weights("verifier", nn.ModuleDict({"odds": odds}))
