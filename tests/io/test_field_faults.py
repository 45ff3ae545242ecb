"""Cameras, clocks and bags that misbehave, in replay. The node shares this path."""

import io
import sqlite3
import struct
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from PIL import Image
from rosbags import rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support import (
    LEFT,
    PERIOD_NS,
    PROMPTS,
    RIGHT,
    START_NS,
    demo_records,
    edited,
    image,
    lines_of,
    stamped,
    transform,
    write_bag,
)

from aga_ros import InputError
from aga_ros.io.bags import Bag, Recording
from aga_ros.io.images import decode_colour, decode_depth
from aga_ros.io.message_types import ros2_types
from aga_ros.io.pairing import stamp_ns
from aga_ros.io.pictures import encode_picture, read_picture
from aga_ros.io.source import Source
from aga_ros.replay.runner import replay

MUG_DEPTH = pytest.approx(0.78, abs=0.02)


@pytest.fixture
def replayed(taught, tmp_path):
    def outcomes(records, period_ns=None, **source):
        (tmp_path / "a.bag").unlink(missing_ok=True)
        bag = write_bag(tmp_path / "a.bag", records, period_ns=period_ns)
        with Recording([bag], Source(**source)) as recording:
            return list(replay(taught, recording))

    return outcomes


def mug(outcome):
    return next(found for found in outcome.detections if found.label == "mug")


def repainted(change):
    def message(original):
        jpeg = encode_picture(change(decode_colour(original)), ".jpg")
        return replace(original, data=np.frombuffer(jpeg, np.uint8))

    return message


def test_rectified_input_needs_only_p_and_either_frame_id(replayed):
    def bare(info):
        return replace(
            info, K=0 * info.K, R=0 * info.R, header=replace(info.header, frame_id="own")
        )

    (done,) = replayed(edited(demo_records(1), "info", bare), rectified=False)
    assert (mug(done).depth, done.frame_id, done.problems) == (MUG_DEPTH, "left_optical", ())


def test_camera_info_of_zeros_gives_2d_results_and_says_so(replayed):
    (done,) = replayed(edited(demo_records(1), "info", lambda x: replace(x, K=0 * x.K, P=0 * x.P)))
    assert mug(done).depth is None and "is uncalibrated" in done.problems[0]


def test_camera_info_stamped_0_is_kept_and_a_change_is_followed(replayed):
    first, second = demo_records(1), demo_records(2)[4:]
    second = edited(second, "right/camera_info", lambda x: replace(x, P=x.P * ([1, 1, 1, 2] * 3)))
    records = edited(
        [*first, *sorted(second, key=lambda x: "image" in x[0])], "info", lambda x: stamped(x, 0)
    )
    before, after = replayed(records, period_ns=10**6)
    depths = [np.nanmedian(outcome.scene.picture.depth) for outcome in (before, after)]
    assert mug(before).depth == MUG_DEPTH and depths[1] == pytest.approx(2 * depths[0], rel=0.1)


def test_a_file_replaces_camera_info(replayed, tmp_path):
    infos = [message for topic, message in demo_records(1) if "info" in topic]
    files = tmp_path / "left.yaml", tmp_path / "right.yaml"
    for path, info in zip(files, infos):
        path.write_text(
            f"image_width: 640\nimage_height: 480\ncamera_matrix: {info.K.tolist()}\n"
            f"distortion_coefficients: []\nrectification_matrix: {info.R.tolist()}\n"
            f"projection_matrix: {info.P.tolist()}"
        )
    records = edited(demo_records(1), "info", lambda x: replace(x, K=0 * x.K, P=0 * x.P))
    assert mug(replayed(records, calibration=files)[0]).depth == MUG_DEPTH


@pytest.mark.parametrize(("scale", "value"), [(0, "0 m"), (0.0015, "0.00012 m")])
def test_an_implausible_baseline_is_printed_and_can_be_overridden(replayed, scale, value):
    records = edited(demo_records(1), "info", lambda x: replace(x, P=x.P * ([1, 1, 1, scale] * 3)))
    (done,) = replayed(records)
    assert (
        mug(done).position is None
        and value in done.problems[0]
        and "`baseline`" in done.problems[0]
    )
    assert mug(replayed(records, baseline=0.08)[0]).depth == MUG_DEPTH


def test_two_principal_points_are_corrected_for(replayed):
    records = edited(demo_records(1), RIGHT, repainted(lambda rgb: np.roll(rgb, 24, axis=1)))
    shift = np.eye(12)[2] * 24
    records = edited(records, "right/camera_info", lambda x: replace(x, P=x.P + shift))
    assert mug(replayed(records)[0]).depth == MUG_DEPTH


