"""One rectified frame with its depth: what attention looks at and what geometry measures."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from aga_ros.arrays import Array
from aga_ros.camera.alignment import StereoMonitor
from aga_ros.camera.depth import Depth, depth_of
from aga_ros.camera.frame import Frame, RobotPoses
from aga_ros.camera.model import Camera
from aga_ros.camera.picture import Picture
from aga_ros.camera.rectification import RectifiedFrame, rectify
from aga_ros.camera.vertical_stereo import vertical_depth_of
from aga_ros.problems import Problem
from aga_ros.records import Intrinsics
from aga_ros.settings import Settings

_USUAL_FOCAL = 0.85  # of the width; attention reads only the depth's shape, so a guess will do


@dataclass(eq=False)
class Scene:
    """`camera` is set if the frame came with a usable depth, and `intrinsics` if it is calibrated.

    `stereo_problem` says why a stereo pair's depth is withheld, if it is. `problems` has that and
    every other cause of a result being withheld. `images` are those that `depth` is measured in.
    """

    picture: Picture
    depth: Depth | None
    camera: Camera | None
    intrinsics: Intrinsics | None
    up: Array | None
    stamp: float | None
    depth_range: tuple[float, float]
    stereo_problem: str = ""
    problems: list[Problem] = field(default_factory=list)
    images: RectifiedFrame | None = None
    poses: RobotPoses | None = None

    def withhold_depth(self, problem: Problem) -> None:
        """Nothing more is measured in this frame."""
        self.depth = None
        self.problems.append(problem)

    def is_in_range(self, depth: float) -> bool:
        return self.depth_range[0] <= depth <= self.depth_range[1]


def observe(frame: Frame, settings: Settings, monitor: StereoMonitor | None = None) -> Scene:
    """Rectifies a frame and finds its depth. A stream keeps one `monitor` for all its frames."""
    rectified, camera, monitor = rectify(frame), frame.camera, monitor or StereoMonitor()
    depth_range, problem = (settings.min_depth, settings.max_depth), None
    find_depth = vertical_depth_of if rectified.is_vertical_pair else depth_of
    depth = find_depth(rectified, *depth_range)
    if rectified.grey_pair and camera and depth:
        problem = monitor.check(rectified.grey_pair, camera.disparity_offset)
    depth, intrinsics = None if problem else depth, camera.intrinsics if camera else None
    focal = intrinsics.fx if intrinsics else _USUAL_FOCAL * rectified.rgb.shape[1]
    return Scene(
        Picture(rectified.rgb, depth, focal, rectified.ignore),
        depth,
        camera if depth else None,
        intrinsics,
        None if frame.up is None else np.asarray(frame.up),
        frame.stamp,
        depth_range,
        problem or "",
        [problem] if problem else [],
        rectified,
        frame.poses,
    )
