import pytest

from aga_ros import InputError
from aga_ros.training.data.pairs import read_pairs

ROWS = ["first,second,verdict", "1.jpg,2.jpg,more", "3.jpg,4.jpg,more"]


def read(folder, rows):
    for number in range(1, 5):
        (folder / f"{number}.jpg").touch()
    (folder / "pairs.csv").write_text("\n".join(rows))
    return [(pair.first.stem, pair.second.stem) for pair in read_pairs(folder / "pairs.csv")]


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize(
    "title",
    ["Day 2,2026-03-11,", "2026-03-12,2026-03-11", "Batch B,Rater A", "Ripeness.xlsx", ROWS[0]],
)
def test_a_title_changes_nothing_wherever_it_stands(tmp_path, title, place):
    rows = [*ROWS[:place], title, *ROWS[place:]]
    assert read(tmp_path, rows) == [("1", "2"), ("3", "4")]
    assert read(tmp_path, [row for row in rows if row != ROWS[0]]) == [("1", "2"), ("3", "4")]


@pytest.mark.parametrize("header", ["second,first", "Right photo,Left", "b,a", "img2,img1,rater1"])
def test_a_header_may_put_the_second_picture_first_but_not_midway(tmp_path, header):
    assert read(tmp_path, [header, *ROWS[1:]]) == [("2", "1"), ("4", "3")]
    with pytest.raises(InputError, match=r"line 2: .* swaps"):
        read(tmp_path, [ROWS[1], header, ROWS[2]])


@pytest.mark.parametrize("place", [1, 2])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1.heic,2.heic,more", "1.heic is of a type"),
        ("1.jpg,6.GIF,less", "6.GIF is of a type"),
        ("1.cr2,2.cr2,mroe", "1.cr2 is of a type"),
        ("IMG_1,IMG_2,more", "a row needs two pictures"),
    ],
)
def test_a_row_that_cannot_be_used_never_vanishes(tmp_path, row, cause, place):
    with pytest.raises(InputError, match=f"line {place + 1}: {cause}"):
        read(tmp_path, [*ROWS[:place], row, *ROWS[place:]])
