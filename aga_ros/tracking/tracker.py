"""Follows a stream's objects at two rates.

The front end, which is this file, aligns every track to every frame. The back end examines
keyframes in another thread, and the front end carries its results forward to the present.
"""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import NamedTuple

from aga_ros.arrays import Array
from aga_ros.attention.mask_decoding import without_ignored
from aga_ros.attention.proposals import Proposals
from aga_ros.camera.frame import RobotPoses
from aga_ros.camera.scene import Scene
from aga_ros.detector import Detector
from aga_ros.geometry.rigid import inverse
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.plausibility import SizeCheck
from aga_ros.records import Box, Candidate
from aga_ros.tracking.back_end import Job, Keyframe, Result
from aga_ros.tracking.camera_motion import CameraMotion
from aga_ros.tracking.clock import StreamClock
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.novelty import NoveltyMap
from aga_ros.tracking.proposal_filter import remembered
from aga_ros.tracking.pyramid import Pyramid
from aga_ros.tracking.recovery import Recovery
from aga_ros.tracking.scheduler import Plan, Scheduler
from aga_ros.tracking.track import State, Track


class _Running(NamedTuple):
    """A job's result to come, and the track behind each of its copies.

    `scene` is its keyframe, `camera_path` is the camera's then, and `started` is the real time.
    """

    result: Future[Result]
    originals: dict[Track, Track]
    scene: Scene
    camera_path: Array
    started: float


