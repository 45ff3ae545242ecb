from dataclasses import replace

import numpy as np
import pytest
from support import (
    LEFT,
    PERIOD_NS,
    RIGHT,
    START_NS,
    box_mask,
    demo_records,
    header,
    image,
    message,
    rgbd_records,
    true_box,
    write_bag,
)

from aga_ros import InputError
from aga_ros.io.bags import Recording
from aga_ros.io.source import Source
from aga_ros.paths import DEMO_BAG
from aga_ros.replay.runner import replay


def replayed(perceiver, *paths, **source):
    with Recording(paths, Source(**source)) as recording:
        return [
            {found.label: found for found in done.detections}
            for done in replay(perceiver, recording)
        ]


def test_only_a_rect_topic_counts_as_rectified():
    names = ["/c/image_rect_raw", "/c/image_raw", "/direct/image_raw"]
    assert [Source(name).is_rectified for name in names] == [True, False, False]


def test_the_frame_nearest_to_a_time():
    with Recording([DEMO_BAG]) as recording:
        stamps = [recording.synced_at(seconds).stamp_ns for seconds in (0, 0.14, 0.16, 4.72)]
        assert stamps == [START_NS + n * PERIOD_NS for n in (0, 1, 2, 47)]
        for seconds in (-1, 5, float("nan")):
            with pytest.raises(InputError, match=r"frames from 0 to 4\.70 s"):
                recording.synced_at(seconds)


def test_a_split_bag_with_camera_info_only_in_its_first_part(taught, tmp_path):
    records = demo_records(3)
    later = [(topic, message) for topic, message in records[4:] if topic in (LEFT, RIGHT)]
    parts = write_bag(tmp_path / "b.bag", later), write_bag(tmp_path / "a.bag", records[:4])
    assert [round(found["mug"].depth, 1) for found in replayed(taught, *parts)] == [0.8] * 3


def test_a_damaged_frame_is_explained_and_skipped(taught, tmp_path, caplog):
    records = [
        (
            topic,
            replace(message, data=message.data[:20])
            if topic == LEFT and message.header.seq == 1
            else message,
        )
        for topic, message in demo_records(3)
    ]
    assert len(replayed(taught, write_bag(tmp_path / "a.bag", records))) == 2
    assert "skipped 1 of 3 frames: a compressed image is damaged" in caplog.text


@pytest.mark.parametrize(
    ("scale", "cause"), [(np.nan, "is uncalibrated"), ([1, 1, 1, 1000] * 3, "baseline of 80 m")]
)
def test_a_bad_calibration_gives_2d_results_and_says_so(taught, tmp_path, caplog, scale, cause):
    records = [
        (topic, replace(message, P=message.P * scale) if "info" in topic else message)
        for topic, message in demo_records(1)
    ]
    (found,) = replayed(taught, write_bag(tmp_path / "a.bag", records))
    assert found["mug"].position is None and found["mug"].depth_source != "measured"
    assert cause in caplog.text


def test_an_rgbd_bag_with_another_nodes_attention(taught, frames, tmp_path):
    mug = taught.detect(frames[0], boxes=[true_box("mug")])[0].mask
    x, y, w, h = true_box("banana")
    boxes = message(
        "aga_ros/BoxArray", header(), [message("sensor_msgs/RegionOfInterest", x, y, h, w, False)]
    )
    extra = {
        "/masks": image(mug.astype(np.uint16) * 300, "16UC1"),
        "/boxes": boxes,
        "/body": image(box_mask((0, 0, 640, 480)).astype(np.uint8), "mono8"),
    }
    bag = write_bag(tmp_path / "a.bag", [*rgbd_records(frames[:1]), *extra.items()])
    camera = {"rgb": "/camera/color/image_raw"}
    (found,) = replayed(taught, bag, masks="/masks", **camera)
    assert list(found) == ["mug"] and found["mug"].depth == pytest.approx(0.8)
    assert list(replayed(taught, bag, boxes="/boxes", **camera)[0]) == ["banana"]
    assert replayed(taught, bag, ignore="/body", **camera) == [{}]
