"""Reads manifest.yaml, which names the graphs and the weights that do each task."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import onnx

from aga_ros.arrays import Array
from aga_ros.errors import InputError, ModelError
from aga_ros.networks.graphs import Graph, filled, read_model, with_head, with_outputs
from aga_ros.networks.published import Published
from aga_ros.networks.superseded import is_superseded_copy
from aga_ros.networks.tasks import TASKS
from aga_ros.paths import TRAINED_MODELS
from aga_ros.settings import BACKBONES, Settings
from aga_ros.yaml_files import read_mapping

MANIFEST = "manifest.yaml"
_PUBLISHED_FIELDS = {"repo": str, "revision": str, "sha256": str, "megabytes": int}


class ModelFiles(NamedTuple):
    """A graph, the published weights that fill it, and the trained heads that follow it."""

    graph: Path
    published: Published | None = None
    heads: tuple[Path, ...] = ()

    @property
    def paths(self) -> list[Path]:
        return [self.graph, *self.heads]


class Manifest:
    """The shipped manifest, with the entries that the `trained` folder's own replaces."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.models_folder = settings, settings.models_folder
        self._loaded: dict[Published, dict[str, Array]] = {}
        self._sections = _read(TRAINED_MODELS / MANIFEST)
        self._path = settings.trained_folder / MANIFEST
        if settings.trained and self._path.is_file():
            for section, entries in _read(self._path).items():
                for name, entry in entries.items():
                    known = self._sections.get(section, {})
                    if section != "published" and name not in known:
                        raise ModelError(f"{self._path}: {section} has nothing named {name}")
                    known[name] = entry

    def files(self, name: str) -> ModelFiles:
        """Returns the files of a task or a baseline. The `backbone` setting picks the embedder."""
        settings, sections = self._settings, self._sections
        entries = {**sections["networks"], **sections["baselines"]}
        entry = sections["embedders"][settings.backbone] if name == "embedder" else entries[name]
        types = {"graph": str, "published": str, "heads": list}
        if "graph" not in entry or any(types.get(key) is not type(entry[key]) for key in entry):
            raise ModelError(
                f"{self._path}: {name} needs a graph, and may have published and heads"
            )
        return ModelFiles(
            self.path_of(entry["graph"]),
            self._published(entry["published"]) if "published" in entry else None,
            tuple(self.path_of(str(head)) for head in entry.get("heads", ())),
        )

    def path_of(self, file: str) -> Path:
        """Returns the `trained` folder's file of this name, or else the shipped one."""
        folder = self._settings.trained_folder
        is_lacking = not (folder / file).is_file() or is_superseded_copy(folder, file)
        return (
            TRAINED_MODELS if is_lacking and (TRAINED_MODELS / file).is_file() else folder
        ) / file

    def fetch(self, *names: str) -> list[Path]:
        """Downloads the published weights of these models, unless they are there."""
        needed = dict.fromkeys(self.files(name).published for name in names)
        return [published.fetch(self.models_folder) for published in needed if published]

    def published_weights(self, name: str) -> dict[str, Array]:
        published = self.files(name).published
        if published and published not in self._loaded:
            self._loaded[published] = published.load(self.models_folder)
        return self._loaded[published] if published else {}

    def model(self, name: str, weights: Mapping[str, Array] | None = None) -> onnx.ModelProto:
        """Returns the model, ready to run. `weights` add to the published ones, or replace them."""
        return self._joined(
            self.files(name).paths, {**self.published_weights(name), **(weights or {})}
        )

    def model_before_last_head(self, name: str) -> onnx.ModelProto:
        """Returns what that head is trained on. A task's first head may stand for the name."""
        task, end = ("proposal_network", 1) if name == "dense_features" else (name, -1)
        return self._joined(self.files(task).paths[:end], self.published_weights(task))

    def graph(
        self, task: str, weights: Mapping[str, Array] | None = None, with_published: bool = True
    ) -> Graph:
        """Returns the task's model, after checking that it has the task's inputs and outputs."""
        weights = {**(self.published_weights(task) if with_published else {}), **(weights or {})}
        model, wanted = self._joined(self.files(task).paths, weights), TASKS[task]
        model = with_outputs(model, wanted.OUTPUTS) if wanted.OUTPUTS else model
        inputs = {value.name for value in model.graph.input}
        outputs = {value.name for value in model.graph.output}
        faults = {
            "has no weights for": inputs - set(wanted.INPUTS),
            "lacks the inputs": set(wanted.INPUTS) - inputs,
            "lacks the outputs": set(wanted.OUTPUTS) - outputs,
        }
        for fault, names in faults.items():
            if names:
                where, some = self.files(task).paths[-1], ", ".join(sorted(names)[:4])
                raise ModelError(f"{where} cannot be the {task}: it {fault} {some}")
        return Graph(task, model, wanted.INPUTS)

    def _joined(self, paths: Sequence[Path], weights: Mapping[str, Array]) -> onnx.ModelProto:
        model = read_model(existing(paths[0]))
        for path in paths[1:]:
            try:
                model = with_head(model, read_model(existing(path)))
            except (ValueError, onnx.checker.ValidationError) as error:
                raise ModelError(f"{path} does not fit {paths[0]}: {error}") from error
        return filled(model, weights)

    def _published(self, name: str) -> Published:
        entry, settings = self._sections["published"].get(name, {}), self._settings
        if {key: type(value) for key, value in entry.items()} != _PUBLISHED_FIELDS:
            raise ModelError(f"{self._path}: published {name} needs {', '.join(_PUBLISHED_FIELDS)}")
        options = f" --backbone {settings.backbone}" * (settings.backbone != BACKBONES[0])
        options += " --search-features teacher" * (settings.search_features == "teacher")
        options += f" --trained {settings.trained}" * bool(settings.trained)
        return Published(**entry, fetch_options=options)


def existing(path: Path) -> Path:
    if not path.is_file():
        raise ModelError(f"{path} is missing; `trained` must be a folder that aga train wrote")
    return path


def _read(path: Path) -> dict[str, dict[str, dict[str, Any]]]:
    try:
        sections = read_mapping(path)
    except InputError as error:
        raise ModelError(str(error)) from error
    for section, entries in sections.items():
        if not isinstance(entries, dict) or not all(
            isinstance(entry, dict) for entry in entries.values()
        ):
            raise ModelError(f"{path}: {section} must hold named entries, as the shipped one does")
    return sections
