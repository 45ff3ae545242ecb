"""A replay's map: as map.json, and drawn from above for the report."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from html import escape

import numpy as np
from scipy.spatial.transform import Rotation

from aga_ros.arrays import Array
from aga_ros.io.drawing import colour_of
from aga_ros.mapping.objects import GONE, MapObject
from aga_ros.service.processing import Outcome

_WIDTH, _HEIGHT, _MARGIN = 780, 480, 50  # pixels
_MOST_POINTS, _MOST_LISTED = 1000, 200
_CORNERS = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) / 2


class MapView:
    """Keeps an even sample of the camera's path, whose size is bounded."""

    def __init__(self) -> None:
        self.path: list[list[float]] = []
        self._frames, self._every = 0, 1

    def add(self, outcome: Outcome) -> None:
        if (pose := outcome.frame.camera_pose) is None:
            return
        if self._frames % self._every == 0:
            self.path.append(pose[:3, 3].round(4).tolist())
        if len(self.path) > _MOST_POINTS:
            self.path, self._every = self.path[::2], 2 * self._every
        self._frames += 1

    def json(self, frame_id: str, objects: Sequence[MapObject]) -> str:
        entries = [found.to_json() for found in objects]
        return json.dumps({"frame_id": frame_id, "objects": entries, "path": self.path})

    def html(self, frame_id: str, objects: Sequence[MapObject]) -> str:
        named = [found for found in objects if found.label][:_MOST_LISTED]
        rows = "".join(
            f'<tr><td><img alt="" style="max-width: 64px; max-height: 64px" src="data:image/jpeg;'
            f'base64,{base64.b64encode(found.thumbnail.jpeg).decode()}"></td>'
            f"<td>{escape(found.summary(frame_id))}</td></tr>"
            for found in named
        )
        return (
            f'<section id="map"><h2>Map</h2><p>The frame {escape(frame_id)} from above, with x to '
            "the right. The line is the camera's path, from the dot. Unknown objects are grey, and "
            f"those that are gone are dashed.</p>{self._drawing(objects)}<table>{rows}</table>"
            "</section>"
        )

    def _drawing(self, objects: Sequence[MapObject]) -> str:
        path = np.array(self.path)[:, :2]
        outlines = [
            (Rotation.from_quat(x.orientation).apply(_CORNERS * x.size) + x.position)[:, :2]
            for x in objects
        ]
        points = np.vstack([path, *outlines])
        middle, extent = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
        scale = min((np.array([_WIDTH, _HEIGHT]) - 2 * _MARGIN) / np.maximum(extent, 0.3))

        def drawn(metres: Array) -> Array:
            return np.asarray((metres - middle) * [scale, -scale] + [_WIDTH / 2, _HEIGHT / 2])

        def listed(metres: Array) -> str:
            return " ".join(f"{x:.1f},{y:.1f}" for x, y in drawn(metres))

        (x, y), bar = drawn(path[0]), 10 ** np.floor(np.log10(_WIDTH / 3 / scale))
        parts = [
            f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="#f6f6f6"/>',
            f'<polyline points="{listed(path)}" fill="none" stroke="#0072b2" stroke-width="2"/>',
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="#0072b2"/>',
            f'<path d="M10 {_HEIGHT - 10}h{bar * scale:.1f}" stroke="#000"/>',
            f'<text x="10" y="{_HEIGHT - 15}">{bar:g} m</text>',
        ]
        for found, outline in zip(objects, outlines):
            style = f'fill="rgb{colour_of(found)}"'
            style = 'fill="none" stroke-dasharray="3"' if found.state == GONE else style
            parts.append(f'<polygon points="{listed(outline)}" stroke="#555" {style}/>')
        for found, outline in zip(objects, outlines):
            (x, _), top = drawn(outline).mean(axis=0), drawn(outline)[:, 1].min() - 4
            text = f'<text x="{x:.1f}" y="{top:.1f}" text-anchor="middle">'
            parts += [f"{text}{escape(found.label)}</text>"] if found.label else []
        return f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" class="map">{"".join(parts)}</svg>'