@pytest.mark.parametrize("kind", ["binning", "region", "binning that the driver applied"])
def test_binning_and_a_region_are_applied_once(replayed, kind):
    def described(info):
        doubled = info.P * ([2] * 8 + [1] * 4)
        if kind == "binning":
            return replace(info, width=1280, height=960, binning_x=2, binning_y=2, P=doubled)
        if kind == "region":
            roi = replace(info.roi, x_offset=100, y_offset=40, width=640, height=480)
            return replace(
                info, width=1280, height=720, roi=roi, P=info.P + np.eye(12)[[2, 6]].T @ [100, 40]
            )
        return replace(info, binning_x=2, binning_y=2)

    (done,) = replayed(edited(demo_records(1), "info", described))
    assert mug(done).position == pytest.approx(
        mug(replayed(demo_records(1))[0]).position, abs=0.003
    )


def test_an_unexplained_size_is_refused(replayed):
    with pytest.raises(InputError, match="640x480, but its calibration is for 1280x720"):
        replayed(edited(demo_records(1), "info", lambda x: replace(x, width=1280, height=720)))


def test_a_swapped_pair_gets_no_measured_depth(replayed):
    swapped = [({LEFT: RIGHT, RIGHT: LEFT}.get(topic, topic), x) for topic, x in demo_records(1)]
    (done,) = replayed(swapped)
    assert "swapped" in done.problems[0] and {found.position for found in done.detections} == {None}


def test_a_knock_withholds_depth_from_its_first_frame(replayed):
    knock = repainted(lambda rgb: np.roll(rgb, 5, axis=0))
    records = demo_records(3)
    done = replayed([*records[:8], *edited(records[8:], RIGHT, knock)])
    assert [bool(mug(outcome).position) for outcome in done] == [True, True, False]
    assert "5.0 px apart" in done[2].problems[0]


def test_a_rectified_pair_on_a_raw_topic_is_not_rectified_again(replayed):
    def of_the_raw_lens(info):
        turn = cv2.Rodrigues(np.array([0.01 if info.P[3] else -0.01, 0, 0]))[0].ravel()
        return replace(info, D=np.array([-0.2, 0.05, 0, 0, 0]), R=turn)

    records = [(topic.replace("rect_color", "raw"), message) for topic, message in demo_records(1)]
    records = edited(records, "info", of_the_raw_lens)
    assert mug(replayed(records)[0]).depth == MUG_DEPTH
    assert "rows" in replayed(records, rectified=False)[0].problems[0]


def test_stamps_of_0_are_named_and_can_be_paired_by_arrival(replayed):
    records = edited(demo_records(2), "", lambda original: stamped(original, 0))
    with pytest.raises(InputError, match=r"stamps are 0.*pair_by_arrival"):
        replayed(records, period_ns=10**7)
    done = replayed(records, period_ns=10**7, pair_by_arrival=True)
    assert [mug(outcome).depth for outcome in done] == [MUG_DEPTH] * 2 and "stamps are 0" in done[
        0
    ].problems[0]


def test_tracks_start_anew_when_the_clock_goes_back_or_the_resolution_changes(replayed):
    records = demo_records(2)
    smaller = edited(records[4:], "compressed", repainted(lambda rgb: rgb[:400]))
    smaller = edited(smaller, "info", lambda info: replace(info, height=400))
    smaller = edited(
        sorted(smaller, key=lambda x: "image" in x[0]),
        "",
        lambda x: stamped(x, START_NS + 2 * PERIOD_NS),
    )
    ids = [
        mug(outcome).track_id
        for outcome in replayed([*records, *records, *smaller], period_ns=10**7)
    ]
    assert ids[0] == ids[1] < ids[2] == ids[3] < ids[4]


def test_an_empty_view_gives_an_empty_frame_with_its_header(replayed):
    (done,) = replayed(edited(demo_records(1), "compressed", repainted(lambda rgb: 0 * rgb)))
    assert (done.detections, done.synced.stamp_ns) == ([], START_NS)


def write_ros2(folder, records, plugin, compression=None):
    store = ros2_types()

    def converted(value):
        if not hasattr(value, "__msgtype__"):
            return value
        fields = {
            key.lower(): converted(x)
            for key, x in vars(value).items()
            if key not in ("seq", "__msgtype__")
        }
        return store.types[value.__msgtype__](**fields)

    bag = rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin[plugin])
    if compression:
        bag.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with bag:
        connections = {
            topic: bag.add_connection(topic, original.__msgtype__, typestore=store)
            for topic, original in dict(records).items()
        }
        for topic, message in records:
            bag.write(
                connections[topic],
                stamp_ns(message),
                store.serialize_cdr(converted(message), message.__msgtype__),
            )
    return folder


