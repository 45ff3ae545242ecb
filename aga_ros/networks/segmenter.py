"""The promptable segmenter that teaching uses. It loads on first use."""

from __future__ import annotations

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from aga_ros.arrays import Array
from aga_ros.imaging import network_input
from aga_ros.networks.backends.batches import Runner
from aga_ros.networks.backends.on_request import OnRequest
from aga_ros.networks.manifest import Manifest
from aga_ros.networks.tasks import SEGMENTER_TASKS, Segments
from aga_ros.settings import Settings

_ENCODINGS_KEPT = 4  # so that a preview, and each further click, cost only a prompt


class GraphSegmenter:
    def __init__(self, settings: Settings, may_download: bool) -> None:
        self._settings, self._may_download = settings, may_download
        self._runners: list[Runner] = []
        self._encodings: OrderedDict[bytes, dict[str, Array]] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, image: Array, prompts: Sequence[Array]) -> list[Segments]:
        return self.decode(self.encode(image), prompts)

    def encode(self, image: Array) -> dict[str, Array]:
        """Returns the image's feature maps by name. They are cached, so do not change them."""
        with self._lock:
            encoder, key = self._loaded()[0], hashlib.sha1(image.tobytes()).digest()
            maps = self._encodings.pop(key, None) or encoder({"image": network_input(image[None])})
            self._encodings[key] = maps
            if len(self._encodings) > _ENCODINGS_KEPT:
                self._encodings.popitem(last=False)
        return maps

    def decode(self, maps: Mapping[str, Array], prompts: Sequence[Array]) -> list[Segments]:
        with self._lock:
            decoder = self._loaded()[1]
        rows = (np.asarray(prompt, np.float32)[None] for prompt in prompts)
        outputs = (decoder({**maps, "points": row[..., :2], "labels": row[..., 2]}) for row in rows)
        return [Segments(output["logits"][0], output["quality"][0]) for output in outputs]

    def _loaded(self) -> list[Runner]:
        if not self._runners:
            manifest = Manifest(self._settings)
            if self._may_download:
                manifest.fetch(*SEGMENTER_TASKS)
            backend = OnRequest([*map(manifest.graph, SEGMENTER_TASKS)], self._settings)
            self._runners = [partial(backend.run, number) for number in range(2)]
        return self._runners
