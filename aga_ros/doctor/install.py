"""Checks the Python packages, the models, the runtime and the gallery. It changes nothing."""

from __future__ import annotations

import os
import platform
import signal
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from aga_ros.doctor.findings import FAULT, OK, WARNING, Finding
from aga_ros.errors import BackendError, GalleryError, ModelError
from aga_ros.gallery.store import Gallery
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.runtime import load_networks
from aga_ros.networks.superseded import require_current_heads, require_fitting_conditions
from aga_ros.recognition.correspondences import require_sift
from aga_ros.settings import Settings

_BUILD_COMMANDS = {
    "rclpy": "colcon build, and source its install/setup.bash",
    "rospy": "catkin_make, and source its devel/setup.bash",
}
_CV_BRIDGE_TRIAL = """import cv_bridge, numpy
bridge = cv_bridge.CvBridge()
bridge.imgmsg_to_cv2(bridge.cv2_to_imgmsg(numpy.zeros((2, 2, 3), "u1"), "rgb8"), "bgr8")"""


def findings(settings: Settings, gallery: Path | None) -> Iterator[Finding]:
    versions = (
        f"Python {platform.python_version()}, NumPy {np.__version__}, OpenCV {cv2.__version__}"
    )
    yield Finding(OK, "install", versions)
    yield ros_finding()
    if find_spec("cv_bridge"):
        yield cv_bridge_finding()
    if failure := _onnx_runtime_failure():
        yield failure
    else:
        yield from _networks(settings)
    yield _gallery(gallery, settings)


def ros_finding() -> Finding:
    """Checks that a client library is there, with the messages that were built for it."""
    present = [library for library in _BUILD_COMMANDS if find_spec(library)]
    if not present:
        return Finding(OK, "ROS", "not found, so there is no node; all else works without it")
    # Only a build for ROS 2 has a package of actions.
    built_for = "rclpy" if find_spec("aga_ros.action") else "rospy"
    if built_for in present and find_spec("aga_ros.srv"):
        return Finding(OK, "ROS", f"{built_for} and aga_ros's messages are there")
    text = f"aga_ros's messages for {present[0]} are not on the path"
    return Finding(WARNING, "ROS", text, f"build the workspace with {_BUILD_COMMANDS[present[0]]}")


def cv_bridge_finding() -> Finding:
    """Only users' nodes need it, so its failure is no fault of this one."""
    trial = _tried(_CV_BRIDGE_TRIAL)
    if not trial.returncode:
        return Finding(OK, "cv_bridge", "it works, for your own nodes")
    if "_ARRAY_API" in trial.stderr or "numpy.core.multiarray" in trial.stderr:
        cause, fix = (
            f"it was built for another NumPy than {np.__version__}",
            'pip install "numpy<2"',
        )
    else:
        cause = _last_line(trial)
        fix = "install the cv_bridge package that was built for this Python"
    text = f"{cause}; aga_ros does not need it, but your own nodes cannot use it"
    return Finding(WARNING, "cv_bridge", text, fix)


def _onnx_runtime_failure() -> Finding | None:
    trial = _tried("import onnxruntime")
    if not trial.returncode:
        return None
    if trial.returncode > 0:
        text, fix = "cannot be imported", "pip install --force-reinstall onnxruntime"
    else:
        text = f"kills the process as it is imported ({signal.strsignal(-trial.returncode)})"
        fix = (
            "on a Jetson, choose a power mode with every CPU core online (see `nvpmodel -q`); "
            "or install another version of onnxruntime"
        )
    return Finding(FAULT, "runtime", f"ONNX Runtime {text}: {_last_line(trial)}", fix)


def _tried(code: str) -> subprocess.CompletedProcess[str]:
    """Runs Python code in another process, since a broken package can crash the interpreter."""
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, errors="replace"
    )


def _last_line(trial: subprocess.CompletedProcess[str]) -> str:
    return trial.stderr.strip().rpartition("\n")[2] or "it crashes"


def _networks(settings: Settings) -> Iterator[Finding]:
    try:
        require_sift()
        networks = load_networks(settings)
        require_current_heads(settings.trained_folder)
        require_fitting_conditions(settings.trained_folder, settings.backbone)
        Manifest(settings).published_weights("segmenter_encoder")
    except BackendError as error:
        fix = "install the `tensorrt` extra and a driver, or set runtime to auto"
        yield Finding(FAULT, "runtime", str(error), fix)
        return
    except ModelError as error:
        yield Finding(FAULT, "models", str(error))
        return
    yield Finding(OK, "models", f"intact, with the fingerprint {networks.fingerprint}")
    if networks.warning:
        yield Finding(WARNING, "runtime", networks.warning, "see docs/runtimes.md")
    else:
        yield Finding(OK, "runtime", networks.runtime)


def _gallery(folder: Path | None, settings: Settings) -> Finding:
    try:
        gallery = Gallery(folder)
        objects = gallery.objects()
    except GalleryError as error:
        return Finding(FAULT, "gallery", str(error), "restore a copy, or name another --gallery")
    for view_id in (view for entry in objects for view in entry.picture_ids):
        try:
            gallery.view(view_id)
        except GalleryError as error:
            return Finding(FAULT, "gallery", str(error), f"aga gallery remove-view {view_id}")
    if not all(entry.view_ids for entry in objects):
        try:
            Manifest(settings).published_weights("describer")
        except ModelError as error:
            cause = f"objects that have only a description cannot be found: {error}"
            return Finding(FAULT, "gallery", cause)
    text = f"{len(objects)} objects in {gallery.folder}, with the hash {gallery.content_hash()}"
    nearest = next(path for path in (gallery.folder, *gallery.folder.parents) if path.exists())
    if not os.access(nearest, os.W_OK):
        return Finding(
            WARNING, "gallery", f"{text}; read-only", f"make {nearest} writable to enroll"
        )
    return Finding(OK, "gallery", text)
