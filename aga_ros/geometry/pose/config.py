"""The thresholds of pose estimation. They were chosen on simulated validation objects."""

from __future__ import annotations

from dataclasses import dataclass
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
    colour_noise: tuple[float, ...] = (0.5, 0.08, 0.08, 0.08)  # log brightness, detail, two chromas
    pattern_noise: float = 0.2  # the share of a pattern's own variance that adds to that
    outline_noise: float = 1.5  # times the level's blur
    depth_noise: float = 0.002  # metres, plus this times the camera's own error:
    depth_error_share: float = 1.2
    occluder_lead: float = 0.015  # metres by which something else is nearer, to hide a point
    plain: float = 0.2  # the variance, in those of the noise, of a pattern that is too faint
    pattern_share: float = 0.7  # of a fit, that depends on the patterns' correlation

    first_sides: int = 4  # of an object, the most similar ones
    most_sides: int = 8
    rolls: int = 18
    tilts: tuple[tuple[float, int], ...] = ((0, 1), (22, 6), (42, 10))  # degrees, and directions
    rounds: tuple[Round, ...] = (Round(128, 2, 64, 4), Round(24, 1, 150, 4), Round(8, 0, 600, 5))
    followed_points: int = 300  # along a track,
    kept_fit: float = 0.93  # where less than this share of the last fit calls for:
    recovery: tuple[int, int, int] = (1, 150, 3)  # a level of blur, points and steps
    distinct: tuple[float, float] = (0.3, 1.0)  # radians and radii between hypotheses, and rivals
    damping: float = 0.05
    overshoot: float = 1.5  # reweighted steps fall short

    rival_angle: float = 30  # degrees from the best pose, at which another is its rival
    upright_angle: float = 20  # degrees between the object's z and up
    tipped_share: float = 0.5  # of a tipped rival's fit, that counts against an upright pose
    # The patterns' correlation, plus 0.7 of the agreement and of the lead over the best rival.
    min_confidence: float = 1.22
    sure_confidence: float = 1.5  # below this, keypoints are asked too
    min_fits: tuple[float, float] = (0.1, 0.38)  # the second without depth or pattern, or a tie
    max_depth_conflict: float = 0.35  # the share of the points that may be three deviations off
    tie: float = 0.88  # of the best fit, at which a rival is as likely
    min_followed_fit: float = 0.22
    side_drift: float = 0.07  # radians by which a side is misplaced, a radian from the first one
    steady_gain: float = 1.03  # by which a fit must grow for an ambiguous rotation to change
    good_fit: float = 0.4  # below it, a pose in a stream is searched for again, or is carried
    # Along a stream, in radians.
    taught_reach: float = 0.61  # from a taught side, within which a pose is fitted to that side
    keyframe_step: float = 0.21  # from it, beyond which a keyframe may carry the pose instead
    keyframe_drift: float = 0.044  # that each keyframe adds, in quadrature
    max_drift: float = 0.28
    spread: float = 0.1  # over the fit, it scales the alignment's own standard deviations


CONFIG = PoseConfig()