class Tracker:
    """A job's result is taken one frame after its start, so results do not depend on speed.

    If `is_live`, frames do not wait for a job, and its result is taken once it is ready. Only a
    frame that is searched whole, such as the first one, is still waited for.

    `seen_step` is the scene's 4x4 motion in the last frame, if the pictures show it clearly.
    """

    _camera: CameraMotion
    _novelty: NoveltyMap

    def __init__(
        self,
        networks: Networks,
        index: GalleryIndex,
        detector: Detector,
        sizes: SizeCheck,
        is_live: bool = False,
    ) -> None:
        self._networks, self._index, self._detector = networks, index, detector
        self._sizes, self._is_live = sizes, is_live
        self._clock, self._scheduler, self._ids = StreamClock(), Scheduler(), count(1)
        self._recovery = Recovery(networks, index, detector)
        self._thread = ThreadPoolExecutor(1, "back end")
        self._tracks: list[Track] = []
        self._running: _Running | None = None
        self._rejected: Proposals | None = None
        self._objects, self._wants_whole_search = index.objects, True
        self._rig: object = None
        self._had_given_masks = False
        self._poses: RobotPoses | None = None
        self.seen_step: Array | None = None

    @property
    def now(self) -> float:
        """The seconds since the stream began, which never go back."""
        return self._clock.now

    @property
    def busy_seconds(self) -> float:
        """For how long the back end has been working on its present job, by the real clock."""
        running = self._running
        return time.monotonic() - running.started if running and not running.result.done() else 0.0

    def search_next_frame(self) -> None:
        """The next frame is searched whole, and every object in it is verified. Ids are kept."""
        self._wants_whole_search = True

    def step(self, scene: Scene, given: Sequence[Candidate] | None = None) -> list[Track]:
        """Returns the tracks that this frame shows. `given` masks take the place of the search."""
        pyramid = Pyramid(scene)
        self._align(scene, pyramid)
        # If this frame fails, the next one must not be reported as if it had been searched.
        is_whole, self._wants_whole_search = self._wants_whole_search, True
        is_whole |= self._had_given_masks and given is None
        self._had_given_masks = given is not None
        if given is not None or is_whole:
            self._rejected = None
            window = Box(0, 0, *pyramid.shape[::-1]) if given is None else None
            self._start(scene, pyramid, Plan(window, is_whole=is_whole), given)
            self._finish(pyramid)
        else:
            self._follow_and_schedule(scene, pyramid)
        if self._camera.needs_keyframe:
            self._set_keyframe(scene, pyramid)
        self._update_states(scene)
        self._wants_whole_search = False
        return [track for track in self._tracks if track.state is State.CONFIRMED]

    def _align(self, scene: Scene, pyramid: Pyramid) -> None:
        """Aligns the scene, and then each track from where the scene's motion has put it."""
        clock = self._clock
        clock.advance(scene)
        self.seen_step = None
        if clock.elapsed == math.inf:
            self._camera, self._novelty = CameraMotion(scene, pyramid), NoveltyMap(pyramid.shape)
            self._tracks, self._scheduler = [], Scheduler()
        else:
            # Without depth the scene has no true scale, so a step in metres would not fit it.
            poses = scene.poses if scene.depth else None
            self._camera.advance(
                pyramid, poses.step(self._poses) if poses and self._poses else None
            )
            self.seen_step = self._camera.measured_step
            self._scheduler.earn(clock.elapsed)
            self._rejected = self._rejected and self._rejected.moved(
                self._camera.warp, pyramid.shape
            )
        self._poses = scene.poses
        self._tracks = [x for x in self._tracks if clock.now - x.seen <= CONFIG.timeout]
        for track in self._tracks:
            track.align(pyramid, self._camera, clock.elapsed, clock.now)

        objects, rig = self._index.objects, (scene.camera, scene.intrinsics)
        if objects is not self._objects:
            unchanged = {entry.object_id for entry in set(objects) & set(self._objects)}
            for track in self._tracks:
                identity = track.identity.after_gallery_change(unchanged)
                track.recognition = track.recognition._replace(identity=identity)
                track.pose = track.pose if identity.name else None
        has_changed = objects is not self._objects or rig != self._rig
        self._wants_whole_search |= has_changed or clock.elapsed > CONFIG.max_gap
        self._objects, self._rig = objects, rig

    def _follow_and_schedule(self, scene: Scene, pyramid: Pyramid) -> None:
        """Does the rest of an ordinary frame's work, and starts the back end's next job."""
        now, elapsed = self._clock.now, self._clock.elapsed
        if self._running and (self._running.result.done() or not self._is_live):
            self._finish(pyramid)
        if not self._camera.is_cut:
            self._recovery.step(scene, pyramid, self._tracks, now, elapsed)
        self._update_states(scene)
        self._novelty.advance(self._camera, self._tracks, now, elapsed)
        if not self._running and (plan := self._scheduler.plan(self._tracks, self._novelty, now)):
            self._start(scene, pyramid, plan)
            # At a low frame rate, the next frame would be too late.
            if (plan.is_urgent or elapsed > CONFIG.retry_period / 2) and not self._is_live:
                self._finish(pyramid)

    def _set_keyframe(self, scene: Scene, pyramid: Pyramid) -> None:
        self._camera.set_keyframe(scene, pyramid)
        self._novelty.note_keyframe(self._tracks)

    def _start(
        self, scene: Scene, pyramid: Pyramid, plan: Plan, given: Sequence[Candidate] | None = None
    ) -> None:
        """Starts a job on this frame. The result of one that is still running is dropped."""
        camera, now = self._camera, self._clock.now
        if plan.window:
            self._set_keyframe(scene, pyramid)
            self._novelty.clear(plan.window)
        originals = {copy.copy(track): track for track in self._tracks}
        copies = [copied for copied, track in originals.items() if track in plan.tracks]
        for track in plan.tracks:
            track.recognition = track.recognition._replace(time=now)
        # The frame is copied, since the caller may write its next one into the same arrays.
        frame = copy.deepcopy(scene)
        keyframe = Keyframe(frame, now, [*originals], camera.depth, self._rejected, given)
        parts = self._networks, self._index, self._sizes, self._detector.threshold
        job = Job(*parts, keyframe, plan._replace(tracks=copies))
        self._running = _Running(
            self._thread.submit(job.run), originals, frame, camera.path, time.monotonic()
        )

    def _finish(self, pyramid: Pyramid) -> None:
        """Waits for the running job, and carries what it found forward to this frame."""
        assert self._running
        (future, originals, frame, camera_path, started), self._running = self._running, None
        observations, displaced, tried, cut_off, cost, finished = future.result()
        # A live stream gets more work done if it has more cores, or a GPU.
        self._scheduler.charge(min(cost, finished - started) if self._is_live else cost)
        if frame.depth and tried:  # a search has computed it for the whole range of depths
            self._camera.take_depths(frame.depth.coarse)
        for corners in cut_off:  # so that the next search takes in all of that object
            self._novelty.add(corners + (corners - corners[[2, 3, 0, 1]]) / 4, 1.0)
        if tried:
            kept = [one.measurement.body.region for one in observations if one.is_object]
            self._rejected = remembered(self._rejected, tried, kept)
        for track in map(originals.__getitem__, displaced):
            track.region, track.is_misplaced = None, True
        camera_motion = self._camera.path @ inverse(camera_path)
        for copied, recognition, appearance, measurement, pose, is_object in observations:
            if copied and originals[copied] in self._tracks:
                track = originals[copied]
                track.recognition = recognition
                if track.measurement.time <= measurement.time:
                    track.appearance = appearance
                motions = [track.path @ inverse(copied.path), camera_motion]
            elif is_object or recognition.attempts:
                start, born = measurement.body.start, measurement.time
                self._tracks.append(
                    track := Track(recognition, appearance, measurement, start, born, born)
                )
                motions = [camera_motion]
            else:
                continue
            track.catch_up(measurement, pose, motions, pyramid, self._camera.speed, self._clock.now)
            track.state = State.CONFIRMED if is_object else track.state

    def _update_states(self, scene: Scene) -> None:
        """Moves each track to the state that its mask in this frame calls for."""
        for track in self._tracks:
            if (mask := track.region) and scene.picture.ignore is not None:
                rest = without_ignored(mask, scene.picture)
                track.region = rest if rest and 2 * rest.area > mask.area else None
            if track.region is None:
                is_kept = track.state in (State.CONFIRMED, State.LOST)
                track.state = State.LOST if is_kept else State.DELETED
            elif track.state is State.LOST:
                track.state = State.CONFIRMED
                self._delete_stand_ins(track)
            if track.state is State.CONFIRMED and not track.track_id:
                track.track_id = next(self._ids)
        self._tracks = [track for track in self._tracks if track.state is not State.DELETED]

    def _delete_stand_ins(self, returned: Track) -> None:
        """Deletes the younger tracks that were started on an object while its own was lost."""
        assert returned.region
        for other in (other for other in self._tracks if other.born > returned.born):
            if other.region and 2 * returned.region.overlap(other.region) > other.region.area:
                other.state, other.region = State.DELETED, None
