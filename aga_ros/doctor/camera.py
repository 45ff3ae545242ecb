"""Checks a few seconds of a camera's messages: topics, rates, stamps, calibration and pictures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.alignment import alignment_of
from aga_ros.camera.rectification import RectifiedFrame, rectify
from aga_ros.doctor.findings import FAULT, OK, WARNING, Finding
from aga_ros.errors import InputError
from aga_ros.imaging import is_grey
from aga_ros.io.assembly import Assembler
from aga_ros.io.bags import Recording
from aga_ros.io.discovery import Choice
from aga_ros.io.mounting import Mounting
from aga_ros.io.pairing import stamp_ns
from aga_ros.io.rig import CALIBRATE, Rig
from aga_ros.io.source import Source
from aga_ros.io.synchronised import SyncedMessages
from aga_ros.io.transforms import Transforms
from aga_ros.problems import Effect, Problem

MOST_MESSAGES = 240
_FRAMES_CHECKED = 5


def of_bag(paths: Sequence[Path], given: Source) -> Iterator[Finding]:
    try:
        with Recording(paths, given) as bag:
            images = list(islice(bag.messages(*bag.source.streams.values()), MOST_MESSAGES))
            if images:
                bag.read_transforms(until=images[len(images) // 2][1])
            if bag.undecodable:
                yield Finding(FAULT, "bag", bag.why_undecodable(), "record it again")
            if images or not bag.undecodable:
                yield from findings(bag.choice, images, bag.transforms)
    except InputError as error:
        yield Finding(FAULT, "bag", str(error))


def findings(
    choice: Choice,
    messages: Iterable[tuple[str, int, Any]],
    transforms: Transforms,
) -> Iterator[Finding]:
    """`messages` are the images, as `Bag.messages` gives them."""
    source = choice.source
    yield Finding(OK, "topics", str(choice))
    roles = {topic: role for role, topic in source.streams.items()}
    assembler = Assembler(source, transforms, choice.infos)
    times: dict[str, list[int]] = {topic: [] for topic in roles}
    synced_messages = []
    for topic, time, message in messages:
        times[topic].append(time)
        synced_messages += assembler.add(roles[topic], message)
    synced_messages += assembler.finish()
    for topic, arrivals in times.items():
        if arrivals:
            rate = f"{(len(arrivals) - 1) / max(arrivals[-1] - arrivals[0], 1) * 1e9:.1f} Hz"
            yield Finding(OK, topic, rate if len(arrivals) > 1 else "one message")
        else:
            yield Finding(FAULT, topic, "no messages", "start its driver, or name another topic")
    yield _synchronisation(assembler, synced_messages)
    if synced_messages:
        # The middle frame is judged last: transforms surround it, even if they are slow or late.
        middle = synced_messages[len(synced_messages) // 2]
        yield from _frames(
            [*synced_messages[:: len(synced_messages) // _FRAMES_CHECKED + 1], middle],
            assembler.rig,
        )
        yield from _mounting(middle.mounting)


def _synchronisation(assembler: Assembler, synced_messages: Sequence[SyncedMessages]) -> Finding:
    pairer = assembler.pairer
    fix = "have the driver stamp the images of one moment alike (RealSense: enable_sync:=true)"
    if not synced_messages:
        return Finding(FAULT, "stamps", assembler.why_unpaired(), fix)
    if not synced_messages[0].stamp_ns:
        return Finding(WARNING, "stamps", "they are 0, so TF and speeds cannot be used", fix)
    skew = (
        max(
            np.ptp([stamp_ns(message) for message in synced.messages.values()])
            for synced in synced_messages
        )
        / 1e6
    )
    text = f"{pairer.paired} of {pairer.paired + pairer.unpaired} frames pair, within {skew:.1f} ms"
    if pairer.unpaired > 2 + 0.1 * pairer.paired:
        return Finding(WARNING, "stamps", text, f"{fix}, and check the link's bandwidth")
    return Finding(OK, "stamps", text)


def _frames(synced_messages: Sequence[SyncedMessages], rig: Rig) -> Iterator[Finding]:
    frames: list[RectifiedFrame] = []
    errors: Counter[str] = Counter()
    for synced in synced_messages:
        try:
            frames.append(rectify(synced.frame()))
        except InputError as error:
            errors[str(error)] += 1
    for cause, count in errors.items():
        fix = "correct the driver's encoding, transport or resolution"
        yield Finding(FAULT, "images", f"{count} of {len(synced_messages)} tried: {cause}", fix)
    if not frames:
        return
    frame, camera = frames[-1], frames[-1].camera
    yield Finding(OK, "images", f"{frame.rgb.shape[1]}x{frame.rgb.shape[0]}")
    if rig.problem or not camera:
        yield Finding.of(
            FAULT, "calibration", rig.problem or Problem(Effect.NO_3D, "no calibration")
        )
    elif frame.depth is not None:
        known = float(np.mean(frame.depth > 0))
        fix = "" if known > 0.2 else "move the objects into the depth camera's range"
        yield Finding(WARNING if fix else OK, "depth", f"{known:.0%} of the pixels have one", fix)
    elif frame.grey_pair:
        yield Finding(OK, "calibration", f"a baseline of {camera.baseline:.3f} m")
        yield _rows(frames)
    else:
        fix = "add the right image, or a depth image"
        yield Finding(WARNING, "depth", "one camera, so results are 2D", fix)
    if all(is_grey(frame.rgb) and has_projector_dots(frame.rgb[..., 0]) for frame in frames):
        text = "a projector's dots cover the picture, and would be learned as texture"
        fix = "use colour with aligned depth, as realsense.launch does, or turn the emitter off"
        yield Finding(FAULT, "images", text, fix)


def _mounting(mounting: Mounting) -> Iterator[Finding]:
    for problem in mounting.problems:
        yield Finding.of(WARNING if mounting.has_known_axes else FAULT, "TF", problem)
    if mounting.up is not None:
        direction = ", ".join(f"{value:.2f}" for value in mounting.up.round(2) + 0)
        yield Finding(OK, "TF", f"up is ({direction}) in the image's optical frame")


def _rows(frames: Sequence[RectifiedFrame]) -> Finding:
    measured = (
        alignment_of(*frame.grey_pair, frame.camera.disparity_offset)
        for frame in frames
        if frame.grey_pair and frame.camera
    )
    alignments = sorted(filter(None, measured))
    if not alignments:
        return Finding(
            WARNING, "rectification", "too little texture to check", "aim at a busy scene"
        )
    typical = alignments[len(alignments) // 2]
    if typical.problem:
        return Finding(FAULT, "rectification", typical.problem.cause, typical.problem.fix)
    text, is_rough = (
        f"matched points share a row to {typical.row_error:.2f} px",
        typical.row_error > 1,
    )
    return Finding(WARNING if is_rough else OK, "rectification", text, CALIBRATE * is_rough)


def has_projector_dots(grey: Array) -> bool:
    """Real texture has about as many dark specks as bright ones."""
    smooth, counts = cv2.GaussianBlur(grey, (0, 0), 0.8), []
    ring = np.pad(np.zeros((7, 7), np.uint8), 1, constant_values=1)
    for image in (smooth, 255 - smooth):
        is_speck = cv2.subtract(image, cv2.dilate(image, ring)) > 6
        counts.append(cv2.resize(is_speck.astype(np.float32), (6, 6), interpolation=cv2.INTER_AREA))
    return bool(np.mean(counts[0] > 0.003 + 4 * counts[1]) > 0.5)
