"""Measures a match's costly cues, from DINOv2's patches and from keypoints, and rescores it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from aga_ros.arrays import Array
from aga_ros.attributes.semantic import printedness
from aga_ros.camera.picture import Picture
from aga_ros.networks.runtime import Networks
from aga_ros.recognition import score
from aga_ros.recognition.config import VERIFICATION as CONFIG
from aga_ros.recognition.correspondences import Query
from aga_ros.recognition.descriptions import Descriptions
from aga_ros.recognition.hypotheses import Hypothesis, cue_table
from aga_ros.recognition.keypoint_cues import Alignment
from aga_ros.recognition.matching import Matcher, Templates, condition_fits
from aga_ros.recognition.patches import PatchDescriptor, patch_cues
from aga_ros.recognition.templates import Template, most_similar
from aga_ros.records import Region, Sighting


class Examination(NamedTuple):
    """What a mask may show, and DINOv2's embedding of it if that was computed."""

    hypotheses: list[Hypothesis]
    shape: Array | None = None


@dataclass
class _Measured:
    """What has been computed for one mask. The alignments are by the taught keypoints."""

    descriptor: PatchDescriptor | None = None
    alignments: dict[bytes, Alignment] = field(default_factory=dict)


# These last as long as their picture does, so that no mask is measured twice.
_MEASURED: WeakKeyDictionary[Picture, dict[Region, _Measured]] = WeakKeyDictionary()


