"""Cheap templates of photos, which fill a gallery up to a size."""

from __future__ import annotations

from aga_ros.arrays import Array
from aga_ros.camera.picture import Picture
from aga_ros.evaluation.trial import middle_of
from aga_ros.networks.runtime import Networks
from aga_ros.recognition.similarity import Metric
from aga_ros.recognition.templates import Template


def filler(networks: Networks, metric: Metric, rgb: Array) -> Template:
    """Returns that of the photo's middle, without a filter."""
    return Template.bare(networks, metric, Picture(rgb), middle_of(rgb), rgb)
