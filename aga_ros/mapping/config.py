"""The settings of the map. Lengths are metres, times are seconds, and angles are radians."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class MapConfig:
    # How far the localisation may have drifted since an object was last seen.
    least_drift: float = 0.02
    most_drift: float = 0.1
    drift_a_metre: float = 0.05
    drift_a_second: float = 0.01
    jump: float = 0.07  # in one frame, of a point a metre in front of the camera
    jump_reach: float = 3.0  # objects that were seen within this much travel move with a jump

    # A name needs this many log-odds more than a detection's label does.
    name_margin: float = 1.4
    # A second entry of a name needs a sighting within this many log-odds of the first one's best,
    twin_lead: float = 0.6
    sure_twin: float = 2.5  # or with this many
    sighting_period: float = 1.0  # after which a followed object counts as sighted again
    sightings_kept: int = 3  # the best ones of each name

    # The cosine of two embeddings of one object falls with the angle between the two views.
    view_angles: tuple[float, float] = (0.2, 1.4)
    same_object: tuple[float, float] = (0.7, 0.4)
    other_object: float = 0.12  # a cosine that is this much lower still shows another object
    same_size: float = 1.35  # the ratio of two heights or lengths
    distinct_angle: float = 0.35  # between the views that an entry keeps
    views_kept: int = 8

    moved: float = 0.03  # by which a followed object must shift before its entry does
    most_weight: float = 8.0  # sightings whose mean is the position

    # An object is gone after this many checks in a row have seen through its place.
    check_period: float = 0.25
    checks: int = 2
    entries_a_check: int = 8
    seen_through: float = 0.35  # of its surface
    check_range: float = 3.0

    largest_unknown: float = 0.8  # anything longer is furniture
    most_unnamed: int = 500
    most_entries: int = 5000
    save_delay: float = 1.0


CONFIG = MapConfig()
