"""The settings of tracking. Times are seconds of the stamps, so no result depends on speed."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackerConfig:
    timeout: float = 3.0  # for which a lost track keeps its id
    max_gap: float = 0.55  # frames that are farther apart are each searched whole

    # Alignment. Its quality runs from 0 to 1.
    min_quality: float = 0.6  # below this, an alignment has failed
    good_quality: float = 0.8  # below this, other guesses are tried, and the mask is renewed
    sudden_drop: float = 0.12  # of the quality in one frame, after which it may be another object
    min_visible: float = 0.2  # the share of an object that must be in view
    max_depth_gap: float = 0.03  # the share by which the measured depth may differ from its own
    max_view_change: float = 0.3  # radians of turn, or log of distance, at which a mask is renewed
    moving_speed: float = 40.0  # pixels a second against the scene, from which an object moves

    # Following by appearance.
    max_followed: int = 2  # tracks in one frame
    min_heat: float = 0.4  # the response to a track's filter, below which a mask is not its object
    adaptation_time: float = 0.4  # in which that filter adapts, and for which following is tried

    # Identity.
    confirmed_probability: float = 0.85  # from here on, a name is carried to untaught sides
    possible_probability: float = 0.15  # from here on, a track has the priority of a named one
    replacement_odds: float = 0.2  # times the odds of a name, for what takes its object's place
    cut_odds: float = 0.6  # and for a mask that the picture's edge cuts
    # Two embeddings differ by one minus their cosine. Up to these differences, they show:
    same_view: float = 0.06  # one view of one object,
    same_object: float = 0.15  # one object that has been out of sight,
    same_track: float = 0.45  # and one object that has been followed without a break.

    # The back end.
    budget: float = 0.22  # seconds of its work for each second of the stream
    retry_period: float = 0.3  # after work that left a doubt; it doubles with each attempt
    search_period: float = 5.0  # after which a picture is searched although nothing has changed
    changed_share: float = 0.003  # of the picture, that calls for a search when it has changed,
    exposed_share: float = 0.08  # and when it has come into view


CONFIG = TrackerConfig()
