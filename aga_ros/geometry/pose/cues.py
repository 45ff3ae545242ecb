"""Measures what speaks for and against each hypothesis of a pose, in both directions.

The model must not fill space that the camera sees to be empty. And what the camera sees must fit
inside the model, and must not lie where a taught view saw empty space.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aga_ros.arrays import Array
from aga_ros.geometry.pose.alignment import aligned
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.pose.references import Hypotheses, Reference
from aga_ros.geometry.pose.search import Setting
from aga_ros.geometry.pose.shape import WholeShape
from aga_ros.geometry.pose.visibility import Points, Visibility, visibility

_SEEN_POINTS = 120


class Measured(NamedTuple):
    """For each hypothesis: the side that it was fitted to, its pose, its row of `cues`, and what
    `Alignment` says of it."""

    references: list[Reference]
    poses: Array
    cues: Array
    fits: Array
    correlations: Array
    hessians: Array
    has_depth: bool


def measured(
    shape: WholeShape, groups: Sequence[Hypotheses], patch: Patch, setting: Setting
) -> Measured:
    poses = np.concatenate([group.poses for group in groups])
    parts = [_against_side(group, patch) for group in groups]
    own, fits, correlations, hessians = map(np.concatenate, zip(*parts))
    whole_fits, *model_in_scene = _model_in_scene(shape, poses, patch)
    columns = [
        *own.T,
        whole_fits,
        *model_in_scene,
        *_scene_in_model(shape, poses, patch),
        *_standing(poses, setting),
    ]
    has_depth = bool(np.isfinite(patch.distance))
    context = [
        has_depth,
        np.log(patch.tolerance / shape.radius) if has_depth else 0,
        np.mean(np.isfinite(patch.depth[patch.mask])),
        np.log(patch.pixels),
        patch.is_cut_off,
        patch.roughness,
        shape.witnesses[0].patch.roughness,
        np.log(len(shape.witnesses)),
        np.log(len(shape.group)),
    ]
    # Poor depth or a poor mask spoils every hypothesis, so each is also set against the best ones.
    cues, weights = np.column_stack(columns), np.exp(6 * (fits + whole_fits))
    leads = cues - weights @ cues / weights.sum()
    cues = np.hstack([cues, leads, np.tile(context, (len(poses), 1))])
    references = [group.reference for group in groups for _ in group.poses]
    return Measured(
        references, poses, cues.astype(np.float32), fits, correlations, hessians, has_depth
    )


def _against_side(hypotheses: Hypotheses, patch: Patch) -> tuple[Array, Array, Array, Array]:
    """Returns how the taught side fits the patch: cues, fits, correlations and Hessians."""
    side, poses = hypotheses
    surfels = side.surfels
    found = aligned(
        surfels, side.placed(poses), patch, 0, CONFIG.followed_points, with_hessians=True
    )
    # How firmly the picture holds the rotation, about its loosest and its firmest axis.
    looseness = np.linalg.eigvalsh(np.linalg.inv(found.hessians + 1e-3 * np.eye(6))[:, :3, :3])
    columns = [
        found.fits,
        found.agreement,
        found.depth_conflict,
        found.correlation,
        np.minimum(found.explained, 1.5),
        found.visibility,
        *np.log(found.contrasts.T),
        *np.log(looseness.T.clip(1e-9)),
        side.turns_to(poses),
        np.full(len(poses), side.drift),
        # A pattern speaks for a pose if it matches, and against it if it does not.
        np.log1p(side.pattern.sum()) * np.minimum(found.explained, 1) * (found.correlation - 0.4),
        *np.log(side.pattern + 0.05)[:, None].repeat(len(poses), axis=1),
    ]
    return np.column_stack(columns), found.fits, found.correlation, found.hessians


def _model_in_scene(shape: WholeShape, poses: Array, patch: Patch) -> list[Array]:
    """The first cue is the fit of the whole shape."""
    known, assumed = (visibility(points, poses, patch) for points in (shape.known, shape.assumed))
    whole = aligned(shape.reference.surfels, shape.reference.placed(poses), patch, 0, 200)
    fit = whole.fits, whole.agreement, whole.depth_conflict, np.minimum(whole.explained, 1.5)
    return [*fit, *_shares(known), *_shares(assumed)]


def _scene_in_model(shape: WholeShape, poses: Array, patch: Patch) -> list[Array]:
    surfels = patch.surfels() if np.isfinite(patch.distance) else None
    if surfels is None:
        return [np.zeros(len(poses))] * 10
    seen, to_object = Points.of(surfels).take(slice(_SEEN_POINTS)), np.linalg.inv(poses)
    positions = seen.positions @ to_object[:, :3, :3].swapaxes(1, 2) + to_object[:, None, :3, 3]
    distances = np.sort(shape.distances(positions), axis=1) / shape.radius
    found = [witness.visibility(seen, to_object) for witness in shape.judges]
    quantiles = distances[:, (np.array([0.1, 0.5, 0.8, 0.95]) * _SEEN_POINTS).astype(int)]
    return [*_shares(Visibility(*np.max(found, axis=0))), *quantiles.T.clip(-1, 1)]


def _shares(found: Visibility) -> Array:
    """The root spreads out the small shares, among which right and wrong poses differ."""
    closeness = found.closeness / (found.seen + 0.02)
    shares = found.seen_through, found.beyond_outline, found.occluded, found.shadowed, found.seen
    return np.sqrt([*shares, closeness])


def _standing(poses: Array, setting: Setting) -> list[Array]:
    """Objects mostly stand as they were taught. Without gravity, the seen box tells what is up."""
    columns = []
    for up in (setting.up, None if setting.box_axes is None else setting.box_axes[:, 2]):
        tilts = np.arccos(np.clip(poses[:, :3, 2] @ (np.zeros(3) if up is None else up), -1, 1))
        columns.append(np.exp(-((tilts / 0.2) ** 2)))
    return columns
