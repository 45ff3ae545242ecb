"""The masks that a teaching prompt may mean, each with the cues by which one is chosen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from aga_ros.arrays import Array
from aga_ros.attention.cells import Cells, scan
from aga_ros.attention.config import CONFIG
from aga_ros.attention.mask_decoding import Prompt, decode_masks, region_from_logits
from aga_ros.attention.proposals import Proposals, propose
from aga_ros.camera.picture import Picture
from aga_ros.imaging import box_areas, box_ious, resized, sampled
from aga_ros.networks.runtime import Networks
from aga_ros.networks.tasks import BOX_END, BOX_START, INCLUDED, SEGMENTER_SIDE
from aga_ros.records import Box, Region

CUES = 30
_SAME_GUESS = 0.96  # IoU


class Segment(NamedTuple):
    """`stability` is the share of the mask that stays when its threshold moves."""

    region: Region
    quality: float
    stability: float = 0.0
    is_boxed: bool = False


class Segmentation:
    """The segmenter on a window of one picture, by default the whole of it."""

    def __init__(self, networks: Networks, picture: Picture, window: Box | None = None) -> None:
        self._segmenter, self._shape = networks.segmenter, picture.rgb.shape
        self._window = window or Box(0, 0, self._shape[1], self._shape[0])
        self._image = resized(picture.rgb[self._window.slices], (SEGMENTER_SIDE,) * 2)

    def segments(self, prompts: Sequence[Array]) -> list[Segment]:
        """Each prompt has a row of x, y and label for each point. Empty masks are left out."""
        x, y, w, h = self._window
        scaled = [
            (rows - [x, y, 0]) * [SEGMENTER_SIDE / w, SEGMENTER_SIDE / h, 1] for rows in prompts
        ]
        found = []
        for rows, masks in zip(prompts, self._segmenter(self._image, scaled)):
            is_boxed = bool(rows[0, 2] == BOX_START)
            for rough, quality in zip(*masks):
                logits = cv2.GaussianBlur(rough, (3, 3), 0.8)  # or doubt shows as a chequer
                if region := region_from_logits(logits, self._window.corners, self._shape):
                    stability = np.count_nonzero(logits > 1) / np.count_nonzero(logits > -1)
                    found.append(Segment(region, float(quality), stability, is_boxed))
        return found


class Guesses(NamedTuple):
    """`cues` are (regions, CUES). The segmenter knows outlines; the other networks know what is a
    whole object, and see depth."""

    regions: list[Region]
    cues: Array

    @classmethod
    def in_box(cls, networks: Networks, picture: Picture, box: Box) -> Guesses:
        cells, proposals = _scanned(networks, picture)
        decoded = _decoded(networks, picture, [box.corners], None)
        boxes = [box.corners, *(segment.region.box.corners for segment in decoded[:1])]
        window = box.grown(max(max(box[2:]) // 2, 48), picture.rgb.shape)
        segments = Segmentation(networks, picture, window).segments([*map(box_prompt, boxes)])
        return cls._of(networks, picture, cells, proposals, [*segments, *decoded])

    @classmethod
    def at_point(cls, networks: Networks, picture: Picture, point: Array) -> Guesses:
        cells, proposals = _scanned(networks, picture)
        corners = proposals.corners
        holds = _holds(corners, point)
        decoded = _decoded(networks, picture, corners[holds][:5], point)
        segmentation, click = Segmentation(networks, picture), np.array([[*point, INCLUDED]])
        segments = segmentation.segments([click])
        # A click often gives only a part, so boxes that are larger than the surest are tried too.
        sizes = proposals.scores * holds * np.sqrt(box_areas(corners))
        sure = [segment.region.box for segment in [*segments, *decoded] if segment.quality > 0.5]
        boxes = [
            *_distinct([segment.region.box.corners for segment in decoded], 2),
            *corners[np.argsort(-sizes)[: min(holds.sum(), 2)]],
            *(_widened(box, picture) for box in sorted(sure, key=lambda box: box.w * box.h)[-1:]),
            *(box for box in _prominent(picture, cells, proposals)[:2] if _holds(box[None], point)),
        ]
        prompts = [np.vstack([box_prompt(box), click]) for box in _distinct(boxes, 6)]
        segments += [*segmentation.segments(prompts), *decoded]
        near = Box(int(point[0]), int(point[1]), 1, 1).grown(3, picture.rgb.shape)
        segments = [segment for segment in segments if segment.region.within(near).any()]
        return cls._of(networks, picture, cells, proposals, segments)

    @classmethod
    def of_main_object(cls, networks: Networks, picture: Picture) -> Guesses:
        cells, proposals = _scanned(networks, picture)
        size, boxes = np.array(picture.rgb.shape[1::-1]), _prominent(picture, cells, proposals)
        boxes = _distinct([*boxes, *proposals.corners[:1]], 5)  # the surest may be small and alone
        middles = [np.concatenate([size * margin, size * (1 - margin)]) for margin in (0.05, 0.22)]
        clicks = [np.array([[*size * [0.5, height], INCLUDED]]) for height in (0.4, 0.55)]
        segments = Segmentation(networks, picture).segments(
            [*clicks, *map(box_prompt, [*boxes, *middles])]
        )
        segments += _decoded(networks, picture, boxes, None)
        return cls._of(networks, picture, cells, proposals, segments)

    @classmethod
    def _of(
        cls,
        networks: Networks,
        picture: Picture,
        cells: Cells,
        proposals: Proposals,
        segments: Sequence[Segment],
    ) -> Guesses:
        ordered = sorted(segments, key=lambda segment: -segment.quality)
        covers = np.reshape(
            [cells.cover(segment.region) for segment in ordered], (-1, len(cells.scores))
        )
        shared = covers @ covers.T
        ious = shared / (shared.diagonal()[:, None] + shared.diagonal() - shared + 1e-6)
        kept: list[int] = []
        for row, segment in enumerate(ordered):
            twins = [ordered[other] for other in kept if ious[row, other] > _SAME_GUESS]
            if covers[row].any() and all(
                bool(twin.stability) != bool(segment.stability) for twin in twins
            ):
                kept.append(row)
        regions = [ordered[row].region for row in kept]
        again = decode_masks(
            networks.mask_decoder, picture, [Prompt.on(region) for region in regions]
        )
        qualities = np.array([segment.quality**3 for segment in ordered])
        nesting = _nesting_cues(shared, ordered)
        cues = [
            [
                *ordered[row][1:],
                ious[row] @ qualities / qualities.sum(),
                decoded.evidence.quality if decoded else 0,
                decoded.region.iou(region) if decoded else 0,
                proposals.backing(region.box.corners[None])[0],
                *_cell_cues(cells, covers[row], region),
                *_shape_cues(region),
                *_depth_cues(picture, region),
                *nesting[row],
            ]
            for row, region, decoded in zip(kept, regions, again)
        ]
        return cls(regions, np.reshape(cues, (-1, CUES)).astype(np.float32))


def _scanned(networks: Networks, picture: Picture) -> tuple[Cells, Proposals]:
    cells = scan(networks.proposal_network, picture)
    overview = scan(
        networks.proposal_network, picture, CONFIG.overview_side / max(picture.rgb.shape)
    )
    return cells, propose(cells, overview)


def _prominent(picture: Picture, cells: Cells, proposals: Proposals) -> list[Array]:
    """Returns a few boxes that are large, central and near."""
    size, corners = np.array(picture.rgb.shape[1::-1]), proposals.corners
    off_centre = np.linalg.norm((corners[:, :2] + corners[:, 2:]) / 2 / size - 0.5, axis=1)
    prominence = proposals.scores * box_areas(corners) ** 0.4 * np.exp(-5 * off_centre**2)
    if picture.depth is not None and len(corners):
        coarse = sampled(picture.depth, cells.shape[::-1])
        columns, rows = (
            np.minimum(proposals.points // cells.step, np.subtract(cells.shape[::-1], 1))
            .astype(int)
            .T
        )
        prominence = prominence / np.nan_to_num(coarse[rows, columns], nan=2.0) ** 2
    return _distinct(corners[np.argsort(-prominence)], 4)


def _holds(corners: Array, point: Array) -> Array:
    return np.all((corners[:, :2] <= point) & (point <= corners[:, 2:]), axis=1)


def _decoded(
    networks: Networks, picture: Picture, boxes: Sequence[Array] | Array, point: Array | None
) -> list[Segment]:
    masks = decode_masks(networks.mask_decoder, picture, [Prompt(box, point) for box in boxes])
    segments = [Segment(mask.region, mask.evidence.quality) for mask in masks if mask]
    return sorted(segments, key=lambda segment: -segment.quality)


def _distinct(boxes: Sequence[Array] | Array, count: int) -> list[Array]:
    kept: list[Array] = []
    for box in boxes:
        if len(kept) < count and not (kept and box_ious(box[None], np.array(kept)).max() > 0.75):
            kept.append(box)
    return kept


def _widened(box: Box, picture: Picture) -> Array:
    return box.grown(max(box[2:]) // 4, picture.rgb.shape).corners


def _nesting_cues(shared: Array, segments: Sequence[Segment]) -> Array:
    """For each: the best guess that it is a part of, the best and the mean part of it, its size."""
    areas = shared.diagonal() + 1e-6
    merits = np.array([segment.quality * segment.stability for segment in segments])
    is_part = (shared > 0.85 * areas[:, None]) & (areas > 1.25 * areas[:, None])
    is_large_part = is_part.T & (areas > 0.25 * areas[:, None])
    return np.column_stack(
        [
            (is_part * merits).max(axis=1, initial=0),
            (is_large_part * merits).max(axis=1, initial=0),
            is_part @ merits**2 / (np.sum(merits**2) + 1e-3),
            np.tanh(np.log(areas) - np.log(areas) @ merits**2 / (np.sum(merits**2) + 1e-3)),
        ]
    )


def box_prompt(corners: Array) -> Array:
    return np.column_stack([corners.reshape(2, 2), [BOX_START, BOX_END]])


def _cell_cues(cells: Cells, cover: Array, region: Region) -> list[Any]:
    """Whether its cells propose its box and those around it do not; hands; how distinct it is."""
    is_covered = (cover > 0.2).reshape(cells.shape).view(np.uint8)
    around = (cv2.dilate(is_covered, np.ones((5, 5), np.uint8)).ravel() > 0) & (cover < 0.05)
    inside, outside = cover / cover.sum(), around / max(around.sum(), 1)
    agreement = box_ious(region.box.corners[None], cells.corners)[0]
    own, other = inside @ cells.features, outside @ cells.features
    return [
        *(
            weights @ values
            for weights in (inside, outside)
            for values in (agreement, cells.scores, cells.people)
        ),
        np.linalg.norm(own),
        own @ other,
    ]


def _shape_cues(region: Region) -> list[float]:
    height, width = region.image_shape
    small = sampled(region.pixels, (48, 48)).view(np.uint8)
    outlines = cv2.findContours(np.pad(small, 1), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    hull = cv2.contourArea(cv2.convexHull(np.vstack(outlines))) if outlines else 0
    mask, (x, y) = region.full(), region.box.centre / [width, height] - 0.5
    border = np.concatenate([mask[1], mask[-2], mask[:, 1], mask[:, -2]])
    return [
        np.log(region.area / (width * height)) / 3 + 1,
        np.sqrt(region.area / (width * height)),
        small.sum() / (hull + 96),
        np.log(sum(map(len, outlines)) / 150 + 0.1),
        np.sqrt(border.mean()),
        3 * np.hypot(x, y),
        float(mask[height // 2, width // 2]),
    ]


def _depth_cues(picture: Picture, region: Region) -> list[float]:
    """Whether it has depth; how much of its outline is a step or a crease; the same within it."""
    window = region.box.grown(max(region.box[2:]) // 8 + 2, region.image_shape)
    depth = picture.depth_within(window.corners, 48)
    mask = sampled(region.within(window), (48, 48)).view(np.uint8)
    if depth is None or np.isfinite(depth[mask > 0]).sum() < 0.3 * mask.sum() + 1:
        return [0.0] * 4
    metres = np.nanmedian(depth[mask > 0]) * max(window[2:]) / picture.focal
    kernel = np.ones((5, 5), np.uint8)
    bend = np.abs(depth - cv2.blur(depth, (5, 5))) / metres
    inner = cv2.erode(mask, kernel) > 0
    outline, is_known = (cv2.dilate(mask, kernel) > 0) & ~inner, np.isfinite(bend)
    is_edge = np.tanh(60 * np.nan_to_num(bend))
    return [
        1.0,
        *(is_edge[part].sum() / (np.sum(is_known & part) + 5) for part in (outline, inner)),
        float(np.mean(~is_known[outline])),
    ]
