"""The whole path of a frame: rectify, attend, describe, match, track and locate."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from aga_ros.arrays import Array
from aga_ros.attention import prompts
from aga_ros.attention.config import MAX_OBJECTS
from aga_ros.attention.teachable import require_object
from aga_ros.attributes import relative
from aga_ros.attributes.phrases import phrase_of
from aga_ros.camera.alignment import StereoMonitor
from aga_ros.camera.frame import Frame
from aga_ros.camera.rectification import rectified_left
from aga_ros.camera.scene import Scene, observe
from aga_ros.detector import Detector
from aga_ros.errors import InputError
from aga_ros.gallery.object_frames import FrameConflictError
from aga_ros.gallery.store import Gallery, GalleryObject, clean_name
from aga_ros.gallery.views import View
from aga_ros.geometry.locating import Location, locate
from aga_ros.mapping.keeper import MapKeeper
from aga_ros.mapping.objects import MapObject
from aga_ros.networks.runtime import Networks, load_networks
from aga_ros.networks.superseded import require_current_heads, require_fitting_conditions
from aga_ros.networks.threads import one_blas_thread
from aga_ros.problems import Effect, Problem
from aga_ros.recognition.correspondences import require_sift
from aga_ros.recognition.descriptions import matches, redescribed
from aga_ros.recognition.embedding import masked_crop
from aga_ros.recognition.index import GalleryIndex
from aga_ros.recognition.plausibility import SizeCheck
from aga_ros.recognition.posing import Poser
from aga_ros.recognition.registration import registrar_for_teaching
from aga_ros.recognition.reporting import Reporter, measured
from aga_ros.records import Candidate, Detection, Enrollment, Ranked, Region, Sighting, Turned
from aga_ros.settings import Settings
from aga_ros.tracking.reporting import detection_of
from aga_ros.tracking.tracker import Tracker
from aga_ros.tracking.turning import Turn


class Turning(NamedTuple):
    """A teaching by turning that is under way. Nothing is stored before `finish(name, dry_run)`."""

    region: Region
    add: Callable[[Frame], None]
    finish: Callable[..., Enrollment]


class Perceiver:
    """Finds, names and locates the objects of one gallery. Use it from one thread at a time.

    `gallery` is a folder; the default is under the user's data folder. `networks` lets several
    perceivers share what `load_networks` returned. `scene` is the last frame, rectified.
    Without `wait_for_features`, views that lack features are left out until `index.learn` has
    computed them, and a locked gallery holds up no frame. With `is_live`, `track` does not wait for
    its back end, so its results depend on the computer's speed.

    `map` is the map of objects that `track` keeps. With a `map_file`, it outlives this perceiver.
    """

    scene: Scene

    def __init__(
        self,
        gallery: str | os.PathLike[str] | None = None,
        settings: Settings | None = None,
        *,
        networks: Networks | None = None,
        wait_for_features: bool = True,
        is_live: bool = False,
        map_file: str | os.PathLike[str] | None = None,
    ) -> None:
        require_sift()
        self.settings = settings or Settings()
        self.gallery = Gallery(gallery)
        self.networks = networks or load_networks(
            self.settings, may_download=not self.settings.models
        )
        require_current_heads(self.settings.trained_folder)
        require_fitting_conditions(self.settings.trained_folder, self.settings.backbone)
        self.rankers = relative.Rankers(self.settings)
        self._index = GalleryIndex(
            self.gallery, self.networks, self.settings.matcher, wait_for_features
        )
        self._detector = Detector(self.networks, self._index, self.settings.threshold)
        self._reporter = Reporter(self.networks, self._index, self.settings.threshold)
        self._monitor = StereoMonitor()
        self._sizes = SizeCheck(self._index)
        self._tracker = Tracker(self.networks, self._index, self._detector, self._sizes, is_live)
        file = Path(map_file) if map_file else None
        self._keeper = MapKeeper(
            self.gallery, self._index, self._detector, self.networks.fingerprint, file
        )
        self.map = self._keeper.map
        self.map.names.keeps_unknown = self.settings.discover

    @property
    def index(self) -> GalleryIndex:
        """The gallery's objects as they are held for matching."""
        return self._index

    @property
    def busy_seconds(self) -> float:
        """For how long the back end of `track` has been working on its present job."""
        return self._tracker.busy_seconds

    def adjust(self, **settings: object) -> None:
        """Changes `threshold`, `min_depth`, `max_depth`, `discover` or `max_rate`."""
        self.settings = self.settings.adjusted(settings)
        self._detector.threshold = self._reporter.threshold = self.settings.threshold
        self.map.names.threshold = self.settings.threshold
        self.map.names.keeps_unknown = self.settings.discover
        self.look_afresh()

    def look_afresh(self) -> None:
        """The next `track` searches its whole frame, as `detect` would. Tracks are kept."""
        self._tracker.search_next_frame()

    @one_blas_thread
    def enroll(
        self,
        name: str,
        frame: Frame | None = None,
        *,
        box: Sequence[float] | None = None,
        point: Sequence[float] | None = None,
        mask: Array | None = None,
        include: Sequence[Sequence[float]] = (),
        exclude: Sequence[Sequence[float]] = (),
        description: str | None = None,
        dry_run: bool = False,
    ) -> Enrollment:
        """Stores a view of the object in a box, at a point or under a mask, or of the main object.

        The parts at the points of `include` are added to it, and those at `exclude` are cut.
        A name that is already enrolled gains one more view. A `description`, such as "yellow,
        round, not metal", takes the place of the frame.
        """
        name = clean_name(name)
        if description is not None:
            if any(prompt is not None for prompt in (frame, box, point, mask, *include, *exclude)):
                raise InputError("give a description or a picture, not both; enroll twice for both")
            words = phrase_of(description).description
            if not dry_run:
                self.gallery.describe(name, words)
            view_count = len(earlier.view_ids) if (earlier := self._namesake(name)) else 0
            return Enrollment(
                name, None, None, view_count, description=words, is_stored=not dry_run
            )
        if frame is None:
            raise InputError("enrolling needs a frame or a description")
        shown = self._shown(frame, box, point, mask, include, exclude)
        return self._enrolled(name, shown, [(View.of(self.scene, shown[0].region), None)], dry_run)

    @one_blas_thread
    def reject(
        self, name: str, frame: Frame, *, dry_run: bool = False, **prompt: Any
    ) -> Enrollment:
        """Says "that is not it": stores a counterexample, which then does not get this name.

        The prompt is as for `enroll`. `gallery.remove_view` takes it back.
        """
        entry = self.gallery.named(name)
        if not entry.view_ids:
            raise InputError(f"{entry.name!r} has only a description; enroll a view of it first")
        shown = self._shown(frame, **prompt)
        row = View.of(self.scene, shown[0].region).to_row()
        stored = [] if dry_run else self._index.store(name, [row], are_counterexamples=True)[1]
        return Enrollment(
            entry.name,
            measured(Detection(shown[0].region), *shown),
            next(iter(stored), None),
            len(entry.counterexample_ids) + len(stored),
            is_stored=not dry_run,
            is_counterexample=True,
        )

    def enroll_turning(
        self, name: str, frames: Iterable[Frame], *, dry_run: bool = False, **prompt: Any
    ) -> Enrollment:
        """Follows an object while it is turned, and stores up to six distinct, sharp views.

        The prompt is as for `enroll`, and is of the first frame.
        """
        name, frames = clean_name(name), iter(frames)
        if (first := next(frames, None)) is None:
            raise InputError("turning needs at least one frame")
        turning = self.start_turning(first, **prompt)
        for frame in frames:
            turning.add(frame)
        return turning.finish(name, dry_run)

    @one_blas_thread
    def start_turning(self, frame: Frame, **prompt: Any) -> Turning:
        """The same as `enroll_turning`, for a caller that has the frames one at a time."""
        shown = self._shown(frame, **prompt)
        turn = Turn(self.networks, self._detector, self.scene, shown[0])

        @one_blas_thread
        def add(later: Frame) -> None:
            scene = observe(later, self.settings, None)
            self._sizes.recall(scene)
            turn.add(scene)

        @one_blas_thread
        def finish(name: str, dry_run: bool = False) -> Enrollment:
            return self._enrolled(clean_name(name), shown, turn.views(), dry_run, turn)

        return Turning(shown[0].region, add, finish)

    def refresh(self) -> str:
        """Picks up changes to the gallery, as each frame does anyway, and returns its revision."""
        revision = self._index.refresh()
        self._keeper.follow_gallery(revision)
        return revision

    def where(self, name: str | None = None) -> list[MapObject]:
        """Returns the map's entries of one enrolled object or of all objects, the best first."""
        self.refresh()
        return self._keeper.where(name)

    def clear_map(self, name: str | None = None) -> int:
        """Removes one object's entries from the map, or all. Returns how many there were."""
        self.refresh()
        return self._keeper.clear(name)

    def close(self) -> None:
        """Saves the map to its file, and lets another perceiver use that file."""
        self._keeper.close()

    def forget(self, name: str) -> None:
        """`gallery.restore(name)` undoes it."""
        self.gallery.forget(name)

    @one_blas_thread
    def detect(
        self,
        frame: Frame,
        *,
        masks: Sequence[Array] | None = None,
        boxes: Sequence[Sequence[float]] | None = None,
    ) -> list[Detection]:
        """The known and unknown objects of one frame. `masks` or `boxes` replace the search."""
        scene = self._scene(frame)
        given = prompts.given(self.networks, scene.picture, masks, boxes)
        sightings = (
            self._detector.detect(scene)
            if given is None
            else self._detector.identified(scene, given)
        )
        sightings = [sighting for sighting in sightings if self._detector.is_sure(sighting)]
        locations = self._locate(scene, sightings)
        detections = self._reported(scene, sightings, locations)
        return self._wanted(scene, detections, locations, given is not None)

    @one_blas_thread
    def track(
        self,
        frame: Frame,
        *,
        masks: Sequence[Array] | None = None,
        boxes: Sequence[Sequence[float]] | None = None,
    ) -> list[Detection]:
        """Like `detect` for the next frame of a stream, with track ids and gathered evidence."""
        scene = self._scene(frame, self._monitor)
        given = prompts.given(self.networks, scene.picture, masks, boxes)
        tracks = self._tracker.step(scene, given)
        scene.problems += filter(None, (track.recognition.problem for track in tracks))
        detections = [detection_of(track, scene, self._index) for track in tracks]
        detections = self._sizes.checked_in_stream(
            scene, detections, [x.measurement.length for x in tracks]
        )
        detections = self._keeper.update(scene, self._tracker, tracks, detections)
        locations = [track.measurement.location for track in tracks]
        return self._wanted(scene, detections, locations, given is not None)

    @one_blas_thread
    def identify(self, frame: Frame, masks: Sequence[Array]) -> list[Detection]:
        """One detection for each mask, in order."""
        scene = self._scene(frame)
        regions = [prompts.from_mask(scene.picture, mask) for mask in masks]
        return self._identified(scene, regions)

    @one_blas_thread
    def describe(
        self,
        frame: Frame,
        *,
        box: Sequence[float] | None = None,
        point: Sequence[float] | None = None,
        mask: Array | None = None,
        include: Sequence[Sequence[float]] = (),
        exclude: Sequence[Sequence[float]] = (),
    ) -> Detection:
        """The one object that `enroll` would take, with its attributes."""
        scene = self._scene(frame)
        region = prompts.prompted(self.networks, scene.picture, box, point, mask, include, exclude)
        return redescribed(self.networks, scene.picture.rgb, self._identified(scene, [region])[0])

    @one_blas_thread
    def find(
        self, phrase: str, frame: Frame, detections: Sequence[Detection] | None = None
    ) -> list[Ranked]:
        """The frame's objects, or those of `detections`, that fit a phrase, the best answer first.

        Nothing need be enrolled. A `score` is the probability that its object fits.
        """
        wanted, scene = phrase_of(phrase), self._scene(frame)
        if detections is None:
            sightings = [*filter(self._detector.is_sure, self._detector.detect(scene))]
            detections = self._reported(scene, sightings, self._locate(scene, sightings))
        return matches(
            self.networks, scene.picture.rgb, wanted, detections, self.settings.threshold
        )

    def rank(
        self, attribute: str, frame: Frame, detections: Sequence[Detection] | None = None
    ) -> list[Ranked]:
        """The frame's objects, or these of them, with the most of an attribute first."""
        self.rankers.require(attribute)
        found = self.detect(frame) if detections is None else detections
        if attribute in relative.MEASURED:
            ranked = [
                Ranked(detection, relative.measured(attribute, detection)) for detection in found
            ]
        else:
            rgb = rectified_left(frame)
            ratings = self.rankers.rate(
                attribute, [masked_crop(rgb, detection.region) for detection in found]
            )
            ranked = [Ranked(detection, *rating) for detection, rating in zip(found, ratings)]
        return sorted(ranked, key=Ranked.order)

    def rivals(self) -> list[tuple[float, str, str, str]]:
        """For each stored view: its score for the likest other object, both names, and its id."""
        self._index.refresh()
        return self._index.rivals()

    def _shown(
        self,
        frame: Frame,
        box: Sequence[float] | None = None,
        point: Sequence[float] | None = None,
        mask: Array | None = None,
        include: Sequence[Sequence[float]] = (),
        exclude: Sequence[Sequence[float]] = (),
    ) -> tuple[Sighting, Location]:
        """Returns the object that a prompt means, and refuses what is none."""
        scene = self._scene(frame)
        region = prompts.prompted(self.networks, scene.picture, box, point, mask, include, exclude)
        self._sizes.recall(scene)
        (location,) = locate(scene, [region])
        require_object(
            self.networks,
            scene.picture,
            region,
            is_drawn=mask is not None or len(include) > 0,
            is_flat=location.is_flat,
            is_uncropped=frame.camera is not None,
        )
        return self._detector.identified(scene, [Candidate(region)])[0], location

    def _enrolled(
        self,
        name: str,
        shown: tuple[Sighting, Location],
        views: Sequence[tuple[View, Array | None]],
        dry_run: bool,
        turn: Turn | None = None,
    ) -> Enrollment:
        """Each view comes with how the object has moved since the first, if that is known."""
        earlier, (sighting, location) = self._namesake(name), shown
        object_id = earlier.object_id if earlier else None
        rivals = {key: belief for key, belief in sighting.beliefs.items() if key != object_id}
        rival = self._reporter.named(sighting.region, rivals)
        rows = [{**view.to_row(), "id": uuid.uuid4().hex} for view, _ in views]
        registrar, abandons_frame = registrar_for_teaching(
            self.gallery, earlier, self._index.models.networks
        )
        pose = registrar.add_together(rows, [motion for _, motion in views], location.box)
        view_ids: list[str] = []
        if not dry_run:
            try:
                object_id, view_ids = self._index.store(name, rows, False, registrar.registration)
            except FrameConflictError:  # nothing was stored, so register in the other's frame
                return self._enrolled(name, shown, views, dry_run, turn)
        stored = Detection(
            sighting.region, name, object_id, name, 1.0, match_source="view", pose=pose
        )
        if pose is not None and (model := registrar.model):
            symmetries = model.shape.symmetries
            stored = replace(stored, pose_ambiguous=bool(symmetries), symmetries=symmetries)
        return Enrollment(
            name,
            measured(stored, *shown),
            next(iter(view_ids), None),
            len(earlier.view_ids if earlier else ()) + len(view_ids),
            rival.nearest,
            rival.score,
            is_stored=not dry_run,
            turned=Turned(len(views), tuple(view_ids), turn.lost_after) if turn else None,
            starts_new_frame=abandons_frame and pose is not None,
        )

    def _namesake(self, name: str) -> GalleryObject | None:
        return next((entry for entry in self.gallery.objects() if entry.name == name), None)

    def _scene(self, frame: Frame, monitor: StereoMonitor | None = None) -> Scene:
        self.refresh()
        self.scene = observe(frame, self.settings, monitor)
        if problem := self._index.descriptions.problem():
            self.scene.problems.append(problem)
        return self.scene

    def _identified(self, scene: Scene, regions: Sequence[Region]) -> list[Detection]:
        sightings = self._detector.identified(scene, [Candidate(region) for region in regions])
        return self._reported(scene, sightings, self._locate(scene, sightings))

    def _reported(
        self, scene: Scene, sightings: Sequence[Sighting], locations: Sequence[Location]
    ) -> list[Detection]:
        named = self._reporter.report(scene, sightings, locations)
        posers = [Poser(self._index, scene, *row) for row in zip(named, sightings, locations)]
        estimates = self.networks.workers.map(Poser.search, posers)
        posed = list(map(Poser.posed, posers, estimates))
        return self._sizes.checked(scene, posed)

    def _locate(self, scene: Scene, sightings: Sequence[Sighting]) -> list[Location]:
        diameters = [self._detector.taught_size(sighting).diameter for sighting in sightings]
        return locate(scene, [sighting.region for sighting in sightings], diameters=diameters)

    def _wanted(
        self,
        scene: Scene,
        detections: Sequence[Detection],
        locations: Sequence[Location],
        were_given: bool,
    ) -> list[Detection]:
        """A stranger that lies flat in a table or wall is a shadow or a pattern."""
        wanted = [
            detection
            for detection, location in zip(detections, locations)
            if detection.label or (self.settings.discover and (were_given or not location.is_flat))
        ]
        if len(wanted) <= MAX_OBJECTS or were_given:
            return wanted
        scene.problems.append(
            Problem(
                Effect.TOO_MANY,
                f"only {MAX_OBJECTS} are reported, the named ones first",
                "move closer, or ignore a part of the picture",
            )
        )
        return sorted(wanted, key=lambda detection: detection.label is None)[:MAX_OBJECTS]