@pytest.mark.skipif(not hasattr(rosbag2, "StoragePlugin"), reason="this rosbags writes no MCAP")
def test_every_kind_of_bag_gives_the_same_results(run, demo_gallery, tmp_path):
    records = demo_records(2)
    bags = [write_bag(tmp_path / f"{kind}.bag", records, kind) for kind in (None, "BZ2", "LZ4")]
    bags += [write_ros2(tmp_path / kind, records, kind) for kind in ("SQLITE3", "MCAP")]
    bags += [*tmp_path.glob("*/*.db3"), *tmp_path.glob("*/*.mcap")]
    with sqlite3.connect(bags[-2]) as database:  # as Humble and older record
        database.execute("DELETE FROM message_definitions")
    for number, bag in enumerate(bags):
        run("replay", bag, "--gallery", demo_gallery, "--out", number)
        assert lines_of(str(number)) == lines_of("0")
    assert not (tmp_path / "0/detections.mcap").exists()
    with (tmp_path / "4/detections.mcap").open("rb") as file:
        schema, channel, message = list(make_reader(file).iter_messages())[-1]
    types = get_typestore(Stores.EMPTY)  # as a viewer, which knows only what the file says
    types.register(get_types_from_msg(schema.data.decode(), schema.name))
    objects = types.deserialize_cdr(message.data, schema.name).objects
    assert channel.topic == "/aga/objects"
    assert [x.label or None for x in objects] == [x["label"] for x in lines_of("0")[1]["objects"]]
    assert len(bags) == 7 and {line["label"] for line in lines_of("0")[1]["objects"]} >= set(
        PROMPTS
    )


@pytest.mark.skipif(not hasattr(rosbag2, "StoragePlugin"), reason="this rosbags reads only folders")
@pytest.mark.parametrize("compression", ["MESSAGE", "FILE"])
def test_a_zstd_file_may_be_named_directly(frames, tmp_path, compression):
    folder = write_ros2(tmp_path / "bag", demo_records(1), "SQLITE3", compression)
    with Recording(list(folder.glob("*.db3*"))) as recording:
        frame = recording.synced_at(0).frame()
    assert np.array_equal(frame.right, frames[0].right) and frame.camera == frames[0].camera


def test_a_pair_side_by_side_in_one_image(replayed, frames):
    infos = [(topic, info) for topic, info in demo_records(1) if "info" in topic]
    whole = "/stereo/image_rect", image(np.hstack([frames[0].rgb, frames[0].right]), "rgb8")
    (done,) = replayed([*infos, whole])
    assert mug(done).depth == MUG_DEPTH and done.frame.rgb.shape == (480, 640, 3)
    records = [("/stereo/camera_info", infos[0][1]), whole]
    assert mug(replayed(records, side_by_side=True, baseline=0.08)[0]).depth == MUG_DEPTH


def test_a_stream_of_16_bit_images_keeps_one_scale(tmp_path):
    records = []
    for number, brightest in enumerate((1020, 1030, 1020)):
        pixels = np.full((24, 32), 400, np.uint16)
        pixels[3, 3] = brightest
        records.append(("/cam/image", image(pixels, "mono16", START_NS + number * PERIOD_NS)))
    with Recording([write_bag(tmp_path / "a.bag", records)]) as recording:
        assert [synced.frame().rgb[0, 0] for synced in recording.synced_messages()] == [100] * 3


