"""The thresholds of the search."""

from __future__ import annotations

from dataclasses import dataclass

MAX_OBJECTS = 255  # that one frame reports


@dataclass(frozen=True)
class SearchConfig:
    """After a change, train the calibration again."""

    # Proposals of any object.
    clear_score: float = 0.54  # from here on, each gets a mask
    min_score: float = 0.08
    max_cells: int = 2000  # that vote
    max_unclear: int = 120  # proposals
    same_object: float = 0.55  # the IoU of boxes that vote together
    overview_side: int = 224  # pixels of a second pass, for what fills much of the frame
    large: float = 0.28  # of the frame's longer side, from which the overview's boxes count

    # Top-down proposals. These limits, and not the size of the gallery, set what a frame costs.
    max_views: int = 16  # whose heat maps are read
    max_peaks: int = 10  # prompts, besides those of clear objects and of sure peaks
    min_peak: float = 0.3  # a filter answers its own view with about 0.9
    sure_peak: float = 0.75
    blob_level: float = 0.55  # of its peak, at which a blob is outlined
    repeat_cost: float = 0.08  # of a peak's priority, for each better one of the same view
    max_repeat_cost: float = 0.24
    min_fit: float = 0.12  # of a proposal to a blob, from 0 to 1
    same_prompt: float = 0.65  # the IoU of boxes that need only one mask
    max_expected: int = 16  # boxes at which a stream expects its tracks

    # Masks.
    min_quality: float = 0.2
    min_area: int = 40  # pixels
    min_piece: float = 0.1  # of the largest piece: an occluder splits an object, specks are noise
    duplicate: float = 0.7  # IoU
    area_merit: float = 0.25  # in the log, beside quality, in choosing among duplicates
    overlap: float = 0.4  # of the smaller mask, above which only one of two is an object


CONFIG = SearchConfig()
