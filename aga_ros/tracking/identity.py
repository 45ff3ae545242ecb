"""Which object a track shows: the evidence of its frames, and the name that continuity carries."""

from __future__ import annotations

import math
from typing import NamedTuple

from aga_ros.arrays import Array
from aga_ros.records import Sighting
from aga_ros.tracking.config import CONFIG

_DOUBT = 0.005  # no one frame is believed beyond this


class Name(NamedTuple):
    """An object that was surely recognised, as `earned`, and the untaught `sides` seen since."""

    object_id: str
    score: float
    earned: Array
    sides: tuple[Array, ...] = ()


class Identity(NamedTuple):
    """`embedding` is the last that was linked to the track's object, at `linked_at`.

    A sighting is linked if it differs from that no more than the track's `usual_step` explains.
    So an object that is turned in a hand may change fast, and one that lay still may not change.
    If it does, what is there is likely another thing, and the old name is `doubted`, until it is
    earned anew or the `undoubted` embedding from before the change is back.
    """

    evidence: dict[str, float]
    embedding: Array
    linked_at: float
    judged_at: float
    usual_step: float = 0.0
    name: Name | None = None
    doubted: str | None = None
    undoubted: Array | None = None

    @classmethod
    def of(cls, sighting: Sighting, now: float, doubted: str | None = None) -> Identity:
        evidence = _discounted(sighting.beliefs, doubted)
        return cls(evidence, sighting.embedding, now, now, doubted=doubted)._renamed(sighting)

    @property
    def is_linked(self) -> bool:
        return self.linked_at >= self.judged_at

    @property
    def is_calm(self) -> bool:
        return self.usual_step < CONFIG.calm_step

    @property
    def score(self) -> float:
        """The best evidence, whatever name is carried."""
        return max(self.evidence.values(), default=0.0)

    @property
    def beliefs(self) -> dict[str, float]:
        if not (self.name and self.is_linked):
            return self.evidence
        object_id, score = self.name[:2]
        return {**self.evidence, object_id: max(score, self.evidence.get(object_id, 0))}

    @property
    def object_id(self) -> str | None:
        """The object that it is, or last was, taken for."""
        likely = (key for key, belief in self.evidence.items() if belief >= 0.5)
        return self.name.object_id if self.name else next(likely, self.doubted)

    def appeals(self, sighting: Sighting) -> bool:
        """Whether a whole search could give this mask back the name that is doubted."""
        beliefs = _discounted(sighting.beliefs, self.doubted, is_searched=True)
        return beliefs.get(self.doubted or "", 0) >= 0.5

    def reconsidered(self, unchanged: set[str]) -> Identity:
        """After the gallery has changed, the next sighting's evidence stands alone."""
        name = self.name if self.name and self.name.object_id in unchanged else None
        return self._replace(evidence={}, name=name, doubted=None)

    def unchanged(self, now: float) -> Identity:
        """After a frame in which the object's pixels still match."""
        if not self.is_linked:
            return self
        calmer = self.usual_step * (1 - _share(now - self.linked_at, CONFIG.step_time))
        return self._replace(linked_at=now, usual_step=calmer)

    def after(
        self,
        sighting: Sighting,
        now: float,
        *,
        has_same_pixels: bool = False,
        displacement: float = 0.0,
        is_weak: bool = False,
        is_searched: bool = False,
        was_cut_off: bool = False,
    ) -> Identity:
        """After a new mask has been described and matched. A weak one must earn a name itself.

        What has just been displaced may be blurred or turned. A followed mask has no rivals, and so
        scores higher than one that `is_searched`. What `was_cut_off` by the picture's edge changes
        as it comes in, which casts no doubt on a name that it has yet to earn.
        """
        step, name = 1 - float(sighting.embedding @ self.embedding), self.name
        allowed = CONFIG.min_step + CONFIG.step_gain * self.usual_step + displacement
        allowed = min(allowed, CONFIG.max_step)
        is_recent = now - self.linked_at <= CONFIG.carry_time
        is_continuous = (has_same_pixels and self.is_linked) or (is_recent and step < allowed)
        is_sudden = (
            self.is_calm
            and not (is_continuous or displacement or (was_cut_off and not name))
            and now - self.linked_at <= CONFIG.max_gap
        )
        doubted = self.object_id if is_sudden else self.doubted
        undoubted = self.undoubted if self.doubted else self.embedding
        if undoubted is not None and _is_among(sighting.embedding, (undoubted,), CONFIG.min_step):
            doubted = None
        evidence = _discounted(sighting.beliefs, doubted, is_searched)
        if is_continuous and self.is_linked and self.evidence and not doubted:
            share = min(_share(now - self.judged_at, CONFIG.evidence_time), CONFIG.max_share)
            # What other pixels said counts for little.
            evidence = _blended(self.evidence, evidence, min(share + step / CONFIG.max_step, 1))
        judged = self._replace(
            evidence=evidence, judged_at=now, doubted=doubted, undoubted=undoubted
        )
        if name and evidence.get(name.object_id, 0) < 0.5:
            if is_weak or not (is_continuous or _is_among(sighting.embedding, name.sides)):
                if now - self.linked_at > CONFIG.timeout:
                    return Identity.of(sighting, now, doubted)._replace(undoubted=undoubted)
                return judged._renamed(sighting)
            risk = step**3 / 2 if is_continuous and not has_same_pixels else 0
            judged = judged._replace(name=_with_side(name, sighting.embedding, risk))
        usual_step = self.unchanged(now).usual_step
        if is_recent and not has_same_pixels:
            usual_step += max(_share(now - self.linked_at, CONFIG.step_time), 0.2) * step
        linked = judged._replace(embedding=sighting.embedding, linked_at=now, usual_step=usual_step)
        return linked._renamed(sighting)

    def _renamed(self, sighting: Sighting) -> Identity:
        best = max(self.evidence, key=self.evidence.__getitem__, default="")
        score, name = self.evidence.get(best, 0), self.name
        if score < 0.5:
            return self
        if name and name.object_id != best:
            return Identity.of(sighting, self.judged_at)
        if name and best == self.doubted:  # its old score may be another thing's
            name = name._replace(score=min(name.score, sighting.beliefs.get(best, 0)))
        # What the picture's edge cuts may be a part of anything.
        if score >= (name.score if name else CONFIG.sure) and not sighting.region.reaches_edge:
            name = Name(best, score, sighting.embedding, name.sides if name else ())
        return self._replace(name=name, doubted=None if best == self.doubted else self.doubted)


