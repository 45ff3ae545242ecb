import numpy as np
import pytest

from aga_ros import Settings
from aga_ros.evaluation.one_view import altered, coil_exam, mean_of
from aga_ros.evaluation.protocols.identification import Candidate
from aga_ros.evaluation.trial import Trial


def test_the_protocols_compute_what_identify_does(data, networks, tmp_path):
    trial = Trial(data, tmp_path, Settings(), networks, share=0.1)
    exam, perceiver = coil_exam(trial)._replace(conditions=("unchanged",)), trial.perceiver()
    gallery = exam.galleries()[0]
    for (row,) in gallery:
        instance = exam.instances[row]
        perceiver.enroll(instance.name, instance.frame(), mask=instance.mask())
    (probabilities,) = Candidate(trial, exam).probabilities(gallery)
    for instance, row in list(zip(exam.instances, probabilities))[::5]:
        (found,) = perceiver.identify(instance.frame(), [instance.mask()])
        assert found.nearest == exam.names[gallery[row.argmax(), 0]]
        assert found.score == pytest.approx(row.max(), abs=0.02)


def test_an_interval_covers_the_truth_and_pairing_narrows_it():
    rng = np.random.default_rng(0)
    samples = [np.tile(100.0 * (rng.random(200) < 0.8), (4, 1)) for _ in range(100)]
    covered = [low < 80 < high for low, high in (mean_of(sample).ends for sample in samples)]
    assert 88 <= sum(covered) < 100
    better = np.maximum(samples[0], 100.0 * (rng.random(200) < 0.2))
    assert mean_of(better - samples[0]).ends[0] > 0
    assert mean_of(better).ends[0] < mean_of(samples[0]).ends[1]


@pytest.mark.parametrize("scale", [0.75, 1.25])
def test_a_mask_is_shrunk_or_grown_all_around(scale):
    disc = np.hypot(*(np.indices((128, 128)) - 64)) < 40
    _, mask = altered(np.random.default_rng(0), str(scale), np.zeros((128, 128, 3)), disc)
    assert mask[64].sum() == pytest.approx(80 * scale, abs=3)


@pytest.mark.parametrize(
    ("condition", "low", "high"),
    [("overexposed", (176, 255, 88), (255, 255, 160)), ("dark", (11, 18, 5), (23, 34, 12))],
)
def test_a_harsh_exposure_is_in_its_range(condition, low, high):
    rgb, mask = np.full((64, 64, 3), (80, 120, 40), np.uint8), np.ones((64, 64), bool)
    mean = altered(np.random.default_rng(0), condition, rgb, mask)[0].mean(axis=(0, 1))
    assert np.all(low <= mean) and np.all(mean <= high)


def test_half_of_an_object_is_hidden_in_the_picture_and_in_the_mask():
    disc = np.hypot(*(np.indices((128, 128)) - 64)) < 40
    white = np.dstack([disc] * 3) * np.uint8(255)
    rgb, mask = altered(np.random.default_rng(0), "half hidden", white, disc)
    assert mask.sum() == pytest.approx(disc.sum() / 2, rel=0.01)
    assert np.array_equal(rgb[..., 0] == 255, mask)
