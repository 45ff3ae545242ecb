"""Turns a track into this frame's detection, by moving what was measured of it."""

from __future__ import annotations

import math

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.depth import CONFIG as DEPTH
from aga_ros.camera.scene import Scene
from aga_ros.geometry.boxes import OrientedBox
from aga_ros.geometry.locating import Location
from aga_ros.geometry.planes import CONFIG as PLANES
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.posing import with_pose
from aga_ros.recognition.reporting import placed, with_estimated_depth
from aga_ros.records import Detection
from aga_ros.tracking.track import Track

_UPRIGHT = math.cos(math.radians(PLANES.max_tilt))


def detection_of(track: Track, scene: Scene, index: GalleryIndex) -> Detection:
    """Returns the detection of a track that this frame shows."""
    motion, sighting = track.motion, track.recognition.sighting
    location = _location(track, scene, motion)
    found = placed(
        track.recognition.detection, location, region=track.region, track_id=track.track_id
    )
    found = with_estimated_depth(found, scene, index, sighting)
    pose = track.pose and track.pose.moved(motion)
    return with_pose(found, pose.estimate, pose.model) if pose else found


def _location(track: Track, scene: Scene, motion: Array) -> Location:
    """Returns the measured depth and box, moved to this frame.

    The location is empty if too few surfels have a depth in this frame, or if it is out of range.
    """
    (depth, box), fit, first = track.measurement.location, track.alignment.fit, track.body.start.fit
    if not (scene.depth and depth) or fit.ranged < DEPTH.min_coverage * first.ranged:
        return Location()
    depth += (
        fit.depth - first.depth
        if first.ranged
        else track.alignment.pose[2, 3] - track.body.start.pose[2, 3]
    )
    if not scene.is_in_range(depth):
        return Location()
    return Location(depth, box and _moved(box, motion, scene.up))


def _moved(box: OrientedBox, motion: Array, up: Array | None) -> OrientedBox:
    """Returns the box after a 4x4 motion. One that is nearly upright is made exactly so."""
    turn = motion[:3, :3]
    axes = turn @ box.axes
    if up is not None and (cosine := axes[:, 2] @ up) > _UPRIGHT:
        # This is the smallest rotation that takes the box's z to the up direction.
        between = axes[:, 2] + up
        axes = axes - np.outer(between, between @ axes / (1 + cosine))
        axes[:, 2] = up
    centre = turn @ box.centre + motion[:3, 3]
    return box._replace(centre=centre, axes=axes, covariance=turn @ box.covariance @ turn.T)
