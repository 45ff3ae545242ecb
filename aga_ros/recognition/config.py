"""The thresholds of matching, of the gallery index and of the viewpoint."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class RecognitionConfig:
    """After a change to any but the last group, train the score again."""

    # The score takes the same share of what is seen for known, however many objects there
    # are. Past this many, more objects mean more known things, so they do not dilute each other.
    full_gallery: int = 40
    shortlist: int = 10  # objects for each mask, in a gallery several times as large
    neighbours: int = 10  # reference strangers, whose similarity says how common a look is
    rivals: int = 6  # other things of the enrolled frame that a view remembers
    twin_similarity: float = 0.72  # a neighbour this alike may be a second object of the same kind
    apart: float = 0.25  # of the smaller mask, below which two masks are of different places
    # The lead of another place's match over a mask's own. A mask gains little from having no rival,
    # since some mask is the best one even where the object is absent.
    lead_range: tuple[float, float] = (-0.05, 0.5)
    many_masks: int = 20  # beyond which a frame counts as no more crowded
    distinct_view: float = (
        0.15  # the distance of embeddings at which two views begin to count as two
    )
    # In the log of the taught length. Capped, so that a wrong depth cannot overrule a likeness.
    length_slack: float = 0.1
    max_too_long: float = 0.6
    max_too_short: float = 0.8

    beliefs_kept: int = 3  # objects for each mask
    cues_kept: int = 16  # objects for each mask, among which keypoints may find a match

    max_roll_doubt: float = 20.0  # degrees; elevation shows only where top and bottom are clear
    lock_timeout: float = 0.02  # seconds that a frame waits for a gallery that another writes
    rebuild_share: float = 0.05  # of the time while views are learned, which keeps that time linear


CONFIG = RecognitionConfig()


@dataclass(frozen=True)
class VerificationConfig:
    """Lengths are pixels of a close-up. After a change, train the score again."""

    close_up_side: int = 288
    close_up_area: int = 48_000
    max_zoom: float = 2.0
    contrast: float = 60.0  # grey levels, to which a close-up's spread is brought
    keypoint_response: float = 0.025  # SIFT's contrast threshold
    max_keypoints: int = 400
    ratio: float = 0.85  # of the distances to the nearest descriptor and the next
    min_inliers: int = 7  # fewer may be chance
    error: float = 4.0  # of an inlier
    # Each pair is the two ends of a ramp from 0 to 1. The first ramp is over DINOv2's similarity,
    # and says how surely a mask shows a taught side. The second is over the cue `inlier_share`,
    # and says how exactly the taught view lies over the mask.
    same_side: tuple[float, float] = (0.7, 0.85)
    tight_overlay: tuple[float, float] = (0.5, 0.7)

    # The search for prints.
    picture_side: int = 384
    picture_keypoints: int = 900
    printed_keypoints: int = 60  # of a view that is looked for
    max_part_share: float = 0.85  # of a view's keypoints that land on a mask of only a part of it
    clearly_printed: float = 0.8  # masks of this printedness call for the search anyway,
    min_printed_share: float = 0.12  # if they cover this share of the picture
    search_score: float = 0.9  # of its proposals

    # What is verified: a mask with this belief, or a clear, large and printed one that corresponds.
    min_belief: float = 0.04
    min_objectness: float = 0.55
    min_printedness: float = 0.25  # of a view that is looked for, too
    min_side: int = 56  # pixels of the picture
    shortlist: int = 16  # views whose keypoints are matched
    believed: int = 3  # objects that are verified for their beliefs,
    matched: int = 3  # and for their matches

    # One of the two looks, at the keypoints or at DINOv2's features, is enough beyond these.
    surely_right: float = 0.95
    surely_wrong: float = 0.1

    noise: float = 0.003  # metres, in the spread of a mask's points
    most_belief: float = 0.995  # a perfect copy cannot be told by any picture


VERIFICATION = VerificationConfig()


@dataclass(frozen=True)
class WordingConfig:
    first_look: float = 0.7  # how much the features' own logit counts beside the describer's
    sharpness: float = 90.0  # from a cosine with a noun's text to its logit
    even_share: float = 0.05  # of all nouns' probability, at which a noun is as likely as not
    doubt: float = (
        1.0  # logits in favour of a word that is no colour, as those are seen less surely
    )
    corroboration: float = 1.5  # the power of a phrase's length by which each word is doubted less
    most_odds: float = 50.0
    clear_fit: float = 0.85  # in a comparison, what fits this well goes before what does not
    min_belief: float = 1e-3  # by the features alone, for a close look
    min_objectness: float = 0.5  # below it, no description fits
    objectness_span: float = 0.25  # and this far above it, one counts in full


WORDING = WordingConfig()
