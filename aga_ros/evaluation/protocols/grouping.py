"""MuSL: the paper's experiment on merged categories, and its use as the product's matcher."""

from __future__ import annotations

import io
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure as Plot
from scipy.cluster.vq import kmeans2

from aga_ros.arrays import Array, rows_by_object
from aga_ros.evaluation.one_view import coil_exam, lmo_exam, mean_of
from aga_ros.evaluation.protocols.identification import Candidate
from aga_ros.evaluation.trial import Outcome, Trial, region_of
from aga_ros.io.pictures import read_picture
from aga_ros.recognition import musl
from aga_ros.recognition.embedding import describe
from aga_ros.settings import MATCHERS
from aga_ros.training.musl import Pairs, boost

_KNOWN = {"caltech": slice(1, 99, 15), "flowers": slice(7), "textures": slice(6)}
_NEW = {"caltech": slice(4, 99, 12), "flowers": slice(7, 15), "textures": slice(6, 10)}
_COUNTS = (1, 2, 3, 5, 8, 12, 20)
_BITS, _PAIRS, _SPLITS = 64, 200, 3


def grouping(trial: Trial) -> Outcome:
    """Half of each class's photos fit or choose its metric, and the other half are asked for."""
    outcome = Outcome("MuSL on 20 merged classes: naming from one example, %")
    sets = {"known": _classes(trial, _KNOWN), "new": _classes(trial, _NEW)}
    counts = _COUNTS if trial.share == 1 else _COUNTS[:3:2]
    marks: dict[str, dict[int, list[list[float]]]] = {}
    for seed in range(trial.count(_SPLITS)):
        rng = np.random.default_rng(seed)
        halves = [_halves(rng, *paired) for paired in sets.values()]
        vectors, names, pairs, _, _ = halves[0]
        means = np.array([vectors[rows].mean(axis=0) for rows in rows_by_object(names)])
        for count in counts:
            fitted = {"MuSL": boost(vectors, pairs, count, _BITS)}
            groups = {
                "MuSL retrained": pairs.grouping(fitted["MuSL"], vectors),
                "k-means": kmeans2(means, count, minit="++", seed=seed)[1],
                "random": rng.permutation(len(means)) % count,
            }
            fitted.update(
                {key: boost(vectors, pairs, count, _BITS, x) for key, x in groups.items()}
            )
            for method, weights in fitted.items():
                chosen = [half[2].grouping(weights, half[0]) for half in halves]
                chosen[0] = groups.get(method, chosen[0])
                named = [_named(weights, x, *half[3:]) for x, half in zip(chosen, halves)]
                marks.setdefault(method, {}).setdefault(count, []).append(named)
    curves = {
        key: np.array([np.mean(curve, axis=0) for curve in curves.values()])
        for key, curves in marks.items()
    }
    for place, name in enumerate(sets):
        for method, curve in curves.items():
            outcome.figures[f"{name}: {method}"] = dict(
                zip(map("K = {}".format, counts), curve[:, place])
            )
    outcome.plot = _plotted(curves, counts, list(sets))
    return outcome


def matchers(trial: Trial) -> Outcome:
    outcome, exams = Outcome("The matchers"), {"COIL": coil_exam(trial), "LM-O": lmo_exam(trial)}
    candidates = {name: Candidate(trial, exam) for name, exam in exams.items()}
    for matcher in MATCHERS:
        figures = outcome.figures[matcher] = {}
        for name, exam in exams.items():
            candidate = candidates[name]
            candidate.metric = musl.metric_for(matcher, trial.networks.weights)
            figures[f"{name} top-1 %"] = mean_of(exam.marks(candidate.matched))
        metric, features = candidate.metric, trial.networks.weights["metric.strangers"]
        seen, packed = metric.seen(features[-10:]), metric.packed(metric.enrolled(features[:1000]))
        started = time.perf_counter()
        for _ in range(20):
            metric.similarities(seen, packed)
        figures["10 masks against 1,000 views, ms"] = 50 * (time.perf_counter() - started)
        figures["bytes a view"] = packed[0].nbytes
    return outcome


def _classes(trial: Trial, parts: dict[str, slice]) -> tuple[Array, Array]:
    """The features of whole photos, and their classes."""
    folders = [
        folder
        for kind, part in parts.items()
        for folder in _within(trial.folder("categories") / kind)[part]
    ]
    paths = [path for folder in folders for path in _within(folder)[: max(trial.count(30), 8)]]
    features = [
        describe(trial.networks, rgb, [region_of(np.ones(rgb.shape[:2], bool))])[0]
        for rgb in map(read_picture, paths)
    ]
    return np.array(features), np.array([path.parent.name for path in paths])


def _within(folder: Path) -> list[Path]:
    return sorted(folder.iterdir())


def _halves(
    rng: np.random.Generator, features: Array, names: Array
) -> tuple[Array, Array, Pairs, Array, Array]:
    """For fitting: features, names and pairs. For asking: (classes, photos, F), twice over."""
    rows = np.array([rng.permutation(rows) for rows in rows_by_object(names)])
    first, second = np.array_split(rows, 2, axis=1)
    pairs = Pairs.among(names[first.ravel()], _PAIRS, rng)
    return features[first.ravel()], names[first.ravel()], pairs, features[first], features[second]


def _named(weights: dict[str, Array], chosen: Array, examples: Array, asked: Array) -> float:
    classes = np.arange(len(chosen))
    theirs, hits = musl.codes_of(weights, asked), []
    for shown in musl.codes_of(weights, examples).swapaxes(0, 1):
        logits = musl.logits_of(weights, musl.distances(theirs[:, :, None], shown))
        hits.append(logits[:, :, classes, chosen].argmax(axis=2) == classes[:, None])
    return 100 * float(np.mean(hits))


def _plotted(curves: dict[str, Array], counts: Sequence[int], titles: Sequence[str]) -> bytes:
    plot = Plot(figsize=(10, 4), layout="constrained")
    for place, axes in enumerate(np.ravel(plot.subplots(1, 2))):
        for method, curve in curves.items():
            axes.plot(counts, curve[:, place], "o-", label=method)
        ends = curves["random"][[0, -1], place]
        axes.axhline(ends[0], color="k", linestyle=":", label="one metric")
        axes.axhline(ends[1], color="k", linestyle="--", label="one for each class")
        axes.set(title=f"{titles[place]} classes", xlabel="metrics, K", ylabel="named rightly, %")
        axes.set_xticks(counts)
    axes.legend()
    png = io.BytesIO()
    plot.savefig(png, dpi=80)
    return png.getvalue()
