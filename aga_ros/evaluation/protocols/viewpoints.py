"""The attribute regressors against constant guesses, and whether synthesis reaches its targets."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure as Plot

from aga_ros.arrays import Array
from aga_ros.evaluation.one_view import coil_exam, turned
from aga_ros.evaluation.trial import Outcome, Trial, region_of
from aga_ros.imaging import unit
from aga_ros.recognition.embedding import embed, masked_crop, raw_features, reduced
from aga_ros.recognition.regressors import regress, safest_angle, wrapped
from aga_ros.recognition.synthesis import ATTRIBUTES, synthesize
from aga_ros.recognition.viewpoint import viewpoints
from aga_ros.training.data import crops
from aga_ros.training.data.crops import Crop
from aga_ros.training.data.dataset import Dataset
from aga_ros.training.data.labelled import bop_instances
from aga_ros.training.data.specimens import with_progress
from aga_ros.training.simulation import shapes

_PAIRS_PER_VIEW = 3
_SWEEPS = {
    "elevation": np.radians(np.linspace(0, 70, 8)),
    "roll": np.radians(np.linspace(-150, 150, 11)),
    "range": np.linspace(0.2, 1.8, 9),
}


def viewpoint(trial: Trial) -> Outcome:
    outcome = Outcome("Regressors on unseen objects: mean error, in degrees or log range")
    for source, views in (
        ("scans", _scans),
        ("COIL turned", _coil_turned),
        ("LM-O", _lmo),
    ):
        _, truth, features, found = _described(trial, list(views(trial)))
        for name, estimates, truths in (
            ("elevation", found[:, 0], truth[:, 1]),
            ("roll", found[:, 1], truth[:, 2]),
            ("range", regress(trial.networks.weights, features).range, truth[:, 3]),
        ):
            if np.isfinite(truths + estimates).any():
                unit_size = 1 if name == "range" else np.degrees(1)
                outcome.figures[f"{name}, {source}"] = _errors(estimates, truths, unit_size)
    return outcome


def synthesis(trial: Trial) -> Outcome:
    """Each view of an unseen scan is turned into another real one, by their true change."""
    outcome, weights = Outcome("Synthetic features, unseen scans"), trial.networks.weights
    names, truth, features, _ = _described(trial, list(_scans(trial)))
    first, second = _pairs(names)
    changes = (truth[second] - truth[first])[:, None]
    options = {
        "the source": features[first],
        "synthetic, asked for no change": synthesize(weights, features[first], 0 * changes)[:, 0],
        "synthetic": synthesize(weights, features[first], changes)[:, 0],
        "the real view": features[second],
    }
    for method, made in options.items():
        errors = {
            name: np.abs(wrapped(values - truth[second, ATTRIBUTES.index(name)])).mean()
            for name, values in _attributes(trial, made).items()
        }
        outcome.figures[method] = figures = {
            "elevation off target": np.degrees(errors["elevation"]),
            "roll off target": np.degrees(errors["roll"]),
            "log range off target": errors["range"],
        }
        if method.startswith("synthetic"):
            for space, seen in (("features", unit), ("metric", partial(embed, weights))):
                gains = (seen(made) - seen(features[first])) * seen(features[second])
                figures[f"nearer than the source, {space} %"] = 100 * np.mean(gains.sum(axis=1) > 0)
    sources = np.flatnonzero(np.abs(truth[:, 2]) < 0.2)
    outcome.plot = _trajectories(trial, features[sources], truth[sources])
    return outcome


def _attributes(trial: Trial, features: Array) -> dict[str, Array]:
    found = regress(trial.networks.weights, features)
    return {"elevation": found.elevation, "roll": safest_angle(found.roll)[0], "range": found.range}


def _trajectories(trial: Trial, features: Array, truth: Array) -> bytes:
    plot = Plot(figsize=(12, 4), layout="constrained")
    for axes, (name, targets) in zip(np.ravel(plot.subplots(1, 3)), _SWEEPS.items()):
        column, scale = ATTRIBUTES.index(name), 1 if name == "range" else np.degrees(1)
        changes = np.zeros((len(features), len(targets), len(ATTRIBUTES)))
        changes[..., column] = targets - truth[:, column, None]
        reached = _attributes(trial, synthesize(trial.networks.weights, features, changes))[name]
        x, y = scale * targets, scale * (targets + wrapped(reached - targets))
        axes.plot(x, y[:: len(y) // 25 + 1].T, color="tab:blue", alpha=0.2)
        axes.plot(x, np.median(y, axis=0), "o-", color="tab:blue", label="median of all views")
        axes.plot(x, x, "k--", label="target")
        label = "log range" if name == "range" else f"{name}, degrees"
        axes.set(xlabel=f"{label}: asked for", ylabel="regressed from the synthetic features")
        axes.legend()
    png = io.BytesIO()
    plot.savefig(png, dpi=80)
    return png.getvalue()


def _errors(estimates: Array, truths: Array, unit_size: float) -> dict[str, float]:
    """The constant is the best one for the very views that have an estimate."""
    given = np.isfinite(estimates)
    error = np.abs(wrapped(estimates - truths))[given].mean()
    guesses = np.linspace(-np.pi, np.pi, 720)[:, None]
    constant = np.abs(wrapped(guesses - truths[given])).mean(axis=1).min()
    return {
        "regressor": unit_size * error,
        "constant": unit_size * constant,
        "less error %": 100 * (1 - error / constant),
        "answered %": 100 * given.mean(),
    }


def _described(trial: Trial, views: Sequence[Crop]) -> tuple[Array, Array, Array, Array]:
    networks, pictures = trial.networks, [(view.rgb, view.mask) for view in views]
    features, angles = [], []
    for part in with_progress(pictures):
        features.append(reduced(networks.weights, raw_features(networks.embedder, part)))
        angles += viewpoints(networks, features[-1], part)
    return (
        np.array([view.name for view in views]),
        np.array([view.attributes for view in views]),
        np.vstack(features),
        np.array(angles, float),
    )


def _pairs(names: Array) -> tuple[Array, Array]:
    """Rows of two different views of one object."""
    rng, second = np.random.default_rng(0), np.repeat(np.arange(len(names)), _PAIRS_PER_VIEW)
    first = np.array([rng.choice(np.flatnonzero(names == names[row])) for row in second])
    return first[first != second], second[first != second]


def _scans(trial: Trial) -> Iterator[Crop]:
    scans = trial.slice(shapes.load_scans(trial.data, trial.split))
    dataset = Dataset(trial.data, trial.scratch, trial.split)
    dataset.render_views(scans, np.random.default_rng(0))
    return crops.posed(dataset, [scan.name for scan in scans], with_variants=False)


def _coil_turned(trial: Trial) -> Iterator[Crop]:
    rng = np.random.default_rng(0)
    for instance in coil_exam(trial).instances:
        degrees = rng.uniform(-180, 180)
        rgb, cover = turned(instance.frame().rgb, instance.mask().astype(np.uint8) * 255, degrees)
        attributes = (np.nan, np.nan, np.radians(degrees), np.nan)
        yield Crop(instance.name, attributes, True, *masked_crop(rgb, region_of(cover > 127)))


def _lmo(trial: Trial) -> Iterator[Crop]:
    """The objects stand on their models' xy planes."""
    for instance in trial.slice(bop_instances(trial.folder("lmo"))):
        if instance.visibility >= 0.5 and instance.pose is not None and instance.mask().any():
            x, y, z = -instance.pose[:, :3].T @ instance.pose[:, 3]
            attributes = (np.nan, np.arctan2(z, np.hypot(x, y)), np.nan, np.nan)
            crop = masked_crop(instance.frame().rgb, region_of(instance.mask()))
            yield Crop(instance.name, attributes, True, *crop)
