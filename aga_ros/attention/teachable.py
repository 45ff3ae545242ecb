"""Refuses to teach what is no object: a bare surface, a scene, or an object's surroundings."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.mask_decoding import Prompt, decode_masks
from aga_ros.attention.search import NO_FILTERS, search, visible_proposals
from aga_ros.camera.picture import Picture
from aga_ros.errors import InputError
from aga_ros.imaging import resized
from aga_ros.networks.runtime import Networks
from aga_ros.records import Region


@dataclass(frozen=True)
class TeachableConfig:
    min_area: int = 40  # pixels
    large: float = 0.4  # of the picture
    filling: float = 0.85  # of the picture: such a mask must be a tight crop of one object
    bare: float = 10.0  # Lab units by which a picture's parts differ, shading apart
    scene_lead: float = 0.5  # by which a small object's objectness beats any large one's
    min_evidence: float = 0.04  # the mask's quality times the score of its proposal
    min_flat_evidence: float = 0.15  # the same for what lies in a table or a wall
    min_drawn_evidence: float = 0.004  # and for a mask that was given
    min_contrast: float = 1.0  # standard deviations between the colours inside and around


CONFIG = TeachableConfig()


def require_object(
    networks: Networks,
    picture: Picture,
    region: Region,
    *,
    is_drawn: bool,
    is_flat: bool,
    is_uncropped: bool,
) -> None:
    """Raises an InputError that says why the region is no object.

    A mask that the user has drawn is believed if it clearly differs from its surroundings.
    """
    height, width = region.image_shape
    if region.area < CONFIG.min_area:
        raise InputError(f"the mask has {region.area} px, and an object needs {CONFIG.min_area}")
    if is_drawn and _surrounds_something(region):
        raise InputError("the mask looks inverted; it must be white on the object")
    is_filling = region.area > CONFIG.filling * height * width
    if is_uncropped and (is_filling or region.box.w > 0.98 * width):
        raise InputError(
            "what was taken spans the camera's whole view, like a table or a wall; "
            "hold the object up so that all of it shows, or give a box around it"
        )
    if not is_drawn and _is_cut_from_a_surface(picture.rgb, region):
        raise InputError("no object stands out, only a bare surface; if it is one, give its mask")
    if is_filling:
        _require_tight_crop(networks, picture, region)
    elif not (is_drawn and _contrast(picture.rgb, region) > CONFIG.min_contrast):
        usual = CONFIG.min_drawn_evidence if is_drawn else CONFIG.min_evidence
        needed = CONFIG.min_flat_evidence if is_flat and not is_drawn else usual
        if _evidence(networks, picture, region) < needed:
            raise InputError(
                f"no object stands out at ({', '.join(map(str, region.box))}), only a bare "
                "surface; if one is there, give its mask"
            )


def _require_tight_crop(networks: Networks, picture: Picture, region: Region) -> None:
    area, unevenness = picture.rgb[..., 0].size, _unevenness(picture.rgb)
    if unevenness < CONFIG.bare and _evidence(networks, picture, region) < CONFIG.min_evidence:
        raise InputError("the picture shows a bare surface, and no object")
    candidates = search(networks, picture)
    large = [found.objectness for found in candidates if found.region.area > CONFIG.large * area]
    small = [
        found.objectness
        for found in candidates
        if found.region.area < 0.25 * area and not found.region.reaches_edge
    ]
    if max(small, default=0) - max(large, default=0) > CONFIG.scene_lead:
        raise InputError(
            "the mask covers the whole picture, which shows more than one object; "
            "give a box, a point or a mask of the object alone"
        )


def _is_cut_from_a_surface(rgb: Array, region: Region) -> bool:
    """A segmenter outlines something even where there is nothing."""
    return (
        region.area > CONFIG.large * rgb[..., 0].size
        and _unevenness(rgb) < CONFIG.bare
        and _contrast(rgb, region) < CONFIG.min_contrast
    )


def _surrounds_something(region: Region) -> bool:
    """Whether it holds most of the picture's border, and what it leaves out lies within."""
    mask = region.full()
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    outline = np.count_nonzero(mask[1:] != mask[:-1]) + np.count_nonzero(
        mask[:, 1:] != mask[:, :-1]
    )
    return bool(border.mean() > 0.5 and outline > 2.5 * np.count_nonzero(~border))


def _evidence(networks: Networks, picture: Picture, region: Region) -> float:
    (mask,) = decode_masks(networks.mask_decoder, picture, [Prompt(region.box.corners)])
    backing = visible_proposals(networks, picture, NO_FILTERS).backing(region.box.corners[None])
    return (mask.evidence.quality if mask else 0.0) * float(backing[0])


def _contrast(rgb: Array, region: Region) -> float:
    window = region.box.grown(max(region.box[2:]) // 10 + 2, region.image_shape)
    lab, inside = cv2.cvtColor(rgb[window.slices], cv2.COLOR_RGB2LAB), region.within(window)
    if inside.all():
        return 0.0
    inner, around = lab[inside].astype(float), lab[~inside].astype(float)
    spreads = inner.std(axis=0) + 2, around.std(axis=0) + 2
    apart = np.linalg.norm((inner.mean(axis=0) - around.mean(axis=0)) / np.mean(spreads, axis=0))
    return float(max(apart, np.abs(np.log(spreads[0] / spreads[1])).max()))


def _unevenness(rgb: Array) -> float:
    """Returns how far the colours of an 8 x 8 grid are from a smooth shading."""
    lab = cv2.cvtColor(resized(rgb, (8, 8)), cv2.COLOR_RGB2LAB).reshape(-1, 3).astype(float)
    y, x = np.indices((8, 8)).reshape(2, -1)
    basis = np.stack([np.ones(64), x, y, x * x, y * y, x * y], axis=1)
    shading = basis @ np.linalg.lstsq(basis, lab, rcond=None)[0]
    return float(np.linalg.norm(lab - shading, axis=1).mean())
