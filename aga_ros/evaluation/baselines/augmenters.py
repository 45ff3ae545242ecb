"""Other ways to make more of one view: altered copies of its picture, and the paper's AGA."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from sklearn.svm import LinearSVC

from aga_ros.arrays import Array
from aga_ros.evaluation.one_view import Exam
from aga_ros.imaging import resized
from aga_ros.recognition.embedding import masked_crop, raw_features, reduced
from aga_ros.recognition.similarity import Metric
from aga_ros.training import paper_aga, synthesizer
from aga_ros.training.arms import Arms
from aga_ros.training.episodes import Episodes
from aga_ros.training.fitting import Weights
from aga_ros.training.torch_runner import embedder_for

_EPISODES, _GALLERY = 10, 50  # of held-out objects, on which each is tuned
_SVM_COSTS = (10, 100, 1000)


def best_view(similarities: Array, gallery: Array) -> Array:
    return similarities[..., gallery].max(axis=-1)


class ImageSpace:
    """The network is run on turned, mirrored, shrunk and relit copies of the enrolled crop."""

    def __init__(self, arms: Arms) -> None:
        self._weights, trainer = arms.complete, arms.trainer
        self._embedder = embedder_for(trainer.settings, self._weights)
        self._metric = Metric(self._weights)
        rng, held_out = np.random.default_rng(0), trainer.store(1).examples
        episodes, cosines = Episodes(held_out), []
        for _ in range(_EPISODES):
            enrolled, asked = (
                [(value[..., :3], value[..., 3]) for value in held_out.values[rows.ravel()]]
                for rows in episodes.draw(rng, _GALLERY)
            )
            seen = self._metric.seen(self._features(asked))
            cosines.append([views @ seen.T for views in self._views(enrolled)])
        self._metrics = [
            Metric({**self._weights, **synthesizer.mixture(list(columns))})
            for columns in zip(*cosines)
        ]

    def scorers(self, exam: Exam, raw: Array) -> dict[str, Callable[[Array], Array]]:
        seen = self._metric.seen(reduced(self._weights, raw))
        views = self._views([masked_crop(*picture) for picture in exam.pictures("unchanged")])
        names = ("image-space copies in place of AGA", "image-space copies beside AGA")
        return {
            name: partial(
                best_view, np.array([metric.similarities(embeddings, view) for embeddings in seen])
            )
            for name, metric, view in zip(names, self._metrics, views)
        }

    def _views(self, crops: list[tuple[Array, Array]]) -> tuple[Array, Array]:
        """Embeddings of each crop and its copies; and the same with its synthetic views."""
        features = np.array([self._features(_copies(*crop)) for crop in crops])
        copies = self._metric.seen(features)
        return copies, np.hstack([copies, self._metric.enrolled(features[:, 0])[:, 1:]])

    def _features(self, crops: list[tuple[Array, Array]]) -> Array:
        return reduced(self._weights, raw_features(self._embedder, crops))


class LinearSvm:
    """On L1-normalised plain features, with and without the paper's synthetic ones."""

    def __init__(self, arms: Arms, plain: Weights) -> None:
        self._weights = plain
        training, held_out = (
            arms.trainer.raw(split, plain).mapped(self._plain) for split in (0, 1)
        )
        self._augmenters: dict[str, Callable[[Array], list[Array]]] = {
            "plain features, SVM": lambda features: list(features[:, None]),
            "plain features, SVM, the paper's AGA": partial(
                paper_aga.augmented, paper_aga.train(training)
            ),
        }
        rng, episodes = np.random.default_rng(0), Episodes(held_out)
        drawn = [episodes.draw(rng, _GALLERY) for _ in range(_EPISODES)]

        def hits(name: str, cost: float) -> int:
            count = 0
            for enrolled, asked in drawn:
                views, gallery = (
                    self._augmenters[name](held_out.values[enrolled]),
                    np.arange(len(asked))[:, None],
                )
                scores = _svm_scores(cost, views, held_out.values[asked], gallery)
                count += np.count_nonzero(scores.argmax(axis=-1) == gallery)
            return count

        self._costs = {name: max(_SVM_COSTS, key=partial(hits, name)) for name in self._augmenters}

    def scorers(self, raw: Array) -> dict[str, Callable[[Array], Array]]:
        features = self._plain(raw)
        return {
            name: partial(_svm_scores, self._costs[name], augment(features[0]), features)
            for name, augment in self._augmenters.items()
        }

    def _plain(self, raw: Array) -> Array:
        return reduced(self._weights, raw) @ self._weights["metric.linear"]


def _svm_scores(cost: float, views: list[Array], asked: Array, gallery: Array) -> Array:
    def normalised(x: Array) -> Array:
        return x / np.abs(x).sum(axis=-1, keepdims=True)

    groups = [np.vstack([views[row] for row in rows]) for rows in gallery]
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    svm = LinearSVC(C=cost, dual=False, tol=1e-2).fit(normalised(np.vstack(groups)), owners)
    return normalised(asked) @ svm.coef_.T + svm.intercept_


def _copies(rgb: Array, mask: Array) -> list[tuple[Array, Array]]:
    turned = [(np.rot90(rgb, turns), np.rot90(mask, turns)) for turns in range(4)]
    far = cv2.resize(resized(rgb, (40, 40)), mask.shape)
    relit = [(cv2.convertScaleAbs(rgb, alpha=gain), mask) for gain in (0.7, 1.35)]
    return [*turned, (rgb[:, ::-1], mask[:, ::-1]), (far, mask), *relit]
