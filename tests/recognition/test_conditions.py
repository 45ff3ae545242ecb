import numpy as np
import pytest
from support import PROMPTS

from aga_ros import Frame
from aga_ros.recognition import conditions
from aga_ros.recognition.conditions import CONDITIONS, IS_KIND, KINDS
from aga_ros.recognition.embedding import masked_crop
from aga_ros.recognition.matching import condition_fits
from aga_ros.recognition.sightings import sightings_of
from aga_ros.records import Candidate, Region

LIGHTS = {
    "bright": lambda rgb: rgb * 2.8,
    "dark": lambda rgb: rgb * 0.22 + np.random.default_rng(0).normal(0, 2, rgb.shape),
    "tinted": lambda rgb: rgb * [0.6, 1, 1.3],
    "grey": lambda rgb: np.repeat(rgb.mean(axis=2, keepdims=True), 3, axis=2),
}


@pytest.fixture
def seen(taught, frames):
    found = {one.label: one.region for one in taught.detect(frames[10]) if one.label}
    assert set(found) == set(PROMPTS)
    return found


def compared(taught, rgb, regions):
    """Yields each object's view, its sighting, and the probability of each condition."""
    candidates = [Candidate(region) for region in regions.values()]
    for name, sighting in zip(regions, sightings_of(taught.networks, rgb, candidates)):
        (view,) = taught.index.templates_of(taught.gallery.named(name).object_id)
        yield view, sighting, condition_fits(taught.networks.weights, sighting, [view])[0]


@pytest.mark.parametrize("kind", LIGHTS)
def test_a_harsh_light_is_measured_and_its_synthesized_view_is_nearer(taught, frames, seen, kind):
    rgb = LIGHTS[kind](frames[10].rgb).clip(0, 255).astype(np.uint8)
    for view, sighting, fits in compared(taught, rgb, seen):
        cosines = view.conditions @ sighting.embedding
        assert (fits @ IS_KIND)[KINDS.index(kind)] > 0.8 and fits @ cosines > cosines[0]
    named = taught.identify(Frame(rgb), [region.full() for region in seen.values()])
    assert [found.label for found in named] == list(seen)


def test_no_synthesized_view_counts_in_the_taught_light(taught, frames, seen):
    assert all(fits[0] > 0.8 for *_, fits in compared(taught, frames[10].rgb, seen))


@pytest.mark.parametrize("size", [(1, 1), (1, 40), (3, 3), (200, 2)])
def test_a_sliver_has_attributes_in_every_condition(frames, size):
    mask = np.zeros((480, 640), bool)
    mask[: size[0], : size[1]] = True
    expected = conditions.expected(
        masked_crop(frames[0].rgb, Region.from_mask(mask)), frames[0].rgb
    )
    assert len(expected) == len(CONDITIONS) and np.isfinite(expected).all()