class Verifier:
    """The matchers hold the objects' views, and the views of what users have said each is not."""

    def __init__(
        self,
        networks: Networks,
        objects: Matcher,
        counterexamples: Matcher,
        descriptions: Descriptions,
    ) -> None:
        self._networks, self._descriptions = networks, descriptions
        self._views: Templates = objects.templates
        self._counterexamples = counterexamples

    def compared(self, picture: Picture, sightings: Sequence[Sighting]) -> list[Sighting]:
        """Returns the sightings with the scores that DINOv2's patches give them."""

        def rescored(sighting: Sighting) -> Sighting:
            hypotheses = self._hypotheses(sighting, self._likely(sighting))
            if not hypotheses:
                return sighting
            examination = self._with_patches(picture, sighting, Examination(hypotheses))
            return sighting._replace(beliefs=self.beliefs(sighting, examination))

        return list(self._networks.workers.map(rescored, sightings))

    def verified(self, picture: Picture, sightings: Sequence[Sighting]) -> list[Sighting]:
        """Returns the sightings with their final scores. One that resembles nothing stays as is."""
        result = list(sightings)
        for row, examination in self.examined(picture, sightings, stops_early=True).items():
            result[row] = result[row]._replace(beliefs=self.beliefs(result[row], examination))
        return self._descriptions.checked(picture.rgb, result)

    def examined(
        self, picture: Picture, sightings: Sequence[Sighting], stops_early: bool = False
    ) -> dict[int, Examination]:
        """Returns, by row, the likely matches, and the masks whose keypoints match a taught view.

        With `stops_early`, patches or keypoints are left out where the others have decided.
        """
        rows = [
            row
            for row, sighting in enumerate(sightings)
            if self._likely(sighting) or (sighting.cues and is_legible(sighting))
        ]
        rows.sort(key=lambda row: -sightings[row].score)  # the longest work first
        examine = partial(self._examination, picture, stops_early)
        examinations = self._networks.workers.map(examine, [sightings[row] for row in rows])
        return {row: found for row, found in zip(rows, examinations) if found}

    def beliefs(self, sighting: Sighting, examination: Examination) -> dict[str, float]:
        """Returns each object's probability. Objects enrolled by description share the rest.

        A counterexample lowers its own object's probability, and only if it fits the mask better.
        """
        weights, (rivals, shape) = self._networks.weights, examination
        own = {rival.object_id: rival for rival in rivals if not rival.is_counterexample}
        table = cue_table(weights, [*own.values()], shape)
        logits = score.log_odds(weights, table)
        if not any(rival.cues["was_found"] for rival in rivals):
            # The verified score gives colour little weight, because the search has already used
            # it. A mask that the caller gave had no search, so each object also loses the log-odds
            # by which it trailed the best one before verification.
            matched = score.log_odds(weights, table[:, : len(score.MATCH_CUES)])
            logits -= matched.max() - matched
        beliefs = dict(zip(own, (CONFIG.most_belief * score.probabilities(logits)).tolist()))
        for other in (rival for rival in rivals if rival.is_counterexample):
            pair = cue_table(weights, [own[other.object_id], other], shape)
            it, not_it = score.log_odds(weights, pair).tolist()
            beliefs[other.object_id] *= np.exp(min(it - not_it, 0)).item()
        left = 1 - sum(beliefs.values())
        words = {key: min(x, left) for key, x in sighting.beliefs.items() if key not in self._views}
        return {**beliefs, **words}

    def _examination(
        self, picture: Picture, stops_early: bool, sighting: Sighting
    ) -> Examination | None:
        """A plain object is told best by its patches, and a printed one by its keypoints."""
        likely, measured = self._likely(sighting), _measured(picture, sighting.region)

        def best_of(examination: Examination) -> float:
            return max(self.beliefs(sighting, examination).values())

        if stops_early and likely and not is_printed(sighting.attributes):
            first = Examination(self._hypotheses(sighting, likely))
            first = self._with_patches(picture, sighting, first)
            belief, needs_keypoints = best_of(first), any(map(self._needs_keypoints, likely))
            if belief < CONFIG.surely_wrong or (
                belief > CONFIG.surely_right and not needs_keypoints
            ):
                return first
        rivals = self._with_keypoints(picture, sighting, likely)
        overlaid = [rival for rival in rivals if rival.overlay]
        if not (likely or any(not rival.is_counterexample for rival in overlaid)):
            return None
        is_simple = len(overlaid) == 1 and not any(rival.is_counterexample for rival in rivals)
        may_stop = stops_early and is_simple and not measured.descriptor
        if may_stop and best_of(Examination(rivals)) > CONFIG.surely_right:
            return Examination(rivals)
        return self._with_patches(picture, sighting, Examination(rivals))

    def _hypotheses(self, sighting: Sighting, object_ids: Sequence[str]) -> list[Hypothesis]:
        """Returns those of the objects, and then those of their counterexamples."""
        own = {key: dict(zip(score.MATCH_CUES, sighting.cues[key].tolist())) for key in object_ids}
        rejected = [key for key in own if key in self._counterexamples.templates]
        theirs = self._counterexamples.view_cues(sighting, rejected)
        return [
            *(Hypothesis(key, False, cues) for key, cues in own.items()),
            *(Hypothesis(key, True, {**own[key], **theirs[key]}) for key in rejected),
        ]

    def _with_patches(
        self, picture: Picture, sighting: Sighting, examination: Examination
    ) -> Examination:
        weights, measured = self._networks.weights, _measured(picture, sighting.region)
        seen = measured.descriptor or PatchDescriptor.of(self._networks, picture, sighting.region)
        measured.descriptor, rivals = seen, []
        for rival in examination.hypotheses:
            views = self._templates(rival)
            fits = condition_fits(weights, sighting, views)
            cues, shape = patch_cues(weights, seen, [view.patches for view in views], fits)
            rivals.append(rival._replace(cues={**rival.cues, **cues}, shape=shape))
        return Examination(rivals, seen.shapes[0])

    def _with_keypoints(
        self, picture: Picture, sighting: Sighting, likely: Sequence[str]
    ) -> list[Hypothesis]:
        """Returns hypotheses for the likely objects, and for those whose keypoints match."""
        query, measured = Query.of(picture, sighting.region), _measured(picture, sighting.region)

        def matches(view: Template) -> int:
            return len(query.putative(view.close_up)[0])

        pairs = [(key, view) for key in sighting.cues for view in self._views[key]]
        pairs.sort(key=lambda pair: -pair[1].embeddings[0] @ sighting.embedding)
        matched: dict[str, Template] = {}
        for key, view in sorted(pairs[: CONFIG.shortlist], key=lambda pair: -matches(pair[1])):
            if matches(view) >= CONFIG.min_inliers:
                matched.setdefault(key, view)
        object_ids = dict.fromkeys([*likely, *list(matched)[: CONFIG.matched]])
        rivals = []
        for rival in self._hypotheses(sighting, list(object_ids)):
            best = None if rival.is_counterexample else matched.get(rival.object_id)
            taught = (best or most_similar(self._templates(rival), sighting)).close_up
            if taught.key not in measured.alignments:
                measured.alignments[taught.key] = Alignment.of(query, taught)
            cues, overlay = measured.alignments[taught.key]
            # The more sides are taught, the less an unmatched texture can be an untaught side.
            of_all = {"unmatched_of_all_sides": cues["unmatched_texture"] * rival.cues["log_views"]}
            rivals.append(rival._replace(cues={**rival.cues, **cues, **of_all}, overlay=overlay))
        return rivals

    def _templates(self, rival: Hypothesis) -> Sequence[Template]:
        groups = self._counterexamples.templates if rival.is_counterexample else self._views
        return groups[rival.object_id]

    def _needs_keypoints(self, object_id: str) -> bool:
        """Tells whether one differing detail could show that a mask is not this object."""
        has_print = any(is_printed(view.attributes) for view in self._views[object_id])
        return has_print or object_id in self._counterexamples.templates

    def _likely(self, sighting: Sighting) -> list[str]:
        """Returns the objects to verify. Once one is worth it, so are its rivals that come near."""
        beliefs = {key: belief for key, belief in sighting.beliefs.items() if key in sighting.cues}
        if max(beliefs.values(), default=0) < CONFIG.min_belief:
            return []
        likely = [key for key, belief in beliefs.items() if belief >= CONFIG.min_belief / 10]
        return sorted(likely, key=lambda key: -beliefs[key])[: CONFIG.believed]


def _measured(picture: Picture, region: Region) -> _Measured:
    return _MEASURED.setdefault(picture, {}).setdefault(region, _Measured())


def is_legible(sighting: Sighting) -> bool:
    """Tells whether a mask is clear, large and printed enough to be named by keypoints alone."""
    return (
        max(sighting.region.box[2:]) >= CONFIG.min_side
        and sighting.objectness >= CONFIG.min_objectness
        and is_printed(sighting.attributes)
    )


def is_printed(attributes: Array) -> bool:
    return printedness(attributes) >= CONFIG.min_printedness
