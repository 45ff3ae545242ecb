"""Assembles a camera's messages into frames, for the node, for replay and for the doctor."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from aga_ros.io import bundles
from aga_ros.io.pairing import Pairer, stamp_ns
from aga_ros.io.rig import Rig
from aga_ros.io.source import Source
from aga_ros.io.synchronised import SyncedMessages
from aga_ros.io.transforms import Transforms
from aga_ros.io.video_packets import VideoDecoder, is_video_packet

_SAME_STAMP_NS = 10**6  # some drivers read the clock again for the CameraInfo
_MOST_LEAD_NS = 10**9  # a CameraInfo that is further ahead of its image has another clock
_HISTORY = 256  # stamps on each topic, which covers the longest wait for TF at 60 Hz


class Assembler:
    """Decodes video, pairs the images, unpacks RGBD bundles, and gives each image its CameraInfo.

    `infos` holds a first CameraInfo by role, where one is known before the stream starts.
    """

    def __init__(
        self, source: Source, transforms: Transforms, infos: Mapping[str, Any] | None = None
    ) -> None:
        self.source, self.rig = source, Rig(source, transforms)
        self.pairer = Pairer(source.streams, source.pair_by_arrival)
        self._decoders: dict[str, VideoDecoder] = defaultdict(VideoDecoder)
        self._histories: dict[str, _InfoHistory] = defaultdict(_InfoHistory)
        self._bundled_infos: set[str] = set()  # the roles whose CameraInfo comes in a bundle
        for role, info in (infos or {}).items():
            self.add_info(role, info)

    @property
    def infos(self) -> dict[str, Any]:
        """The latest CameraInfo of each role."""
        return {role: known.infos[-1][1] for role, known in self._histories.items() if known.infos}

    def add_info(self, role: str, message: Any) -> None:
        if role not in self._bundled_infos:
            self._histories[role].infos.append((stamp_ns(message), message))

    def add(self, role: str, message: Any) -> list[SyncedMessages]:
        """Returns the frames that this message completes."""
        return self._frames(role, self.decoded(role, message))

    def finish(self) -> list[SyncedMessages]:
        """Returns the frames that a video decoder still holds back when a recording ends."""
        decoders = self._decoders.items()
        return [frame for role, video in decoders for frame in self._frames(role, video.finish())]

    def decoded(self, role: str, message: Any) -> list[Any]:
        """Returns the pictures of a video packet, and any other message as it is."""
        return self._decoders[role].decode(message) if is_video_packet(message) else [message]

    def paired(self, role: str, image: Any) -> SyncedMessages | None:
        """Takes one result of `decoded`, and returns the frame that it completes, if any."""
        messages = self.pairer.add(role, image)
        if not messages:
            return None
        for name in ("depth", "rgb"):
            if bundles.is_bundle(messages.get(name)):
                self._unpack(name, messages)
        self.rig.latest_images, infos = messages, {}
        for name, history in self._histories.items():
            if history.infos:
                stamp = _stamp_for(name, messages)
                history.image_stamps.append(stamp)
                infos[name] = history.current_at(stamp)
        return SyncedMessages(messages, infos, self.rig)

    def with_own_infos(self, synced: SyncedMessages) -> SyncedMessages:
        """Returns the frame with the CameraInfo that has come for it since it was paired."""
        infos = {**self.infos, **synced.infos}
        for role in infos:
            infos[role] = self._histories[role].of(_stamp_for(role, synced.messages)) or infos[role]
        return replace(synced, infos=infos)

    def is_info_behind(self, synced: SyncedMessages) -> bool:
        """Returns whether any CameraInfo topic has yet to reach this frame's stamp."""
        return any(
            history.is_behind(_stamp_for(role, synced.messages))
            for role, history in self._histories.items()
        )

    def is_info_awaited(self, synced: SyncedMessages) -> bool:
        """Returns whether a CameraInfo is behind that has so far come for every image."""
        return any(
            history.is_awaited(_stamp_for(role, synced.messages))
            for role, history in self._histories.items()
        )

    def lost_video(self) -> Counter[str]:
        """Counts the video packets that have given no picture, by their cause."""
        return +Counter(
            {
                f"on {self.source.streams[role]}, {video.problem}": video.packets - video.pictures
                for role, video in list(self._decoders.items())
            }
        )

    def why_unpaired(self) -> str:
        """Says why no frame has been assembled."""
        return "; ".join([*self.lost_video(), self.pairer.why_unpaired(self.source.streams)])

    def _frames(self, role: str, images: Iterable[Any]) -> list[SyncedMessages]:
        return list(filter(None, (self.paired(role, image) for image in images)))

    def _unpack(self, role: str, messages: dict[str, Any]) -> None:
        """Puts a bundle's parts in its place. A role that has a topic of its own keeps that."""
        message = messages[role]
        bundle = bundles.unpacked(message)
        has_partner = self.source.is_pair or "depth" in self.source.streams
        roles = {role} if has_partner else set(bundle.images)
        for name in roles & bundle.images.keys():
            messages[name] = bundle.images[name]
            if not getattr(self.source, f"{name}_info"):
                self._bundled_infos.add(name)
                # It counts for the bundle's stamp, even where the driver has left its own empty.
                self._histories[name].infos.append((stamp_ns(message), bundle.infos[name]))
        if not has_partner:
            self.rig.source = bundles.described(self.source, message, bundle)


class _InfoHistory:
    """The recent CameraInfo of one role with their stamps, and the stamps of its recent images."""

    def __init__(self) -> None:
        self.infos: deque[tuple[int, Any]] = deque(maxlen=_HISTORY)
        self.image_stamps: deque[int] = deque(maxlen=_HISTORY)

    def of(self, stamp: int) -> Any:
        """Returns the CameraInfo with an image's own stamp, or None."""
        for own, info in reversed(self.infos) if stamp else ():
            if own <= stamp + _SAME_STAMP_NS:
                return info if own >= stamp - _SAME_STAMP_NS else None
        return None

    def current_at(self, stamp: int) -> Any:
        """Returns the latest CameraInfo, less those that were sent ahead for later images."""
        return next(
            (
                info
                for own, info in reversed(self.infos)
                if not _SAME_STAMP_NS < own - stamp < _MOST_LEAD_NS
            ),
            self.infos[0][1],
        )

    def is_behind(self, stamp: int) -> bool:
        return bool(self.infos) and 0 < self.infos[-1][0] < stamp - _SAME_STAMP_NS

    def is_awaited(self, stamp: int) -> bool:
        if not self.is_behind(stamp):
            return False
        earlier = [other for other in self.image_stamps if other < stamp][-2:]
        return bool(earlier) and all(self.of(other) for other in earlier)


def _stamp_for(role: str, messages: Mapping[str, Any]) -> int:
    """Returns the stamp of a role's image. Both halves of a side-by-side image are in `rgb`."""
    return stamp_ns(messages.get(role, messages["rgb"]))
