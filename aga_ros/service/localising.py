"""Gives the map its camera poses from TF, and its corrections from SLAM."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from aga_ros.camera.frame import Frame
from aga_ros.io.map_frames import ODOMETRY_FRAME
from aga_ros.io.synchronised import SyncedMessages
from aga_ros.io.trajectories import trajectory_of
from aga_ros.io.transforms import TransformError
from aga_ros.mapping.object_map import ObjectMap
from aga_ros.problems import Effect, Problem


def localised(
    frame: Frame, synced: SyncedMessages, objects: ObjectMap
) -> tuple[Frame, Problem | None]:
    """Returns the frame with its poses in the map frame, or else any problem with them.

    A robot that has no map frame at all has no problem.
    """
    frames, transforms, camera = synced.map_frames, synced.rig.transforms, synced.header.frame_id
    if not frames.map or synced.mounting.may_be_body_frame:
        return frame, None
    if objects.is_stored:
        is_guess = frames.map == ODOMETRY_FRAME and not synced.rig.source.map_frame
        if is_guess or objects.frame_id not in ("", frames.map):
            wanted = repr(objects.frame_id) if objects.frame_id else "one that outlives a restart"
            cause = f"the map frame is {frames.map!r}, but the map file needs {wanted}"
            return frame, Problem(
                Effect.NO_MAP, cause, "start the localisation, or set `map_frame`"
            )
    try:
        poses = frames.poses(transforms, camera, synced.stamp_ns)
    except TransformError as error:
        return frame, Problem(Effect.NO_MAP, str(error), "publish it, or change `map_frame`")
    if not objects.frame_id:
        objects.frame_id = frames.map
    elif objects.frame_id != frames.map:  # as when the localisation starts after the odometry
        try:
            motion = transforms.between(objects.frame_id, frames.map, synced.stamp_ns).matrix
        except TransformError:
            motion = None
        objects.change_frame(frames.map, motion)
    camera_pose, odometry, base = poses
    return replace(frame, camera_pose=camera_pose, odometry_pose=odometry, base_pose=base), None


def follow_path(objects: ObjectMap, path: Any) -> None:
    """Corrects the map by a nav_msgs/Path. Raises InputError if that does not fit the map."""
    if len(path.poses) and objects.has_camera_pose:
        objects.correct(*trajectory_of(path, objects.frame_id))
