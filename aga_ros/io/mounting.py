"""What TF says about how a camera is mounted: its optical frame, and which way is up."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.io.transforms import TransformError, Transforms
from aga_ros.problems import Effect, Problem

UP_FRAMES = ("map", "odom", "world", "base_link")
NO_UP_FRAME = "none"

_NO_TURN, _BODY_TO_OPTICAL = (0, 0, 0, 1), (-0.5, 0.5, -0.5, 0.5)  # REP 103
# It takes a vector from a body frame's axes to those of the optical frame in the same place.
BODY_TO_OPTICAL_MATRIX = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])


class Mounting(NamedTuple):
    """`up` is in the optical frame. Unless `has_known_axes`, TF cannot place its points."""

    up: Array | None = None
    problems: tuple[Problem, ...] = ()
    has_known_axes: bool = True
    may_be_body_frame: bool = False


def optical_frame(transforms: Transforms, frame: str, topic: str) -> str:
    """Returns the optical child of a body frame, and any other frame itself.

    Of several children, it is the one whose name shares the most words with the image's topic.
    """
    if "optical" in frame:
        return frame
    bodies, found = [frame.lstrip("/")], []
    for body in bodies:
        for child, turn, is_static in transforms.children(body):
            if _is_near(turn, _BODY_TO_OPTICAL) and (is_static or "optical" in child):
                found.append(child)
            elif _is_near(turn, _NO_TURN) and child not in bodies:
                bodies.append(child)
    words = set(topic.replace("_", "/").split("/"))
    return max(found, key=lambda child: len(words.intersection(child.split("_"))), default=frame)


def up_frames(transforms: Transforms, frame: str, up_frame: str) -> list[str]:
    """Returns the frames that may tell a camera which way is up, the best first."""
    if up_frame:
        return [] if up_frame == NO_UP_FRAME else [up_frame]
    return [name for name in UP_FRAMES if name != frame and transforms.connects(frame, name)]


def mounting_of(
    transforms: Transforms, stamped: str, optical: str, stamp: int, up_frame: str
) -> Mounting:
    """`stamped` is the image's frame id, and `optical` is what `optical_frame` made of it."""
    up, problems = None, []
    if optical != stamped:
        cause = (
            f"the image is stamped with the body frame {stamped!r}, so its optical child "
            f"{optical!r} is used"
        )
        problems.append(Problem(Effect.NONE, cause, "have the driver stamp that one"))
    for name in up_frames(transforms, optical, up_frame):
        try:
            up = transforms.between(optical, name, stamp).turn.as_matrix()[2]
            break
        except TransformError as error:
            if up_frame:
                problems.append(
                    Problem(Effect.NO_UP, str(error), "publish it, or change `up_frame`")
                )
    # A body frame's y is level and its z points upwards, which few cameras' lenses do.
    if up is not None and optical == stamped and "optical" not in optical and _is_upright(up):
        is_link = stamped.endswith("link")
        doubt = Problem(
            Effect.NO_POSES if is_link else Effect.NONE,
            f"by TF the camera looks upwards, so {stamped!r} seems to be a body frame",
            "stamp the image with a frame that has z along the view and `optical` in its name",
        )
        return Mounting(None, (doubt,), not is_link, True)
    return Mounting(up, tuple(problems))


def _is_near(turn: tuple[float, ...], other: tuple[float, ...]) -> bool:
    """Compares quaternions, to within about 3 degrees."""
    return abs(sum(first * second for first, second in zip(turn, other))) > 0.9997


def _is_upright(up: Array) -> bool:
    return bool(abs(up[1]) < 0.1 < up[2])
