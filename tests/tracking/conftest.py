import cv2
import numpy as np
import pytest
from support import PROMPTS, true_box

from aga_ros import Perceiver


@pytest.fixture(scope="session")
def stage(networks, frames, tmp_path_factory):
    """Draws the demo's objects, each as (name, x, y, degrees, hue), on its table before a wall."""
    perceiver = Perceiver(tmp_path_factory.mktemp("stage"), networks=networks)
    names = [*PROMPTS, "sugar_box", "tomato_soup_can"]
    masks = {name: perceiver.describe(frames[0], box=true_box(name)).mask for name in names}
    table = cv2.resize(frames[0].rgb[395:], (800, 360))
    table[:50] = cv2.resize(
        np.random.default_rng(0).integers(60, 200, (3, 40, 1), np.uint8), (800, 50)
    )[..., None]

    def draw(*objects, shift=0, scale=1):
        rgb = table[:, shift : shift + 560].copy()
        for name, x, y, degrees, hue in ((*given, 0, 0)[:5] for given in objects):
            centre = true_box(name).centre
            warp = cv2.getRotationMatrix2D(centre.tolist(), degrees, scale)
            warp[:, 2] += [x - shift, y] - centre
            hsv = cv2.cvtColor(frames[0].rgb, cv2.COLOR_RGB2HSV_FULL) + np.uint8([hue, 0, 0])
            pixels = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)
            mask = cv2.warpAffine(masks[name].view(np.uint8), warp, (560, 360)) > 0
            rgb[mask] = cv2.warpAffine(pixels, warp, (560, 360))[mask]
        return rgb

    return draw
