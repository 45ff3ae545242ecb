"""Gives a keyframe its new masks: those of a search, and those of the tracks that need renewing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from aga_ros.arrays import Array
from aga_ros.attention import search
from aga_ros.attention.config import CONFIG as SEARCH
from aga_ros.attention.mask_decoding import DecodedMask, Prompt
from aga_ros.attention.proposals import Proposals
from aga_ros.camera.scene import Scene
from aga_ros.detector import Detector
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.index import GalleryIndex
from aga_ros.records import Box, Candidate, Region, Sighting
from aga_ros.tracking.association import aligned_under
from aga_ros.tracking.config import CONFIG
from aga_ros.tracking.following import decoded, follow, located
from aga_ros.tracking.proposal_filter import cut_by, worth_a_mask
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

    def choose(
        self, plan: Plan, tracks: Sequence[Track], now: float
    ) -> tuple[list[Sighting], list[Track]]:
        """Returns one matched mask for each place that needs one, and the tracks that need none."""
        scene, detector = self._scene, self._detector
        aligned = {track: track.region for track in tracks if track.region}
        held = (
            {}
            if plan.is_whole
            else {x: mask for x, mask in aligned.items() if x not in plan.tracks}
        )
        fresh = self._searched(plan.window, plan.is_whole, tracks) if plan.window else []
        fresh = [one for one in fresh if not _joins_objects(one.region, aligned, now)]
        if plan.is_whole:  # what a whole search misses is still there if it is still aligned
            found = [candidate.region for candidate in fresh]
            missed = [x for x, mask in aligned.items() if not search.is_duplicate(mask, found)]
            fresh += [_carried(track) for track in missed if track.may_be_named]
        else:
            renewals = [*filter(None, map(self._renewal, plan.tracks))]
            taken = [*held.values(), *(candidate.region for candidate in renewals)]
            fresh = renewals + [one for one in fresh if not search.is_duplicate(one.region, taken)]
        self.cost += NETWORK_COST * len(fresh)
        old = [x.recognition.sighting._replace(region=mask) for x, mask in held.items()]
        judged = detector.judged(scene, [*old, *detector.describe(scene, fresh)])
        owners = {one.region: aligned_under(one.region, [*aligned]) for one in judged}
        new = self._winners(judged, owners, [*held.values()], now)

        unchanged = []
        for track, sighting in zip(held, judged):
            if any(_displaces(one.region, owners.get(one.region), track) for one in new):
                continue
            if track.identity.needs_verification(sighting):  # as when an object has been learned
                new.append(sighting)
            else:
                unchanged.append(track)
        return new, unchanged

    def _winners(
        self,
        judged: Sequence[Sighting],
        owners: Mapping[Region, Track | None],
        held: Sequence[Region],
        now: float,
    ) -> list[Sighting]:
        """Returns the new masks that keep their places where masks overlap.

        The best mask of a named track competes with the probability that its track has gathered.
        """
        weighed = []
        for one, owner in zip(judged, owners.values()):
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

    def _searched(self, window: Box, is_whole: bool, tracks: Sequence[Track]) -> list[Candidate]:
        """Returns the masks of the proposals that are worth one."""
        picture, networks = self._scene.picture, self._networks
        share = window.w * window.h / picture.rgb[..., 0].size
        with_prints = share > 0.9  # keypoints are asked only for objects that fill the picture
        # A GPU would take longer to plan for another size than to scan the whole picture.
        part = window if share < 1 and networks.is_on_cpu and not networks.teacher else None
        proposals = self._index.propose(picture, with_prints, part)
        if is_whole:
            self.tried = search.shortlist(proposals)
        else:
            lost = [x.corners for x in tracks if not x.region and x.may_be_named]
            regions = [track.region for track in tracks if track.region]
            wanted = worth_a_mask(proposals, regions, lost, self._rejected)
            is_cut = cut_by(part or window, wanted, picture.rgb.shape) & bool(part)
            self.tried = wanted.take(~is_cut)
            self.cut_off = [
                corners
                for corners, point in zip(
                    *wanted.take(is_cut & (wanted.merits > SEARCH.clear_score))[:2]
                )
                if not any(region.holds(point) for region in regions)
            ]
        self.cost += SEARCH_COST * (0.3 + 0.7 * share) + PRINT_SEARCH_COST * with_prints
        self.cost += NETWORK_COST * len(self.tried.scores)
        return search.masks_of(networks, picture, self.tried)

    def _renewal(self, track: Track) -> Candidate | None:
        """Returns the track's new mask. If it gets none, it has lost its object."""
        networks, picture, appearance = self._networks, self._scene.picture, track.appearance
        self.cost += NETWORK_COST
        if appearance is None:
            mask = None
        elif track.region is None:
            mask = follow(networks, picture, appearance, track.expected, is_near=True)
        else:
            prompt, measured = None, track.body.region
            is_partial = measured.reaches_edge or track.region.area < 0.8 * appearance.area
            if is_partial or track.was_followed or track.alignment.fit.quality < 0.9:
                prompt = located(networks, picture, appearance, track.expected, measured.cut_sides)
                self.cost += NETWORK_COST
            prompt = prompt or Prompt.on(track.region, appearance.filter)
            # Where alignment vouches for the object, its colours may have changed with the light.
            is_vouched = (
                track.alignment.fit.quality >= CONFIG.good_quality and not track.was_followed
            )
            min_heat = CONFIG.min_heat / (2 if is_vouched else 1)
            mask = decoded(networks, picture, appearance, prompt, min_heat)
            mask = mask if mask and aligned_under(mask.region, [track]) else None
        if mask is None:
            # Unless its pixels still match well, that mask may lie on anything.
            is_trusted = (
                track.region and track.alignment.fit.quality >= 0.9 and not track.was_followed
            )
            return _carried(track) if is_trusted else None
        self.decoded[mask.region] = mask
        return Candidate(mask.region, track.recognition.sighting.objectness, mask.evidence)


def _carried(track: Track) -> Candidate:
    """Returns the mask that alignment has given the track in this frame."""
    assert track.region
    sighting = track.recognition.sighting
    return Candidate(track.region, sighting.objectness, sighting.evidence)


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