def test_a_part_of_a_bag_in_another_frame(run, demo_gallery, tmp_path):
    """The robot drives at 1 m/s, and its TF stops after the fourth frame."""
    mount = transform("base", "left_optical", START_NS, (0, 0, 1), (-0.5, 0.5, -0.5, 0.5))
    drive = [transform("map", "base", START_NS + n * 7 * 10**7, (0.07 * n, 0, 0)) for n in range(6)]
    bag = write_bag(
        tmp_path / "a.bag",
        [*demo_records(7), ("/tf_static", mount), *(("/tf", update) for update in drive)],
    )
    options = "--gallery", demo_gallery, "--start", 0.2, "--duration", 0.3
    run("replay", bag, *options, "--out", "own")
    run("replay", bag, *options, "--out", "map", "--target-frame", "map")
    own, mapped = (
        [
            next(found for found in line["objects"] if found["label"] == "mug")
            for line in lines_of(name)
        ]
        for name in ("own", "map")
    )
    assert [(line["stamp_ns"] - START_NS) // PERIOD_NS for line in lines_of("map")] == [2, 3, 4]
    for time, (x, y, z), moved in zip((0.2, 0.3), (found["position"] for found in own), mapped):
        assert moved["position"] == pytest.approx([z + time, -x, 1 - y])
    assert mapped[2]["position"] is None and lines_of("map")[2]["frame_id"] == "map"


def test_a_replay_that_fails_midway_is_marked_partial(run, tmp_path):
    bag = write_bag(tmp_path / "a.bag", demo_records(16), "LZ4")
    data = bytearray(bag.read_bytes())
    at = data.rindex(b"\x04\x22\x4d\x18")  # the last chunk
    bag.write_bytes(data[:at] + bytes(64) + data[at + 64 :])
    with pytest.raises(InputError, match="reindex` on a copy"):
        run("replay", bag, "--out", "OUT")
    assert {path.name.split(".")[0] for path in (tmp_path / "OUT").iterdir()} == {"partial"}


def test_every_image_of_the_real_robots_bags_is_decoded(data, run):
    pictures = {}
    for path in data.glob("bags/*/*.bag"):
        with Bag([path]) as bag:
            for topic, _, message in bag.messages(
                *(topic for topic in bag.types if "Image" in bag.types[topic])
            ):
                decoded = (decode_depth if "depth" in topic else decode_colour)(message)
                pictures.setdefault(topic.partition("/image")[0], []).append(decoded.astype(float))
    assert sum(map(len, pictures.values())) == 10
    assert all(
        np.abs(one - picture[0]).mean() < 6 for picture in pictures.values() for one in picture
    )
    assert "1 frames" in run("replay", data / "bags/fiducials/aruco_images.bag", "--out", "OUT")
    with pytest.raises(InputError, match=r"several cameras.*--rgb-topic.*/spot/camera/hand_mono"):
        run("replay", data / "bags/ctu_codecs/raw.bag", "--out", "SPOT")


def test_a_phone_photo_is_the_plain_upright_one(frames, tmp_path):
    rgb, exif = frames[0].rgb, Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(rgb)).save(tmp_path / "grün 1.jpg", quality=98, exif=exif.tobytes())
    Image.fromarray(rgb).convert("RGBA").save(tmp_path / "alpha.png")
    (tmp_path / "deep.png").write_bytes(encode_picture(rgb * np.uint16(257), ".png"))
    for path in tmp_path.iterdir():
        assert np.abs(read_picture(path).astype(int) - rgb).mean() < 1.5


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_camera_that_fills_only_some_of_16_bits(frames, bits):
    grey = frames[0].rgb[..., 1]
    assert np.array_equal(
        decode_colour(image(grey.astype(np.uint16) << (bits - 8), "mono16")), grey
    )


def test_a_huge_picture_is_refused_by_its_header():
    small = io.BytesIO()
    Image.new("L", (16, 16)).save(small, "JPEG")
    data = small.getvalue().replace(
        struct.pack(">BHH", 8, 16, 16), struct.pack(">BHH", 8, 20000, 100)
    )
    with pytest.raises(InputError, match="100x20000; the limits are"):
        decode_colour(SimpleNamespace(format="jpeg", data=data))


ENCODINGS = ["rgb8", "bgra8", "mono16", "16UC1", "32FC1", "bayer_rggb8", "yuv422", "nv21", ""]
FORMATS = [
    "png",
    "jpg",
    "bayer_rggb8; png compressed ",
    "16UC1; compressedDepth",
    "32FC1; compressedDepth",
]
SIZES = st.integers(0, 9) | st.just(2**32 - 1)


def decodes_or_is_refused(message):
    for decode, kind in ((decode_colour, np.uint8), (decode_depth, np.float32)):
        try:
            pixels = decode(message)
        except InputError:
            continue
        assert pixels.dtype == kind and pixels.size and pixels.shape[2:] in ((), (3,))


@given(
    SIZES,
    SIZES,
    st.integers(0, 40),
    st.sampled_from(ENCODINGS),
    st.binary(max_size=40),
    st.integers(1, 20),
)
def test_any_raw_message(width, height, step, encoding, data, times):
    fields = {"width": width, "height": height, "step": step, "encoding": encoding}
    decodes_or_is_refused(SimpleNamespace(**fields, is_bigendian=times % 2, data=data * times))


@given(
    st.sampled_from(FORMATS),
    st.sampled_from(["u1", "u2"]),
    st.integers(0, 200),
    st.binary(max_size=6),
)
def test_any_compressed_message(name, kind, place, junk):
    data = bytes(12 * ("Depth" in name)) + encode_picture(np.eye(6, dtype=kind), ".png")
    decodes_or_is_refused(
        SimpleNamespace(format=name, data=data[:place] + junk + data[place + 3 :])
    )
