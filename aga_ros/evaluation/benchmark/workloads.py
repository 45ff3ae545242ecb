"""What the benchmark runs on: stereo sequences, each with its gallery and its truth."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aga_ros.attention.filters import fit_filter
from aga_ros.camera.frame import Frame
from aga_ros.camera.model import Camera
from aga_ros.camera.rectification import rectified_left
from aga_ros.evaluation.fillers import filler
from aga_ros.evaluation.protocols.streams import CONVEYOR_VIEW
from aga_ros.evaluation.trial import Trial, middle_of, region_of
from aga_ros.imaging import resized, sampled
from aga_ros.io.bags import Recording
from aga_ros.paths import DEMO_BAG
from aga_ros.perceiver import Perceiver
from aga_ros.recognition.index import fingerprint_of
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.view_filters import object_cells
from aga_ros.records import Box
from aga_ros.training.data.labelled import folder_instances

ENROLLED = 10
_WINDOW = Box(260, 0, 960, 720)  # of the conveyor's 1280x720, which has the shape of 640x480


class Workload(NamedTuple):
    """`truths` holds, for each frame, the box and depth of enrolled objects known to be in it."""

    frames: list[Frame]
    truths: list[dict[str, tuple[Box, float]]]
    gallery: Path


def real(trial: Trial, count: int, width: int = 640) -> Workload:
    """The conveyor, rectified, cropped and resized. Its last frames are those with the box."""
    folder, scale = trial.folder("conveyor"), width / _WINDOW.w
    known = [json.loads(line) for line in (folder / "reference.jsonl").read_text().splitlines()]

    def reduced(box: Sequence[int]) -> Box:
        x, y, w, h = (round(scale * value) for value in (box[0] - _WINDOW.x, *box[1:]))
        return Box(x, y, w, h).grown(0, (width * 3 // 4, width))

    with Recording([folder / "conveyor.bag"]) as recording:
        synced_messages = islice(
            recording.synced_messages(), max(recording.frame_count - count, 0), None
        )
        frames = [_windowed(synced.frame(), width) for synced in synced_messages]
        shown = _windowed(recording.synced_at(CONVEYOR_VIEW[0]).frame(), width)
    truths: list[dict[str, tuple[Box, float]]] = [{} for _ in frames]
    for truth, frame in zip(truths, frames):
        for reference in known:
            if reference["box"] and abs(reference["stamp"] - (frame.stamp or 0)) < 0.005:
                truth["box"] = reduced(reference["box"]), reference["depth"]
    perceiver = trial.perceiver()
    perceiver.enroll("box", shown, box=reduced(CONVEYOR_VIEW[1]))
    return Workload(frames, truths, _with_others(trial, perceiver))


def simulated(trial: Trial, count: int) -> Workload:
    """The demo's moving camera, with five of its six objects enrolled."""
    with Recording([DEMO_BAG]) as recording:
        frames = [synced.frame() for synced in islice(recording.synced_messages(), count)]
    lines = DEMO_BAG.with_name("truth.jsonl").read_text().splitlines()
    truths = [
        {
            name: (Box(*truth["box"]), truth["depth"])
            for name, truth in islice(json.loads(line).items(), 5)
        }
        for line in lines[: len(frames)]
    ]
    perceiver = trial.perceiver()
    for name, (box, _) in truths[0].items():
        perceiver.enroll(name, frames[0], box=box)
    return Workload(frames, truths, _with_others(trial, perceiver))


def enlarged(trial: Trial, workload: Workload, size: int) -> Workload:
    """Filled with Caltech's photos. To save minutes, they borrow one view's pixels."""
    perceiver = _copy(trial, workload)
    fingerprint, metric = fingerprint_of(trial.networks), Metric(trial.networks.weights)
    view_id = perceiver.gallery.objects()[-1].view_ids[0]
    row = perceiver.gallery.view(view_id).to_row()
    photos = folder_instances(trial.folder("categories/caltech"))[::2][: size - ENROLLED]
    for number, photo in enumerate(photos):
        rgb = photo.frame().rgb
        cells = object_cells(trial.networks.proposal_network, rgb, middle_of(rgb))
        template = filler(trial.networks, metric, rgb)._replace(
            filter=fit_filter(*cells, trial.networks.weights["reference.cells"])
        )
        perceiver.gallery.add_views(f"photo {number}", [(row, template.to_bytes())], fingerprint)
    return workload._replace(gallery=perceiver.gallery.folder)


def retaught(trial: Trial, workload: Workload, views: int) -> Workload:
    """Each object in view is taught again, from later frames."""
    perceiver = _copy(trial, workload)
    for frame, truth in zip(workload.frames[1:views], workload.truths[1:]):
        boxes = [box for box, _ in truth.values()]
        for name, found in zip(truth, perceiver.detect(frame, boxes=boxes)):
            perceiver.enroll(name, frame, mask=found.mask)
    return workload._replace(gallery=perceiver.gallery.folder)


def crowd(trial: Trial, size: int, count: int) -> Workload:
    """COIL's objects, all enrolled, in rows before one camera that sways. No depth is true."""
    instances = {one.name: one for one in folder_instances(trial.folder("coil"))}
    perceiver, picture, boxes = trial.perceiver(), np.full((480, 680, 3), 110, np.uint8), {}
    for number, (name, instance) in enumerate(islice(instances.items(), size)):
        perceiver.enroll(name, instance.frame(), mask=instance.mask())
        tile = Box(50 + number % 6 * 98, 10 + number // 6 * 94, 80, 80)
        mask = sampled(instance.mask(), tile[2:])
        picture[tile.slices][mask] = resized(instance.frame().rgb, tile[2:])[mask]
        x, y, w, h = region_of(mask).box
        boxes[name] = tile.x + x, tile.y + y, w, h
    shifts = [round(20 + 20 * np.sin(number / 10)) for number in range(min(count, 45))]
    frames = [Frame(picture[:, x : x + 640].copy(), stamp=n / 30) for n, x in enumerate(shifts)]
    truths = [
        {name: (Box(x - shift, *rest), 0.0) for name, (x, *rest) in boxes.items()}
        for shift in shifts
    ]
    return Workload(frames, truths, perceiver.gallery.folder)


def _copy(trial: Trial, workload: Workload) -> Perceiver:
    folder = tempfile.mkdtemp(dir=trial.scratch)
    perceiver = Perceiver(folder, trial.settings, networks=trial.networks)
    shutil.copy(workload.gallery / perceiver.gallery.path.name, perceiver.gallery.path)
    return perceiver


def _with_others(trial: Trial, perceiver: Perceiver) -> Path:
    for instance in folder_instances(trial.folder("coil"))[::60][
        : ENROLLED - len(perceiver.gallery.objects())
    ]:
        perceiver.enroll(instance.name, instance.frame(), mask=instance.mask())
    return perceiver.gallery.folder


def _windowed(frame: Frame, width: int) -> Frame:
    camera, scale = frame.camera, width / _WINDOW.w
    assert camera and frame.right is not None
    other = Frame(frame.right, camera=replace(camera, calibrations=camera.calibrations[::-1]))
    left, right = (
        resized(rectified_left(side)[_WINDOW.slices], (width, width * 3 // 4))
        for side in (frame, other)
    )
    intrinsics = camera.intrinsics.cropped(*_WINDOW[:2]).resized(scale, scale)
    return Frame(
        left,
        right,
        camera=Camera(intrinsics, camera.baseline, camera.disparity_offset * scale),
        stamp=frame.stamp,
    )
