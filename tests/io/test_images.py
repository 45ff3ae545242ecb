import struct
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from support import header, image, message

from aga_ros import InputError
from aga_ros.io.images import BitDepth, decode_colour, decode_depth
from aga_ros.io.pictures import (
    PICTURE_SUFFIXES,
    encode_picture,
    read_depth,
    read_mask,
    read_picture,
)

RGB = np.tile(np.array([200, 120, 40], np.uint8), (20, 30, 1))


def compressed(data, kind):
    return message("sensor_msgs/CompressedImage", header(), kind, np.frombuffer(data, np.uint8))


def uyvy():
    luma, u, v = np.split(
        cv2.cvtColor(RGB, cv2.COLOR_RGB2YUV_I420).ravel(), [RGB.size // 3, -RGB.size // 12]
    )
    return np.dstack([np.resize([u[0], v[0]], RGB.shape[:2]), luma.reshape(RGB.shape[:2])])


def mosaic(pattern):
    return np.tile(RGB[0, 0, ["rgb".index(letter) for letter in pattern]].reshape(2, 2), (10, 15))


@pytest.mark.parametrize(
    "sent",
    [
        image(RGB, "rgb8"),
        image(RGB[..., ::-1], "bgr8", padding=2),
        image(cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA), "bgra8"),
        image((RGB.astype(int) * 256).astype(">u2"), "rgb16"),
        image(uyvy(), "yuv422"),
        *(
            image(mosaic(pattern), f"bayer_{pattern}8")
            for pattern in ("rggb", "bggr", "gbrg", "grbg")
        ),
        compressed(encode_picture(RGB, ".jpg"), "jpg"),
        compressed(encode_picture(RGB, ".png"), "rgb8; png compressed bgr8"),
        compressed(encode_picture(mosaic("rggb"), ".png"), "bayer_rggb8; png compressed "),
    ],
)
def test_every_encoding_gives_the_same_picture(sent):
    assert np.abs(decode_colour(sent).astype(int) - RGB).max() <= 2


@pytest.mark.parametrize(
    ("decode", "sent", "cause"),
    [
        (decode_colour, image(RGB, "hsv8"), "'hsv8' is not supported"),
        (decode_colour, replace(image(RGB, "rgb8"), height=21), "does not fit"),
        (decode_colour, compressed(b"", "jpeg"), "damaged"),
        (decode_depth, compressed(encode_picture(RGB[..., 0], ".jpg"), "jpeg"), "JPEG destroys"),
        (decode_depth, image(np.full((20, 30), 850, np.float32), "32FC1"), "millimetres"),
        (decode_depth, image(RGB[..., 0], "mono8"), "16-bit"),
    ],
)
def test_an_unusable_image_is_refused_by_name(decode, sent, cause):
    with pytest.raises(InputError, match=cause):
        decode(sent)


def test_a_real_robots_compressed_depth_matches_its_raw_depth(data):
    def depths(name):
        with AnyReader([data / "bags/ctu_codecs" / name]) as reader:
            return {
                connection.topic.replace("/compressedDepth", ""): decode_depth(
                    reader.deserialize(raw, connection.msgtype)
                )
                for connection, _, raw in reader.messages()
                if "depth" in connection.topic.lower() and "Image" in connection.msgtype
            }

    raw, packed = depths("raw.bag"), depths("compressedDepth.bag")
    assert packed
    for topic, depth in packed.items():
        assert np.nanmedian(np.abs(depth - raw[topic])[raw[topic] > 0]) < 0.005


def test_pictures_and_masks_as_editors_save_them(tmp_path):
    path = tmp_path / "grün.png"
    path.write_bytes(
        cv2.imencode(".png", cv2.cvtColor(RGB, cv2.COLOR_RGB2BGRA).astype(np.uint16) * 257)[1]
    )
    assert np.array_equal(read_picture(path), RGB)
    truth = np.arange(600).reshape(20, 30) < 200
    white = truth.astype(np.uint8) * 255
    for pixels in (
        white,
        white // 255,
        np.dstack([white] * 3 + [white | 255]),
        np.dstack([white | 255] * 3 + [white]),
        np.dstack([white * 0] * 3 + [white]),
    ):
        path.write_bytes(cv2.imencode(".png", pixels)[1])
        assert np.array_equal(read_mask(path), truth)


def test_integer_depth_has_the_unit_that_is_given(tmp_path):
    tenths = np.full((20, 30), 8500, np.uint16)
    (tmp_path / "depth.png").write_bytes(encode_picture(tenths, ".png"))
    assert decode_depth(image(tenths, "16UC1")) == pytest.approx(8.5)
    assert decode_depth(image(tenths, "16UC1"), 0.0001) == pytest.approx(0.85)
    assert read_depth(tmp_path / "depth.png", 0.0001) == pytest.approx(0.85)
    assert decode_depth(image(np.float32(tenths / 1e4), "32FC1"), 0.0001) == pytest.approx(0.85)
    with pytest.raises(InputError, match="depth_scale"):
        decode_depth(image(tenths, "16UC1"), 0)


def wall_brightness(stream, lamp_width):
    """How bright a wall comes out in each frame, given the values of the wall and of a lamp."""
    bit_depth, decoded = BitDepth(), []
    for wall, lamp in stream:
        pixels = np.full((120, 160), wall, np.uint16)
        pixels[:lamp_width, :lamp_width] = lamp
        decoded.append(int(decode_colour(image(pixels, "mono16"), bit_depth)[-1, -1]))
    return decoded


