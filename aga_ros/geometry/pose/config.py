"""The thresholds of pose estimation. They were chosen on simulated validation objects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Round(NamedTuple):
    """The best `kept` hypotheses take `steps` at one level of blur, on this many `points`."""

    kept: int
    level: int
    points: int
    steps: int


@dataclass(frozen=True)
class PoseConfig:
    patch_side: float = 48  # pixels: the root of an object's area, once it is resampled
    patch_length: float = 144  # and its longest side at most
    blurs: tuple[float, ...] = (0.7, 1.5, 3.0)  # in those pixels, for each level
    points: int = 600  # of one view

    # What a right pose leaves of each residual.
    colour_noise: tuple[float, ...] = (0.8, 0.09, 0.09, 0.09)  # log brightness, detail, two chromas
    pattern_noise: float = 0.2  # the share of a pattern's own variance that adds to that
    outline_noise: float = 1.5  # times the level's blur
    depth_noise: float = 0.002  # metres, plus this times the camera's own error:
    depth_error_share: float = 1.2
    occluder_lead: float = 0.015  # metres by which something else is nearer, to hide a point
    plain: float = 0.2  # the variance, in those of the noise, of a pattern that is too faint
    patterned: float = 3.0  # the variance from which a pattern is more than gloss and shadows
    pattern_share: float = 0.6  # of a fit, that depends on the patterns' correlation

    first_sides: int = 4  # of an object, the most similar ones
    most_sides: int = 8
    rolls: int = 18
    tilts: tuple[tuple[float, int], ...] = ((0, 1), (22, 6), (42, 10))  # degrees, and directions
    rounds: tuple[Round, ...] = (Round(80, 2, 64, 4), Round(16, 1, 128, 4), Round(6, 0, 300, 5))
    shape_rounds: tuple[Round, ...] = (
        Round(64, 2, 80, 4),
        Round(10, 1, 160, 4),
        Round(4, 0, 300, 4),
    )
    followed_points: int = 300  # along a track,
    kept_fit: float = 0.93  # where less than this share of the last fit calls for:
    recovery: tuple[int, int, int] = (1, 150, 3)  # a level of blur, points and steps
    distinct: tuple[float, float] = (0.3, 1.0)  # radians and radii between hypotheses, and rivals
    damping: float = 0.05
    overshoot: float = 1.5  # reweighted steps fall short

    rival_angles: tuple[float, ...] = (15, 40)  # degrees from the best pose
    # Chances of being right.
    min_chance: float = 0.6
    clear_chance: float = 0.7  # below this, a pose is given but marked as ambiguous
    min_chance_without_depth: float = 0.85  # where a wrong pose is often far off
    sure_chance: float = 0.9  # below this, keypoints are asked too, and a round thing gets no yaw
    sure_yaw: float = 0.97  # the same, for a round thing whose yaw only a handle or a spout shows
    matched_pattern: float = 0.6  # the correlation from which a pattern decides a symmetry
    still_standing: float = 0.85  # the cosine between an object's z now and when it was taught
    min_followed_fit: float = 0.22
    side_drift: float = 0.07  # radians by which a side is misplaced, a radian from the first one
    good_fit: float = 0.4  # below it, a pose in a stream is searched for again, or is carried
    # Along a stream, in radians.
    taught_reach: float = 0.61  # from a taught side, within which a pose is fitted to that side
    keyframe_step: float = 0.21  # from it, beyond which a keyframe may carry the pose instead
    keyframe_drift: float = 0.044  # that each keyframe adds, in quadrature
    max_drift: float = 0.28


CONFIG = PoseConfig()


@dataclass(frozen=True)
class SymmetryConfig:
    # By order: the chance of being a symmetry, from which a turn is not ruled out.
    min_chances: Mapping[int, float] = field(default_factory=lambda: {0: 0.15, 2: 0.25, 4: 0.5})
    nearly_round: float = 0.45  # the chance that the shape is round, but for a handle
    same_axis: float = 0.96  # a cosine

    # The search for an axis.
    first_step: float = 0.2  # of the object's radius
    steps: int = 10
    hopeless: float = 0.2  # the cost at which an axis is given up


SYMMETRY = SymmetryConfig()
