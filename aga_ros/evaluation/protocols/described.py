"""Semantic attributes on objects and classes that no classifier has seen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import rankdata

from aga_ros.arrays import Array
from aga_ros.attention.prompts import prompted
from aga_ros.attributes import semantic
from aga_ros.attributes.vocabulary import GROUPS, WORDS
from aga_ros.camera.frame import Frame
from aga_ros.camera.picture import Picture
from aga_ros.errors import InputError
from aga_ros.evaluation.datasets import osd_frame
from aga_ros.evaluation.one_view import beyond_an_edge, coil_exam
from aga_ros.evaluation.posed_scenes import read_scene
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, percent, region_of, share_of
from aga_ros.networks.tasks import DESCRIBER_SIDE
from aga_ros.recognition.descriptions import Reading
from aga_ros.recognition.embedding import masked_crop, raw_features
from aga_ros.records import Detection, Region
from aga_ros.training.data import augment
from aga_ros.training.data.labelled import folder_instances
from aga_ros.training.data.labels import parsed
from aga_ros.yaml_files import read_mapping

SETS = ("coil", "photos", "categories/caltech")
_PAINTS = {
    "red": (200, 30, 30),
    "yellow": (230, 205, 40),
    "green": (40, 150, 60),
    "blue": (35, 80, 200),
}


@lru_cache(maxsize=None)
def truths() -> dict[str, Any]:
    return read_mapping(Path(__file__).with_name("labels.yaml"))


def unseen_objects(trial: Trial) -> tuple[Array, Array, Array, Array]:
    """Names, labels, raw features and the describer's. Without a mask, it is the main object."""
    rows = []
    for name in SETS:
        known = [
            instance
            for instance in folder_instances(trial.folder(name))
            if instance.name in truths()[name]
        ]
        for instance in trial.slice(known[:: 2 if "caltech" in name else 1]):
            rgb = instance.frame().rgb
            region = (
                region_of(instance.mask()) if instance.mask_file else _main_or_whole(trial, rgb)
            )
            (raw,) = raw_features(trial.networks.embedder, [masked_crop(rgb, region)])
            (embedding,) = trial.networks.describer([masked_crop(rgb, region, DESCRIBER_SIDE)])
            rows.append((instance.name, parsed(truths()[name][instance.name]), raw, embedding))
    names, labels, features, embeddings = map(np.array, zip(*rows))
    return names, labels, features, embeddings


def attributes(trial: Trial) -> Outcome:
    """Every detection has the first look's attributes, and `describe` those of the close one."""
    outcome, weights = Outcome("Attributes at 0.5, and their ROC areas"), trial.networks.weights
    _, labels, raw, embeddings = unseen_objects(trial)
    first = semantic.probabilities(weights, raw)
    close = Reading.of(weights, embeddings, first).attributes
    published = np.where(np.isin(WORDS, semantic.UNSURE), np.nan, labels)
    for method, said, truth in ((PRODUCT, first, published), ("describe", close, labels)):
        outcome.figures[method] = {**_stated(said, truth), **group_means(roc_areas(said, truth))}
    areas = roc_areas(first, labels)
    for group, words in GROUPS.items():
        for place, word in ((WORDS.index(word), word) for word in words):
            outcome.figures[word] = {
                **_stated(first[:, place], labels[:, place]),
                group: areas[place],
            }
    return outcome


def _stated(said: Array, labels: Array) -> dict[str, float]:
    return {
        "true, stated %": percent(list(said[labels == 1] > 0.5)),
        "false, not stated %": percent(list(said[labels == 0] <= 0.5)),
    }


def roc_areas(scores: Array, labels: Array) -> Array:
    """For each column; NaN if no row is known to have its word."""
    areas = []
    for column, truth in zip(scores.T, labels.T):
        is_known = np.isfinite(truth + column)
        ranks, has = rankdata(column[is_known]), truth[is_known] == 1
        is_scored = has.any() and not has.all()
        areas.append(
            (ranks[has].mean() - (has.sum() + 1) / 2) / (~has).sum() if is_scored else np.nan
        )
    return np.array(areas)


def group_means(areas: Array) -> dict[str, float]:
    return {
        name: float(np.nanmean(areas[np.isin(WORDS, members)])) for name, members in GROUPS.items()
    }


