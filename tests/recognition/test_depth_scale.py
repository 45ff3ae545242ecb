"""A wrong baseline or depth unit, which the taught objects give away."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import labels

from aga_ros.problems import Effect
from aga_ros.recognition import depth_scale


def with_baseline(frame, metres):
    """The demo camera's true baseline is 0.08 m."""
    return replace(frame, camera=replace(frame.camera, baseline=metres))


def scale_problems(perceiver):
    return [problem for problem in perceiver.scene.problems if problem.effect is Effect.NO_DEPTH]


@pytest.fixture
def masks(taught, frames):
    """The taught objects in frame 30, from which they look different than when they were taught."""
    return [found.mask for found in taught.detect(frames[30]) if found.label]


def test_a_wrong_baseline_withholds_3d_and_names_the_cause(taught, frames, masks):
    for factor in (0.7, 0.85, 1.15, 1.5):
        detections = taught.identify(with_baseline(frames[30], 0.08 * factor), masks)
        assert len(labels(detections)) >= 2
        assert not any(found.position or found.depth for found in detections), factor
        assert all(found.pose is None for found in detections)
        (problem,) = scale_problems(taught)
        assert "`baseline`" in problem.fix
        assert float(problem.cause.split()[2]) == pytest.approx(factor, abs=0.06)


@pytest.mark.parametrize(("too_far", "is_withheld"), [(1, False), (2, False), (3, True)])
def test_the_objects_vote_on_the_scale(taught, frames, too_far, is_withheld):
    """Some of the four objects are a fifth too far in a depth image, as larger copies would be."""
    masks = [found.mask for found in taught.detect(frames[0]) if found.label]
    depth = cv2.resize(taught.scene.picture.depth, (640, 480), interpolation=cv2.INTER_NEAREST)
    depth[np.any(masks[:too_far], axis=0)] *= 1.2
    detections = taught.identify(replace(frames[0], right=None, depth=depth), masks)
    assert len(labels(detections)) == 4
    assert [found.position is None for found in detections] == [is_withheld] * 4


def test_a_small_error_or_half_hidden_objects_keep_their_3d(taught, frames, masks):
    for factor in (0.94, 1.06):
        detections = taught.identify(with_baseline(frames[30], 0.08 * factor), masks)
        assert all(found.position for found in detections) and not scale_problems(taught)
    for mask in masks:  # all of them now look about a fifth shorter
        rows, columns = mask.nonzero()
        mask[rows.max() - (rows.max() - rows.min()) // 5 :] = False
        mask[:, columns.max() - (columns.max() - columns.min()) // 5 :] = False
    detections = taught.identify(frames[30], masks)
    assert len(labels(detections)) >= 2
    assert all(found.position for found in detections) and not scale_problems(taught)


def test_a_stream_notices_at_once_and_recovers_at_once(taught, frames):
    for number, metres in enumerate([0.08, 0.08, 0.096, 0.096, 0.096, 0.08]):
        detections = taught.track(with_baseline(frames[number], metres))
        assert len(labels(detections)) >= 2
        assert any(found.position for found in detections) == (metres == 0.08)
        assert len(scale_problems(taught)) == (metres != 0.08)


def test_a_stream_with_the_right_scale_is_not_measured_again_in_each_frame(
    taught, frames, monkeypatch
):
    fit, fitted = depth_scale.picture_fit, []
    monkeypatch.setattr(depth_scale, "picture_fit", lambda *x: fitted.append(x) or fit(*x))
    for frame in frames[:12]:
        taught.track(frame)
    assert 2 <= len(fitted) <= 4
