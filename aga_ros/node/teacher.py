"""`aga teach`: a client of the enroll service that shows the mask in the terminal."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, BinaryIO

import numpy as np
from sensor_msgs.msg import Image

from aga_ros import srv
from aga_ros.arrays import Array
from aga_ros.errors import InputError
from aga_ros.imaging import sampled
from aga_ros.io.images import decode_colour, decode_values
from aga_ros.io.pictures import encode_picture
from aga_ros.node import binding
from aga_ros.node.conversions import to_point, to_roi
from aga_ros.node.middleware import CALL_SECONDS, Fields, Middleware
from aga_ros.paths import new_file
from aga_ros.records import Region
from aga_ros.service.config import CONFIG

_COLUMNS, _PATIENCE = 40, 10.0
_PREVIEW_BYTES = 2**20


def teach(
    node: str,
    name: str,
    prompt: str,
    value: Any,
    dry_run: bool,
    preview: Path | None,
    turn: float | None,
    is_counterexample: bool,
) -> Iterator[str]:
    """Yields lines for the user. `value` goes with the prompt; for `main` it is seconds to wait."""
    with ExitStack() as files:
        # First, so that nothing is enrolled if it cannot be written.
        file = _reserved(preview, files) if preview else None
        service = "enroll_turning" if turn else "reject" if is_counterexample else "enroll"
        ros = files.enter_context(closing(binding("middleware").join("aga_teach")))
        reply = yield from _enroll(ros, f"{node}/{service}", name, prompt, value, dry_run, turn)
        if reply.mask.data and (region := Region.from_mask(decode_values(reply.mask))):
            yield from _outline(region)
        yield reply.message
        if file:
            file.write(encode_picture(_last_taught(ros, node), ".png"))
            file.truncate()


def _last_taught(ros: Middleware, node: str) -> Array:
    heard: SimpleQueue[Any] = SimpleQueue()
    ros.subscribe(f"{node}/taught", Image, heard.put, latch=True)
    try:
        return decode_colour(heard.get(timeout=_PATIENCE))
    except Empty as error:
        raise InputError(f"the view is enrolled, but {node}/taught gave no preview") from error


def _reserved(path: Path, files: ExitStack) -> BinaryIO:
    """Opens a file that appears when `files` closes, and shows that the disk has room for it."""
    try:
        file = files.enter_context(new_file(path))
        file.write(bytes(_PREVIEW_BYTES))
        file.seek(0)
    except OSError as error:
        raise InputError(f"cannot write the preview {path}: {error.strerror}") from error
    return file


def _enroll(
    ros: Middleware,
    service: str,
    name: str,
    prompt: str,
    value: Any,
    dry_run: bool,
    turn: float | None,
) -> Generator[str, None, Any]:
    """Yields what the user should do, and returns the node's reply."""
    kind = srv.EnrollTurning if turn else srv.Enroll
    shown = f"what is not {name}" if service.endswith("/reject") else name
    if not ros.wait_for_service(service, kind, _PATIENCE):
        raise InputError(f"no node offers {service}; is it running?")
    request: Fields = {"name": name, "prompt": prompt, "dry_run": dry_run}
    if prompt == "main":
        yield f"Hold {shown} up to the camera; the view is taken in {value:g} s."
        time.sleep(value)
    elif prompt == "click":
        yield f"Click on {shown}, with RViz's Publish Point or in rqt_image_view."
    elif prompt == "point":
        request["point"] = to_point([*value, 0])
    elif prompt == "box":
        request["box"] = _roi(*value)
    else:
        request["track_id" if prompt == "track" else "description"] = value
    if turn:
        yield f"Turn {name} slowly for {turn:g} s, or move the camera around it."
        request["seconds"] = turn
    users_seconds = (turn or 0) + (CONFIG.click_wait if prompt == "click" else 0)
    reply = ros.call(service, kind, CALL_SECONDS + users_seconds, **request)
    if not reply.success:
        raise InputError(reply.message)
    return reply


def _roi(x: float, y: float, width: float, height: float) -> Any:
    """The part of a box that the message's unsigned numbers can hold."""
    corners = np.clip([x, y, x + width, y + height], 0, 2**31).round()
    left, top, right, bottom = map(int, corners)
    if right <= left or bottom <= top:
        raise InputError("the box is empty, or lies outside the image; it takes X Y W H")
    return to_roi((left, top, right - left, bottom - top))


def _outline(region: Region) -> list[str]:
    scale = _COLUMNS / max(region.box[2:])
    size = max(round(region.box.w * scale), 1), max(round(region.box.h * scale / 2), 1)
    return [
        "  " + "".join(row).rstrip() for row in np.where(sampled(region.pixels, size), "#", " ")
    ]