def test_a_stream_of_sixteen_bit_images_keeps_one_scale():
    assert wall_brightness([(600, 1020), (600, 1030), (600, 1020)], 60) == [150, 149, 149]
    assert wall_brightness([(600, 1030), (600, 1020), (600, 4095)], 60) == [37, 37, 37]
    assert wall_brightness([(600, 1020), (600, 4095), (600, 1020)], 5) == [150, 150, 150]


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_stream_that_starts_dark_is_neither_burnt_out_nor_dim(bits):
    lit = (2 ** (bits - 1), 2**bits - 1)
    assert wall_brightness([(0, 0), (3, 9), lit, lit], 60)[2:] == pytest.approx([128, 128], abs=1)


def rvl(values, encoding="16UC1", quantisation=(0, 0)):
    """A compressedDepth message, written a pixel at a time as the format's paper describes."""
    numbers, previous = [], 0
    runs = [list(run) for _, run in groupby(values.ravel().astype(np.int16).tolist(), key=bool)]
    runs = [[]] * bool(runs[0][0]) + runs + [[]]
    for holes, run in zip(runs[::2], runs[1::2]):
        numbers += [len(holes), len(run)]
        for value in run:
            numbers.append(2 * abs(value - previous) - (value < previous))
            previous = value
    digits = ""
    for number in numbers:
        octal = f"{number:o}"[::-1]
        digits += "".join(f"{int(digit) + 8:x}" for digit in octal[:-1]) + octal[-1]
    words = [int(digits[n : n + 8].ljust(8, "0"), 16) for n in range(0, len(digits), 8)]
    data = struct.pack(f"<iffII{len(words)}I", 0, *quantisation, *values.shape[::-1], *words)
    return compressed(data, f"{encoding}; compressedDepth rvl")


@pytest.mark.parametrize("holes", [0, 0.3, 0.99, 1])
def test_rvl_depth_is_exact(holes):
    rng = np.random.default_rng(0)
    values = rng.integers(1, 2**16, (20, 30)) * (rng.random((20, 30)) >= holes)
    assert np.array_equal(decode_depth(rvl(values), 1), values)
    inverse = decode_depth(rvl(values, "32FC1", (10100, -1009)))
    assert inverse[values > 0] == pytest.approx(10100 / (values[values > 0] + 1009))
    assert np.isnan(inverse[values == 0]).all()


def test_damaged_rvl_is_refused():
    sent = rvl(np.arange(600).reshape(20, 30) % 7 * 900)
    wider, endless = sent.data.copy(), sent.data.copy()
    wider[12], endless[24:40] = 31, 255
    for data in (sent.data[:-8], sent.data[:21], sent.data[:5], wider, endless):
        with pytest.raises(InputError, match="RVL depth image is damaged"):
            decode_depth(replace(sent, data=data))


@pytest.mark.parametrize("padding", [0, 4])
@pytest.mark.parametrize("encoding", ["nv12", "NV12", "nv21", "i420", "yv12", "nv16", "nv24"])
def test_planar_yuv_gives_the_picture_however_its_size_is_stated(encoding, padding):
    rgb = np.random.default_rng(0).integers(256, size=(10, 15, 3), dtype=np.uint8)
    rgb = rgb.repeat(2, axis=0).repeat(2, axis=1)
    luma, u, v = np.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420).ravel(), [600, 750])
    luma, u, v = luma.reshape(20, 30), u.reshape(10, 15), v.reshape(10, 15)
    both = np.dstack([u, v])
    chroma = {
        "nv12": both,
        "nv21": both[..., ::-1],
        "i420": np.vstack([u, v]),
        "yv12": np.vstack([v, u]),
        "nv16": both.repeat(2, axis=0),
        "nv24": both.repeat(2, axis=0).repeat(2, axis=1),
    }[encoding.lower()]
    planes = [plane.reshape(len(plane), -1) for plane in (luma, chroma)]
    data = np.concatenate(
        [np.pad(plane, ((0, 0), (0, padding * plane.shape[1] // 30))).ravel() for plane in planes]
    )
    sent = replace(image(luma, encoding, padding=padding), data=data)
    for stated in ({}, {"step": len(data) // 20}, {"height": len(data) // sent.step}):
        assert np.abs(decode_colour(replace(sent, **stated)).astype(int) - rgb).max() <= 3
    with pytest.raises(InputError, match="bytes of data"):
        decode_colour(replace(sent, data=data[:-1]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [(17000, 17000), (17000, 20), (10000, 10000)])
def test_a_picture_past_the_limits_is_reported_with_its_size(tmp_path, size):
    data = bytearray(encode_picture(RGB, ".bmp"))
    data[18:26] = struct.pack("<ii", *size)
    (tmp_path / "large.bmp").write_bytes(data)
    with pytest.raises(InputError, match=r"is {}x{};".format(*size)):
        read_picture(tmp_path / "large.bmp")


@pytest.mark.parametrize("suffix", PICTURE_SUFFIXES)
def test_every_type_of_picture_file_is_read(tmp_path, suffix):
    cv2.imwrite(str(tmp_path / f"picture{suffix}"), RGB[..., ::-1])
    assert np.abs(read_picture(tmp_path / f"picture{suffix}").astype(int) - RGB).max() <= 2