def _with_side(name: Name, embedding: Array, risk: float) -> Name | None:
    """Returns the name as carried to this side, or None if it is the one that had earned it."""
    if not name.sides and _is_among(embedding, (name.earned,), CONFIG.min_step):
        return None
    is_known = _is_among(embedding, name.sides, CONFIG.same_side / 2)
    sides = name.sides if is_known else (*name.sides, embedding)[-CONFIG.max_sides :]
    return name._replace(score=name.score * (1 - risk), sides=sides)


def _is_among(embedding: Array, sides: tuple[Array, ...], reach: float = CONFIG.same_side) -> bool:
    return any(1 - embedding @ side < reach for side in sides)


def _share(elapsed: float, time_constant: float) -> float:
    return 1 - math.exp(-elapsed / time_constant)


def _discounted(
    beliefs: dict[str, float], doubted: str | None, is_searched: bool = False
) -> dict[str, float]:
    if doubted is None or doubted not in beliefs:
        return dict(beliefs)
    weighed = (CONFIG.searched_doubt if is_searched else CONFIG.doubt) * beliefs[doubted]
    return {**beliefs, doubted: weighed / (weighed + 1 - beliefs[doubted])}


def _blended(old: dict[str, float], new: dict[str, float], share: float) -> dict[str, float]:
    """A mean of the log odds."""
    blended = {}
    for key in {**old, **new}:
        odds = _odds(old.get(key, 0)) ** (1 - share) * _odds(new.get(key, 0)) ** share
        if key in new or odds > 2 * _DOUBT:
            blended[key] = float(odds / (1 + odds))
    return blended


def _odds(belief: float) -> float:
    belief = min(max(belief, _DOUBT), 1 - _DOUBT)
    return belief / (1 - belief)
