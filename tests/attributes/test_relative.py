import json

import cv2
import numpy as np
import pytest
from support import TRUTH, true_box

from aga_ros import Frame, InputError
from aga_ros.io.pictures import encode_picture, read_picture
from aga_ros.training.data.pairs import read_pairs


def names(ranked):
    return [
        max(TRUTH[0], key=lambda name: entry.detection.box.iou(true_box(name))) for entry in ranked
    ]


def test_the_objects_in_view_are_ordered(perceiver, frames):
    found = perceiver.detect(frames[0])
    order = {
        key: names(perceiver.rank(key, frames[0], found))
        for key in ("elongated", "boxy", "textured")
    }
    assert set(order["elongated"][-3:]) >= {"mug", "tomato_soup_can"}
    assert order["boxy"][0] == "sugar_box"
    assert set(order["textured"][-2:]) == {"banana", "mug"}
    by_distance = perceiver.rank("distance", frames[0])
    assert names(by_distance)[0] == "sugar_box" and 0.95 < by_distance[0].score < 1.15
    assert set(names(perceiver.rank("size", frames[0], found))[-2:]) == {"mug", "tomato_soup_can"}
    assert {entry.score for entry in perceiver.rank("size", Frame(frames[0].rgb))} == {None}
    with pytest.raises(InputError, match="known: boxy, elongated, shiny, textured, size, distance"):
        perceiver.rank("../riper", frames[0])


def test_the_evidence_lies_where_the_attribute_is(perceiver):
    rgb, mask = np.full((160, 160, 3), (200, 60, 60), np.uint8), np.zeros((160, 160), bool)
    mask[20:140, 20:140] = True
    for row in range(36, 140, 16):
        cv2.putText(rgb, "aBc4", (22, row), 0, 0.65, (255, 255, 255), 2)
    (ranked,) = perceiver.rank("textured", Frame(rgb), perceiver.identify(Frame(rgb), [mask]))
    assert ranked.evidence[:, :64].mean() > ranked.evidence[:, 64:].mean() + 0.5
    assert ranked.evidence.mean() == pytest.approx(ranked.score, abs=0.1)


def test_the_command_ranks_pictures_and_draws_their_saliency(run, frames, tmp_path):
    for name in ("mug", "banana"):
        crop = frames[0].rgb[true_box(name).grown(25, (480, 640)).slices]
        (tmp_path / f"{name}.png").write_bytes(encode_picture(crop, ".png"))
    lines = run("rank", "elongated", "mug.png", "banana.png", "--json", "--saliency").splitlines()
    assert [json.loads(line)["image"] for line in lines] == ["banana.png", "mug.png"]
    assert read_picture(tmp_path / "saliency/1_banana.png").shape == (384, 768, 3)
    with pytest.raises(InputError, match="new or empty"):
        run("rank", "shiny", "mug.png", "--saliency")


@pytest.fixture
def table(tmp_path):
    for name in ("a.jpg", "grün, 2.JPG"):
        (tmp_path / "pics").mkdir(exist_ok=True)
        (tmp_path / "pics" / name).touch()
    return tmp_path / "pairs.csv"


@pytest.mark.parametrize(
    "text",
    [
        'pics/a.jpg,"pics/grün, 2.JPG",more\npics/a.jpg,pics/a.jpg,equal',
        "Image B;Image A;\npics/gru\u0308n, 2.JPG;pics/a.jpg;more\npics/a.jpg;pics/a.jpg;equal",
        "\ufeffsep=;\r\nRipeness;;\r\n\r\nfirst;second;verdict\r\n"
        "pics\\a.jpg;pics\\grün, 2.JPG;More \r\n;;\r\n pics/a.jpg ;pics/a.jpg;EQUAL;\r\n",
        "id\tfirst\tverdict\tsecond\r1\tpics/a.jpg\t>\tpics/grün, 2.JPG\r"
        "2\tpics/a.jpg\t=\tpics/a.jpg\r",
    ],
)
def test_pairs_read_the_same_however_they_were_saved(table, text):
    table.write_bytes(text.encode())
    read = [(pair.first.name, pair.second.name, pair.truth) for pair in read_pairs(table)]
    assert read == [("a.jpg", "grün, 2.JPG", 1), ("a.jpg", "a.jpg", 0.5)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"pics/a.jpg,pics/a.jpg,more\npics/a.jpg,pics/a.jpg,mroe", "line 2: .*mroe"),
        (b"pics/a.jpg,pics/a.jpg,more\na,b,less", "line 2"),
        (b"pics/a.jpg,pics/b.jpg,more", r"line 1: .*b\.jpg does not exist"),
        (b"first,second,verdict\n", "no row"),
        ("grün.jpg".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_bad_row_is_named(table, data, cause):
    table.write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_pairs(table)
