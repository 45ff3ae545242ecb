"""Checks the Python packages, the models, the runtime and the gallery. It changes nothing."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from aga_ros.doctor.findings import FAULT, OK, WARNING, Finding
from aga_ros.errors import GalleryError, ModelError
from aga_ros.network.runtime import load_networks
from aga_ros.recognition.gallery import Gallery
from aga_ros.settings import Settings


def findings(settings: Settings, gallery: Path | None) -> Iterator[Finding]:
    versions = (
        f"Python {platform.python_version()}, NumPy {np.__version__}, OpenCV {cv2.__version__}"
    )
    yield Finding(OK, "install", versions)
    yield from _ros()
    yield from _networks(settings)
    yield _gallery(gallery)


def _ros() -> Iterator[Finding]:
    if not find_spec("rospy"):
        yield Finding(OK, "ROS", "not found, so there is no node; all else works without it")
    elif not find_spec("aga_ros.srv"):
        fix = "build the workspace with catkin_make, and source its devel/setup.bash"
        yield Finding(WARNING, "ROS", "aga_ros's messages are not on the path", fix)
    else:
        yield Finding(OK, "ROS", "rospy and aga_ros's messages are there")
    if find_spec("cv_bridge"):
        # In another process, since the clash can crash the interpreter.
        command = [sys.executable, "-c", "from cv_bridge.boost import cv_bridge_boost"]
        trial = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if trial.returncode and ("_ARRAY_API" in trial.stderr or "numpy" in trial.stderr.lower()):
            text = (
                f"it was built for another NumPy than {np.__version__}, so your nodes cannot use it"
            )
            yield Finding(FAULT, "cv_bridge", text, 'pip install "numpy<2"')


def _networks(settings: Settings) -> Iterator[Finding]:
    try:
        networks = load_networks(settings)
    except ModelError as error:
        fix = "install the `tensorrt` extra and a driver, or set runtime to auto"
        is_runtime = "runtime tensorrt" in str(error)
        yield Finding(FAULT, "runtime" if is_runtime else "models", str(error), fix * is_runtime)
        return
    yield Finding(OK, "models", f"intact, with the fingerprint {networks.fingerprint}")
    if networks.warning:
        yield Finding(WARNING, "runtime", networks.warning, "see docs/runtimes.md")
    else:
        yield Finding(OK, "runtime", networks.runtime)


def _gallery(folder: Path | None) -> Finding:
    try:
        gallery = Gallery(folder)
        objects = gallery.objects()
    except GalleryError as error:
        return Finding(FAULT, "gallery", str(error), "restore a copy, or name another --gallery")
    for view_id in (view for one in objects for view in one.view_ids):
        try:
            gallery.view(view_id)
        except GalleryError as error:
            return Finding(FAULT, "gallery", str(error), f"aga gallery remove-view {view_id}")
    text = f"{len(objects)} objects in {gallery.folder}, with the hash {gallery.content_hash()}"
    nearest = next(path for path in (gallery.folder, *gallery.folder.parents) if path.exists())
    if not os.access(nearest, os.W_OK):
        return Finding(
            WARNING, "gallery", f"{text}; read-only", f"make {nearest} writable to enroll"
        )
    return Finding(OK, "gallery", text)
