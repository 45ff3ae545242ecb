import html
import re
import shlex
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from support import PROMPTS, demo_records, labels, lines_of, write_bag

from aga_ros import InputError, Perceiver
from aga_ros.io.footage import open_recording
from aga_ros.io.pictures import encode_picture
from aga_ros.io.source import Source
from aga_ros.io.video import Video
from aga_ros.replay.batches import is_batch


def write_footage(path, pictures):
    """A video at 5 frames a second, or a folder whose names sort rightly only as numbers."""
    if path.suffix:
        with Video(path, 5) as video:
            for rgb in pictures:
                video.add(rgb)
    else:
        path.mkdir()
        for number, rgb in enumerate(pictures, 8):
            (path / f"take1.{number}.png").write_bytes(encode_picture(rgb, ".png"))
    return path


def greys(count):
    return [np.full((32, 48, 3), 20 * number, np.uint8) for number in range(count)]


def number_of(synced):
    return round(synced.frame().rgb.mean() / 20)


@pytest.mark.parametrize(
    ("name", "rate", "period"), [("a.MP4", None, 0.2), ("a.mkv", 20, 0.05), ("a", None, 0.1)]
)
def test_frames_come_in_order_at_their_times(tmp_path, name, rate, period):
    with open_recording([write_footage(tmp_path / name, greys(5))], Source(), rate) as footage:
        synced_messages = list(footage.synced_messages())
        assert [number_of(synced) for synced in synced_messages] == [0, 1, 2, 3, 4]
        stamps = [synced.stamp_ns / 1e9 for synced in synced_messages]
        assert stamps == pytest.approx(period * np.arange(5), abs=1e-6) and all(stamps)
        assert number_of(footage.synced_at(2.7 * period)) == 3 and not +footage.dropped
        for seconds in (-1, 5 * period, np.nan):
            with pytest.raises(InputError, match="has 5 frames"):
                footage.synced_at(seconds)


def test_pictures_named_by_their_stamps_are_in_order_and_bad_ones_are_counted(tmp_path):
    for stem, rgb in zip(("9.9", "10.25", "10.5"), greys(3)):
        (tmp_path / f"{stem}.png").write_bytes(encode_picture(rgb, ".png"))
    for name in ("10.3.heic", "._10.5.png", "notes.txt"):
        (tmp_path / name).write_text("no picture")
    with open_recording([tmp_path], Source()) as footage:
        assert [number_of(synced) for synced in footage.synced_messages()] == [0, 1, 2]
        assert list(footage.dropped) == [f"{tmp_path}/10.3.heic is not a picture, or is damaged"]
    assert not is_batch(tmp_path)
    write_bag(tmp_path / "a.bag", demo_records(1))
    assert is_batch(tmp_path)


@pytest.mark.skipif(not hasattr(cv2, "CAP_PROP_ORIENTATION_META"), reason="OpenCV is too old")
def test_a_phones_video_is_turned_upright(tmp_path):
    rgb = greys(1)[0]
    rgb[:16, :16] = 255
    path = write_footage(tmp_path / "a.mp4", [rgb] * 2)
    data = bytearray(path.read_bytes())
    matrix = data.index(b"tkhd") + 44  # of the track's header; this one turns it clockwise
    data[matrix : matrix + 20] = np.array([0, 2**16, 0, -(2**16), 0], ">i4").tobytes()
    path.write_bytes(data)
    with open_recording([path], Source()) as footage:
        upright = footage.synced_at(0).frame().rgb
    assert upright.shape == (48, 32, 3) and upright[8, 24].min() > 200 > upright[8, 8].max()


def test_a_videos_tags_need_not_be_utf_8(tmp_path):
    path = write_footage(tmp_path / "a.avi", greys(3))
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xe4\xf6\xfc\xff"))
    with open_recording([path], Source()) as footage:
        assert [number_of(synced) for synced in footage.synced_messages()] == [0, 1, 2]


