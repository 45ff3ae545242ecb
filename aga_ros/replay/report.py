"""report.html: what a replay saw, on one page that needs no other file. Its size is bounded."""

from __future__ import annotations

import base64
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np

from aga_ros.camera.scene import Scene
from aga_ros.io.drawing import portrait, with_axes
from aga_ros.io.pictures import encode_picture
from aga_ros.records import Box, Detection
from aga_ros.replay.anomalies import tallies
from aga_ros.service.processing import Outcome

_MOST_STRANGERS, _LEAST_FRAMES = 48, 3
_MOST_SAMPLES = 600
_WIDTH = 720
_STYLE = """
body { font: 15px system-ui, sans-serif; max-width: 1000px; margin: 2em auto; padding: 0 1em }
body { overflow-wrap: anywhere } h2 { border-bottom: 1px solid #ccc; margin-top: 1.6em }
h3, article p { margin: 0 0 .3em } article { display: flex; gap: 1em; margin: 1em 0 }
article img { width: 128px; height: 128px } article div { flex: 1; min-width: 0 }
code { display: block; background: #f2f2f2; padding: .5em; user-select: all }
svg { width: 100%; font-size: 11px } td { padding: .1em 1em .1em 0 }
"""


@dataclass
class _History:
    """`spans` are when it was seen. One sample in `every` of its depths is kept."""

    frames: int = 0
    posed: int = 0
    merit: float = -1.0
    picture: bytes = b""
    best: tuple[float, Box] = (0.0, Box(0, 0, 0, 0))
    words: str = ""
    spans: list[list[float]] = field(default_factory=list)
    depths: list[tuple[float, float]] = field(default_factory=list)
    every: int = 1

    def add(self, found: Detection, scene: Scene, time: float, before: float) -> None:
        if self.spans and self.spans[-1][1] >= before:
            self.spans[-1][1] = time
        else:
            self.spans.append([time, time])
        if len(self.spans) > _MOST_SAMPLES:  # the shortest gap is too short to draw by now
            gap = int(np.argmin([b[0] - a[1] for a, b in zip(self.spans, self.spans[1:])]))
            self.spans[gap][1] = self.spans.pop(gap + 1)[1]
        if found.depth and self.frames % self.every == 0:
            self.depths.append((time, found.depth))
        if len(self.depths) > _MOST_SAMPLES:
            self.depths, self.every = self.depths[::2], 2 * self.every
        self.frames += 1
        merit = found.region.area * (0.2 if found.region.reaches_edge else 1)
        self.posed += found.pose is not None
        merit *= 1 if found.pose is None else 2
        if merit > 1.15 * self.merit:
            self.merit, self.best = merit, (time, found.box)
            rgb = with_axes(scene, found)
            self.picture = encode_picture(portrait(rgb, found.region), ".jpg", 85)
            self.words = ", ".join(word for word, p in found.attributes.items() if p >= 0.5)


