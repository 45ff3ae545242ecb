"""Decodes a camera's video topic: CompressedImage, FFMPEGPacket or CompressedVideo messages."""

from __future__ import annotations

import re
import threading
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any

from aga_ros.arrays import Array

# FFmpeg's decoders, by what a message says of its codec or encoder, such as `h264_nvenc`.
_DECODERS = {
    r"[hx]\.?264": "h264",
    r"[hx]\.?265|hevc": "hevc",
    "vp9": "vp9",
    "av1": "libdav1d",
}
_MOST_PENDING = 64  # packets whose pictures the decoder may still be holding back


def is_video_packet(message: Any) -> bool:
    """Returns whether a message is part of a video stream, and so no picture by itself."""
    return hasattr(message, "pts") or hasattr(message, "timestamp") or bool(_decoder_of(message))


def header_of(message: Any) -> Any:
    """Returns a message's header. CompressedVideo has its stamp and frame id without one."""
    if hasattr(message, "header"):
        return message.header
    return SimpleNamespace(seq=0, stamp=message.timestamp, frame_id=message.frame_id)


class VideoImage:
    """A decoded picture with the fields of a sensor_msgs/Image.

    It is converted to RGB only when its `data` is read, since a busy node skips most pictures.
    """

    encoding, is_bigendian = "rgb8", False

    def __init__(self, header: Any, picture: Any) -> None:
        self.header, self._picture = header, picture
        self.width, self.height, self.step = picture.width, picture.height, 3 * picture.width

    @cached_property
    def data(self) -> Array:
        return self._picture.to_ndarray(format="rgb24").ravel()


class VideoDecoder:
    """Decodes one topic. It needs every packet, because a picture builds on earlier ones.

    `packets` and `pictures` count what went in and came out. `problem` says why a packet may have
    given no picture.
    """

    def __init__(self) -> None:
        self.packets, self.pictures = 0, 0
        self.problem = (
            "a packet is damaged, or the key frame that it builds on is missing or damaged"
        )
        self._lock = threading.Lock()  # on ROS 1, each publisher has a thread of its own
        self._context: Any = None
        self._name = ""
        self._is_broken = False  # from a damaged packet until the next key frame
        self._headers: dict[int, Any] = {}

    def decode(self, message: Any) -> list[VideoImage]:
        """Returns the pictures that this packet completes, each with its own packet's header."""
        import av  # late, since it takes time and memory that most cameras do not need

        with self._lock:
            self.packets += 1
            name = _decoder_of(message)
            if name not in av.codecs_available:
                self.problem = f"the codec {_label_of(message)!r} is not supported"
                return []
            if name != self._name:
                self._name, self._context = name, av.CodecContext.create(name, "r")
                self._context.thread_count = 1  # more threads would hold pictures back
            if not len(message.data):  # an empty packet would end the stream
                self._is_broken = True
                return []
            packet = av.Packet(bytes(message.data))
            packet.pts = self.packets
            self._headers[self.packets] = header_of(message)
            self._headers.pop(self.packets - _MOST_PENDING, None)
            return self._pictures(packet)

    def finish(self) -> list[VideoImage]:
        """Returns the pictures that are still held back when a recording ends."""
        with self._lock:
            return self._pictures(None) if self._context else []

    def _pictures(self, packet: Any) -> list[VideoImage]:
        import av

        try:
            decoded = self._context.decode(packet)
        except av.FFmpegError:
            self._is_broken = True
            return []
        images = []
        for picture in decoded:
            self._is_broken = picture.is_corrupt or (self._is_broken and not picture.key_frame)
            if picture.pts in self._headers and not self._is_broken:
                images.append(VideoImage(self._headers.pop(picture.pts), picture))
        self.pictures += len(images)
        return images


def _label_of(message: Any) -> str:
    return getattr(message, "format", "") or getattr(message, "encoding", "")


def _decoder_of(message: Any) -> str:
    return _decoder_named(_label_of(message))


@lru_cache(maxsize=32)
def _decoder_named(label: str) -> str:
    return next((name for words, name in _DECODERS.items() if re.search(words, label, re.I)), "")
