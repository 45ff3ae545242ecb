"""One set of synchronised messages, and the Frame that they decode to."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from aga_ros.camera.frame import Frame
from aga_ros.io.depth_alignment import camera_frames
from aga_ros.io.images import decode_values
from aga_ros.io.map_frames import MapFrames
from aga_ros.io.mounting import Mounting, mounting_of, optical_frame, up_frames
from aga_ros.io.pairing import stamp_ns
from aga_ros.io.rig import Rig
from aga_ros.io.video_packets import VideoImage
from aga_ros.records import check_size


@dataclass(frozen=True, eq=False)
class SyncedMessages:
    """Messages and CameraInfo by role. They stay undecoded until needed: a busy node skips most.

    `offset` is the seconds since a recording's first frame.
    """

    messages: Mapping[str, Any]
    infos: Mapping[str, Any]
    rig: Rig
    offset: float = 0.0

    def at(self, offset: float) -> SyncedMessages:
        return replace(self, offset=offset)

    @cached_property
    def header(self) -> Any:
        """The image's header, with the optical frame where the driver stamped a body frame."""
        header = copy(self.messages["rgb"].header)
        header.frame_id = self._optical_frame()
        return header

    @cached_property
    def mounting(self) -> Mounting:
        frames = self.messages["rgb"].header.frame_id, self.header.frame_id
        return mounting_of(self.rig.transforms, *frames, self.stamp_ns, self.rig.source.up_frame)

    @cached_property
    def map_frames(self) -> MapFrames:
        return MapFrames.of(self.rig.transforms, self.header.frame_id, self.rig.source)

    @property
    def stamp_ns(self) -> int:
        return stamp_ns(self.messages["rgb"])

    @property
    def size(self) -> int:
        """Bytes held."""
        return sum(map(_bytes_of, self.messages.values()))

    def needed_transforms(self, target: str) -> list[tuple[str, str]]:
        """Returns the pairs of frames that its depth, its up direction and its poses depend on."""
        source, transforms, camera = self.rig.source, self.rig.transforms, self._optical_frame()
        others = [*up_frames(transforms, camera, source.up_frame), target]
        others += MapFrames.of(transforms, camera, source)
        if "depth" in self.messages:
            others += camera_frames(self.messages, source, transforms)[:1]
        return [(camera, other) for other in dict.fromkeys(others) if other]

    def frame(self) -> Frame:
        messages, ignore = self.messages, self.rig.source.ignore_mask
        if "ignore" in messages:
            moving = decode_values(messages["ignore"]) != 0
            if ignore is not None:
                check_size("the ignore mask", ignore.shape, moving)
            ignore = moving if ignore is None else moving | ignore
        left, right = self.rig.pictures(messages)
        frame = Frame(left, right, stamp=self.stamp_ns / 1e9, ignore=ignore, up=self.mounting.up)
        frame = self.rig.calibrated(frame, self.infos)
        return self.rig.with_depth(frame, messages, self.infos) if "depth" in messages else frame

    def _optical_frame(self) -> str:
        stamped = self.messages["rgb"].header.frame_id
        return optical_frame(self.rig.transforms, stamped, self.rig.source.rgb)


def _bytes_of(message: Any) -> int:
    if isinstance(message, VideoImage):  # reading its data would convert it
        return int(message.step * message.height)
    return len(getattr(getattr(message, "image", message), "data", b""))  # a disparity's is nested
