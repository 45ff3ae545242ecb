"""The thresholds of tracking. Times are seconds of the stamps, so no result depends on speed."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackerConfig:
    timeout: float = 3.0  # for which a missing object keeps its id
    unstamped_period: float = 0.1
    max_gap: float = 0.55  # between frames, over which nothing is propagated

    # Propagation, in shares of an object's pixels that no longer match.
    max_change: float = 0.3
    max_sudden_change: float = 0.12  # since the last frame
    lost_change: float = 0.5  # above which no mask is propagated
    decode_period: float = 0.38
    edge_period: float = 0.15
    slight_change: float = 0.15  # below which those two are longer for a stranger, by:
    slight_gain: float = 3.0
    still_period: float = 3.0
    describe_period: float = 1.5
    same_mask: float = 0.85  # the IoU at which a new mask keeps the old one's features
    worse_mask: float = 0.1  # the loss of belief at which a new mask is refused

    # Following by appearance.
    window_side: int = 128  # pixels
    wide_window_side: int = 192  # if its pixels no longer match,
    wide_after: float = 0.05  # and it was last seen this long ago
    object_side: float = 56.0  # pixels in the window
    min_heat: float = 0.3
    distance_cost: float = 0.3  # of the heat, at one length from where the object is expected
    adaptation_time: float = 0.4
    clutter_time: float = 1.2
    first_share: float = 0.25  # of the first mask in a track's model
    taught_share: float = 0.3  # of the taught view in its filter
    velocity_gain: float = 0.6
    memory_time: float = 0.6  # of a track's running means, and of a missing one's velocity
    size_time: float = 0.2  # in which the expected size follows the masks
    pursuit_period: float = 0.19  # at which a missing stranger is looked for,
    back_off: float = 0.7  # or this share of the time for which it has been missing

    # Identity, in differences of embeddings: one minus their cosine.
    evidence_time: float = 0.25
    max_share: float = 0.4  # of one frame in the evidence
    # Times the odds of a name, after its object has changed suddenly: followed, and in a search.
    doubt: float = 0.02
    searched_doubt: float = 0.2
    appeal_period: float = 2.0  # of the searches that a doubted name asks for
    check_period: float = 0.09  # at which a named object that keeps changing is matched again
    doubt_period: float = 0.4  # at which one without a sure name is verified, if it has changed,
    recheck_period: float = 2.0  # and a stranger that shows another side
    possible: float = 0.2  # the evidence from which a track is checked like a named one
    contradiction: float = 0.3  # between a mask's score and the evidence
    sure: float = 0.75  # the evidence from which continuity carries a name
    min_step: float = 0.06  # between frames, that is always one object
    calm_step: float = 0.02  # the usual one of an object that lies still, at most
    step_gain: float = 3.0  # times the track's usual step, that is one object too
    max_step: float = 0.4
    too_long: float = 1.7  # times the taught length, at which no name is carried
    step_time: float = 0.4  # in which the usual step adapts
    carry_time: float = 0.4  # after which only a remembered side links a name
    same_side: float = 0.15
    max_sides: int = 24
    sliver: float = 0.35  # of the usual area
    comparable: float = 0.6
    whole: float = 0.8
    sure_heat: float = 0.4
    other_object: float = 0.6  # a followed mask that differs more is not the track's
    replaced: float = 0.2  # the same, if the object lay still and the mask is as large

    # Association.
    in_place: float = 0.2  # diagonals between two boxes' centres
    min_likeness: float = 0.3
    clear_likeness: float = 0.72  # at which an old track takes a young one's object back
    touched: float = 0.15  # of a mask, that other tracks may cover
    young_time: float = 1.0

    # Keyframes.
    search_period: float = 0.45
    eager_period: float = 0.28  # while a named track is missing
    # Otherwise, a search that is due waits for one of these:
    moving_period: float = 1.0  # of a camera that moves,
    quiet_period: float = 2.0  # of one that is still,
    exposure: float = 0.08  # the share of the picture that has come into view,
    novelty: float = 0.0003  # or that has changed before a still camera, apart from the tracks
    print_period: float = 2.0  # of the search for prints, which costs as much as the rest
    established_hits: int = 4
    masks_a_second: int = 24
    min_masks: int = 2  # in a frame
    # Shares of the picture that change beyond three times the usual: for a search, and a new scene.
    surprise: float = 0.004
    upheaval: float = 0.1
    same_box: float = 0.7  # the IoU of a proposal that needs no mask of its own
    backing_box: float = 0.45  # and of one that speaks for a track
    min_backing: float = 0.3  # its score, below which a stranger is checked at once
    unbacked: float = 0.5  # of a track's proposal score, that is left after a search without one
    refit_period: float = 0.7  # of the oriented boxes


CONFIG = TrackerConfig()
