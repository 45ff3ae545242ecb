"""Still objects and a camera whose poses are known: every position should be the same one."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.camera.calibration import Camera
from aga_ros.evaluation.trial import PRODUCT, Outcome, Trial, percent
from aga_ros.io.pictures import read_depth, read_mask, read_picture
from aga_ros.records import Detection, Frame

_IN_VIEW, _FOUND, _FALSE = 0.9, 0.5, 0.1  # shares of an object's points
_UPRIGHT = np.cos(np.radians(30))


class PosedFrame(NamedTuple):
    """The frame has a camera, a depth image and `up`. `camera_to_world` is 4x4."""

    frame: Frame
    camera_to_world: Array

    def to_world(self, points: Array) -> Array:
        return points @ self.camera_to_world[:3, :3].T + self.camera_to_world[:3, 3]

    def points_under(self, mask: Array) -> Array:
        """Returns (N, 3) world positions of the mask's pixels that have a depth."""
        camera, depth = self.frame.camera, self.frame.depth
        assert camera and depth is not None
        rows, columns = np.nonzero(mask & (depth > 0))
        return self.to_world(camera.intrinsics.points(columns, rows, depth[rows, columns]))

    def pixels_of(self, points: Array) -> tuple[Array, Array]:
        """Returns the rows and columns of those world points that fall in the picture."""
        assert self.frame.camera
        seen = (points - self.camera_to_world[:3, 3]) @ self.camera_to_world[:3, :3]
        pixels = np.round(self.frame.camera.intrinsics.pixels(seen[seen[:, 2] > 0]))
        inside = np.all((pixels >= 0) & (pixels < self.frame.rgb.shape[1::-1]), axis=1)
        columns, rows = pixels[inside].astype(int).T
        return rows, columns


class PosedScene(NamedTuple):
    """`taught` holds each object's mask, with the frame that it belongs to."""

    frames: list[PosedFrame]
    taught: dict[str, tuple[PosedFrame, Array]]


@dataclass
class _Tally:
    """`found` and `placed` have an entry for each sighting, the others for each position."""

    found: list[bool] = field(default_factory=list)
    placed: list[bool] = field(default_factory=list)
    upright: list[bool] = field(default_factory=list)
    spreads: list[float] = field(default_factory=list)
    false: int = 0

    def figures(self) -> dict[str, float]:
        median, worst = 100 * np.percentile(self.spreads or [np.nan], [50, 95])
        return {
            "sightings": len(self.found),
            "found %": percent(self.found),
            "placed %": percent(self.placed),
            "false labels": self.false,
            "upright %": percent(self.upright),
            "spread cm, median": median,
            "spread cm, 95th percentile": worst,
        }


def shelf(trial: Trial) -> Outcome:
    """With `--validation`, the shelves are simulated."""
    if trial.split == "test":
        return _measure(trial, "Posed scene: shelf", [read_scene(trial.folder("shelf"))], "detect")
    from aga_ros.evaluation.shelves import simulated_shelves  # only this needs the simulator

    return _measure(trial, "Posed scenes: simulated shelves", simulated_shelves(trial), "detect")


def kitchen(trial: Trial) -> Outcome:
    return _measure(trial, "Posed scene: kitchen", [read_scene(trial.folder("kitchen"))], "track")


def read_scene(folder: Path) -> PosedScene:
    scene = json.loads((folder / "scene.json").read_bytes())
    camera, rate = Camera.pinhole(*scene["fx_fy_cx_cy"]), scene["numbers_a_second"]
    frames = {}
    for photo in sorted((folder / "rgb").iterdir()):
        number = int(photo.stem)
        pose = np.array(scene["camera_to_world"][str(number)])
        frame = Frame(
            read_picture(photo),
            depth=read_depth(folder / "depth" / f"{photo.stem}.png"),
            camera=camera,
            stamp=number / rate if rate else None,
            up=scene["up"] @ pose[:3, :3],
        )
        frames[number] = PosedFrame(frame, pose)
    taught = {
        name: (frames[number], read_mask(folder / "taught" / f"{name}.png"))
        for name, number in scene["taught_in"].items()
    }
    return PosedScene(list(frames.values()), taught)


def _measure(trial: Trial, title: str, scenes: Iterable[PosedScene], method: str) -> Outcome:
    outcome, tally = Outcome(title), _Tally()
    for scene in scenes:
        hits: dict[str, list[tuple[PosedFrame, Detection, Array]]] = {}
        for name, posed, hit in _sightings(trial, scene, method, tally):
            tally.found.append(hit is not None)
            tally.placed.append(bool(hit and hit.position))
            if hit and hit.position:
                box_z = Rotation.from_quat(hit.orientation).as_matrix()[:, 2]
                tally.upright.append(box_z @ posed.frame.up >= _UPRIGHT)
                hits.setdefault(name, []).append(
                    (posed, hit, posed.to_world(np.array(hit.position)))
                )
        for name, placed in hits.items():
            middle = np.median([position for *_, position in placed], axis=0)
            for posed, hit, position in placed:
                spread = float(np.linalg.norm(position - middle))
                tally.spreads.append(spread)
                caption = f"{name}: {100 * spread:.1f} cm"
                outcome.note_failure(spread, caption, posed.frame.rgb, [hit], hit.region)
    outcome.figures[PRODUCT] = tally.figures()
    return outcome


def _sightings(
    trial: Trial, scene: PosedScene, method: str, tally: _Tally
) -> Iterator[tuple[str, PosedFrame, Detection | None]]:
    """Yields each sighting with the detection that found it, and counts the false labels."""
    perceiver, points = trial.perceiver(), {}
    for name, (posed, mask) in scene.taught.items():
        perceiver.enroll(name, posed.frame, mask=mask)
        points[name] = posed.points_under(mask)
    for posed in scene.frames:
        detections = getattr(perceiver, method)(posed.frame)
        for name in (name for name in points if scene.taught[name][0] is not posed):
            pixels = posed.pixels_of(points[name])
            in_view = len(pixels[0]) / len(points[name])
            named = [detection for detection in detections if detection.label == name]
            covers = [int(detection.mask[pixels].sum()) / len(points[name]) for detection in named]
            if in_view >= _IN_VIEW or not in_view:
                tally.false += sum(cover < _FALSE for cover in covers)
            if in_view >= _IN_VIEW:
                is_found = max(covers, default=0) >= _FOUND
                yield name, posed, named[int(np.argmax(covers))] if is_found else None
