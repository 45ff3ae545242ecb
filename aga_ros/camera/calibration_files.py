"""Reads calibration files: ROS's YAML and oST (INI), Kalibr's chains, and OpenCV's FileStorage."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.calibration import Calibration
from aga_ros.camera.extrinsics import rectified_pair
from aga_ros.errors import InputError
from aga_ros.yaml_files import read_mapping, read_small_file

_INI_KEYS = {
    "width": "image_width",
    "height": "image_height",
    "camera matrix": "camera_matrix",
    "distortion": "distortion_coefficients",
    "rectification": "rectification_matrix",
    "projection": "projection_matrix",
}
_OPENCV_KEYS = {"M1": "K1", "M2": "K2"}  # as its stereo sample names them
_KALIBR_MODELS = {"radtan": "plumb_bob", "none": "plumb_bob", "equi": "equidistant"}


def read_calibrations(paths: Sequence[Path]) -> list[Calibration]:
    """One lens, or the left and the right. A pair may be in one file, or spread over two."""
    sources = [(str(path), content) for path in paths for content in _contents(path)]
    merged = {
        _OPENCV_KEYS.get(key, key): value
        for _, content in sources
        for key, value in content.items()
    }
    if "K1" in merged or "cam0" in merged:
        sources = [(" with ".join(map(str, paths)), merged)]
    calibrations: list[Calibration] = []
    for name, content in sources:
        reader = _opencv if "K1" in content else _kalibr if "cam0" in content else _ros
        try:
            calibrations += reader(content)
        except KeyError as error:
            raise InputError(
                f"{name} is not a whole calibration: it lacks {error.args[0]}"
            ) from error
        except (TypeError, ValueError, OverflowError, AttributeError, cv2.error) as error:
            raise InputError(
                f"{name} has a malformed value: {' '.join(str(error).split())}"
            ) from error
    if len(calibrations) > 2:
        names = " with ".join(map(str, paths))
        raise InputError(
            f"{names} describes {len(calibrations)} cameras; give one camera, or one pair"
        )
    if len({calibration.size for calibration in calibrations}) > 1:
        raise InputError("the left and right calibrations are for images of different sizes")
    return calibrations


def _contents(path: Path) -> list[dict[str, Any]]:
    """camera_calibration saves oST as ost.txt, and ROS's parsers as .ini."""
    text = read_small_file(path).decode("utf-8-sig", "replace").replace("\r", "\n")
    if path.suffix.lower() == ".ini" or re.search(r"^[ \t]*\[image\]", text, re.M | re.I):
        return _ost_cameras(path, re.sub(r"[#;].*", "", text).lower())
    return [read_mapping(path)]


def _ost_cameras(path: Path, text: str) -> list[dict[str, Any]]:
    """Each camera has a section, and an [image] of its own or a shared one. The left is first."""
    sizes, cameras = [], []
    for section in re.split(r"^[ \t]*(?=\[)", text, flags=re.M):
        entries = re.findall(
            rf"^[ \t]*({'|'.join(_INI_KEYS)})\s+([-+.\de\s]+?)\s*$(?!\s*[-+.\d])", section, re.M
        )
        content = {_INI_KEYS[key]: numbers.split() for key, numbers in entries}
        if len(content) < len(entries):
            raise InputError(f"{path} repeats a value; give each camera its own [section]")
        if size := {key: content.pop(key) for key in list(content) if key.startswith("image_")}:
            sizes.append(size)
        if content:
            title = section.partition("\n")[0]
            cameras.append((("right" in title) - ("left" in title), content))
    for number, (_, content) in enumerate(cameras if sizes else ()):
        content.update(sizes[min(number, len(sizes) - 1)])
    return [content for _, content in sorted(cameras, key=itemgetter(0))] or [{}]


