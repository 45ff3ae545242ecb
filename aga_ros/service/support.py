"""The surface that a frame's objects stand on, as the node reports it."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.locating import support_plane
from aga_ros.service.processing import Outcome

# Metres by which a plane may lie outside the workspace, whose floor is often at or just above it.
_MARGIN = 0.05


class Support(NamedTuple):
    """The plane a x + b y + c z + d = 0, and the (N, 3) outline of what is seen of it."""

    coefficients: Array
    hull: Array


def support_in(outcome: Outcome) -> Support | None:
    """Returns the support plane in the outcome's frame. A workspace limits it, and its outline."""
    rigid, workspace = outcome.rigid, outcome.synced.rig.source.workspace
    if rigid is None:
        return None
    plane = support_plane(
        outcome.scene,
        [detection.region for detection in outcome.detections],
        (lambda points: workspace.are_inside(rigid.apply(points), _MARGIN)) if workspace else None,
    )
    if plane is None:
        return None
    flat = plane.points - np.outer(plane.heights(plane.points), plane.normal)
    if workspace:
        on, above = (rigid.apply(flat + height * plane.normal) for height in (0, _MARGIN))
        flat = flat[workspace.are_inside(on) | workspace.are_inside(above)]
    if len(flat) < 3:
        return None
    outline = cv2.convexHull((flat[:, :2] / flat[:, 2:]).astype(np.float32), returnPoints=False)
    hull, normal = rigid.apply(flat[outline.ravel()]), rigid.turn.apply(plane.normal)
    return Support(np.append(normal, -normal @ hull[0]), hull)
