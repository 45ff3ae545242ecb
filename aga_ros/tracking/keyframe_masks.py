"""Gives a keyframe its new masks: those of a search, and those of the tracks that need renewing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import compress

from aga_ros.arrays import Array
from aga_ros.attention import search
from aga_ros.attention.config import CONFIG as SEARCH
from aga_ros.attention.mask_decoding import DecodedMask
from aga_ros.attention.proposals import Proposals
from aga_ros.camera.scene import Scene
from aga_ros.detector import Detector
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.config import VERIFICATION
from aga_ros.recognition.index import GalleryIndex
from aga_ros.records import Box, Candidate, Region, Sighting
from aga_ros.tracking.association import aligned_under
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.proposal_filter import cut_by, likeliest, unbacked, worth_a_mask
from aga_ros.tracking.renewal import carried, renewal_of
from aga_ros.tracking.scheduler import NETWORK_COST, PRINT_SEARCH_COST, SEARCH_COST, Plan
from aga_ros.tracking.track import Track


class KeyframeMasks:
    """`rejected` are the proposals that earlier searches tried in vain.

    After `choose`, `decoded` has the masks that tracks' own filters prompted, and `tried` has the
    search's proposals. `cut_off` has the corners of the likely objects that its window cut, and
    `cost` is the work that was done, for the budget.
    """

    def __init__(
        self,
        networks: Networks,
        index: GalleryIndex,
        detector: Detector,
        scene: Scene,
        rejected: Proposals | None,
    ) -> None:
        self._networks, self._index, self._detector = networks, index, detector
        self._scene, self._rejected = scene, rejected
        self.decoded: dict[Region, DecodedMask] = {}
        self.tried: Proposals | None = None
        self.cut_off: list[Array] = []
        self.cost = 0.0
        self._unbacked: list[Track] = []

    def choose(
        self, plan: Plan, tracks: Sequence[Track], now: float
    ) -> tuple[list[Sighting], list[Track]]:
        """Returns one matched mask for each place that needs one, and the tracks that need none."""
        scene, detector = self._scene, self._detector
        aligned = {track: track.region for track in tracks if track.region}
        held = {x: mask for x, mask in aligned.items() if not (plan.is_whole or x in plan.tracks)}
        fresh = self._new_masks(plan, tracks, aligned, [*held.values()], now)
        self.cost += NETWORK_COST * len(fresh)
        held = {track: mask for track, mask in held.items() if track not in self._unbacked}
        old = [x.recognition.sighting._replace(region=mask) for x, mask in held.items()]
        skipped = len(self._rejected.scores) if self._rejected and not plan.is_whole else 0
        judged = detector.judged(scene, [*old, *detector.describe(scene, fresh)], skipped=skipped)
        owners = {one.region: aligned_under(one.region, [*aligned]) for one in judged}
        least = VERIFICATION.min_belief if plan.is_whole else CONFIG.possible_probability
        new = self._winners(judged, owners, [*held.values()], now, least)

        unchanged = []
        for track, sighting in zip(held, judged):
            if any(_displaces(one.region, owners.get(one.region), track) for one in new):
                continue
            if track.identity.needs_verification(sighting):  # as when an object has been learned
                new.append(sighting)
            else:
                unchanged.append(track)
        return new, unchanged

    def _new_masks(
        self,
        plan: Plan,
        tracks: Sequence[Track],
        aligned: Mapping[Track, Region],
        held: Sequence[Region],
        now: float,
    ) -> list[Candidate]:
        """Returns the renewed masks, and those of the search that no track already has."""
        workers, picture = self._networks.workers, self._scene.picture
        _ = picture.depth  # computed now, so that the threads do not each compute it
        renew = partial(renewal_of, self._networks, picture)
        renewing = workers.start(workers.map, renew, plan.tracks)
        found = self._searched(plan.window, plan, tracks) if plan.window else []
        found = [one for one in found if not _joins_objects(one.region, aligned, now)]
        renewals = [y for x, y in zip(plan.tracks, renewing()) if x not in self._unbacked]
        self.decoded = {one.mask.region: one.mask for one in renewals if one.mask}
        self.cost += NETWORK_COST * sum(one.passes for one in renewals)
        if plan.is_whole:  # what a whole search misses is still there if it is still aligned
            masks = [candidate.region for candidate in found]
            missed = [x for x, mask in aligned.items() if not search.is_duplicate(mask, masks)]
            return found + [carried(track) for track in missed if track.may_be_named]
        renewed = [one.candidate for one in renewals if one.candidate]
        taken = [*held, *(candidate.region for candidate in renewed)]
        return renewed + [one for one in found if not search.is_duplicate(one.region, taken)]

    def _winners(
        self,
        judged: Sequence[Sighting],
        owners: Mapping[Region, Track | None],
        held: Sequence[Region],
        now: float,
        least: float,
    ) -> list[Sighting]:
        """Returns the new masks that keep their places where masks overlap.

        The best mask of a named track competes with the probability that its track has gathered.
        Other new masks are compared by their patches, from a score of `least`.
        """
        unnamed = [
            one
            for one, owner in zip(judged, owners.values())
            if one.region not in held and not (owner and owner.object_id)
        ]
        compared = {x.region: x for x in self._detector.compared(self._scene, unnamed, least)}
        weighed = []
        for one, owner in zip(judged, owners.values()):
            one = compared.get(one.region, one)
            if owner and (name := owner.object_id):
                best = max(x.beliefs.get(name, 0) for x in judged if owners[x.region] is owner)
                score = one.beliefs.get(name, 0) + max(owner.identity.score - best, 0)
                one = one._replace(beliefs={**one.beliefs, name: score})
            weighed.append(one)
        # Objects that have been followed apart for a while are not joined as pieces of one.
        apart = {mask for mask, owner in owners.items() if owner and now - owner.born > 1}
        chosen = self._detector.chosen(self._scene, weighed, held, {*held, *apart})
        matched = {one.region: one for one in judged}
        winners = [matched.get(one.region, one) for one in chosen]
        # A track's own new mask does not lose its place merely by touching another track's.
        for mask in (mask for mask in self.decoded if all(mask is not x.region for x in winners)):
            rivals = [x.region for x in winners if x.region.overlap(mask)]
            owner = owners[mask]
            if owner and rivals and not any(_displaces(x, owners.get(x), owner) for x in rivals):
                winners.append(matched[mask])
        return [one for one in winners if one.region not in held]

    def _searched(self, window: Box, plan: Plan, tracks: Sequence[Track]) -> list[Candidate]:
        """Returns the masks of the proposals that are worth one."""
        picture, networks = self._scene.picture, self._networks
        share = window.w * window.h / picture.rgb[..., 0].size
        with_prints = share > 0.9  # keypoints are asked only for objects that fill the picture
        # A GPU would take longer to plan for another size than to scan the whole picture.
        part = window if share < 1 and networks.is_on_cpu and not networks.teacher else None
        proposals = self._index.propose(picture, with_prints, part)
        if plan.is_whole:
            self.tried = search.shortlist(proposals)
        else:
            lost = [x.corners for x in tracks if not x.region and x.may_be_named]
            regions = [x.region for x in tracks if x.region and not x.has_doubtful_mask]
            wanted = worth_a_mask(proposals, regions, lost, self._rejected)
            wanted = likeliest(wanted) if plan.is_sparing else wanted
            self._unbacked = unbacked(tracks, proposals, window)
            is_cut = cut_by(window, wanted, picture.rgb.shape) & bool(part)
            self.tried = wanted.take(~is_cut)
            likely = wanted.take(is_cut & (wanted.merits > SEARCH.clear_score))
            is_untracked = [not any(x.holds(point) for x in regions) for point in likely.points]
            self.cut_off = [*compress(likely.corners, is_untracked)]
        self.cost += SEARCH_COST * (0.3 + 0.7 * share) + PRINT_SEARCH_COST * with_prints
        self.cost += NETWORK_COST * len(self.tried.scores)
        return search.masks_of(networks, picture, self.tried)


def _joins_objects(new: Region, aligned: Mapping[Track, Region], now: float) -> bool:
    """Returns whether a mask covers two tracks that are known to be separate objects."""
    established = (mask for x, mask in aligned.items() if x.identity.name or now - x.born > 1)
    return sum(2 * new.overlap(mask) > mask.area for mask in established) > 1


def _displaces(new: Region, owner: Track | None, track: Track) -> bool:
    """Returns whether a mask, which continues the track `owner`, takes an aligned track's place."""
    assert track.region
    shared = new.overlap(track.region) / min(new.area, track.region.area)
    if owner is None or owner is track:
        return shared >= SEARCH.overlap
    # One of two objects may be in front of the other, or it may have been only a part of it.
    is_younger_part = shared > 0.8 and track.born > owner.born and not track.object_id
    return is_younger_part or new.iou(track.region) > 0.5
