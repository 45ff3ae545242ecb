"""Colour that is recorded as a video stream."""

import numpy as np
import pytest
from inputs import compressed, video_packets
from support import PERIOD_NS, START_NS, camera_info, header, message, write_bag

from aga_ros import InputError
from aga_ros.io.bags import Recording

TOPIC = "/cam/image_raw/compressed"
PICTURES = [np.full((64, 96, 3), (20 + 20 * number, 120, 40), np.uint8) for number in range(9)]


def ffmpeg_packet(label, data, stamp):
    fields = header(stamp), 96, 64, label, 0, 0, False, np.frombuffer(data, np.uint8)
    return message("ffmpeg_image_transport_msgs/FFMPEGPacket", *fields)


def compressed_video(label, data, stamp):
    fields = header(stamp).stamp, "camera", np.frombuffer(data, np.uint8), label
    return message("foxglove_msgs/CompressedVideo", *fields)


def video_bag(path, packets, wrap=compressed, label="h264", topic=TOPIC):
    records = [(topic, wrap(label, data, START_NS + n * PERIOD_NS)) for n, data in packets]
    info = "/cam/camera_info", camera_info((96, 64), 80)
    return write_bag(path / "a.bag", [info, *records], period_ns=PERIOD_NS)


def numbers_of(synced_messages):
    """Returns the pictures' numbers by their stamps, and checks that each has its own colour."""
    numbers = []
    for synced in synced_messages:
        numbers.append((synced.stamp_ns - START_NS) // PERIOD_NS)
        frame = synced.frame()
        assert np.abs(frame.rgb.astype(int) - PICTURES[numbers[-1]]).max() < 8
        assert (frame.camera.intrinsics.fx, synced.header.frame_id) == (80, "camera")
    return numbers


@pytest.mark.parametrize(
    ("wrap", "label", "encoder", "transport"),
    [
        (compressed, "h264", "libx264", "compressed"),
        (compressed, "H265", "libx265", "compressed"),
        (ffmpeg_packet, "libx264", "libx264", "ffmpeg"),
        (ffmpeg_packet, "hevc;nv12;bgr8;rgb8", "libx265", "ffmpeg"),
        (compressed_video, "h264", "libx264", "foxglove"),
    ],
)
@pytest.mark.parametrize("b_frames", [0, 2])
def test_each_picture_has_its_own_stamp(tmp_path, wrap, label, encoder, transport, b_frames):
    packets = video_packets(PICTURES, encoder, b_frames=b_frames)
    assert (packets == sorted(packets)) == (not b_frames)
    bag = video_bag(tmp_path, packets, wrap, label, f"/cam/image_raw/{transport}")
    with Recording([bag]) as recording:
        assert numbers_of(recording.synced_messages()) == list(range(9))
        assert numbers_of([recording.synced_at(0.7)]) == [7]  # the earlier ones are never read
        assert not +recording.dropped


def test_a_recording_that_starts_between_key_frames_begins_at_the_next(tmp_path):
    with Recording([video_bag(tmp_path, video_packets(PICTURES, key_every=4)[1:])]) as recording:
        assert numbers_of(recording.synced_messages()) == [4, 5, 6, 7, 8]
        ((cause, count),) = (+recording.dropped).items()
    assert count == 3 and "key frame" in cause


@pytest.mark.parametrize("length", [0, 5, -8])
def test_no_picture_is_built_on_a_damaged_packet(tmp_path, length):
    packets = video_packets(PICTURES, key_every=4)
    packets[2] = 2, packets[2][1][:length]
    with Recording([video_bag(tmp_path, packets)]) as recording:
        assert numbers_of(recording.synced_messages()) == [0, 1, 4, 5, 6, 7, 8]


def test_an_unknown_codec_is_named(tmp_path):
    bag = video_bag(tmp_path, [(0, b"?")], ffmpeg_packet, "cinepak")
    with Recording([bag]) as recording, pytest.raises(InputError, match="codec 'cinepak'"):
        recording.synced_at(0)


def test_a_replay_and_the_doctor_read_video(run, tmp_path):
    bag = video_bag(tmp_path, video_packets(PICTURES[:2]), compressed_video, topic="/cam/video")
    assert "results of 2 frames" in run("replay", bag, "--out", "out")
    assert "96x64" in run("doctor", bag)
