"""The settings of tracking. Times are seconds of the stamps, so no result depends on speed."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackerConfig:
    timeout: float = 3.0  # for which a lost track keeps its id
    max_gap: float = 0.55  # frames that are farther apart are each searched whole

    # Alignment. Its quality runs from 0 to 1.
    min_quality: float = 0.6  # below this, the alignment has failed
    good_quality: float = 0.8  # below this, other guesses are tried, and the mask is renewed
    sudden_drop: float = 0.12  # of the quality in one frame, after which it may be another object
    light_step: float = 1.12  # the factor by which an object's light may change in one frame
    stiffness: float = 30.0
    min_visible: float = 0.2  # the share of an object that must be in view
    max_depth_gap: float = 0.03  # the share by which the measured depth may differ
    max_view_change: float = 0.3  # radians of turn, or log of distance; then the mask is renewed

    # Following by appearance.
    max_followed: int = 2  # tracks in one frame
    shrink: float = 2.0
    check: float = 0.09
    moving_speed: float = 40.0
    fading: float = 0.7
    near_iou: float = 0.5
    near_time: float = 0.05
    min_heat: float = 0.4  # the response to a track's filter, below which a mask is not its object
    adaptation_time: float = 0.4  # in which the filter and the expected size follow the masks

    # Identity. Embeddings differ by one minus their cosine.
    confirmed_probability: float = 0.75  # from here on, a name is carried to untaught sides
    possible_probability: float = 0.15  # from here on, a track gets the priority of a named one
    replacement_odds: float = 0.2  # times the odds of a name, for what takes its object's place
    same_view: float = 0.06
    same_object: float = 0.15
    followed_difference: float = 0.4
    other_object: float = 0.6

    # The back end.
    budget: float = 0.22  # seconds of its work for each second of the stream
    retry_period: float = 0.3  # after work that left a doubt; it doubles with each attempt
    search_period: float = 3.0  # the longest time between two searches
    changed_share: float = 0.003  # of the picture, apart from the tracks, that calls for a search
    exposed_share: float = 0.08  # of the picture, that calls for one when it has come into view


CONFIG = TrackerConfig()
