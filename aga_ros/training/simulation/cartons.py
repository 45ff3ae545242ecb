"""Families of printed cartons, whose members differ in a word, a stripe, a colour or a picture."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.imaging import resized, scaled_size

_WIDTH = 200  # pixels of a face
_WHITE, _INK, _BRAND, _ACCENT = range(4)  # rows of a palette
_FONTS = ("DejaVuS[ae]*[dnse].ttf", "STIXGeneral*.ttf", "cm[brst]*10.ttf")


class Element(NamedTuple):
    """Text, a picture or a plain patch, in a box that is in shares of the face."""

    box: tuple[float, float, float, float]
    colour: int
    text: str = ""
    font: int = 0
    picture: Array | None = None
    is_round: bool = False


class Carton(NamedTuple):
    """`faces` are the front, the side and the top. `size` is the width, height and depth."""

    faces: tuple[tuple[Element, ...], ...]
    palette: Array
    size: Array


def family(rng: np.random.Generator, any_picture: Callable[[], Array], count: int) -> list[Carton]:
    """`any_picture` returns an RGBA cut-out."""
    size = np.array([1, rng.uniform(0.7, 3), rng.uniform(0.3, 1)])
    palette = np.array([rng.uniform(215, 255) - rng.uniform(0, 15, 3), rng.uniform(0, 70, 3)])
    palette = np.vstack([palette, [_any_ink(rng) for _ in range(4)]])
    faces = tuple(_layout(rng, any_picture, size[1], busy) for busy in (1, 0.8, 0.4))
    members = [Carton(faces, palette, size)]
    while len(members) < count:
        member = members[0]
        for _ in range(rng.integers(1, 7)):
            member = _varied(rng, member, any_picture)
        members.append(member)
    return members


def reprinted(rng: np.random.Generator, carton: Carton, any_picture: Callable[[], Array]) -> Carton:
    """The same product from another press, or as its artwork: other inks, a cap, a seal, a date."""
    hsv = cv2.cvtColor(carton.palette[None].astype(np.float32) / 255, cv2.COLOR_RGB2HSV)
    hsv[..., 0] = (hsv[..., 0] + rng.normal(0, 6, len(carton.palette))) % 360
    hsv[..., 1:] = (hsv[..., 1:] * rng.lognormal(0, 0.12, (len(carton.palette), 2))).clip(0, 1)
    front, side, top = carton.faces
    for _ in range(rng.poisson(0.6)):
        half, (x, y) = (
            rng.uniform(0.05, 0.13),
            rng.choice([0.15, 0.5, 0.85], 2) + rng.normal(0, 0.05, 2),
        )
        box = (x - half, y - half / carton.size[1], x + half, y + half / carton.size[1])
        picture = any_picture() if rng.random() < 0.3 else None
        front += (Element(box, int(rng.integers(6)), picture=picture, is_round=True),)
    if rng.random() < 0.5:
        x, y = rng.uniform(0.2, 0.4, 2)
        top += (Element((x, y, x + 0.4, y + 0.5), _WHITE, is_round=True),)
    side = side if rng.random() < 0.5 else _layout(rng, any_picture, carton.size[1], 0.8)
    return Carton((front, side, top), 255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0], carton.size)


def redesigned(
    rng: np.random.Generator, carton: Carton, any_picture: Callable[[], Array]
) -> Carton:
    """Returns another edition of the same product, in which some texts and pictures have changed.

    A catalogue's picture is often older than the packages in the shop.
    """
    (ground, *elements), share = carton.faces[0], rng.uniform(0.15, 0.6)
    front = [ground]
    for element in elements:
        if rng.random() < share:
            left, top, right, bottom = element.box
            x, y = rng.normal(0, 0.04, 2)
            element = element._replace(box=(left + x, top + y, right + x, bottom + y))
            if element.text and rng.random() < 0.6:
                element = element._replace(text=_any_words(rng, len(element.text)))
            elif element.picture is not None and rng.random() < 0.3:
                element = element._replace(picture=any_picture())
        front.append(element)
    return carton._replace(faces=(tuple(front), *carton.faces[1:]))


def textures(carton: Carton) -> list[Array]:
    width, height, depth = carton.size
    shapes = (width, height), (depth, height), (width, depth)
    return [
        _printed(face, carton.palette, (round(_WIDTH * across), round(_WIDTH * down)))
        for face, (across, down) in zip(carton.faces, shapes)
    ]


def draw(
    rng: np.random.Generator,
    canvas: Array,
    faces: Sequence[Array],
    angles: Array,
    centre: Array,
    length: float,
) -> Array:
    """Draws a carton at a yaw, pitch and roll in degrees, and returns what it covers."""
    height, width, depth = *faces[0].shape[:2], faces[1].shape[1]
    turn, longest = Rotation.from_euler("yxz", angles, degrees=True), max(width, height)
    distance, cover = longest * rng.uniform(1.1, 3), np.zeros(canvas.shape[:2], bool)
    gable = rng.choice([0, 0.5]) * depth
    sides = (
        (0, (-1, -1, -1), (width, 0, 0), (0, height, 0)),
        (1, (1, -1, -1), (0, 0, depth), (0, height, 0)),
        (1, (-1, -1, 1), (0, 0, -depth), (0, height, 0)),
        (
            2,
            (-1, -1 - 2 * gable / height, not gable),
            (width, 0, 0),
            (0, gable, -depth / (1 + bool(gable))),
        ),
    )
    for number, origin, across, down in sides:
        corners = np.multiply(origin, [width, height, depth]) / 2
        corners = corners + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) @ [across, down]
        points = turn.apply(corners) + np.array([0, 0, distance])
        if np.cross(points[1] - points[0], points[3] - points[0]) @ points[0] <= 0:
            continue
        pixels = centre + points[:, :2] / points[:, 2:] * distance * length / longest
        scale = min(1.3 * length / longest, 1)
        face = resized(faces[number], scaled_size(faces[number].shape, scale))
        source = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * face.shape[1::-1] - 0.5
        warp = cv2.getPerspectiveTransform(source.astype("f"), pixels.astype("f"))
        shaded = cv2.convertScaleAbs(face, alpha=rng.uniform(0.65, 1.05) if number else 1)
        warped = cv2.warpPerspective(
            shaded, warp, cover.shape[::-1], borderMode=cv2.BORDER_REPLICATE
        )
        outline = cv2.fillConvexPoly(
            np.zeros(cover.shape, np.uint8), pixels.round().astype("i"), (1,)
        )
        cv2.copyTo(warped, outline, canvas)
        cover |= outline > 0
    return cover


def _layout(
    rng: np.random.Generator, any_picture: Callable[[], Array], aspect: float, busy: float
) -> tuple[Element, ...]:
    def colour() -> int:
        return int(rng.choice(6, p=[0.15, 0.15, 0.2, 0.35, 0.1, 0.05]))

    ground = int(rng.choice([_WHITE, _BRAND, _ACCENT], p=[0.6, 0.2, 0.2]))
    elements = [Element((0, 0, 1, 1), ground)]
    if rng.random() < 0.25:  # stripes
        count, ink, (top, bottom) = int(rng.integers(4, 12)), colour(), np.sort(rng.random(2))
        for start in np.arange(count) / count:
            is_upright = count % 2
            box = (
                (start, top, start + 0.5 / count, bottom)
                if is_upright
                else (0, start, 1, start + 0.5 / count)
            )
            elements.append(Element(box, ink))
    for _ in range(rng.integers(1, 4)):
        top, margin = rng.uniform(-0.1, 0.95), rng.choice([-0.1, 0.1, 0.25])
        box = (margin, top, 1 - margin, top + rng.uniform(0.04, 0.4))
        elements.append(Element(box, colour(), is_round=rng.random() < 0.3))
    for _ in range(rng.binomial(3, 0.5 * busy)):
        half, (x, y) = rng.uniform(0.15, 0.55), rng.uniform(0.3, 0.8, 2)
        box = (x - half, y - half / aspect, x + half, y + half / aspect)
        elements.append(Element(box, _INK, picture=any_picture()))
    top = rng.uniform(0.02, 0.15)
    while top < 0.92:
        line = rng.choice([0.05, 0.09, 0.16, 0.26]) * rng.uniform(0.8, 1.2) / max(aspect, 1)
        left, text = (
            rng.uniform(0.05, 0.3),
            _any_words(rng, int(np.clip(0.7 / line / aspect, 3, 26))),
        )
        ink = next(ink for ink in iter(colour, -1) if ink != ground)
        if rng.random() < 0.75 * busy:
            box = (left, top, 1 - left * rng.uniform(0.5, 1.5), top + line)
            elements.append(Element(box, ink, text, int(rng.integers(1000))))
        top += line * 1.15 + rng.exponential(0.05)
    return tuple(elements)


def _varied(rng: np.random.Generator, carton: Carton, any_picture: Callable[[], Array]) -> Carton:
    """A change is made on the front, and is large enough to be seen across a table."""
    front, kind = list(carton.faces[0]), rng.random()
    used = {element.colour for element in front if element.picture is None}
    if kind < 0.3 and _ACCENT in used:
        palette = carton.palette.copy()
        while np.abs(palette[_ACCENT] - carton.palette[_ACCENT]).max() < 70:
            palette[_ACCENT] = _any_ink(rng)
        return carton._replace(palette=palette)
    before = textures(carton)[0].astype(int)
    for row in rng.permutation(np.arange(1, len(front))):
        element = front[row]
        if element.text:
            new = element._replace(text=_any_words(rng, len(element.text)))
        elif element.picture is not None:
            new = element._replace(picture=any_picture())
        else:
            new = element._replace(colour=int((element.colour + rng.integers(1, 6)) % 6))
        varied = carton._replace(faces=((*front[:row], new, *front[row + 1 :]), *carton.faces[1:]))
        if np.mean(np.abs(textures(varied)[0] - before).max(axis=2) > 60) > 0.02:
            return varied
    return carton._replace(palette=np.roll(carton.palette, 1, axis=0))


def _printed(elements: Sequence[Element], palette: Array, size: tuple[int, int]) -> Array:
    face = Image.new("RGB", size)
    for element in elements:
        left, top, right, bottom = (np.array(element.box) * (size * 2)).round().astype(int).tolist()
        extent, colour = (max(right - left, 2), max(bottom - top, 2)), palette[element.colour]
        ink = tuple(colour.astype(int).tolist())
        if element.picture is not None:
            picture = Image.fromarray(resized(element.picture, extent))
            face.paste(picture, (left, top), picture)
        elif element.text:
            face.paste(ink, (left, top), Image.fromarray(resized(_letters(*element[2:4]), extent)))
        else:
            pen = ImageDraw.Draw(face)
            (pen.ellipse if element.is_round else pen.rectangle)((left, top, right, bottom), ink)
    return np.array(face)


@lru_cache(maxsize=512)
def _letters(text: str, font: int) -> Array:
    folder = Path(matplotlib.get_data_path()) / "fonts/ttf"
    paths = sorted(path for pattern in _FONTS for path in folder.glob(pattern))
    face = ImageFont.truetype(str(paths[font % len(paths)]), 40)
    page = Image.new("L", (60 * len(text), 80))
    ImageDraw.Draw(page).text((8, 8), text, 255, face, stroke_width=font % 3)
    return np.array(page.crop(page.getbbox()))


def _any_words(rng: np.random.Generator, length: int) -> str:
    text = "".join(rng.choice(list("aaeeiioubcdfghjklmnprsstv 135"), length))
    return (
        "Abcdefghklmnprstv"[rng.integers(17)].upper() + (text.upper() if length % 2 else text)[1:]
    )


def _any_ink(rng: np.random.Generator) -> Array:
    hsv = [rng.uniform(0, 360), rng.uniform(0.35, 1), rng.uniform(0.4, 1)]
    return cv2.cvtColor(np.array([[hsv]], np.float32), cv2.COLOR_HSV2RGB)[0, 0] * 255