def words(trial: Trial) -> Outcome:
    """All ten objects are enrolled from words alone: by a phrase, or by attributes with no noun."""
    outcome, named = Outcome("From words alone, photos"), defaultdict(list)
    perceivers = {PRODUCT: trial.perceiver(), "no noun": trial.perceiver()}
    for perceiver, section in zip(perceivers.values(), ("phrases", "descriptions")):
        for name, description in truths()[section].items():
            perceiver.enroll(name, description=description)
    for instance in trial.slice(folder_instances(trial.folder("photos"))):
        frame = instance.frame()
        mask = _main_or_whole(trial, frame.rgb).full()
        for method, perceiver in perceivers.items():
            (main,) = perceiver.identify(frame, [mask])
            best = max(perceiver.detect(frame), key=lambda found: found.score or 0, default=None)
            named[method].append((instance.name, main))
            named[f"{method}, best detection"].append(
                (instance.name, best or Detection(main.region))
            )
            if main.nearest != instance.name:
                outcome.note_failure(main.score or 0, f"called {main.nearest}", frame.rgb, [main])
    for method, answers in named.items():
        outcome.figures[method] = {
            "top-1 %": share_of([x.nearest == name for name, x in answers]),
            "right label %": share_of([x.label == name for name, x in answers]),
            "wrong label %": share_of([x.label not in (name, None) for name, x in answers]),
        }
    return outcome


def phrases(trial: Trial) -> Outcome:
    """`find` with an empty gallery, for what is in the frame and for what is not."""
    outcome, perceiver = Outcome("Phrases, on OSD's and the kitchen's frames"), trial.perceiver()
    kitchen = read_scene(trial.folder("kitchen")).frames
    in_kitchen = dict(zip(sorted(trial.folder("kitchen/rgb").iterdir()), kitchen))
    right, invented = [], []
    for file, asked in trial.slice(
        [*read_mapping(Path(__file__).with_name("phrases.yaml")).items()]
    ):
        path = trial.data / file
        frame = in_kitchen[path].frame if path in in_kitchen else osd_frame(path)[0]
        for phrase, points in asked.items():
            best = [match.detection for match in perceiver.find(phrase, frame)[:1]]
            if points:
                right.append(best and any(map(best[0].region.holds, points)))
            else:
                invented.append(best)
            if not right[-1] if points else best:
                outcome.note_failure(1, phrase, frame.rgb, best)
    outcome.figures[PRODUCT] = {
        "best answer right %": share_of(right),
        "absent, found %": share_of(invented),
    }
    return outcome


def unusual(trial: Trial) -> Outcome:
    """Each COIL object is enrolled alone. Whatever gets its label is checked against the labels."""
    outcome, exam = Outcome("Reports of what is unusual, COIL"), coil_exam(trial)
    rng, labels = np.random.default_rng(0), {n: parsed(x) for n, x in truths()["coil"].items()}
    right: dict[str, list[bool]] = {"missing": [], "atypical": []}
    reported: dict[str, list[bool]] = {"unchanged": [], "stained": [], "another object": []}
    for (row,) in exam.galleries()[0]:
        perceiver, shown = trial.perceiver(), exam.instances[row]
        perceiver.enroll(shown.name, shown.frame(), mask=shown.mask())
        views = [
            instance
            for instance in exam.instances
            if instance.name == shown.name and instance is not shown
        ]
        others = [instance for instance in exam.instances if instance.name != shown.name]
        for instance in [*views[::2], *(others[i] for i in rng.permutation(len(others))[:20])]:
            kind = "unchanged" if instance.name == shown.name else "another object"
            asked = [(kind, instance.frame().rgb, labels[instance.name])]
            asked += _stained(rng, *asked[0][1:], instance.mask()) if kind == "unchanged" else []
            for kind, rgb, truth in asked:
                (found,) = perceiver.identify(Frame(rgb), [instance.mask()])
                reported[kind] += [bool(found.unusual)] if found.label else []
                for report in found.unusual:
                    place, is_missing = WORDS.index(report.split()[-1]), report.startswith("not ")
                    was, now = labels[shown.name][place], truth[place]
                    if np.isfinite(now) or kind == "unchanged":
                        is_right = kind != "unchanged" and now == (not is_missing) and was != now
                        right["missing" if is_missing else "atypical"].append(bool(is_right))
                        if not is_right:
                            outcome.note_failure(1, f"{kind}: {report}", rgb, [], found.region)
    every = [*right["missing"], *right["atypical"]]
    outcome.figures[PRODUCT] = {"right %": share_of(every), "count": len(every)}
    for name, flags in right.items():
        outcome.figures[name] = {"right %": percent(flags), "count": len(flags)}
    for name, flags in reported.items():
        outcome.figures[name] = {"with a report %": percent(flags), "count": len(flags)}
    return outcome


def _stained(
    rng: np.random.Generator, rgb: Array, labels: Array, mask: Array
) -> Iterator[tuple[str, Array, Array]]:
    """A third of the object in a colour that it lacks."""
    lacking = [name for name in _PAINTS if labels[WORDS.index(name)] == 0]
    colour = lacking[rng.integers(len(lacking))]
    stain = mask & beyond_an_edge(rng, mask, 67)
    truth = labels.copy()
    truth[WORDS.index(colour)] = 1
    yield "stained", augment.painted(rgb, stain, np.array(_PAINTS[colour])), truth


def _main_or_whole(trial: Trial, rgb: Array) -> Region:
    try:
        return prompted(trial.networks, Picture(rgb))
    except InputError:
        return region_of(np.ones(rgb.shape[:2], bool))
