"""Cheap templates of photos, which fill a gallery up to a size."""

from __future__ import annotations

from aga_ros.arrays import Array
from aga_ros.camera.picture import Picture
from aga_ros.evaluation.trial import middle_of
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.embedding import described
from aga_ros.recognition.portraits import Portrait
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.templates import Template


def filler(networks: Networks, metric: Metric, rgb: Array) -> Template:
    """Returns that of the photo's middle, without a filter."""
    (features,), (attributes,) = described(networks, rgb, [middle_of(rgb)])
    bare = Template.from_features(metric, features)
    portrait = Portrait.of(networks, Picture(rgb), middle_of(rgb))
    return bare._replace(attributes=attributes, portrait=portrait)
