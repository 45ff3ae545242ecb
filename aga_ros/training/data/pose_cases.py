"""Runs the symmetry and pose searches on lessons, and labels what they find with the truth."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.geometry.clouds import points_of
from aga_ros.geometry.pose.config import CONFIG
from aga_ros.geometry.pose.cues import Measured, measured
from aga_ros.geometry.pose.estimates import error_terms
from aga_ros.geometry.pose.networks import PoseNetworks
from aga_ros.geometry.pose.patches import Patch
from aga_ros.geometry.pose.search import Setting
from aga_ros.geometry.pose.symmetries import group_of, nearest_equivalent
from aga_ros.geometry.pose.symmetry_search import SymmetrySearch
from aga_ros.geometry.rigid import angle_between, inverse, matrix_of, transformed
from aga_ros.imaging import unit
from aga_ros.recognition.object_model import ObjectModel
from aga_ros.recognition.picture_fit import relief_of
from aga_ros.recognition.registration import Registrar
from aga_ros.records import Symmetry
from aga_ros.training.data.posed import PosedLesson, PosedView
from aga_ros.training.data.true_symmetries import MeshSurface

_ONE_CAMERA_SHARE, _IMITATION_SHARE, _GLOSSY_SHARE = 0.3, 0.1, 0.4
_STAYED = 0.8  # radians from the taught rotation


class PoseCase(NamedTuple):
    """The hypotheses of one search, with the object's `group` and `round_group` of motions.

    `credits` are (K, 3), from 0 for a wrong pose to 1 for a right one: as it is, up to the
    symmetries, and up to a turn about the round axis. `errors` are (K, 6), up to the symmetries,
    in the form of the (K, 4, 6, 6) `terms`.
    """

    found: Measured
    group: Array
    round_group: Array | None
    credits: Array
    errors: Array
    terms: Array


def symmetry_examples(
    lesson: PosedLesson, mesh: MeshSurface, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Yields the cues of each candidate with its truth. Some later views serve for teaching too."""
    lesson = _lacquered(lesson, rng)
    for views in (lesson.taught, *([view] for view in lesson.later[:4])):
        if model := _model_of(views, PoseNetworks({})):
            witnesses = [side.witness for side in model.sides.values()]
            to_mesh = inverse(views[0].pose) @ model.frame.pose
            for found, cues in zip(
                *SymmetrySearch(model.seen, witnesses, model.floor).candidates()
            ):
                yield cues, np.array(mesh.has(found, to_mesh))


def pose_cases(
    lesson: PosedLesson, mesh: MeshSurface, networks: PoseNetworks, rng: np.random.Generator
) -> Iterator[list[PoseCase]]:
    """Yields the stages of a search in each later view, and in some without depth or imitated."""
    lesson = _lacquered(lesson, rng)
    if not (model := _model_of(lesson.taught, networks)):
        return
    to_mesh = inverse(lesson.taught[0].pose) @ model.frame.pose
    # A half turn that is false is no excuse. A hidden handle or label on a round object is one.
    true = [x for x in model.shape.symmetries if mesh.has(x, to_mesh)[x.order == 0]]
    for posed in lesson.later:
        truth = posed.pose @ to_mesh
        # Most objects stay as they were taught while the camera moves, so those cases count more.
        has_stayed = angle_between(truth, model.frame.pose) < _STAYED
        yield from [_searched(model, posed, truth, true)] * (1 + 2 * has_stayed)
        if rng.random() < _ONE_CAMERA_SHARE:
            alone = posed._replace(view=replace(posed.view, depth=None), box=None)
            yield _searched(model, alone, truth, true)
        if posed.box and rng.random() < _IMITATION_SHARE:
            cases = _searched(model, _imitation(posed, rng), truth, true)
            yield [case._replace(credits=0 * case.credits) for case in cases]


def _model_of(views: Sequence[PosedView], networks: PoseNetworks) -> ObjectModel | None:
    """Registers the later views with errors like those of teaching by turning."""
    first, registrar, rng = views[0], Registrar(networks), np.random.default_rng(0)
    start = registrar.add("0", first.view, box=first.box) if first.box else None
    if start is None:
        return None
    for number, posed in enumerate(views[1:], 1):
        turn = Rotation.from_rotvec(rng.normal(0, 0.025, 3)).as_matrix()
        error = matrix_of(turn, rng.normal(0, 0.001, 3))
        registrar.add(str(number), posed.view, posed.pose @ inverse(first.pose) @ start @ error)
    return registrar.model