class Report:
    """`enroll_options` follow the name in a command that enrolls from this recording."""

    def __init__(self, title: str, enroll_options: Sequence[str]) -> None:
        self._title, self._enroll_options = title, enroll_options
        self._known: dict[str, _History] = {}
        self._strangers: dict[int | None, _History] = {}
        self._first, self._last, self.frames = np.inf, -np.inf, 0

    @property
    def sightings(self) -> dict[str, int]:
        return {name: history.frames for name, history in sorted(self._known.items())}

    def add(self, outcome: Outcome) -> None:
        time = outcome.synced.offset
        for found in {
            detection.label or detection.track_id: detection
            for detection in outcome.detections[::-1]
        }.values():
            if found.label:
                self._strangers.pop(found.track_id, None)
                history = self._known.setdefault(found.label, _History())
            else:
                history = self._strangers.setdefault(found.track_id, _History())
            history.add(found, outcome.scene, time, self._last)
        if len(self._strangers) > 8 * _MOST_STRANGERS:
            in_view = {detection.track_id for detection in outcome.detections}
            kept = {*self._longest_seen(), *in_view}
            self._strangers = {
                key: history for key, history in self._strangers.items() if key in kept
            }
        self._first, self._last, self.frames = min(self._first, time), time, self.frames + 1

    def html(
        self, enrolled: Sequence[str], summary: Mapping[str, Any], map_section: str = ""
    ) -> str:
        """`summary` is what summary.json holds."""
        topics = ", ".join(f"{topic} ({role})" for role, topic in summary["topics"].items())
        anomalies = [
            f"<p>{kind.title.capitalize()}: {escape(tally)}."
            + f" To fix: {escape(kind.fix)}." * bool(total)
            + "</p>"
            for kind, total, tally in tallies(summary)
        ]
        known = [
            self._article(name, history, self._plot(history))
            for name, history in sorted(self._known.items())
        ]
        unseen = ", ".join(name for name in enrolled if name not in self._known)
        strangers = [
            self._article(f"Track {key}", history, f"<code>{escape(self._command(history))}</code>")
            for key, history in ((key, self._strangers[key]) for key in self._longest_seen())
            if history.frames >= min(_LEAST_FRAMES, self.frames)
        ]
        return "\n".join(
            [
                '<!doctype html><html lang="en"><meta charset="utf-8">',
                '<meta name="viewport" content="width=device-width">',
                f"<title>{escape(self._title)}</title><style>{_STYLE}</style>",
                f"<h1>{escape(self._title)}</h1>",
                f"<p>{self.frames} frames, from {self._first:.1f} to {self._last:.1f} s.</p>",
                f"<p>Topics: {escape(topics)}.</p>" if topics else "",
                '<section id="anomalies"><h2>Problems</h2>',
                *anomalies,
                f"<h3>Frames with another problem</h3>{_table(summary['problems'])}</section>",
                '<section id="objects"><h2>Enrolled objects</h2>',
                *(known or ["<p>None was seen.</p>"]),
                f"<p>Not seen: {escape(unseen)}</p>" if unseen else "",
                f'</section>{map_section}<section id="strangers"><h2>Strangers</h2>',
                "<p>To enroll one, run its command with a name for NAME.</p>" if strangers else "",
                *(strangers or ["<p>None.</p>"]),
                '</section><section id="dropped"><h2>Dropped frames</h2>',
                f"{_table(summary['dropped'])}</section></html>\n",
            ]
        )

    def _longest_seen(self) -> list[int | None]:
        return sorted(self._strangers, key=lambda key: -self._strangers[key].frames)[
            :_MOST_STRANGERS
        ]

    def _command(self, history: _History) -> str:
        time, box = history.best
        where = ["--at", f"{time:.3f}", "--box", *map(str, box)]
        return shlex.join(["aga", "enroll", "NAME", *where, *self._enroll_options])

    def _article(self, name: str, history: _History, rest: str) -> str:
        bars = "".join(
            f'<rect x="{self._x(a):.1f}" width="{max(self._x(b) - self._x(a), 2):.1f}" height="12" '
            f'fill="#0072b2"><title>{a:.2f} to {b:.2f} s</title></rect>'
            for a, b in history.spans
        )
        posed = f", with a pose in {history.posed}" * bool(history.posed)
        return (
            f'<article><img alt="{escape(name)}" '
            f'src="data:image/jpeg;base64,{base64.b64encode(history.picture).decode()}">'
            f"<div><h3>{escape(name)}</h3>"
            f"<p>Seen in {history.frames} frames{posed}. {escape(history.words)}</p>"
            f'<svg viewBox="0 0 {_WIDTH + 60} 28" class="timeline">'
            f'<rect x="50" width="{_WIDTH}" height="12" fill="#e4e4e4"/>{bars}'
            f'<text y="10">seen</text><text x="50" y="25">{self._first:.1f} s</text>'
            f'<text x="{50 + _WIDTH}" y="25" text-anchor="end">{self._last:.1f} s</text></svg>'
            f"{rest}</div></article>"
        )

    def _plot(self, history: _History) -> str:
        if not history.depths:
            return "<p>No depth.</p>"
        depths = [depth for _, depth in history.depths]
        low, high = min(depths) - 0.01, max(depths) + 0.01
        dots = "".join(
            f'<circle cx="{self._x(t):.1f}" cy="{60 * (high - depth) / (high - low):.1f}" r="1.6"/>'
            for t, depth in history.depths
        )
        return (
            f'<svg viewBox="0 0 {_WIDTH + 60} 62" class="depth">'
            f'<rect x="50" width="{_WIDTH}" height="60" fill="#f6f6f6"/>'
            f'<g fill="#d55e00">{dots}</g>'
            f'<text y="10">{high:.2f} m</text><text y="34">depth</text>'
            f'<text y="58">{low:.2f} m</text></svg>'
        )

    def _x(self, time: float) -> float:
        return 50 + _WIDTH * (time - self._first) / max(self._last - self._first, 1e-6)


def _table(counts: Mapping[str, int]) -> str:
    rows = [f"<tr><td>{n}</td><td>{escape(cause)}</td></tr>" for cause, n in counts.items() if n]
    return f"<table>{''.join(rows)}</table>" if rows else "<p>None.</p>"