def _ros(content: Mapping[str, Any]) -> list[Calibration]:
    """Also what OpenCV's sample writes for one camera, which has no rectification."""
    k, d = _numbers(content, "camera_matrix", 9), _numbers(content, "distortion_coefficients")
    size = int(_numbers(content, "image_width", 1)[0]), int(_numbers(content, "image_height", 1)[0])
    model = str(
        content.get(
            "distortion_model", "equidistant" if content.get("fisheye_model") else "plumb_bob"
        )
    )
    if "rectification_matrix" not in content and "projection_matrix" not in content:
        return [Calibration.of(size, model, k, d)]
    r, p = _numbers(content, "rectification_matrix", 9), _numbers(content, "projection_matrix", 12)
    return [Calibration.of(size, model, k, d, r, p)]


def _opencv(content: Mapping[str, Any]) -> list[Calibration]:
    size = int(content.get("image_width", 0)), int(content.get("image_height", 0))
    raws = [
        (size, "plumb_bob", _numbers(content, f"K{n}", 9), _numbers(content, f"D{n}")) for n in "12"
    ]
    if "P1" in content:
        return [
            Calibration.of(*raw, _numbers(content, f"R{n}", 9), _numbers(content, f"P{n}", 12))
            for n, raw in zip("12", raws)
        ]
    if "R" not in content or "T" not in content:
        raise KeyError("R and T, which place the right camera; give the extrinsics file too")
    turn, shift = np.reshape(_numbers(content, "R", 9), (3, 3)), np.array(_numbers(content, "T", 3))
    return _rectified([Calibration.of(*raw) for raw in raws], turn, shift)


def _kalibr(content: Mapping[str, Any]) -> list[Calibration]:
    cameras = [content[key] for key in ("cam0", "cam1") if key in content]
    calibrations = []
    for camera in cameras:
        if camera["camera_model"] != "pinhole":
            raise ValueError(f"the camera model {camera['camera_model']!r} is not supported")
        fx, fy, cx, cy = _numbers(camera, "intrinsics", 4)
        width, height = map(int, _numbers(camera, "resolution", 2))
        model = _KALIBR_MODELS.get(camera["distortion_model"], str(camera["distortion_model"]))
        k = (fx, 0, cx, 0, fy, cy, 0, 0, 1)
        calibrations.append(
            Calibration.of((width, height), model, k, _numbers(camera, "distortion_coeffs"))
        )
    if len(cameras) == 1:
        return calibrations
    key = next(
        (key for key in ("T_cn_cnm1", "T_cam_imu", "T_imu_cam") if key in cameras[1]), "T_cn_cnm1"
    )
    between = np.reshape(_numbers(cameras[1], key, 16), (4, 4))
    if key != "T_cn_cnm1":
        first = np.reshape(_numbers(cameras[0], key, 16), (4, 4))
        between = (
            between @ np.linalg.inv(first) if key == "T_cam_imu" else np.linalg.inv(between) @ first
        )
    return _rectified(calibrations, between[:3, :3], between[:3, 3])


def _rectified(calibrations: Sequence[Calibration], turn: Array, shift: Array) -> list[Calibration]:
    """`turn` and `shift` take the first camera's points to the second's. The left one is first."""
    if not np.abs(shift[:2]).max() > abs(shift[2]):
        raise ValueError("its cameras are neither side by side nor one above the other")
    if shift[0] > abs(shift[1]):
        return _rectified(calibrations[::-1], turn.T, -turn.T @ shift)
    return rectified_pair(calibrations, turn, shift)


def _numbers(content: Mapping[str, Any], key: str, count: int | None = None) -> list[float]:
    """A matrix may be a number, a list, a list of rows, or `data` beside its shape."""
    value = content[key]["data"] if isinstance(content[key], dict) else content[key]
    rows = value if isinstance(value, list) else [value]
    numbers = [
        float(value) for row in rows[:99] for value in (row if isinstance(row, list) else [row])
    ]
    if count not in (None, len(numbers)):
        raise ValueError(f"{key} has {len(numbers)} numbers, and needs {count}")
    if not np.isfinite(numbers).all():
        raise ValueError(f"{key} is not finite")
    return numbers
