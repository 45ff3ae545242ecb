"""The thresholds of matching, of the gallery index and of the viewpoint."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class RecognitionConfig:
    """After a change to any but the last group, train the calibration again."""

    # The calibration takes the same share of what is seen for known, however many objects there
    # are. Past this many, more objects mean more known things, so they do not dilute each other.
    full_gallery: int = 40
    shortlist: int = 10  # objects for each mask, in a gallery several times as large
    neighbours: int = 10  # reference strangers, whose similarity says how common a look is
    rivals: int = 6  # other things of the enrolled frame that a view remembers
    twin_similarity: float = 0.72  # a neighbour this alike may be a second object of the same kind
    apart: float = 0.25  # of the smaller mask, below which two masks are of different places
    lead_range: tuple[float, float] = (-0.3, 0.5)  # of another place's match over a mask's own
    # In the log of the taught length. Capped, so that a wrong depth cannot overrule a likeness.
    length_slack: float = 0.1
    max_too_long: float = 0.6
    max_too_short: float = 0.8

    beliefs_kept: int = 3  # objects for each mask
    words_objectness: float = 0.4  # below it, no description fits
    words_objectness_span: float = 0.25  # and this far above it, one counts in full
    max_roll_doubt: float = 20.0  # degrees; elevation shows only where top and bottom are clear
    lock_timeout: float = 0.02  # seconds that a frame waits for a gallery that another writes
    rebuild_share: float = 0.05  # of the time while views are learned, which keeps that time linear


CONFIG = RecognitionConfig()
