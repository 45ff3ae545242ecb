"""The map of objects: each frame updates it, and any thread may ask it."""

from __future__ import annotations

import threading
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.frame import rigid_pose
from aga_ros.camera.scene import Scene
from aga_ros.errors import InputError
from aga_ros.geometry.rigid import inverse, transformed
from aga_ros.mapping.comparison import expectation
from aga_ros.mapping.config import CONFIG
from aga_ros.mapping.entries import Entry
from aga_ros.mapping.following import Follower
from aga_ros.mapping.free_space import FreeSpace
from aga_ros.mapping.localisation import Localisation
from aga_ros.mapping.names import Names
from aga_ros.mapping.objects import GONE, REMEMBERED, STATES, VISIBLE, MapObject
from aga_ros.mapping.observations import Observation
from aga_ros.mapping.table import EntryTable
from aga_ros.records import Detection

_SPARE_ENTRIES = 50  # that are freed at once, since sorting them all takes too long for each frame


class ObjectMap:
    """`frame_id` names the map frame, where that is known. Hold `lock` to use `table` directly."""

    def __init__(self, threshold: float) -> None:
        self.lock, self.table = threading.RLock(), EntryTable()
        self.names = Names(self.table, threshold)
        self.localisation, self.frame_id = Localisation(), ""
        self.has_camera_pose = self.is_stored = False
        self._follower = Follower(self.table, self.names)
        self._checked_at, self._size_limit = -np.inf, CONFIG.most_unnamed

    def update(
        self,
        scene: Scene,
        observations: Sequence[Observation],
        elapsed: float,
        seen_step: Array | None,
    ) -> dict[Detection, Detection]:
        """Takes a frame that has a camera pose, `elapsed` seconds after the last one.

        Returns a named detection for each unnamed one that is a known object at its known place.
        `seen_step` is the scene's motion in the camera's frame, if the pictures show it.
        """
        assert scene.poses
        with self.lock:
            jump = self.localisation.advance(scene.poses, scene.stamp, elapsed, seen_step)
            if jump is not None:
                self._take_jump(jump)
            self.has_camera_pose, now = True, self.localisation.now
            self._follower.update(observations, scene.picture.rgb, now)
            if now.time - self._checked_at >= CONFIG.check_period and scene.depth:
                self._checked_at = now.time
                self._check_places(scene, scene.poses.camera)
                self._bound()
            return {x.detection: named for x in observations if (named := self._recalled(x))}

    def restore(self, entries: Sequence[Entry], next_id: int) -> None:
        """Fills an empty map with the entries of an earlier run."""
        self.table.next_id = next_id
        for entry in entries:
            self.table.put(entry)
            self.names.note(entry)
            self._follower.merger.note(entry)
        self.table.changed.clear()
        if entries:
            self.localisation.resume_after(max((x.seen for x in entries), key=lambda x: x.time))

    def drop_erased(self, object_ids: Collection[str]) -> None:
        """Removes the entries of objects that the gallery had, but that are not among these."""
        with self.lock:
            for entry in self.table:
                erased = [key for key in entry.evidence if key not in object_ids]
                if not erased or entry.gallery_id != self.names.gallery_id:
                    continue
                if entry.likeliest(self.names.threshold, erased) and not self.names.object_id(
                    entry
                ):
                    self.table.remove(entry)
                else:
                    entry.evidence = {k: x for k, x in entry.evidence.items() if k not in erased}
                    self.table.put(entry)

    def look_away(self) -> None:
        """Says that no object is in view, as when frames have stopped or have no camera pose."""
        with self.lock:
            if self._follower.links:
                self._follower.update([], np.empty(0), self.localisation.now)

    def objects(self, object_id: str | None = None) -> list[MapObject]:
        """Returns the entries of one enrolled object or of all objects, the best answer first."""
        with self.lock:
            entries = [x for x in self.table if not object_id or object_id in x.evidence]
            entries.sort(key=lambda entry: -entry.seen.time)
            found = [self._as_object(entry) for entry in entries if self.names.is_listed(entry)]
        found = [one for one in found if object_id in (None, one.object_id)]
        return sorted(found, key=lambda one: (not one.label, STATES.index(one.state)))

    def clear(self, object_id: str | None = None) -> int:
        """Removes one enrolled object's entries, or all. Returns how many of them were listed."""
        with self.lock:
            entries = [x for x in self.table if object_id in (None, self.names.object_id(x))]
            for entry in entries:
                self.table.remove(entry)
            return sum(map(self.names.is_listed, entries))

    def correct(self, stamps: Sequence[float] | Array, poses: Sequence[Array] | Array) -> None:
        """Moves each entry with the pose that it was last seen from, to a corrected trajectory.

        The 4x4 poses are those of the robot's base if the frames had a `base_pose`, and otherwise
        the camera's. They may be few, such as the keyframes of a SLAM system.
        """
        times = np.asarray(stamps, float)
        if times.shape != (len(poses),) or not np.isfinite(times).all():
            raise InputError("a trajectory needs one finite stamp for each of its poses")
        if len(times) > 1 and not np.ptp(times):
            raise InputError("the trajectory's poses all have one stamp, and need each their own")
        matrices = rigid_pose("each pose of a trajectory", np.asarray(poses), is_stack=True)
        with self.lock:
            entries = list(self.table)
            wanted = np.array([entry.seen.stamp for entry in entries])
            corrections = self.localisation.trajectory.corrections(times, matrices, wanted)
            for entry, correction in zip(entries, corrections):
                # What is in view follows the live pose, and an earlier run has no trajectory.
                is_live = entry.id in self._follower.in_view
                if correction is None or is_live or entry.seen.time <= self.localisation.started:
                    continue
                robot = correction @ entry.seen.smooth_robot
                if entry.jump is not None or np.abs(robot - entry.seen.robot).max() > 1e-3:
                    entry.move(robot @ inverse(entry.seen.robot))
                    entry.jump = None
                    self.table.put(entry)

    def change_frame(self, frame_id: str, motion: Array | None) -> None:
        """Goes on in another map frame, to which `motion` leads. Without one, it starts anew."""
        with self.lock:
            self.frame_id = frame_id
            self.localisation.note_jump(np.eye(4) if motion is None else motion)
            self._follower.links = {}
            for entry in self.table:
                if motion is None:
                    self.table.remove(entry)
                else:
                    entry.move(motion)
                    entry.jump = None
                    self.table.put(entry)

    def exclude(self, track_ids: Collection[int | None]) -> None:
        """Hides the entries of these tracks of the last frame, and shows those of its others."""
        with self.lock:
            for track_id, link in self._follower.links.items():
                entry = link.entry and self.table.get(link.entry.id)
                if entry and entry.is_excluded != (track_id in track_ids):
                    entry.is_excluded = not entry.is_excluded
                    self.table.put(entry)

    def _as_object(self, entry: Entry) -> MapObject:
        object_id = self.names.object_id(entry)
        state = VISIBLE if entry.id in self._follower.in_view else REMEMBERED
        label = self.names.labels.get(object_id or "")
        return entry.as_object(GONE if entry.is_gone else state, object_id, label)

    def _recalled(self, seen: Observation) -> Detection | None:
        entry = self._follower.links[seen.track_id].entry
        if seen.confirmed or not (entry and seen.may_be_named):
            return None
        object_id = self.names.object_id(entry)
        if not object_id or object_id == seen.detection.object_id:
            return None
        label = self.names.labels[object_id]
        source = "view" if object_id in self.names.with_views else "description"
        named = replace(seen.detection, label=label, nearest=label, object_id=object_id)
        return replace(named, score=entry.score(object_id), match_source=source)

    def _take_jump(self, jump: Array) -> None:
        """A jump corrects an error of the recent poses, which older entries may not share."""
        travelled = self.localisation.now.travelled
        for link in self._follower.links.values():
            link.position = transformed(jump, link.position)
        for entry in self.table:
            if entry.jump is None:
                entry.has_jumped = travelled - entry.seen.travelled < CONFIG.jump_reach
            entry.jump = jump if entry.jump is None else jump @ entry.jump
            if entry.has_jumped:
                entry.move(jump)
            self.table.put(entry)

    def _check_places(self, scene: Scene, camera: Array) -> None:
        """Looks at the places in view whose objects are not tracked, and retires the empty ones."""
        assert scene.intrinsics
        now, in_view = self.localisation.now, self._follower.in_view
        seen = transformed(inverse(camera), self.table.places)
        depths, seen[..., 2] = seen[..., 2].copy(), np.maximum(seen[..., 2], 1e-3)
        pixels, size = scene.intrinsics.pixels(seen), scene.picture.rgb.shape[1::-1]
        farthest = min(CONFIG.check_range, scene.depth_range[1])
        is_ahead = (depths > 0) & (depths < farthest) & np.all((pixels > 0) & (pixels < size), 2)
        due = [
            entry
            for entry in self.table.chosen(is_ahead)
            if not (entry.is_gone or entry.id in in_view) and len(entry.points)
            # A place that was not empty is looked at less often, since stereo depth takes time.
            if entry.misses or now.time - entry.checked_at > 1.5 * CONFIG.check_period
        ]
        due.sort(key=lambda entry: (-entry.misses, entry.checked_at))
        space = FreeSpace(scene, camera) if due else None
        for entry in due[: CONFIG.entries_a_check]:
            if space and self.table.get(entry.id) is entry:
                self._check_place(entry, space)

    def _check_place(self, entry: Entry, space: FreeSpace) -> None:
        now = self.localisation.now
        entry.checked_at = now.time
        shift, radius = expectation(entry, now, self._follower.in_view)
        bottom = entry.position[2] - np.abs(entry.box[2, :3]) @ entry.size / 2
        radius += self.localisation.lag
        is_empty = space.is_empty(entry.points + shift, entry.size, bottom + shift[2], radius)
        if is_empty and entry.jump is not None and not shift.any():
            entry.settle(at_other_place=True)
            self.table.put(entry)
            return
        entry.misses = entry.misses + 1 if is_empty else 0
        if entry.misses >= CONFIG.checks:
            self._follower.merger.retire(entry)

    def _bound(self) -> None:
        """Drops what matters least: unnamed entries beyond their limit, and then gone ones."""
        if len(self.table) <= self._size_limit:
            return
        entries = [x for x in self.table if x.id not in self._follower.in_view]
        named = {x for x in entries if x.evidence and x.likeliest(self.names.threshold)}
        limit = min(len(named) + CONFIG.most_unnamed, CONFIG.most_entries)
        count = max(len(self.table) - limit + _SPARE_ENTRIES, 0)
        entries.sort(
            key=lambda x: (x in named, x.clear_sightings > 1 and not x.is_gone, x.seen.time)
        )
        for entry in entries[:count]:
            self.table.remove(entry)
        self._size_limit = limit
