"""Boxes on a table, with exact depth images and a perfect tracker, to drive a map."""

from dataclasses import dataclass, field
from itertools import count

import numpy as np

from aga_ros import Camera, Detection, Frame, Settings
from aga_ros.camera.scene import observe
from aga_ros.gallery.store import GalleryObject
from aga_ros.geometry.rigid import inverse, matrix_of, quaternion_of, transformed, yaw_rotation
from aga_ros.imaging import unit
from aga_ros.mapping.object_map import ObjectMap
from aga_ros.mapping.observations import Observation
from aga_ros.records import Region

CAMERA = Camera.pinhole(200, 200, 119.5, 89.5)
RAYS = CAMERA.intrinsics.points(*np.indices((180, 240))[::-1], np.ones((180, 240)))
NAMES = ("mug", "can", "book", "box")
_LOOKS = count(1)


def any_look():
    return unit(np.random.default_rng(next(_LOOKS)).normal(size=256))


def shift(x=0.0, y=0.0, z=0.0, yaw=0.0):
    return matrix_of(yaw_rotation(yaw), np.array([x, y, z]))


def looking_at(x=0.0, y=0.0, azimuth=0.0, distance=0.9):
    """Returns the pose of a camera that looks down at a place on the table by 37 degrees."""
    forward, right = yaw_rotation(azimuth) @ [0.8, 0, -0.6], yaw_rotation(azimuth) @ [0, -1, 0]
    turn = np.column_stack([right, np.cross(forward, right), forward])
    return matrix_of(turn, np.array([x, y, 0]) - distance * forward)


HERE, AWAY = looking_at(), looking_at(0, 2)


@dataclass(eq=False)
class Thing:
    """The tracker gives it this `probability` of being `name`, if it `is_tracked` at all."""

    name: str
    x: float = 0.0
    y: float = 0.0
    size: tuple = (0.08, 0.08, 0.12)
    probability: float = 0.95
    is_tracked: bool = True
    look: np.ndarray = field(default_factory=any_look)

    @property
    def centre(self):
        return np.array([self.x, self.y, self.size[2] / 2])


class Tabletop:
    """`error` takes true poses to those that the localisation reports."""

    def __init__(self, *things, objects=None):
        self.things, self.map, self.error = list(things), objects or ObjectMap(0.5), np.eye(4)
        self.map.names.follow(
            "gallery:1", [GalleryObject(x, x, ("v",), None, 0, None, 0) for x in NAMES]
        )
        self.stamp, self.path, self.has_odometry = 100.0, [], False
        self._tracks, self._ids, self._camera = {}, count(1), None

    def entries(self, name=None):
        return self.map.objects(name)

    def states(self, name):
        return [entry.state for entry in self.entries(name)]

    def watch(self, camera=HERE, seconds=1.2):
        """Returns the last frame's label of each thing that is tracked."""
        for _ in range(round(10 * seconds)):
            labels = self._step(camera)
        return labels

    def _step(self, camera):
        self.stamp += 0.1
        self.path.append((self.stamp, camera))
        depth, drawn = self._render(camera)
        frame = Frame(
            np.dstack([drawn * 40] * 3).astype(np.uint8),
            depth=depth,
            camera=CAMERA,
            stamp=self.stamp,
            camera_pose=self.error @ camera,
            odometry_pose=camera if self.has_odometry else None,
        )
        is_still, self._camera = camera is self._camera, camera
        tracks, seen = self._tracks if is_still else {}, {}
        self._tracks = {}
        for number, thing in enumerate(self.things, 1):
            region = Region.from_mask(drawn == number)
            if thing.is_tracked and region and region.area > 100:
                self._tracks[thing] = tracks.get(thing) or next(self._ids)
                seen[thing] = self._observation(thing, region, frame, camera)
        step = np.eye(4) if is_still else None
        named = self.map.update(observe(frame, Settings()), [*seen.values()], 0.1, step)
        return {thing: named.get(x.detection, x.detection).label for thing, x in seen.items()}

    def _observation(self, thing, region, frame, camera):
        label = thing.name if thing.probability >= 0.5 else None
        detection = Detection(
            region,
            label,
            label,
            track_id=self._tracks[thing],
            position=tuple(transformed(inverse(camera), thing.centre)),
            orientation=quaternion_of(camera[:3, :3].T),
            size=thing.size,
        )
        points = np.random.default_rng(0).permutation(
            (RAYS * frame.depth[..., None])[region.full()]
        )
        return Observation(
            detection,
            frame.camera_pose,
            thing.look,
            {thing.name: thing.probability},
            label if thing.probability >= 0.85 else None,
            thing.probability,
            (0.0, thing.probability),
            points,
            np.eye(4),
            not region.reaches_edge,
        )

    def _render(self, camera):
        origin, rays = camera[:3, 3], RAYS @ camera[:3, :3].T + 1e-9
        depth, drawn = -origin[2] / rays[..., 2], np.zeros(RAYS.shape[:2], int)
        for number, thing in enumerate(self.things, 1):
            ends = [
                (thing.centre + sign * np.array(thing.size) / 2 - origin) / rays for sign in (-1, 1)
            ]
            enters, leaves = np.minimum(*ends).max(axis=2), np.maximum(*ends).min(axis=2)
            is_hit = (enters > 0) & (enters < leaves) & (enters < depth)
            depth[is_hit], drawn[is_hit] = enters[is_hit], number
        return depth.astype(np.float32), drawn
