"""Sets of objects that are easy to confuse, each with a view to teach and pictures to ask about."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import resized, sampled, scaled_size, window
from aga_ros.recognition.conditions import CONDITIONS, KINDS, Condition, changed_picture
from aga_ros.records import Region
from aga_ros.training.data import augment
from aga_ros.training.data.collages import Collages
from aga_ros.training.data.labelled import labelled_pictures
from aga_ros.training.data.photos import Scene
from aga_ros.training.simulation import cartons, textures

_SIDE = 352
_MOST_TAUGHT = 40  # views in a lesson
_HARSH_SHARE = 0.25


class LookAlikes(NamedTuple):
    """Each taught scene's object has the label 1. The asked ones show strangers too."""

    taught: list[Scene]
    asked: list[Scene]


def scenes_in(folder: Path) -> list[Scene]:
    """Returns a folder's pictures with their objects' masks."""
    scenes: dict[Path, Scene] = {}
    for shown in labelled_pictures(folder):
        mask = shown.mask()
        if shown.photo not in scenes:
            scenes[shown.photo] = Scene(shown.frame().rgb, np.zeros(mask.shape, np.uint8), [])
        scene = scenes[shown.photo]
        scene.names.append(shown.name)
        scene.labels[mask] = len(scene.names)
    return list(scenes.values())


def turntable(collages: Collages) -> list[Scene]:
    return [
        Scene(view.rgb, view.mask.view(np.uint8), [name])
        for name in collages.dataset.real_objects()
        for view in collages.dataset.sprites(name)
    ]


