import cv2
import pytest
from support import demo_records, labels, write_bag

from aga_ros import Frame, Gallery, InputError

BOX = (215, 125, 130, 110)


@pytest.fixture(scope="module")
def turned(stage):
    """A drill whose colour changes as it turns, beside a mug. Some frames are blurred."""
    pictures = [
        stage(("power_drill", 280, 180, 6 * n, 4 * n), ("mug", 460, 180)) for n in range(30)
    ]
    return [
        Frame(cv2.blur(rgb, (9, 1)) if n % 3 == 2 else rgb, stamp=1 + n / 10)
        for n, rgb in enumerate(pictures)
    ]


def test_turning_stores_distinct_sharp_views_that_name_the_other_side(perceiver, turned):
    perceiver.enroll("drill", turned[0], box=BOX)
    assert not labels(perceiver.detect(turned[-2]))
    stored = perceiver.enroll_turning("drill", iter(turned), box=BOX)
    views = [perceiver.gallery.view(view_id) for view_id in stored.turned.view_ids]
    assert 3 <= len(views) <= 6 and stored.view_count == 1 + len(views)
    assert all(round(10 * view.stamp - 10) % 3 != 2 for view in views)
    assert all(0.8 < view.mask.sum() / views[0].mask.sum() < 1.25 for view in views)
    assert labels(perceiver.detect(turned[-2])) == ["drill"]
    assert stored.summary().startswith(f"enrolled {len(views)} views of drill")


def test_what_replaces_the_turned_object_is_not_stored(perceiver, stage, turned):
    others = [Frame(stage(("sugar_box", 280, 180)), stamp=1.2 + n / 10) for n in range(40)]
    stored = perceiver.enroll_turning("drill", [*turned[:2], *others], box=BOX)
    assert max(perceiver.gallery.view(key).stamp for key in stored.turned.view_ids) < 1.15
    assert "lost after 0.1 s" in stored.summary()


def test_a_dry_run_or_a_failure_stores_nothing(perceiver, turned):
    assert perceiver.enroll_turning("drill", turned[:8], box=BOX, dry_run=True).turned.views > 1
    for frames, cause in (([], "at least one frame"), ([*turned[:3], turned[0]], "restarted")):
        with pytest.raises(InputError, match=cause):
            perceiver.enroll_turning("drill", frames, box=BOX)
    assert not perceiver.gallery.folder.exists()


def test_from_a_bag(run, tmp_path):
    write_bag(tmp_path / "run.bag", demo_records(40))
    command = "enroll", "drill", "--gallery", "G", "--box", 251, 188, 135, 111
    for words, cause in (
        (("--bag", "run.bag", "--at", 0, "--turn", "nan"), "up to 120"),
        (("a.jpg", "--turn", 3), "--bag"),
    ):
        with pytest.raises(InputError, match=cause):
            run(*command, *words)
    assert "of drill" in run(*command, "--bag", "run.bag", "--at", 0, "--turn", 3)
    gallery = Gallery("G")
    views = [gallery.view(view_id) for view_id in gallery.named("drill").view_ids]
    assert all(view.depth is not None and view.stamp - views[0].stamp <= 3.01 for view in views)
