"""Random surface patterns for tables, walls and made-up objects."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from aga_ros.arrays import Array

SIDE = 256

# Many things share a few plain colours, and must then be told apart by their shape.
PAINTS = np.array(
    [
        (215, 215, 205), (35, 35, 38), (125, 125, 128), (170, 35, 30), (30, 45, 125),
        (215, 190, 45), (165, 130, 90), (40, 95, 55), (205, 115, 125),
        (90, 135, 185), (95, 55, 35), (215, 110, 35),
    ]
)  # fmt: skip


def random_colour(rng: np.random.Generator) -> Array:
    """RGB from 0 to 255; mostly muted, as indoor things are."""
    hsv = [rng.uniform(0, 360), rng.beta(1.0, 1.6), 0.08 + 0.92 * rng.beta(1.5, 0.9)]
    return cv2.cvtColor(np.array([[hsv]], np.float32), cv2.COLOR_HSV2RGB)[0, 0] * 255


def noise(rng: np.random.Generator, cells_x: int, cells_y: int, side: int = SIDE) -> Array:
    """(side, side, 1) smooth noise of about unit spread."""
    coarse = rng.standard_normal((cells_y, cells_x)).astype(np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)[..., None]


def uniform(rng: np.random.Generator) -> Array:
    """One colour, which gives a stereo matcher nothing to hold on to."""
    return _as_image(np.tile(random_colour(rng), (SIDE, SIDE, 1)))


def plain(rng: np.random.Generator) -> Array:
    return _as_image(random_colour(rng) * (1 + 0.02 * noise(rng, 4, 4)))


def grain(rng: np.random.Generator, colour: Array | None = None, side: int = SIDE) -> Array:
    """Streaks, like wood or brushed metal."""
    streaks = 0.07 * noise(rng, 4, side // 8, side) + 0.05 * noise(rng, side // 8, side // 2, side)
    return _as_image((random_colour(rng) if colour is None else colour) * (1 + streaks))


def tiles(rng: np.random.Generator) -> Array:
    count = int(rng.integers(2, 24))
    pattern = rng.random((count, count)) < 0.5
    if rng.random() < 0.5:
        pattern = np.indices((count, count)).sum(axis=0) % 2 == 0
    palette = _as_image(np.stack([random_colour(rng), random_colour(rng)]))
    return cv2.resize(palette[pattern.astype(int)], (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)


def printed(rng: np.random.Generator) -> Array:
    """Bands and lettering on a plain ground, like packaging."""
    image = plain(rng)
    for _ in range(rng.integers(0, 4)):
        top = int(rng.integers(0, SIDE))
        image[top : top + int(rng.integers(3, 80))] = random_colour(rng)
    return lettered(rng, image)


def scattered(rng: np.random.Generator, colours: Array, count: int) -> Array:
    """Discs, strokes and polygons on the first of these colours, like wrapping paper."""
    image = _as_image(np.tile(colours[0], (SIDE, SIDE, 1)))
    for colour in rng.choice(colours[1:], count).tolist():
        size, kind = rng.uniform(0.04, 0.2) * SIDE, rng.integers(3)
        points = (rng.uniform(0, SIDE, 2) + rng.uniform(-size, size, (4, 2))).astype(np.int32)
        if kind == 0:
            cv2.circle(image, points[0].tolist(), int(size / 2), colour, -1)
        elif kind == 1:
            cv2.polylines(image, [points], False, colour, int(size / 5))
        else:
            cv2.fillPoly(image, [points], colour)
    return image


def lettered(rng: np.random.Generator, image: Array) -> Array:
    for _ in range(rng.integers(1, 6)):
        word = "".join(chr(code) for code in rng.integers(48, 123, rng.integers(2, 9)))
        origin = (int(rng.integers(0, SIDE // 2)), int(rng.integers(20, SIDE)))
        font, height, stroke = int(rng.integers(0, 5)), rng.uniform(0.4, 2), int(rng.integers(1, 4))
        cv2.putText(image, word, origin, font, height, random_colour(rng).tolist(), stroke)
    return image


def photo_patch(rng: np.random.Generator, photos: Sequence[Array]) -> Array:
    photo = photos[rng.integers(len(photos))]
    side = int(min(photo.shape[:2]) * rng.uniform(0.15, 1.0))
    top, left = (int(rng.integers(0, extent - side + 1)) for extent in photo.shape[:2])
    patch = photo[top : top + side, left : left + side]
    return cv2.resize(patch, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def packaging(rng: np.random.Generator, photos: Sequence[Array]) -> Array:
    """Six busy faces in a row. Pictures and panels on a package are not objects of their own."""
    ground, faces = random_colour(rng), []
    for _ in range(6):
        face = _as_image(
            np.tile(ground if rng.random() < 0.6 else random_colour(rng), (SIDE, SIDE, 1))
        )
        for _ in range(rng.integers(0, 5)):
            cover = np.zeros((SIDE, SIDE), np.uint8)
            centre, half = rng.integers(0, SIDE, 2), rng.integers(20, 130, 2)
            if rng.random() < 0.4:
                cv2.ellipse(cover, centre.tolist(), (half // 2 + 10).tolist(), 0, 0, 360, (1,), -1)
            else:
                cv2.rectangle(cover, (centre - half).tolist(), (centre + half).tolist(), (1,), -1)
            face = cv2.copyTo(
                photo_patch(rng, photos) if rng.random() < 0.5 else printed(rng), cover, face
            )
        faces.append(
            cv2.resize(lettered(rng, face), (SIDE // 2,) * 2, interpolation=cv2.INTER_AREA)
        )
    return np.hstack(faces)


def any_surface(rng: np.random.Generator, photos: Sequence[Array]) -> Array:
    kind = rng.choice(5, p=[0.3, 0.15, 0.08, 0.17, 0.3])
    return photo_patch(rng, photos) if kind == 4 else (plain, grain, tiles, printed)[kind](rng)


def _as_image(values: Array) -> Array:
    return np.clip(values, 0, 255).astype(np.uint8)