def test_a_video_that_is_cut_short_says_so(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(20, 64, 64, 3), dtype=np.uint8)
    path = write_footage(tmp_path / "a.avi", noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with open_recording([path], Source()) as footage:
        read = len(list(footage.synced_messages()))
        assert 0 < read < 20 and list(footage.dropped.values()) == [20 - read]


@pytest.mark.parametrize(
    ("name", "codec", "packet", "lost"),
    [
        ("a.avi", "mjpeg", 8, [8]),
        ("a.avi", "mjpeg", 0, [0]),
        ("a.mp4", "mpeg4", 5, [5]),
        ("a.mp4", "libx264", 0, [0, 1, 2, 3, 4, 5]),  # all that depend on this keyframe
    ],
)
def test_a_damaged_frame_is_skipped_and_the_rest_keep_their_times(
    tmp_path, name, codec, packet, lost
):
    path = tmp_path / name
    with av.open(str(path), "w") as file:
        options = {"x264-params": "keyint=6:scenecut=0"} if codec == "libx264" else {}
        stream = file.add_stream(codec, 10, options=options)
        stream.codec_context.width, stream.codec_context.height = 48, 32
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for rgb in greys(12):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        file.mux(stream.encode())
    with av.open(str(path)) as file:
        start, size = [(one.pos, one.size) for one in file.demux()][packet]
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(size))
    with open_recording([path], Source()) as footage:
        read = [(number_of(one), round(one.offset * 10)) for one in footage.synced_messages()]
        assert read == [(number, number) for number in range(12) if number not in lost]
        assert +footage.dropped == {"a frame of the video is damaged": len(lost)}
        assert number_of(footage.synced_at(1.0)) == 10


@pytest.mark.parametrize(("name", "options"), [("my run.mp4", []), ("my run", ["--rate", 5])])
def test_it_is_replayed_and_a_strangers_command_enrolls_it(run, perceiver, frames, name, options):
    perceiver.enroll("mug", frames[0], box=PROMPTS["mug"])
    write_footage(Path(name), [frame.rgb for frame in frames[:3]])
    assert "mug: seen in 3" in run("replay", name, *options, "--gallery", "gallery", "--out", "OUT")
    assert [line["stamp"] for line in lines_of("OUT")] == pytest.approx([0, 0.2, 0.4], abs=1e-6)
    page = Path("OUT/report.html").read_text("utf-8")
    assert "give --calibration" in page
    command = shlex.split(html.unescape(re.search("<code>(.*?)</code>", page)[1]))
    assert ("--rate" in command) == bool(options)
    run(*command[1:])
    perceiver = Perceiver("gallery", networks=perceiver.networks)
    assert labels(perceiver.detect(frames[2])) == ["NAME", "mug"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("broken.mp4", "is not a video"),
        ("nowhere.mp4", "does not exist"),
        ("a.mp4 a.mp4", "one video"),
        ("a.mp4 --rate 0", "above 0"),
        ("a.mp4 --depth-topic /depth", "has no topics"),
        ("a.mp4 --as-recorded", "needs a bag"),
        ("a.bag --rate 5", "a bag has stamps"),
    ],
)
def test_a_mistake_is_named(run, words, cause):
    write_footage(Path("a.mp4"), greys(2))
    Path("broken.mp4").write_text("no video")
    with pytest.raises(InputError, match=cause):
        run("replay", *words.split(), "--out", "OUT")
    assert not Path("OUT").exists()


def test_a_side_by_side_video_with_a_calibration_gives_positions(run, taught, frames):
    write_footage(Path("pair.mp4"), [np.hstack([frame.rgb, frame.right]) for frame in frames[:2]])
    options = ["--side-by-side", "--rectified", "--gallery", taught.gallery.folder]
    infos = [info for topic, info in demo_records(1) if "info" in topic]
    for side, info in zip(("left", "right"), infos):
        Path(side).write_text(
            f"image_width: 640\nimage_height: 480\ncamera_matrix: {info.K.tolist()}\n"
            f"distortion_coefficients: []\nrectification_matrix: {info.R.tolist()}\n"
            f"projection_matrix: {info.P.tolist()}"
        )
        options += ["--calibration", side]
    run("replay", "pair.mp4", *options, "--out", "OUT")
    placed = {found["label"]: found["position"] for found in lines_of("OUT")[0]["objects"]}
    expected = {found.label: found.position for found in taught.track(frames[0])}
    for name in PROMPTS:
        assert placed[name] == pytest.approx(expected[name], abs=0.01)
    command = re.search("<code>aga (.*?)</code>", Path("OUT/report.html").read_text("utf-8"))[1]
    assert " m away" in run(*shlex.split(html.unescape(command)), "--dry-run")
