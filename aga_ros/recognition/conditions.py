"""The harsh conditions for which a taught view is synthesized, and how a query's are measured.

The learned metric ignores small changes of light, but not these. A view that is synthesized as
dark or half hidden also resembles much clutter, so it counts only as far as it fits the query.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import softmax

from aga_ros.arrays import Array
from aga_ros.imaging import is_grey, resized
from aga_ros.networks.tasks import MaskedCrop
from aga_ros.recognition.colours import log_colours
from aga_ros.recognition.embedding import masked_crop
from aga_ros.records import Region

_SIDE = 32  # pixels, to which a picture is shrunk for measuring its light
_OCCLUDER_GREY = 120
_CLIPPED = 250  # the grey level from which a pixel counts as clipped
_CLIPPED_COLUMN, _WHITE_SHARE = -2, 0.25


class Condition(NamedTuple):
    """`mixing` is the matrix from the taught colours to the seen ones.

    `blur` is a share of the crop's side. `hidden` is the direction, in degrees, of a hidden half.
    """

    kind: str
    mixing: Array = np.eye(3)
    blur: float = 0.0
    hidden: float | None = None


CONDITIONS = (
    Condition("unchanged"),
    *(Condition("bright", gain * np.eye(3)) for gain in (1.7, 3.2)),
    *(Condition("dark", gain * np.eye(3)) for gain in (0.5, 0.2)),
    *(
        Condition("tinted", np.diag(gains))
        for gains in ((1.3, 1, 0.62), (0.62, 1, 1.3), (0.8, 1.15, 0.8), (1.15, 0.8, 1.15))
    ),
    Condition("grey", np.tile([0.299, 0.587, 0.114], (3, 1))),
    # Most dyes are bright in the near infrared, of which red is the best guess.
    Condition("grey", np.tile([1.0, 0.25, 0.15], (3, 1))),
    Condition("blurred", blur=0.025),
    *(Condition("hidden", hidden=degrees) for degrees in (0, 90, 180, 270)),
)
KINDS = ("bright", "dark", "tinted", "grey", "blurred", "hidden")
IS_KIND = np.array([[one.kind == kind for kind in KINDS] for one in CONDITIONS], np.float32)
_EXPOSURES = [np.flatnonzero(IS_KIND[:, KINDS.index(kind)]) for kind in ("bright", "dark")]


def changed_picture(rgb: Array, condition: Condition) -> Array:
    """Returns a picture in the condition's light."""
    return cv2.transform(rgb, condition.mixing)


def changed_crop(crop: MaskedCrop, condition: Condition) -> MaskedCrop:
    """Returns an object's crop as it would be in this condition."""
    rgb, mask = changed_picture(crop[0], condition), crop[1]
    if condition.blur:
        rgb = cv2.GaussianBlur(rgb, (0, 0), condition.blur * len(rgb))
    if condition.hidden is None:
        return rgb, mask
    angle, is_object = np.radians(condition.hidden), mask >= min(128, mask.max())
    along = np.tensordot([np.sin(angle), np.cos(angle)], np.indices(mask.shape), 1)
    is_hidden = along > np.median(along[is_object])
    rgb[is_hidden] = _OCCLUDER_GREY
    visible = Region.from_mask(is_object & ~is_hidden)
    assert visible  # at least half of the pixels are not beyond the median
    return masked_crop(rgb, visible)


def light_of(rgb: Array) -> Array:
    """Measures a whole picture's exposure, clipping, colour cast and lack of colour."""
    pixels = rgb[:: len(rgb) // _SIDE + 1, :: rgb.shape[1] // _SIDE + 1].reshape(-1, 3)
    colours = log_colours(pixels)
    colours = colours[np.argsort(colours[:, 0], kind="stable")]
    brightest = colours[-len(colours) // 10 :].mean(axis=0)
    clipped = np.sqrt(np.mean(pixels >= _CLIPPED))
    return np.array([*colours.mean(axis=0), *brightest, clipped, is_grey(rgb)], np.float32)


def measured(crop: MaskedCrop, light: Array) -> Array:
    """Returns the attributes by which a query's condition is told, ending in its picture's `light`.

    They are the object's own light, colourfulness and sharpness, and the moments of its outline.
    """
    fine = cv2.resize(cv2.cvtColor(crop[0], cv2.COLOR_RGB2GRAY), (2 * _SIDE,) * 2)
    rgb, mask = (resized(image, (_SIDE, _SIDE)) for image in crop)
    inside = mask >= min(230, mask.max())
    pixels, colours = rgb[inside], log_colours(rgb[inside])
    detail = [
        resized(cv2.absdiff(fine, cv2.blur(fine, (side, side))), (_SIDE, _SIDE))[inside].mean()
        for side in (3, 9)
    ]
    moments = cv2.moments(mask)
    own = [
        *colours.mean(axis=0),
        colours[:, 0].max(),
        np.sqrt(np.mean(pixels >= _CLIPPED)),
        np.sqrt(np.abs(colours[:, 1:]).mean()),
        np.log((detail[0] + 0.2) / (detail[1] + 1)),
        np.log((moments["mu20"] + 1) / (moments["mu02"] + 1)) / 2,
    ]
    return np.concatenate([own, light], dtype=np.float32)


def is_on_white(attributes: Array) -> Array:
    """Tells, from (..., attributes), whether much of a picture is pure white, as in a catalogue."""
    return attributes[..., _CLIPPED_COLUMN] ** 2 > _WHITE_SHARE


def expected(crop: MaskedCrop, picture: Array) -> Array:
    """Returns the attributes that a taught view would have in each of the conditions."""
    small = np.ascontiguousarray(picture[:: len(picture) // 96 + 1, :: picture.shape[1] // 96 + 1])
    return np.array(
        [
            measured(changed_crop(crop, one), light_of(changed_picture(small, one)))
            for one in CONDITIONS
        ]
    )


def fits(weights: Mapping[str, Array], cosines: Array, differences: Array) -> tuple[Array, Array]:
    """Returns the probability of each condition, and how far each one's attributes are off.

    `cosines` are (..., conditions), of a query with a view's synthesized embeddings. `differences`
    are (..., conditions, attributes), between the query's attributes and the expected ones.
    """
    misfits = np.abs(differences) @ weights["conditions.attributes"]
    logits = weights["conditions.priors"] + weights["conditions.sharpness"] * cosines - misfits
    shares = softmax(logits, axis=-1)
    # A change of exposure alters a dark object less than its attributes suggest. So half of an
    # exposure's probability goes to the strength whose embedding is nearest.
    for rows in _EXPOSURES:
        nearness = softmax(weights["conditions.sharpness"] * cosines[..., rows], axis=-1)
        total = shares[..., rows].sum(axis=-1, keepdims=True)
        shares[..., rows] = (shares[..., rows] + total * nearness) / 2
    return shares, misfits