def _imitation(posed: PosedView, rng: np.random.Generator) -> PosedView:
    """Returns the same picture as a copy of another size would give it, or a flat photo."""
    view = posed.view
    assert view.depth is not None
    depth = view.depth * rng.uniform(0.55, 0.78) ** rng.choice([-1, 1])
    points = points_of(view.scene, view.region)
    if rng.random() < 0.4 and len(points) and relief_of(points) > 2 * posed.depth_error:
        x = np.arange(depth.shape[1]) / depth.shape[1] - 0.5
        plane = np.median(points[:, 2]) * (1 + rng.normal(0, 0.1) * x)
        depth = np.where(view.mask, plane, view.depth) + rng.normal(0, 0.001, depth.shape)
    return posed._replace(view=replace(view, depth=depth.astype(np.float32)))


def _lacquered(lesson: PosedLesson, rng: np.random.Generator) -> PosedLesson:
    """Makes some objects dark and glossy. Their reflection stays where it is when they turn."""
    if rng.random() > _GLOSSY_SHARE:
        return lesson
    lamp, albedo = rng.normal([0, -0.8, 0.3], 0.4), rng.uniform(0.2, 1)
    sheen, sharpness = rng.uniform(30, 150) * rng.lognormal(0, 0.12, 3), rng.uniform(1.5, 8)
    taught, later = (
        [_glossy(x, albedo, sheen, sharpness * unit(rng.normal(lamp, 0.25))) for x in views]
        for views in (lesson.taught, lesson.later)
    )
    return PosedLesson(lesson.name, taught, later)


def _glossy(posed: PosedView, albedo: float, sheen: Array, lamp: Array) -> PosedView:
    """Adds the reflection of a lamp, which is the narrower the longer the vector `lamp` is."""
    view = posed.view
    assert view.depth is not None and view.intrinsics
    depth = cv2.GaussianBlur(np.nan_to_num(view.depth, nan=posed.pose[2, 3]), (0, 0), 3)
    rows, columns = np.indices(depth.shape)
    points = view.intrinsics.points(columns, rows, depth).astype(np.float32)
    normals, rays = unit(np.cross(*np.gradient(points, axis=(0, 1)))), unit(points)
    mirrored = rays - 2 * np.sum(rays * normals, axis=2, keepdims=True) * normals
    shine = np.exp(mirrored @ lamp - np.linalg.norm(lamp)) * view.mask
    rgb = view.rgb * albedo + shine[..., None] * sheen
    return posed._replace(view=replace(view, rgb=rgb.clip(0, 255).astype(np.uint8)))


def _searched(
    model: ObjectModel, posed: PosedView, truth: Array, true_symmetries: Sequence[Symmetry]
) -> list[PoseCase]:
    view, shape, cases = posed.view, model.shape, []
    assert view.intrinsics
    scene, region = view.scene, view.region
    patch = Patch(view.rgb, region, view.intrinsics, scene.depth)
    if np.isfinite(patch.distance + posed.depth_error):  # a view does not keep its camera's error
        patch.depth_noise = CONFIG.depth_noise + CONFIG.depth_error_share * posed.depth_error
    setting, points = Setting(posed.up, posed.box and posed.box.axes), shape.seen.positions[:100]
    freedoms = (), true_symmetries, [shape.round_axis] if shape.round_axis else true_symmetries
    view_ids = sorted(model.sides, key=lambda key: model.sides[key].reference.turn_to(truth))
    for groups in model.hypotheses(scene, region, patch, view_ids, setting):
        found = measured(shape, groups, patch, setting)
        credits, errors, terms = [], [], []
        for side, pose, hessian in zip(found.references, found.poses, found.hessians):
            truths = [nearest_equivalent(truth, pose, freedom) for freedom in freedoms]
            credits.append([_credit(points, pose, one) for one in truths])
            placed, wanted = side.placed(pose), side.placed(truths[1])
            turn = Rotation.from_matrix(placed[:3, :3] @ wanted[:3, :3].T).as_rotvec()
            errors.append([*turn, *(placed - wanted)[:3, 3]])
            terms.append(error_terms(side, pose, hessian))
        round_group = group_of([shape.round_axis]) if shape.round_axis else None
        labels = map(np.array, (credits, errors, terms))
        cases.append(PoseCase(found._replace(references=[]), shape.group, round_group, *labels))
    return cases


def _credit(points: Array, pose: Array, truth: Array) -> float:
    """Falls from 1 to 0 between the limits at which `aga eval` calls a pose right and wrong."""
    extent = np.linalg.norm(np.ptp(points, axis=0))
    distance = np.linalg.norm(transformed(pose - truth, points), axis=1).mean()
    by_distance = np.interp(distance, [np.clip(extent / 10, 0.015, 0.04), 0.06], [1, 0])
    return float(
        min(by_distance, np.interp(np.degrees(angle_between(pose, truth)), [15, 30], [1, 0]))
    )
