import cv2
import numpy as np
import pytest

from aga_ros import InputError, Settings
from aga_ros.attributes.relative import Rankers
from aga_ros.io.pictures import encode_picture
from aga_ros.recognition.embedding import masked_crop
from aga_ros.records import Region
from aga_ros.training import custom_ranker


def glass(rng, level):
    rgb, mask = np.full((120, 120, 3), rng.integers(90, 160), np.uint8), np.zeros((120, 120), bool)
    half = rng.integers(20, 34)
    mask[10:110, 60 - half : 60 + half] = True
    rgb[mask] = 225
    rgb[110 - round(100 * level) : 110, 60 - half : 60 + half] = rng.integers(20, 150, 3)
    return cv2.GaussianBlur(rgb, (3, 3), 0), mask


def test_an_attribute_is_learned_from_pairs_and_orders_new_pictures(run, tmp_path, monkeypatch):
    monkeypatch.setattr(custom_ranker, "STEPS", 25)
    rng, levels = np.random.default_rng(0), np.linspace(0.1, 0.9, 10)
    for number, level in enumerate(levels):
        rgb, mask = glass(rng, level)
        (tmp_path / f"{number}.png").write_bytes(encode_picture(rgb, ".png"))
        (tmp_path / f"{number}.mask.png").write_bytes(encode_picture(mask * np.uint8(255), ".png"))
    rows = [
        f"{a}.png;{b}.png;{'equal' if abs(a - b) < 2 else 'more' if a > b else 'less'}"
        for a, b in rng.integers(10, size=(18, 2))
    ]
    (tmp_path / "pairs.csv").write_text("\n".join(rows))
    command = "train", "--attribute", "../Fuller", "--pairs", "pairs.csv", "--out", "mine"
    assert "from 18 pairs" in run(*command)
    unseen = [glass(rng, level) for level in (0.15, 0.5, 0.85)]
    crops = [masked_crop(rgb, Region.from_mask(mask)) for rgb, mask in unseen]
    scores = [rating.score for rating in Rankers(Settings(trained="mine")).rate("../fuller", crops)]
    assert scores == sorted(scores) and len(list(tmp_path.glob("mine/rankers/*"))) == 5
    with pytest.raises(InputError, match="already"):
        run(*command)