def photographed(
    rng: np.random.Generator, scenes: Sequence[Scene], asked: int, views: int
) -> LookAlikes:
    """Real objects as they were photographed, near or far."""
    scenes = [scenes[row] for row in rng.permutation(len(scenes))]
    names = sorted({name for scene in scenes for name in scene.names})
    count = min(rng.choice([1, 2, 3, 6, 12]), max(len(names) - 1, 1), _MOST_TAUGHT // views)
    known, taught, used = rng.permutation(names)[:count].tolist(), [], set()
    for name in known:
        rows = [row for row, scene in enumerate(scenes) if name in scene.names]
        clear = [row for row in rows if not _region(scenes[row], name).reaches_edge] or rows
        for row in clear[: min(views, max(len(rows) - 3, 1))]:
            taught.append(_alone(scenes[row], scenes[row].names.index(name) + 1))
            used.add(row)
    others = [scene for row, scene in enumerate(scenes) if row not in used]
    showing = [scene for scene in others if set(scene.names) & set(known)][: asked * 2 // 5]
    side = np.sqrt(min(np.count_nonzero(scene.labels) for scene in taught))
    scale = np.clip(rng.choice([1, 1, 0.5, 0.3]), min(36 / side, 1), 1)
    return LookAlikes(
        *(
            [_afar(scene, scale) for scene in some]
            for some in (taught, showing + others[len(showing) - asked :])
        )
    )


def partly_harsh(rng: np.random.Generator, lesson: LookAlikes) -> LookAlikes:
    """Puts some asked pictures in a harsh condition, and now and then the taught ones too."""

    def any_condition() -> Condition:
        kind = rng.choice(KINDS)
        options = [condition for condition in CONDITIONS if condition.kind == kind]
        return augment.roughly(rng, options[rng.integers(len(options))])

    taught, asked = lesson
    if rng.random() < 0.06 and (condition := any_condition()).hidden is None:
        taught = [_in_condition(rng, scene, condition) for scene in taught]
        if rng.random() < 0.5:
            return LookAlikes(taught, [_in_condition(rng, scene, condition) for scene in asked])
    return LookAlikes(
        taught,
        [
            _in_condition(rng, scene, any_condition()) if rng.random() < _HARSH_SHARE else scene
            for scene in asked
        ],
    )


def absent(rng: np.random.Generator, collages: Collages, lesson: LookAlikes) -> LookAlikes:
    """The lesson's objects, and photos that show none of them."""
    photos = [collages.photos[row] for row in rng.integers(len(collages.photos), size=4)]
    return lesson._replace(asked=[replace(photo, names=[]) for photo in photos])


def printed(rng: np.random.Generator, collages: Collages, asked: int, views: int) -> LookAlikes:
    """Cartons of three brands. Most sets are taught from a catalogue's pictures."""

    def any_picture() -> Array:
        return collages.view_of(rng, collages.any_names(rng, 1, 0)[0])

    members = [
        carton
        for count in rng.integers(1, 5, 3)
        for carton in cartons.family(rng, any_picture, int(count))
    ]
    if rng.random() < 0.3:  # the same box in the same inks, with a wholly different design
        members = [
            one._replace(palette=members[0].palette, size=members[0].size) for one in members
        ]
    known = rng.permutation(len(members))[: rng.integers(1, len(members) * 2 // 3 + 1)]
    known = known[: _MOST_TAUGHT // 2 // views + 1]
    harshness = rng.choice([0.2, 1], p=[0.35, 0.65])
    is_catalogue, faces, taught = (
        rng.random() < 0.6 * harshness,
        list(map(cartons.textures, members)),
        [],
    )
    for row in known:
        if is_catalogue:
            edition = cartons.reprinted(rng, members[row], any_picture)
            if rng.random() < 0.5:
                edition = cartons.redesigned(rng, edition, any_picture)
            artwork = cartons.textures(edition)
            taught.append(_in_catalogue(rng, artwork, str(row)))
        else:
            taught.append(_in_shop(rng, collages, faces[row], str(row), harshness, is_shown=True))
            taught += [_in_shop(rng, collages, faces[row], str(row), 0.2) for _ in range(views - 1)]
    rows = [rng.choice(known if rng.random() < 0.2 else len(members)) for _ in range(asked)]
    return LookAlikes(
        taught, [_in_shop(rng, collages, faces[row], str(row), harshness) for row in rows]
    )


def patterned(rng: np.random.Generator, collages: Collages, asked: int, views: int) -> LookAlikes:
    """Boxes of one size and one set of colours, which differ only in where their patterns lie."""
    width, height, depth = rng.integers([130, 130, 60], [260, 260, 160]).tolist()
    colours = np.array([textures.random_colour(rng) for _ in range(rng.integers(3, 12))])
    count = int(rng.integers(15, 60))
    boxes = [
        [
            resized(textures.lettered(rng, textures.scattered(rng, colours, count)), size)
            for size in ((width, height), (depth, height), (width, depth))
        ]
        for _ in range(4)
    ]

    def shown(row: int, is_shown: bool) -> Scene:
        return _in_shop(rng, collages, boxes[row], str(row), 0.1, is_shown)

    return LookAlikes(
        [shown(row, view == 0) for row in range(rng.integers(1, 3)) for view in range(views)],
        [shown(row, rng.random() < 0.6) for row in rng.integers(len(boxes), size=asked)],
    )


def plain(rng: np.random.Generator, collages: Collages, asked: int, views: int) -> LookAlikes:
    """Real or rendered objects, turned in one place. Often all of them have one colour."""
    pool = collages.turned if rng.random() < 0.7 else collages.rendered
    names = rng.permutation(pool)[: rng.integers(4, 16)].tolist()
    if rng.random() < 0.55:
        paints = rng.integers(len(textures.PAINTS), size=rng.integers(1, 4))
        names = [f"{name}#{rng.choice(paints)}" for name in names]
    strength = rng.choice([0.1, 0.3, 0.7])
    place, length = backdrop(rng, collages), np.exp(rng.uniform(np.log(24), np.log(170)))

    def shown(name: str, roll: float) -> Scene:
        behind = place if rng.random() < 0.7 else backdrop(rng, collages)
        view = collages.view_of(rng, name)
        rgb, mask = laid(view, behind, length * rng.lognormal(0, 0.2), roll)
        return Scene(augment.any_light(rng, rgb, strength), mask.view(np.uint8), [name])

    known = names[: min(rng.integers(1, len(names) // 2 + 1), _MOST_TAUGHT // views)]
    rolls = np.where(rng.random(asked) < 0.2, rng.uniform(0, 360, asked), rng.normal(0, 8, asked))
    return LookAlikes(
        [shown(name, 0) for name in known for _ in range(views)],
        [shown(rng.choice(known if rng.random() < 0.2 else names), roll) for roll in rolls],
    )


def recoloured(rng: np.random.Generator, collages: Collages, asked: int) -> LookAlikes:
    """A few objects from the taught side, and the same models in other colours."""
    views = {name: collages.view_of(rng, name) for name in collages.any_names(rng, 3, 0)}
    place, length, strength = backdrop(rng, collages), rng.uniform(70, 200), rng.uniform(0.1, 1)

    def shown(name: str, hue: int) -> Scene:
        view = views[name]
        hsv = cv2.cvtColor(view[..., :3], cv2.COLOR_RGB2HSV_FULL) + np.array([hue, 0, 0], np.uint8)
        other = np.dstack([cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL), view[..., 3]])
        if cv2.absdiff(view, other)[view[..., 3] > 200].max(axis=1).mean() > 35:
            view, name = other, f"{name} in {hue}"
        rgb, mask = laid(view, place, length * rng.lognormal(0, 0.15), rng.normal(0, 15))
        return Scene(augment.any_light(rng, rgb, strength), mask.view(np.uint8), [name])

    hues = rng.integers(30, 226, asked) * rng.integers(2, size=asked)
    return LookAlikes(
        [shown(name, 0) for name in views], [shown(rng.choice(list(views)), hue) for hue in hues]
    )


def lone(rng: np.random.Generator, collages: Collages) -> Scene:
    """One object of any size, anywhere on a bare table."""
    table = (textures.plain, textures.grain)[rng.integers(2)](rng)
    rgb = augment.unevenly_lit(rng, resized(table, (_SIDE, int(_SIDE * rng.uniform(0.6, 1)))), 2)
    scene, size = Scene(rgb, np.zeros(rgb.shape[:2], np.uint8), []), np.array(rgb.shape[1::-1])
    length = np.exp(rng.uniform(np.log(20), np.log(size[1])))
    centre = size / 2 + rng.uniform(-0.4, 0.4, 2) * (size - length)
    collages.paste(rng, scene, collages.any_names(rng, 1, 0.4)[0], centre, length)
    return replace(scene, rgb=augment.any_light(rng, scene.rgb, 0.6))


def heaped(rng: np.random.Generator, collages: Collages, asked: int, views: int) -> LookAlikes:
    """One cluttered place several times, with each object turned and partly hidden."""
    visits = [
        replace(scene, rgb=augment.any_light(rng, scene.rgb, 0.3))
        for scene in collages.revisited(rng, [170] * views + [100] * asked)
    ]
    count = min(rng.integers(4, 9), _MOST_TAUGHT // views)
    labels = range(len(visits[0].names), 0, -1)[:count]  # the least hidden
    taught = [
        _alone(scene, label)
        for label in labels
        for scene in visits[:views]
        if np.sum(scene.labels == label) > 700
    ]
    return LookAlikes(taught, visits[views:])


def rendered(
    rng: np.random.Generator, scenes: Sequence[Scene], asked: int, views: int
) -> LookAlikes:
    """Objects on tables, with depth. Half of the sets are painted in a few colours."""
    first, *others = (scenes[row] for row in rng.permutation(len(scenes)))
    names = {name for label, name in enumerate(first.names, 1) if _is_whole(first, label)}
    others.sort(key=lambda scene: -min(len(names & set(scene.names)), 3))
    chosen = [first, *others[: asked + 2 * (views - 1)]]
    shown = [
        (row, label)
        for row, scene in enumerate(chosen)
        for label, name in enumerate(scene.names, 1)
        if name in names and not 0 < row <= asked and _is_whole(scene, label)
    ]
    if rng.random() < 0.5:
        chosen = [augment.in_few_colours(scene, 6) for scene in chosen]
    chosen = [replace(scene, rgb=augment.any_light(rng, scene.rgb, 0.5)) for scene in chosen]
    taught = [_alone(chosen[row], label) for row, label in shown[:_MOST_TAUGHT]]
    return LookAlikes(taught, chosen[1 : 1 + asked])


def _in_condition(rng: np.random.Generator, scene: Scene, condition: Condition) -> Scene:
    """A blur is that of an object of usual size. Half of the first object may be hidden."""
    rgb, labels = changed_picture(scene.rgb, condition), scene.labels
    if condition.blur:
        rgb = cv2.GaussianBlur(rgb, (0, 0), 100 * condition.blur)
    if condition.hidden is not None and (labels == 1).any():
        angle, is_object = np.radians(condition.hidden), labels == 1
        along = np.tensordot([np.sin(angle), np.cos(angle)], np.indices(labels.shape), 1)
        edge = np.percentile(along[is_object], rng.uniform(45, 70))
        is_hidden = (along > edge) & (along < along[is_object].max() + 10)
        rgb[is_hidden], labels = rng.integers(30, 220, 3), labels * ~is_hidden
    return replace(scene, rgb=augment.with_noise(rng, rgb), labels=labels)


def _region(scene: Scene, name: str) -> Region:
    region = Region.from_mask(scene.labels == scene.names.index(name) + 1)
    assert region  # a labelled picture shows each of its objects
    return region


def _afar(scene: Scene, scale: float) -> Scene:
    size = scaled_size(scene.labels.shape, scale)
    margin = max(_SIDE - max(size), 0) // 2
    rgb = np.pad(resized(scene.rgb, size), ((margin, margin), (margin, margin), (0, 0)), "edge")
    return Scene(rgb, np.pad(sampled(scene.labels, size), margin), scene.names)


def _is_whole(scene: Scene, label: int) -> bool:
    region = Region.from_mask(scene.labels == label)
    if not (region and scene.names[label - 1]) or region.area < 1200 or region.reaches_edge:
        return False
    return bool(np.mean(~np.isin(scene.labels[region.box.slices], (0, label))) < 0.15)


def _alone(scene: Scene, label: int) -> Scene:
    return replace(
        scene, labels=(scene.labels == label).view(np.uint8), names=[scene.names[label - 1]]
    )


def laid(rgba: Array, behind: Array, length: float, roll: float) -> tuple[Array, Array]:
    """Returns a picture with a cut-out in its middle, and the cut-out's mask."""
    rgba = resized(rgba, scaled_size(rgba.shape, length / max(rgba.shape)))
    centre = np.array(rgba.shape[1::-1]) / 2
    warp: Array = cv2.getRotationMatrix2D(centre.tolist(), roll, 1)
    warp[:, 2] += _SIDE / 2 - centre
    rgba = cv2.warpAffine(rgba, warp, (_SIDE, _SIDE))
    mask = rgba[..., 3] > 200
    return np.where(mask[..., None], rgba[..., :3], behind), mask


def backdrop(rng: np.random.Generator, collages: Collages) -> Array:
    """Returns a part of a photo. A few pixels of it, enlarged, are a bare table or wall."""
    rgb = collages.photos[rng.integers(len(collages.photos))].rgb
    side = min(rgb.shape[:2]) * rng.choice([0.01, 0.02, 0.3, 1])
    corner = rng.random(2) * (np.array(rgb.shape[1::-1]) - side)
    return window(rgb, np.concatenate([corner, corner + side]), _SIDE)


def _in_catalogue(rng: np.random.Generator, faces: list[Array], name: str) -> Scene:
    canvas = np.full((_SIDE, _SIDE, 3), 255, np.uint8)
    angles = rng.normal(0, [20, 4, 0.1]) * rng.integers(2)
    cover = cartons.draw(
        rng, canvas, faces, angles, np.full(2, 0.52 * _SIDE), rng.uniform(170, 260)
    )
    canvas[cover] = augment.relit(rng, canvas, rng.normal(0, 0.04, 3), 0.5)[cover]
    return Scene(canvas, cover.view(np.uint8), [name])


def _in_shop(
    rng: np.random.Generator,
    collages: Collages,
    faces: list[Array],
    name: str,
    harshness: float,
    is_shown: bool = False,
) -> Scene:
    """Bent a little, and with glare. Unless it `is_shown`, it may be far, cut or in a hand."""
    rgb, spread = backdrop(rng, collages), 0.5 if is_shown else 1
    angles = spread * rng.normal([0, 14, 0], [26, 18, 12])
    angles[2] += (rng.random() < 0.1 and not is_shown) * rng.uniform(0, 360)
    length = rng.uniform(150, 260) if is_shown else 80 + 260 * rng.beta(2.4, 1.4)
    centre = _SIDE / 2 + spread * rng.normal(0, 20, 2)
    cover = cartons.draw(rng, rgb, faces, angles, centre, length)
    grid = np.indices((_SIDE, _SIDE), np.float32)[::-1]
    x, y = (
        axis + rng.uniform(0, harshness * length / 120) * textures.noise(rng, 5, 5, _SIDE)[..., 0]
        for axis in grid
    )
    rgb = cv2.remap(rgb, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    scene = Scene(rgb, cv2.remap(cover.view(np.uint8), x, y, cv2.INTER_NEAREST), [name])
    for hide, share in ((collages.with_hand, 0.6), (collages.with_occluders, 0.1)):
        if not is_shown and rng.random() < share:
            hidden = hide(rng, scene)
            scene = hidden if np.sum(hidden.labels == 1) > 0.65 * cover.sum() else scene
    across, down = rng.integers(3, 14, 2)
    glare = np.clip(textures.noise(rng, across, down, _SIDE) - rng.uniform(0.5, 3), 0, 1)
    rgb = (scene.rgb + rng.uniform(0.2, 0.9) * harshness * glare * (255 - scene.rgb)).astype(
        np.uint8
    )
    mixing = rng.normal(0, 0.025, (3, 3)) - rng.uniform(0, 0.35) * np.eye(3)
    rgb = augment.unevenly_lit(rng, cv2.transform(rgb, np.eye(3) + harshness * mixing), harshness)
    rgb = augment.any_light(rng, rgb, spread * harshness * 1.2)
    rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.3, 1))
    packed = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])[1]
    return replace(scene, rgb=cv2.imdecode(packed, cv2.IMREAD_COLOR))
