"""Finds a camera among the topics of a bag or a graph, by what their first messages hold.

Names only settle what encodings, frame ids, CameraInfo and TF leave open.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from aga_ros.errors import InputError
from aga_ros.imaging import encoded_size
from aga_ros.io.bundles import is_bundle
from aga_ros.io.camera_info import calibration_from_info
from aga_ros.io.clouds import is_cloud
from aga_ros.io.images import is_disparity
from aga_ros.io.source import (
    CAMERA_TYPES,
    IMAGE_TYPES,
    INFO_TYPE,
    TYPES_BY_ROLE,
    Source,
    info_beside,
    is_named_rectified,
    namespace_of,
    without_transport,
)
from aga_ros.io.stereo_partners import StereoPartners, is_named_right
from aga_ros.io.streams import (
    BUNDLE,
    CLOUD,
    DISPARITY,
    INFRARED,
    ONE_HOUSING,
    Stream,
    is_named_depth,
)
from aga_ros.io.transforms import TransformError, Transforms
from aga_ros.io.transports import damaged_transports, fidelity
from aga_ros.io.video_packets import header_of, is_video_packet

# Images that are computed from others have the same encodings as pictures and depth.
_COMPUTED = re.compile(
    "disparity|confidence|annotated|segment|semantic|depthvis|surfacenormals|/taught$"
    "|[/_](instance|mask|label)s?($|[/_])",
    re.IGNORECASE,
)
_SENSOR = re.compile(r"/(left|right|color|rgb|ir|infra[12])(_raw)?$")
_MOST_LISTED = 6


class Choice(NamedTuple):
    """`infos` holds a CameraInfo by role. `left_out` are the image topics that are not used."""

    source: Source
    infos: dict[str, Any]
    left_out: list[str]

    def __str__(self) -> str:
        roles = {"rgb": "image", "right": "right image"}
        if self.source.side_by_side:
            roles["rgb"] = "side-by-side pair"
        used = (f"{roles.get(role, role)} {topic}" for role, topic in self.source.streams.items())
        rest = f"; leaving out {listed(self.left_out)}" if self.left_out else ""
        return f"using {', '.join(used)}{rest}"


class _Option(NamedTuple):
    """A picture with what gives it depth. Depth that `is_solid` can be laid on the picture."""

    picture: Stream
    right: Stream | None = None
    depth: Stream | None = None
    is_solid: bool = False

    @property
    def partner(self) -> Stream:
        return self.depth or self.right or self.picture

    def preference(self) -> tuple[int, ...]:
        """Colour with the driver's depth goes before a pair, which may show a projector's dots."""
        picture = self.picture
        return (
            self.is_solid,
            picture.is_colour,
            self.is_solid and self.depth is not None,
            bool(picture.info),
            *_kinship(picture, self.partner),
            not INFRARED.search(picture.topic.lower()),
            is_named_rectified(picture.topic),
            picture.fidelity,
        )

    def is_another_camera(self, other: _Option) -> bool:
        if not self.is_solid:
            ours, theirs = (namespace_of(option.picture.topic) for option in (self, other))
            sides = sorted(option.picture.base for option in (self, other))
            return _SENSOR.sub("", ours) != _SENSOR.sub("", theirs) or is_named_right(*sides)
        ours, theirs = (
            posixpath.commonpath([option.picture.topic, option.partner.topic])
            for option in (self, other)
        )
        is_twin = (
            (self.picture.is_colour, not self.depth) == (other.picture.is_colour, not other.depth)
            and self.picture.frame != other.picture.frame
            and self.partner != other.partner
        )
        return is_twin or posixpath.commonpath([ours, theirs]) not in (ours, theirs)


def find_camera(
    types: Mapping[str, str],
    firsts: Mapping[str, Any],
    transforms: Transforms,
    given: Source,
    counts: Mapping[str, int] | None = None,
) -> Choice:
    """Fills in the camera's topics. What was given stands.

    `types` holds each topic's type, and `firsts` a message of each camera and CameraInfo topic
    that has one. `counts` holds the number of messages on each, if they were recorded.
    """
    named = [(topic, TYPES_BY_ROLE[role]) for role, topic in given.streams.items()]
    named += [
        (topic, (INFO_TYPE,))
        for topic in (given.rgb_info, given.right_info, given.depth_info)
        if topic
    ]
    for topic, wanted in named:
        if types.get(topic) not in wanted:
            held = listed(name for name in types if types[name] in wanted)
            raise InputError(f"it has no {wanted[0]} topic named {topic}, but has {held}")
    survey = _Survey(types, firsts, transforms, given, counts or {})
    pictures = [survey.streams[given.rgb]] if given.rgb else [*survey.pictures, *survey.bundles]
    if not pictures:
        raise InputError(f"it holds no camera images; its topics are {listed(types)}")
    options = [survey.option_for(picture) for picture in pictures]
    rights = {right.base for right in map(survey.partners.right_of, pictures) if right}
    options = [option for option in options if option.picture.base not in rights] or options
    # A bundle is often a copy of a camera whose own topics were recorded too.
    served = {x.picture.frame for x in options if x.is_solid and x.picture.encoding != BUNDLE}
    options = [x for x in options if x.picture.encoding != BUNDLE or x.picture.frame not in served]
    best = max(options, key=_Option.preference)
    rivals = [
        option.picture.topic
        for option in options
        if option.is_solid == best.is_solid and best.is_another_camera(option)
    ]
    if rivals:
        names = listed([best.picture.topic, *rivals])
        raise InputError(f"it holds several cameras; choose one with --rgb-topic: {names}")
    source = survey.source_for(best)
    infos = {role: firsts[topic] for role, topic in source.info_topics.items() if topic in firsts}
    return Choice(source, infos, sorted(set(survey.streams) - set(source.streams.values())))


def listed(topics: Iterable[str]) -> str:
    """Names a few of them, so that a message stays one short line."""
    names = sorted(topics)
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more or "none"


class _Survey:
    """The image topics, sorted into pictures and depth, and how they belong together."""

    def __init__(
        self,
        types: Mapping[str, str],
        firsts: Mapping[str, Any],
        transforms: Transforms,
        given: Source,
        counts: Mapping[str, int],
    ) -> None:
        self._transforms, self._given = transforms, given
        self._infos = {name: firsts[name] for name in sorted(firsts) if types[name] == INFO_TYPE}
        self._lenses = {name: calibration_from_info(info) for name, info in self._infos.items()}
        images = sorted(name for name in types if types[name] in IMAGE_TYPES)
        self._stray_infos = sorted(set(self._infos) - set(map(info_beside, images)))
        self.streams = {
            name: self._stream(name, firsts.get(name))
            for name in sorted(types)
            if types[name] in CAMERA_TYPES
            and (name == given.depth or not _is_foreign_cloud(name, firsts.get(name)))
        }
        taken = {given.masks, given.ignore, given.right, given.depth} - {""}
        taken_bases = set(map(without_transport, taken))
        damaged = damaged_transports(
            {name: firsts[name] for name in images if name in firsts},
            counts,
            lambda name: self.streams[name].is_depth,
        )
        usable = [
            stream
            for name, stream in self.streams.items()
            if name in firsts and name not in damaged and stream.base not in taken_bases
        ]
        self.bundles = [stream for stream in usable if stream.encoding == BUNDLE]
        self._other_depths = [x for x in usable if x.encoding in (CLOUD, DISPARITY)]
        free = [x for x in usable if x.topic in images and not _COMPUTED.search(x.topic)]
        self.pictures = _pictures_among(free)
        self._depths = [
            stream
            for stream in free
            if stream.is_depth and stream not in self.pictures and stream.topic != given.rgb
        ]
        depths = [*self._depths, *self._other_depths]
        self.partners = StereoPartners(self.pictures, depths, self._lenses, transforms, given)

    def option_for(self, picture: Stream) -> _Option:
        given = self._given
        if given.right or given.depth or given.side_by_side:
            right, depth = self.streams.get(given.right), self.streams.get(given.depth)
            fits = depth is None or self._is_registrable(picture, depth)
            return _Option(picture, right, depth, fits)
        if picture.encoding == BUNDLE:
            return _Option(picture, is_solid=True)
        depth, right = self._depth_of(picture, self._depths), self.partners.right_of(picture)
        may_be_labels = depth and not (depth.is_named_depth or depth.info)
        if depth and self._is_registrable(picture, depth) and not (right and may_be_labels):
            return _Option(picture, depth=depth, is_solid=True)
        if right:
            return _Option(picture, right, is_solid=True)
        other = self._depth_of(picture, self._other_depths)
        if other and self._is_registrable(picture, other):
            return _Option(picture, depth=other, is_solid=True)
        # The results then say what the depth lacks. A cloud may just as well be another sensor's.
        is_related = other and _kinship(picture, other)[1] > 1
        return _Option(picture, depth=depth or (other if is_related else None))

    def source_for(self, option: _Option) -> Source:
        streams = {"rgb": option.picture, "right": option.right, "depth": option.depth}
        found: dict[str, Any] = {}
        for role, stream in streams.items():
            if stream:
                found.update({role: stream.topic, f"{role}_info": stream.info})
        is_alone = option.partner == option.picture and not option.is_solid
        if self._given.side_by_side or is_alone:
            found.update(self._halves(option.picture))
        return replace(
            self._given, **{key: getattr(self._given, key) or found[key] for key in found}
        )

    def _halves(self, picture: Stream) -> dict[str, Any]:
        """Returns a source's fields, if CameraInfo or the user says that this is a whole pair."""
        halves = [
            name
            for name, calibration in self._lenses.items()
            if 2 * calibration.size[0] == picture.width
        ]
        pairs = [
            (left, right)
            for left in halves
            for right in halves
            if is_named_right(left, right) or self.partners.is_calibrated_right(left, right)
        ]
        if pairs and (self._given.side_by_side or picture.info in ("", *halves)):
            left, right = max(pairs, key=lambda pair: is_named_right(*pair))
            return {"side_by_side": True, "rgb_info": left, "right_info": right}
        return {}

    def _stream(self, topic: str, message: Any) -> Stream:
        if message is None:
            return Stream(topic, "", "", None)
        frame = header_of(message).frame_id.lstrip("/")
        if is_bundle(message):
            return Stream(topic, BUNDLE, frame, None, fidelity=int(len(message.rgb.data) > 0))
        if is_cloud(message):
            return Stream(topic, CLOUD, frame, None, fidelity=int(message.height > 1))
        if is_disparity(message):
            encoding, width = DISPARITY, message.image.width
        elif is_video_packet(message):
            encoding, width = "video", getattr(message, "width", None)
        elif hasattr(message, "format"):
            encoding = message.format.partition(";")[0]
            width = (encoded_size(message.data) or (None,))[0]
        else:
            encoding, width = message.encoding, message.width
        info = self._info_of(topic, frame, width)
        return Stream(topic, encoding, frame, width, info, fidelity(message))

    def _info_of(self, topic: str, frame: str, width: int | None) -> str:
        """Returns the CameraInfo beside an image, or one beside no image that describes it."""
        beside = info_beside(topic)
        in_frame = [
            topic
            for topic in self._infos
            if self._infos[topic].header.frame_id.lstrip("/") == frame
        ]
        strays = [
            name
            for name in self._stray_infos
            if name in in_frame
            and width in (self._lenses[name].size[0], None)
            and is_named_depth(name) == is_named_depth(topic)
        ]
        if beside in self._infos and (beside in in_frame or not strays):
            return beside
        return max(strays, key=lambda x: len(posixpath.commonprefix([x, topic])), default="")

    def _depth_of(self, picture: Stream, depths: list[Stream]) -> Stream | None:
        """Returns the one of these depth topics that suits the picture best, if any belongs."""
        return max(
            (stream for stream in depths if self._belongs_to(picture, stream)),
            key=lambda stream: (
                self._is_registrable(picture, stream),
                _kinship(picture, stream),
                stream.is_named_depth,
                bool(stream.info),
                is_named_rectified(stream.topic) == is_named_rectified(picture.topic),
                stream.fidelity,
            ),
            default=None,
        )

    def _belongs_to(self, picture: Stream, depth: Stream) -> bool:
        closest = max(_kinship(other, depth) for other in (picture, *self.pictures))
        distance = self._distance(picture, depth)
        is_beside = picture.frame != depth.frame and distance < ONE_HOUSING
        return is_beside or _kinship(picture, depth) == closest

    def _is_registrable(self, picture: Stream, depth: Stream) -> bool:
        is_connected = self._transforms.connects(picture.frame, depth.frame)
        return picture.frame == depth.frame or (
            is_connected and bool(depth.info or depth.encoding == CLOUD)
        )

    def _distance(self, picture: Stream, depth: Stream) -> float:
        try:
            rigid = self._transforms.between(picture.frame, depth.frame, 0)
        except TransformError:
            return np.inf
        return float(np.linalg.norm(rigid.shift))


def _pictures_among(streams: list[Stream]) -> list[Stream]:
    """Plain pictures go before depth in false colours, and before 16UC1 from a grey camera."""
    pictures = [stream for stream in streams if not stream.is_depth]
    plain = [stream for stream in pictures if not stream.is_named_depth]
    grey = [
        stream for stream in streams if stream.encoding == "16UC1" and not stream.is_named_depth
    ]
    return plain or pictures or grey


def _is_foreign_cloud(topic: str, message: Any) -> bool:
    """Returns whether a message is a cloud that is no depth camera's: a lidar's, a map, or ours."""
    if not is_cloud(message):
        return False
    if {"ring", "label"} & {field.name for field in message.fields}:
        return True
    return bool(message.height <= 1 and not is_named_depth(topic))


def _kinship(picture: Stream, depth: Stream) -> tuple[bool, int]:
    ours, theirs = (set(namespace_of(stream.topic).split("/")) for stream in (picture, depth))
    return picture.frame == depth.frame, len(ours & theirs)
