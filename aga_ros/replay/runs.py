"""One replay, from its bags to its folder of results."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from aga_ros.io.bags import Recording
from aga_ros.io.footage import Footage, open_recording
from aga_ros.io.source import Source
from aga_ros.perceiver import Perceiver
from aga_ros.replay.anomalies import Anomalies
from aga_ros.replay.as_recorded import Recorded, decisive
from aga_ros.replay.map_view import MapView
from aga_ros.replay.report import Report
from aga_ros.replay.results import MAP, Results
from aga_ros.replay.runner import Selection, replay
from aga_ros.service.state import state_of
from aga_ros.settings import Settings

SUMMARY = "summary.json"


@dataclass(frozen=True)
class Run:
    """`bags` may also name one video or folder of pictures, and `rate` its frames a second."""

    bags: Sequence[Path]
    out: Path
    gallery: Path | None = None
    settings: Settings = field(default_factory=Settings)
    source: Source = field(default_factory=Source)
    selection: Selection = field(default_factory=Selection)
    target_frame: str = ""
    overwrite: bool = False
    as_recorded: bool = False
    rate: float | None = None
    map_file: Path | None = None

    def made_with(self, perceiver: Perceiver) -> dict[str, Any]:
        """What its results depend on."""
        return {
            **decisive(state_of(perceiver)),
            "options": self._options(),
            "part": [self.selection.start, str(self.selection.duration), self.as_recorded],
            "target_frame": self.target_frame,
            "bytes": [_size(path) for path in self.bags],
        }

    def execute(self, shows_progress: bool = True) -> dict[str, Any]:
        """Returns the summary that it also writes."""
        with open_recording(self.bags, self.source, self.rate) as recording:
            recorded = Recorded(recording) if self.as_recorded else None
            is_ros2 = isinstance(recording, Recording) and recording.is_ros2
            with Results(self.out, recording.rate, self.overwrite, is_ros2) as results:
                perceiver = Perceiver(self.gallery, self.settings, map_file=self.map_file)
                with closing(perceiver):
                    return self._fill(perceiver, results, recording, recorded, shows_progress)

    def _fill(
        self,
        perceiver: Perceiver,
        results: Results,
        recording: Recording | Footage,
        recorded: Recorded | None,
        shows_progress: bool,
    ) -> dict[str, Any]:
        selection = replace(self.selection, stamps=recorded.objects if recorded else None)
        bags = [word for path in self.bags for word in ("--bag", str(path.absolute()))]
        options = [*bags, *self._options(), "--gallery", str(perceiver.gallery.folder)]
        report = Report(", ".join(path.name for path in self.bags), options)
        summary: dict[str, Any] = {
            "made_with": self.made_with(perceiver),
            "runtime": perceiver.networks.runtime,
            "topics": recording.source.streams,
        }
        anomalies, differences, view = Anomalies(), {}, MapView()
        for outcome in replay(perceiver, recording, selection, self.target_frame, shows_progress):
            results.add(outcome)
            report.add(outcome)
            anomalies.add(outcome)
            view.add(outcome)
            if recorded and (lines := recorded.differences(outcome)):
                differences[f"{outcome.synced.offset:.3f}"] = lines
        enrolled = [entry.name for entry in perceiver.gallery.objects()]
        summary.update(frames=report.frames, sightings=report.sightings, dropped=+recording.dropped)
        summary.update(anomalies.summary(), enrolled=len(enrolled))
        if recorded:
            summary.update(changes=recorded.changes(perceiver), differences=differences)
        drawing = ""
        if view.path:
            mapped = perceiver.map.frame_id, perceiver.where()
            results.attach(MAP, view.json(*mapped))
            drawing = view.html(*mapped)
        results.attach("report.html", report.html(enrolled, summary, drawing))
        results.attach(SUMMARY, json.dumps(summary, indent=1))
        return summary

    def _options(self) -> list[str]:
        return self.source.options() + (["--rate", str(self.rate)] if self.rate else [])


def _size(path: Path) -> int:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
