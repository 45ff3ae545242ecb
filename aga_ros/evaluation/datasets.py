"""Readers of the real test sets. Nothing is trained or tuned on them."""

from __future__ import annotations

import re
from pathlib import Path

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import Frame
from aga_ros.camera.model import Camera
from aga_ros.io.pictures import read_depth, read_picture
from aga_ros.records import Intrinsics
from aga_ros.training.data.labelled import Instance

OSD_CAMERA = Camera.pinhole(525, 525, 319.5, 239.5)
OSD_FIRST_OBJECT = 2


def osd_photos(folder: Path) -> list[Path]:
    return sorted((folder / "rgb").iterdir())


def osd_frame(photo: Path) -> tuple[Frame, Array]:
    """With its labels: 0 is unlabelled, 1 the table, and the rest are objects."""
    depth, labels = (photo.parents[1] / kind / f"{photo.stem}.png" for kind in ("depth", "label"))
    frame = Frame(read_picture(photo), depth=read_depth(depth), camera=OSD_CAMERA)
    return frame, cv2.imdecode(np.fromfile(labels, np.uint8), cv2.IMREAD_UNCHANGED)


def middlebury_pair(folder: Path) -> tuple[Frame, Array, Array]:
    """With its true depth, and the pixels that both cameras see."""
    lines = (line.split("=") for line in (folder / "calib.txt").read_text().splitlines())
    values = {key.strip(): [float(n) for n in re.findall(r"-?[\d.]+", text)] for key, text in lines}
    fx, _, cx, _, fy, cy, *_ = values["cam0"]
    camera = Camera(Intrinsics(fx, fy, cx, cy), values["baseline"][0] / 1000, values["doffs"][0])
    _, size, scale, data = (folder / "disp0GT.pfm").read_bytes().split(b"\n", 3)
    width, height = map(int, size.split())
    disparity = np.frombuffer(data, "<f4" if float(scale) < 0 else ">f4").reshape(height, width)[
        ::-1
    ]
    depth = fx * (camera.baseline or 0) / (disparity + camera.disparity_offset)
    seen = (read_picture(folder / "mask0nocc.png")[..., 0] == 255) & np.isfinite(disparity)
    return (
        Frame(read_picture(folder / "im0.png"), read_picture(folder / "im1.png"), camera=camera),
        depth,
        seen,
    )


def one_view_each(rng: np.random.Generator, instances: list[Instance]) -> list[Instance]:
    shuffled = [instances[index] for index in rng.permutation(len(instances))]
    return sorted(
        {instance.name: instance for instance in shuffled}.values(),
        key=lambda instance: instance.name,
    )
