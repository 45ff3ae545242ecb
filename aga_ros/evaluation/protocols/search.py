"""Finding enrolled objects in whole frames."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from aga_ros.camera.frame import Frame
from aga_ros.errors import InputError
from aga_ros.evaluation import datasets
from aga_ros.evaluation.baselines.methods import SiftDetector, embedders
from aga_ros.evaluation.simulated import SimulatedScenes
from aga_ros.evaluation.trial import PRODUCT, Outcome, Tally, Trial, percent, region_of, share_of
from aga_ros.io.pictures import read_picture
from aga_ros.records import Detection
from aga_ros.training.data.labelled import Instance, bop_instances

_EPISODES = 4
_MORE_VIEWS, _MORE_VIEWS_EPISODES = 6, 2


def search(trial: Trial) -> Outcome:
    """Each episode enrolls every object from a random frame, and searches a share of the rest."""
    return _searched(trial, "Search, LM-O; ghosts in OSD", _EPISODES, {1: ""})


def more_views(trial: Trial) -> Outcome:
    """Runs the search from one view of each object, and then from six, on the same frames."""
    endings = {1: ", 1 view", _MORE_VIEWS: f", {_MORE_VIEWS} views"}
    return _searched(trial, "Search from more views, LM-O", _MORE_VIEWS_EPISODES, endings)


def _searched(trial: Trial, title: str, episodes: int, endings: dict[int, str]) -> Outcome:
    """`endings` holds each number of views to search from, with the ending of its rows' names."""
    outcome, instances = Outcome(title), bop_instances(trial.folder("lmo"))
    tallies: dict[str, Tally] = defaultdict(Tally)
    ghosts: dict[str, list[int]] = defaultdict(list)
    for episode in range(episodes):
        rounds = _rounds_of_views(np.random.default_rng(episode), instances, max(endings))
        shown = {instance.photo for views in rounds for instance in views}
        unseen = sorted({instance.photo for instance in instances} - shown)
        perceiver, sift = trial.perceiver(), SiftDetector({})
        methods: dict[str, Callable[[Frame], list[Detection]]] = {PRODUCT: perceiver.detect}
        if trial.with_baselines:
            methods["SIFT and homography"] = sift.detect
        for count, views in enumerate(rounds, 1):
            for instance in views:
                perceiver.enroll(instance.name, instance.frame(), mask=instance.mask())
                if trial.with_baselines:
                    sift.enroll(instance.name, instance.frame().rgb, instance.mask())
            if count not in endings:
                continue
            for method, detect in methods.items():
                row, failures = method + endings[count], outcome if method == PRODUCT else None
                for photo in trial.slice(unseen[episode % 2 :: 2]):
                    truth = [instance for instance in instances if instance.photo == photo]
                    _search_photo(detect, photo, truth, tallies[row], failures)
                for photo in trial.slice(
                    datasets.osd_photos(trial.folder("osd"))[episode % 2 :: 2]
                ):
                    ghosts[row].append(_search_photo(detect, photo, [], Tally(), failures))
    for row, tally in tallies.items():
        outcome.figures[row] = {
            **tally.figures(),
            "false labels": tally.false,
            "ghosts a frame": float(np.mean(ghosts[row])),
        }
    return outcome


def _rounds_of_views(
    rng: np.random.Generator, instances: Sequence[Instance], count: int
) -> list[list[Instance]]:
    """Each round has a new view of every object that has one left, over 85% visible."""
    left, rounds = [instance for instance in instances if instance.visibility > 0.85], []
    for _ in range(count):
        rounds.append(datasets.one_view_each(rng, left))
        left = [instance for instance in left if all(instance is not x for x in rounds[-1])]
    return rounds


def _search_photo(
    detect: Callable[[Frame], list[Detection]],
    photo: Path,
    truth: Sequence[Instance],
    tally: Tally,
    failures: Outcome | None,
) -> int:
    """Adds the photo's result to the tally, and returns its number of errors."""
    frame = Frame(read_picture(photo))
    labelled = [found for found in detect(frame) if found.label]
    errors = _score_frame(labelled, truth, tally)
    if failures and errors:
        # A ghost is shown before most other errors.
        badness, kind = (errors, "missed or false") if truth else (4.5 + errors, "ghosts")
        failures.note_failure(badness, f"{photo.stem}: {errors} {kind}", frame.rgb, labelled)
    return errors


