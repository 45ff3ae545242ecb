"""Real objects that resemble each other, half of which are enrolled."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.errors import InputError
from aga_ros.evaluation.baselines.methods import SiftDetector, embedders
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, region_of, share_of
from aga_ros.io.pictures import read_picture
from aga_ros.records import Detection


def grocery(trial: Trial) -> Outcome:
    return _measure(trial, "Look-alike cartons", "grocery", "catalogue.jpg", is_central=True)


def grocery_photo(trial: Trial) -> Outcome:
    return _measure(trial, "Look-alike cartons, from a shop photo", "grocery", "00.jpg", True)


def toys(trial: Trial) -> Outcome:
    return _measure(trial, "Plain toys", "toys", "00.jpg", is_central=False)


def _measure(trial: Trial, title: str, folder: str, first: str, is_central: bool) -> Outcome:
    """Every second object is enrolled, and then the others. A picture's best detection answers.

    The baselines get the same taught masks. DINOv2 is given the product's answer as its mask.
    """
    outcome, albums = Outcome(title), sorted(trial.folder(folder).glob("*/"))
    asked = [path for album in albums for path in sorted(album.glob("*.jpg")) if path.name != first]
    answers: dict[str, list[tuple[str | None, Detection | None]]] = defaultdict(list)
    dinov2 = embedders(trial).get("DINOv2-S, masked input")
    for half in (albums[::2], albums[1::2]):
        perceiver, views = trial.perceiver(), {}
        for album in half:
            rgb = read_picture(album / first)
            try:
                if taught := perceiver.enroll(album.name, Frame(rgb)).detection:
                    views[album.name] = rgb, taught.mask
            except InputError as error:  # its pictures then count as wrong
                outcome.note_failure(2, f"{album.name}: {error}", rgb, [])
        sift = SiftDetector(views) if dinov2 else None
        vectors = {
            name: dinov2(rgb, region_of(mask)) for name, (rgb, mask) in views.items() if dinov2
        }
        for path in trial.slice(asked):
            frame, name = Frame(read_picture(path)), _known(path, half)
            best = _best(perceiver.detect(frame), frame.rgb, is_central)
            answers[PRODUCT].append((name, best))
            if (best and best.label) != name:
                wrong = (best.score or 0) if best and best.label else 0
                outcome.note_failure(wrong, path.parent.name, frame.rgb, [best] if best else [])
            if sift and dinov2:
                answers["SIFT and homography"].append(
                    (name, _best(sift.detect(frame), frame.rgb, False))
                )
                region = best.region if best else region_of(np.ones(frame.rgb.shape[:2], bool))
                vector = dinov2(frame.rgb, region)
                nearest = max(vectors, key=lambda key: vectors[key] @ vector)
                answers["DINOv2-S"].append((name, Detection(region, nearest=nearest)))
    for method, rows in answers.items():
        known = [(name, best) for name, best in rows if name]
        figures = {
            "right nearest %": share_of([best and best.nearest == name for name, best in known])
        }
        if method != "DINOv2-S":  # which has no threshold
            figures["right label %"] = share_of(
                [best and best.label == name for name, best in known]
            )
            figures["strangers named %"] = share_of(
                [best and best.label for name, best in rows if not name]
            )
        outcome.figures[method] = {**figures}
    return outcome


def _known(path: Path, enrolled: list[Path]) -> str | None:
    return path.parent.name if path.parent in enrolled else None


def _best(detections: list[Detection], rgb: Array, is_central: bool) -> Detection | None:
    centre = np.array(rgb.shape[1::-1]) / 2
    held = [
        found
        for found in detections
        if not is_central
        or np.all(np.abs(found.box.centre - centre) <= np.array(found.box[2:]) / 2)
    ]
    return max(held, key=lambda found: found.score or 0, default=None)