def verdicts(labelled: Sequence[Detection], truth: Sequence[Instance]) -> list[tuple[float, bool]]:
    """Returns each label's score, and whether it is right. Those of objects that are under half
    visible are left out."""
    unclaimed, rows = list(truth), []
    for found in sorted(labelled, key=lambda found: -(found.score or 0)):
        overlaps = [
            found.box.iou(instance.box) if instance.name == found.label and instance.box else 0
            for instance in unclaimed
        ]
        is_right = max(overlaps, default=0) >= 0.5
        if not is_right or unclaimed.pop(int(np.argmax(overlaps))).visibility >= 0.5:
            rows.append((found.score or 0.0, is_right))
    return rows


def _score_frame(labelled: Sequence[Detection], truth: Sequence[Instance], tally: Tally) -> int:
    """Returns the frame's number of errors."""
    rows = verdicts(labelled, truth)
    hits = sum(is_right for _, is_right in rows)
    false, missed = len(rows) - hits, sum(instance.visibility >= 0.5 for instance in truth) - hits
    tally.hits, tally.false, tally.missed = (
        tally.hits + hits,
        tally.false + false,
        tally.missed + missed,
    )
    return false + missed


def twins(trial: Trial) -> Outcome:
    """The object is enrolled alone, in another scene and light, then stands twice in clutter."""
    outcome, both, extra = Outcome("Two instances of one object, simulated"), [], []
    with SimulatedScenes(trial) as stage:
        for number in range(trial.count(60)):
            portrait, clutter = stage.twin_scenes(number)
            perceiver = trial.perceiver()
            perceiver.enroll("twin", portrait.frame, mask=portrait.objects[0].region.full())
            labelled = [found for found in perceiver.detect(clutter.frame) if found.label]
            hits = sum(
                any(found.box.iou(entry.region.box) >= 0.5 for found in labelled)
                for entry in clutter.objects[:2]
            )
            both.append(hits == 2)
            extra.append(len(labelled) - hits)
            if hits < 2:
                outcome.note_failure(
                    2 - hits,
                    f"{portrait.objects[0].name}: {hits} of 2",
                    clutter.frame.rgb,
                    labelled,
                )
    outcome.figures[PRODUCT] = {
        "both found %": percent(both),
        "false a scene": float(np.mean(extra)),
    }
    return outcome


def photos(trial: Trial) -> Outcome:
    """Each object's first photo is enrolled with no region. The baselines see whole photos."""
    outcome, perceiver = Outcome("Photos in other places and light"), trial.perceiver()
    albums = [sorted(folder.glob("*.jpg")) for folder in sorted(trial.folder("photos").glob("*/"))]
    albums = [album for album in albums if album]
    for first, *_ in albums:
        try:
            perceiver.enroll(first.parent.name, Frame(read_picture(first)))
        except InputError as error:  # its other photos then count as wrong
            outcome.note_failure(2, f"{first.parent.name}: {error}", read_picture(first), [])
    nearest, labelled = [], []
    asked = trial.slice([path for album in albums for path in album[1:]])
    for path in asked:
        rgb, name = read_picture(path), path.parent.name
        best = sorted(perceiver.detect(Frame(rgb)), key=lambda found: -(found.score or 0))[:1]
        nearest.append([found.nearest for found in best] == [name])
        labelled.append([found.label for found in best] == [name])
        if not labelled[-1]:
            outcome.note_failure(1 - nearest[-1], name, rgb, best)
    outcome.figures[PRODUCT] = {
        "right nearest %": share_of(nearest),
        "right label %": share_of(labelled),
    }
    for method, describe in embedders(trial).items():
        vectors = {}
        for path in [*(album[0] for album in albums), *asked]:
            rgb = read_picture(path)
            vectors[path] = describe(rgb, region_of(np.ones(rgb.shape[:2], bool)))
        best_albums = [max(albums, key=lambda a: vectors[a[0]] @ vectors[path]) for path in asked]
        hits = [path in album for path, album in zip(asked, best_albums)]
        outcome.figures[method] = {"right nearest %": share_of(hits)}
    return outcome
